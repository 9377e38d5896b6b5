/* The numbered databases, and reading keys from them. Changes go through store/entry.h.
 *
 * A key past its deadline is never returned. A record stays where it is until its own key is
 * written or the running command ends. Looking a hash up again counts as a write: each lookup
 * removes some of the fields that are due, and the key goes with the last. */
#pragma once

#include "base/hash.h"
#include "base/slot.h"
#include "store/record.h"
#include "types/table/table.h"

typedef struct Db Db;

/* Whether the store is a cluster node's: see store/slots.h. */
bool db_has_slots(void);

/* Every Key of a database must come from here: in a cluster its hash also holds its slot. */
Key db_key(Str name);
/* The same, for a loop that has asked db_has_slots once. */
Key db_key_if(Str name, bool with_slot);

static inline unsigned db_hash_slot(uint64_t hash) {
    return (hash >> TABLE_SPARE_HASH_SHIFT) % SLOT_COUNT;
}

int db_count(void);
Db *db_at(int index);
int db_index(const Db *db);
size_t db_size(const Db *db);
size_t db_total_size(void); /* of them all */
/* While it stays the same, every key has the record that it had, or still has none. It is never 0.
 */
uint64_t db_stamp(const Db *db);

/* Both return NULL for a missing key, and count a hit or a miss. Only db_read is a use of the key
 * in the eyes of eviction. */
const Record *db_read(Db *db, Key key);
const Record *db_peek(Db *db, Key key);
/* Like db_peek, but a miss is no event. */
const Record *db_inspect(Db *db, Key key);
/* For a caller that picks what its lookup does: counts a hit or a miss, and announces nothing. */
void db_count_quietly(bool hit);
/* These count nothing. The first removes what has expired, as those above do, and the second has no
 * effect at all, so a gate watcher may use it. */
const Record *db_settle(Db *db, Key key);
const Record *db_glance(Db *db, Key key);

/* NULL if the database is empty, or if the slice was spent on deleting expired keys. A store that
 * only hides them that seems to have no others gives one of those, as Redis does. */
const Record *db_random(Db *db, Slice slice);

typedef void RecordVisitor(const Record *record, void *context);

/* One step of SCAN, with table_scan's promises. Returns the next cursor, which is below 2^53. In a
 * cluster it keeps to `slot`, unless that is SLOT_ANY. */
uint64_t db_scan(Db *db, uint64_t cursor, unsigned slot, size_t count, RecordVisitor *visit,
                 void *context);

/* Loads what looking up many keys will need, so that their cache misses overlap: start each, and
 * then finish them together, with no change to the store in between. */
TablePrefetch db_prefetch_start(const Db *db, uint64_t hash);
void db_prefetch_finish(TablePrefetch *prefetches, size_t count);
/* The same, for a cluster node that may be about to create the keys that are missing. */
void db_prefetch_finish_for_writes(TablePrefetch *prefetches, size_t count);

/* Returns whether the key has a large form or long string of that type. Also without effect. */
bool db_begin_prefetch(Db *db, Key key, ValueType type, Prefetch *prefetch);

/* Finds out whether any key's parts have deadlines. Returns false if the slice ended first, and the
 * next call then has less to do. */
MUST_USE bool db_seek_timed_parts(Db *db, Slice slice, bool *is_found);

void db_swap(Db *a, Db *b);
