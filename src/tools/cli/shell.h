/* Commands line by line: from a person at a terminal, or from whatever else stdin is. */
#pragma once

#include "tools/cli/talk.h"

/* Runs until the input ends or says "quit". Off a terminal it returns whether every line succeeded,
 * and stops at a connection that fails. `restart`, which may be NULL, serves the line "restart". */
bool shell_run(Talk *talk, bool (*restart)(void *context), void *context);
