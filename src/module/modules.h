/* Modules, as the rest of the server sees them. */
#pragma once

#include "event/loop.h"

/* Declares the directive, the command and every function of the API. */
void modules_register(void);

/* Whether the configuration names modules that have yet to be loaded. */
bool modules_are_awaited(void);

/* Loads those. Call once the store has started, before the data is loaded. Logs the cause of a
 * failure. */
MUST_USE bool modules_start(Loop *loop);
