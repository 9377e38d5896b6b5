/* `shrike check`: verifying a dump or a log without starting a server, and repairing a log. */
#pragma once

/* Takes the arguments after the tool's name, and returns the exit status. The settings and commands
 * must have been registered. */
int check_main(int argc, char **argv);
