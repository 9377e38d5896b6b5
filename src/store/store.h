/* Setting the store up, and its memory as a whole. */
#pragma once

#include "base/core.h"

/* Declares the store's settings and statistics. */
void store_register(void);

/* Makes the databases and registers the cron jobs. Call when the settings are loaded, after any
 * fork, and last of all that allocates at start: what is in use then is the baseline. */
void store_start(void);

/* Debug builds free every key here, and check that nothing is left in the heap. */
void store_stop(void);

/* All the memory in use: INFO's used_memory. */
size_t store_used_memory(void);
