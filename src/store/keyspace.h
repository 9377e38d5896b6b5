/* The keys of one database: one table, or in a cluster one for each slot. A keyspace knows nothing
 * of clocks or observers. It outlives a flush for as long as someone is walking it. */
#pragma once

#include "base/chain.h"
#include "store/db.h"
#include "store/record_private.h"

/* Where a walk stands. Zeroed, it is at the start. */
typedef struct {
    size_t table;
    uint64_t hash;
} KeyspacePosition;

typedef struct Keyspace {
    size_t count, timed_count;
    uint64_t stamp; /* see db_stamp */
    __uint128_t deadline_sum;
    /* The names of the keys whose parts have deadlines, each with the earliest. NULL until needed.
     */
    struct Keyspace *parts;
    struct WalkSource *source; /* while the point-in-time walk has records to take from it */
    Chain customs;             /* the values of modules' types; of no use once it is flushed */
    size_t walkers;
    Link discarded;
    size_t table_count;      /* 1 or SLOT_COUNT */
    struct SlotIndex *slots; /* NULL with one table */
    Table tables[];
} Keyspace;

Keyspace *keyspace_create(size_t table_count);

Table *keyspace_table(Keyspace *keyspace, uint64_t hash);
Record *keyspace_find(Keyspace *keyspace, Key key);
TablePrefetch keyspace_prefetch(const Keyspace *keyspace, uint64_t hash);
/* With slots, loads what inserting these keys needs and looking them up did not. */
void keyspace_prefetch_inserts(const Keyspace *keyspace, const uint64_t *hashes, size_t count);

void keyspace_insert(Keyspace *keyspace, uint64_t hash, Record *record);
void keyspace_remove(Keyspace *keyspace, uint64_t hash, const Record *record);
/* The caller sees to a change of deadline. */
void keyspace_replace(Keyspace *keyspace, uint64_t hash, const Record *old, Record *record);
/* `record` must be in the keyspace already, with its new deadline. */
void keyspace_change_deadline(Keyspace *keyspace, uint64_t hash, const Record *record,
                              Deadline old);

/* For a keyspace of bare names with deadlines, which is made on first use. NO_DEADLINE takes the
 * name out. */
void keyspace_file_name(Keyspace **names, Key key, Deadline deadline);
/* The same for `parts`. */
void keyspace_set_part_deadline(Keyspace *keyspace, Key key, Deadline deadline);

/* table_reserve, for the table with that index. */
void keyspace_reserve(Keyspace *keyspace, size_t index, size_t count);

/* These do over all the tables what their namesakes do for one. A scan keeps to `slot`, unless that
 * is SLOT_ANY. */
void keyspace_trim(Keyspace *keyspace);
uint64_t keyspace_scan(Keyspace *keyspace, uint64_t cursor, unsigned slot, size_t count,
                       TableVisitor *visit, void *context);
bool keyspace_walk(Keyspace *keyspace, KeyspacePosition *position, TableVisitor *visit,
                   void *context);
bool keyspace_compact(Keyspace *keyspace, KeyspacePosition *position);
/* The last step frees the keyspace. */
bool keyspace_dismantle(Keyspace *keyspace, KeyspacePosition *position);
size_t keyspace_sample(Keyspace *keyspace, SampleKind kind, void *items[TABLE_SAMPLE_MAX]);
Record *keyspace_random(Keyspace *keyspace);
Deadline keyspace_earliest(const Keyspace *keyspace);
size_t keyspace_find_due(Keyspace *keyspace, Deadline now, void *items[TABLE_DUE_MAX]);

/* Whether a walk has passed the place of a hash. */
bool keyspace_has_walked(const Keyspace *keyspace, KeyspacePosition position, uint64_t hash);
