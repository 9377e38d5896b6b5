/* The server as a whole: wires the subsystems together, starts them, and stops them. */
#pragma once

#include "base/core.h"

/* Has every subsystem declare its settings, statistics and commands. Starts nothing. The hash must
 * have its key by now. */
void server_register(void);

/* Reads the configuration from the arguments after the program's name, and serves until it is told
 * to stop. Returns false, having said why, if it could not start. */
MUST_USE bool server_run(int argc, char **argv);
