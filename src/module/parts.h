/* The parts of the API. Each registers its functions and its hooks, and has a line in modules.c. */
#pragma once

#include "event/loop.h"

/* The server's loop, from before the first module is loaded. */
Loop *modules_loop(void);

void module_register_basics(void);
void module_register_memory(void);
void module_register_strings(void);
