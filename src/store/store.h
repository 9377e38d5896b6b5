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

/* Meanwhile nothing is evicted, and what is past its deadline is only hidden. Nothing may be
 * written either, since a hidden key would be created a second time. */
void store_freeze(bool frozen);
bool store_is_frozen(void);

/* Meanwhile compaction moves nothing. Pins nest. */
void store_pin(bool pinned);

/* All the memory in use: INFO's used_memory. */
size_t store_used_memory(void);
/* The part of it that is keys, their values and their tables, or belongs to modules. */
size_t store_dataset_memory(void);

/* Begins at once to give the heap's unused memory back, as the cron job soon would. */
void store_release_soon(void);
