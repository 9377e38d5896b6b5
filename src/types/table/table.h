/* A hash table of items that lie in the heap's slabs and hold their own keys.
 *
 * It spends about 8 bytes on an item at every size, no operation on it grows with its size, and it
 * can find the items whose deadline is due without looking at the others. */
#pragma once

#include "base/clock.h"
#include "base/str.h"
#include "types/deadline.h"

/* A zeroed Table with a `kind` is empty and ready, and an empty table owns no memory. */
typedef struct {
    const struct TableKind *kind;
    struct Segment **pages;
    size_t count;
    uint32_t segments;
    uint32_t shift;
} Table;

typedef struct TableKind {
    uint64_t (*hash)(const void *item);
    Deadline (*deadline)(const void *item);
} TableKind;

/* The table ignores these bits of a hash, which its owner may use to choose among tables. */
enum { TABLE_SPARE_HASH_SHIFT = 26, TABLE_SPARE_HASH_BITS = 14 };

enum { TABLE_BYTES_PER_ITEM = 8 }; /* on average */

/* A visitor must not change the table. */
typedef void TableVisitor(void *item, void *context);

/* Calls `key_of` for the items that might match. */
void *table_find(const Table *table, uint64_t hash, Str key, Str (*key_of)(const void *item));

/* Where an item with a given hash may be, until the table changes. */
typedef struct {
    const struct Bucket *buckets; /* NULL if nowhere */
    size_t count;
} TableArea;

TableArea table_area(const Table *table, uint64_t hash);
void *table_find_in(TableArea area, uint64_t hash, Str key, Str (*key_of)(const void *item));

/* A small table has one area for every hash, which this holds in a word. For others it is 0. */
typedef uint64_t TableShortcut;

TableShortcut table_shortcut(const Table *table);
TableArea table_shortcut_area(TableShortcut shortcut);

/* Never touches `item`, which may have been freed. */
bool table_holds(const Table *table, uint64_t hash, const void *item);

/* The item's key must not be in the table yet. */
void table_insert(Table *table, uint64_t hash, void *item, Deadline deadline);
/* Fills an empty table in one go, several times as fast as inserting does. The keys must differ. */
typedef struct {
    void *item;
    uint64_t hash;
    Deadline deadline;
} TableEntry;

void table_fill(Table *table, const TableEntry *entries, size_t count);

/* Gives an empty table room for about `count` items, so that inserting them moves none. If fewer
 * may have come, table_trim must follow. It takes time in proportion, as that does. */
void table_reserve(Table *table, size_t count);
/* The same in short steps, between which the table may only be read. `made` begins at 0. Returns
 * false after the last. */
bool table_reserve_some(Table *table, size_t count, size_t *made);
void table_trim(Table *table);

/* For these, `item` must be in the table. */
void table_remove(Table *table, uint64_t hash, const void *item);
void table_replace(Table *table, uint64_t hash, const void *item, void *replacement);
/* Needed when an item's deadline has become earlier, and not when it has become later. */
void table_advance_deadline(Table *table, uint64_t hash, const void *item, Deadline deadline);

/* Items begin anywhere, so even a short key may reach into a second line. */
static inline void table_prefetch_item(const void *item) {
    cache_load(item);
    cache_load((const char *)item + CACHE_LINE / 2);
}

/* A lookup in steps, each of which starts to load what the next one needs. The table must not
 * change between them. table_prefetch_step returns the likely item once it knows it. */
typedef struct {
    const struct Bucket *bucket; /* NULL when there is nothing more to load */
    const struct Bucket *last;
    uint64_t hash;
} TablePrefetch;

TablePrefetch table_prefetch(const Table *table, uint64_t hash);
TablePrefetch table_prefetch_in(TableArea area, uint64_t hash);
const void *table_prefetch_step(TablePrefetch *prefetch);

/* What the key's first bucket says. It starts to load the likely item, or else the bucket to look
 * in next, without a branch on which it is. */
typedef struct {
    const void *item; /* of use only if `is_likely` */
    bool is_likely;
    bool may_be_other; /* whether or not one is likely */
} TableGuess;

TableGuess table_guess(TablePrefetch prefetch);

/* Loads what any change near this hash needs before it gets to the buckets. */
void table_prefetch_segment(const Table *table, uint64_t hash);
/* Loads the buckets that inserting a new key is likely to need. The table may change meanwhile. */
void table_prefetch_room(const Table *table, uint64_t hash);

/* Visits about `count` items, and returns the next cursor, or 0 at the end. An item that is there
 * throughout is visited at least once. A cursor takes 17 bits more than the count of items / 1024.
 */
uint64_t table_scan(const Table *table, uint64_t cursor, size_t count, TableVisitor *visit,
                    void *context);

/* Visits the next few thousand items in the order of their hashes, each exactly once. `*from` is
 * the lowest hash not yet covered: start at 0. Returns false after the last step. */
bool table_walk(const Table *table, uint64_t *from, TableVisitor *visit, void *context);

/* The same steps for upkeep: shrinks what is too roomy, and moves what the heap wants moved.
 * An item's move is left to `relocate`, unless that is NULL: it calls heap_relocate, mends whatever
 * else refers to the item, and returns the result. */
bool table_compact(Table *table, uint64_t *from, void *(*relocate)(void *item, void *context),
                   void *context);

/* The same steps to destroy the table, which is of no other use until the last has left it empty.
 * The visitor frees the items. */
bool table_dismantle(Table *table, uint64_t *from, TableVisitor *release, void *context);

/* Going through a table that does not change meanwhile, from a zeroed TableReader. Writes the next
 * items, which it starts to load, and returns how many, or 0 at the end. `capacity` is at least 16.
 */
typedef struct {
    size_t segment, bucket;
} TableReader;

size_t table_read(const Table *table, TableReader *reader, void **items, size_t capacity);

/* Each item is about equally likely. NULL if the table is empty. */
void *table_random(const Table *table);

enum { TABLE_SAMPLE_MAX = 40 };

typedef enum {
    SAMPLE_ANY,     /* some random items, which it starts to load */
    SAMPLE_TIMED,   /* some random items that have deadlines */
    SAMPLE_SOONEST, /* the item with the earliest deadline */
} SampleKind;

/* Returns how many items it wrote. It may be none, but repeated calls find what there is. */
size_t table_sample(Table *table, SampleKind kind, void *items[TABLE_SAMPLE_MAX]);

/* No item's deadline is earlier than this. */
Deadline table_earliest(const Table *table);

enum { TABLE_DUE_MAX = 256 };

/* One step towards a table_earliest of at least `now`. Writes items whose deadline is before `now`,
 * which the caller must remove, and returns how many. */
size_t table_find_due(Table *table, Deadline now, void *items[TABLE_DUE_MAX]);
