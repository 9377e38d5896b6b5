/* `shrike cli`: what redis-cli does. */
#pragma once

/* Takes the arguments that follow "cli", and returns the exit status. No command may have been
 * registered: it does that itself, and only if it comes to need the table. */
int cli_main(int argc, char **argv);
