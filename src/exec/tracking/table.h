/* The table of reads: which trackers have read which keys since those last changed. Its memory is
 * not the data's, so it never causes a key to be evicted. */
#pragma once

#include "base/hash.h"
#include "exec/tracking/tracker.h"

/* Declares tracking-table-max-keys and the statistics, and registers the cron job. */
void tracking_table_register(void);

bool tracking_table_is_empty(void);
/* Loads what adding or invalidating the keys with these hashes will need. */
void tracking_table_prefetch(const uint64_t *hashes, size_t count);

/* If the table is full, keys are invalidated to make room. */
void tracking_table_add(Tracker *tracker, Key key);

/* Tells the key's readers, and forgets it. */
void tracking_table_invalidate(Key key, uint64_t writer_id);

/* Forgets all that the tracker has read, in constant time. The memory is freed by and by. */
void tracking_table_forget(Tracker *tracker);
/* Frees as much of that memory now as a slice allows. */
void tracking_table_tidy(void);
