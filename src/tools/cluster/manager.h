/* `shrike cli --cluster`: forms, checks and reshapes a cluster of Shrike or Redis nodes. */
#pragma once

/* Takes all the arguments that follow "cli", "--cluster" among them, and reads the flags of the
 * connection itself. Returns the exit status. */
int manager_main(int argc, char **argv);
