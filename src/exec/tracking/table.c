/* A key takes one block, which has its name and, as most keys have just one, its reader. Nothing
 * leads from a reader to its keys. So a tracker that leaves only abandons its Reader, and a sweep
 * then clears the table of abandoned ones: soon if they are many, and otherwise now and then. */
#include "exec/tracking/table.h"

#include "base/mem.h"
#include "base/random.h"
#include "base/stats.h"
#include "config/config.h"
#include "event/cron.h"
#include "exec/limits.h"
#include "types/index.h"

enum {
    SHARD_BITS = 8, /* so that no index has a long array to copy when it grows */
    SHARDS = 1 << SHARD_BITS,
    URGENT_GARBAGE_DIVISOR = 8,
    CLIENTS_LIMIT_DIVISOR = 2,
    SWEEP_PERIOD_MS = 10 * 1000,
    STEPS_BETWEEN_CLOCK_READS = 16,
};

typedef struct Reader {
    Tracker *tracker; /* NULL once it is abandoned, and then it goes with its last key */
    size_t key_count;
} Reader;

typedef struct {
    IndexNode node;
    union {
        Reader *one;
        Reader **many; /* in the order of their addresses */
    };
    uint32_t reader_count, name_len;
    char name[];
} ReadKey;

static int64_t max_keys;

static struct {
    Index shards[SHARDS];
    size_t key_count, key_bytes;
    size_t item_count, garbage_count; /* pairs of a key and a reader: all, and the abandoned */
} table;

/* It goes down through shards and buckets, as that is the way in which a shrinking index moves its
 * nodes. Those that a growing one moves past it are left for the next sweep. */
static struct {
    size_t shards_left, buckets_left;
    int64_t began_ms;
} sweep;

static Index *shard_for(uint64_t hash) { return &table.shards[hash >> (64 - SHARD_BITS)]; }

static Str name_of(const ReadKey *key) { return (Str){key->name, key->name_len}; }

/* ---- A key's readers ---- */

static Reader **readers_of(ReadKey *key) { return key->reader_count > 1 ? key->many : &key->one; }

static size_t place_of(ReadKey *key, const Reader *reader) {
    Reader **readers = readers_of(key);
    size_t low = 0;
    for (size_t high = key->reader_count; low < high;) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)readers[middle] < (uintptr_t)reader) low = middle + 1;
        else high = middle;
    }
    return low;
}

static void make_room_for_reader(ReadKey *key) {
    size_t count = key->reader_count;
    if (count == 1) {
        Reader *first = key->one;
        key->many = mem_resize_array(NULL, 2, sizeof(Reader *));
        key->many[0] = first;
    } else if (count > 1 && (count & (count - 1)) == 0) {
        key->many = mem_resize_array(key->many, 2 * count, sizeof(Reader *));
    }
}

static void add_reader(ReadKey *key, Reader *reader) {
    size_t at = place_of(key, reader), later = key->reader_count - at;
    if (later > 0 && readers_of(key)[at] == reader) return;
    make_room_for_reader(key);
    key->reader_count++;
    Reader **place = readers_of(key) + at;
    if (later > 0) memmove(place + 1, place, later * sizeof(Reader *));
    *place = reader;
    reader->key_count++;
    table.item_count++;
}

static void release_reader(Reader *reader) {
    reader->key_count--;
    table.item_count--;
    if (reader->tracker) return;
    table.garbage_count--;
    if (reader->key_count == 0) mem_free(reader);
}

static void drop_abandoned_readers(ReadKey *key) {
    Reader **readers = readers_of(key);
    uint32_t kept = 0;
    for (size_t i = 0; i < key->reader_count; i++) {
        if (readers[i]->tracker) readers[kept++] = readers[i];
        else release_reader(readers[i]);
    }
    if (key->reader_count > 1 && kept <= 1) {
        key->one = readers[0];
        mem_free(readers);
    }
    key->reader_count = kept;
}

/* ---- Keys ---- */

static ReadKey *find(Key wanted) {
    IndexNode *node = index_first(shard_for(wanted.hash), wanted.hash);
    for (; node; node = node->next) {
        ReadKey *key = CONTAINER_OF(node, ReadKey, node);
        if (node->hash == wanted.hash && str_equal_short(name_of(key), wanted.name)) return key;
    }
    return NULL;
}

static ReadKey *create(Key named) {
    ReadKey *key = mem_alloc(sizeof *key + named.name.len);
    *key = (ReadKey){.name_len = (uint32_t)named.name.len};
    str_copy(key->name, named.name);
    index_add(shard_for(named.hash), &key->node, named.hash);
    table.key_count++;
    table.key_bytes += sizeof *key + key->name_len;
    return key;
}

static void invalidate(ReadKey *key, uint64_t writer_id) {
    Reader **readers = readers_of(key);
    for (size_t i = 0; i < key->reader_count; i++) {
        Tracker *tracker = readers[i]->tracker;
        if (tracker && !tracker_ignores(tracker, writer_id))
            tracker_invalidate(tracker, name_of(key));
        release_reader(readers[i]);
    }
    if (key->reader_count > 1) mem_free(readers);
    index_remove(shard_for(key->node.hash), &key->node);
    table.key_count--;
    table.key_bytes -= sizeof *key + key->name_len;
    mem_free(key);
}

/* The table must not be empty. */
static void invalidate_any(void) {
    uint64_t hash = random_next();
    while (shard_for(hash)->count == 0) hash += UINT64_C(1) << (64 - SHARD_BITS);
    const Index *shard = shard_for(hash);
    while (!index_first(shard, hash)) hash++;
    invalidate(CONTAINER_OF(index_first(shard, hash), ReadKey, node), 0);
}

static bool has_room_for(size_t keys) { return !max_keys || keys <= (size_t)max_keys; }

/* Names may be long, and each may have every client for a reader. */
static bool is_too_large(void) {
    size_t limit = limits_max_total_bytes() / CLIENTS_LIMIT_DIVISOR;
    return limit && table.key_bytes + table.item_count * sizeof(Reader *) > limit;
}

bool tracking_table_is_empty(void) { return table.key_count == 0; }

void tracking_table_prefetch(const uint64_t *hashes, size_t count) {
    for (int step = 0; step < INDEX_PREFETCH_STEPS; step++)
        for (size_t i = 0; i < count; i++) index_prefetch(shard_for(hashes[i]), hashes[i], step);
}

void tracking_table_add(Tracker *tracker, Key key) {
    if (UNLIKELY(key.name.len > UINT32_MAX)) {
        tracker_invalidate(tracker, key.name);
        return;
    }
    if (UNLIKELY(!tracker->reader)) {
        tracker->reader = mem_alloc(sizeof(Reader));
        *tracker->reader = (Reader){.tracker = tracker};
    }
    ReadKey *found = find(key);
    if (!found && !has_room_for(table.key_count + 1)) invalidate_any();
    add_reader(found ? found : create(key), tracker->reader);
    while (UNLIKELY(is_too_large())) invalidate_any();
}

void tracking_table_invalidate(Key key, uint64_t writer_id) {
    ReadKey *found = find(key);
    if (found) invalidate(found, writer_id);
}

void tracking_table_forget(Tracker *tracker) {
    Reader *reader = tracker->reader;
    if (!reader) return;
    tracker->reader = NULL;
    reader->tracker = NULL;
    table.garbage_count += reader->key_count;
    if (reader->key_count == 0) mem_free(reader);
}

/* ---- Upkeep ---- */

static void sweep_bucket(void) {
    Index *shard = &table.shards[sweep.shards_left - 1];
    sweep.buckets_left = MIN(sweep.buckets_left, shard->count);
    if (sweep.buckets_left == 0) {
        sweep.shards_left--;
        sweep.buckets_left = SIZE_MAX;
        return;
    }
    for (IndexNode *node = shard->buckets[--sweep.buckets_left], *next; node; node = next) {
        next = node->next;
        ReadKey *key = CONTAINER_OF(node, ReadKey, node);
        drop_abandoned_readers(key);
        if (key->reader_count == 0) invalidate(key, 0);
    }
}

/* Returns false if there is nothing to do. */
static bool take_step(void) {
    if (table.garbage_count == 0) sweep.shards_left = 0;
    else if (sweep.shards_left == 0 &&
             (table.garbage_count * URGENT_GARBAGE_DIVISOR >= table.item_count ||
              clock_steady_ms() - sweep.began_ms >= SWEEP_PERIOD_MS)) {
        sweep.shards_left = SHARDS;
        sweep.buckets_left = SIZE_MAX;
        sweep.began_ms = clock_steady_ms();
    }
    if (sweep.shards_left > 0) sweep_bucket();
    if (has_room_for(table.key_count)) return sweep.shards_left > 0;
    invalidate_any();
    return true;
}

static JobResult keep_up(Slice slice) {
    for (size_t steps = 1; take_step(); steps++)
        if (steps % STEPS_BETWEEN_CLOCK_READS == 0 && slice_is_over(slice)) return JOB_UNFINISHED;
    return JOB_DONE;
}

static CronJob job = {.run = keep_up, .period_ms = CRON_EVERY_TICK};

void tracking_table_tidy(void) {
    if (keep_up(slice_begin()) == JOB_UNFINISHED) cron_start(&job);
}

static bool apply_limit(UNUSED Buf *error) {
    cron_start(&job);
    return true;
}

static uint64_t count_keys(void) { return table.key_count; }

static uint64_t count_items(void) { return table.item_count; }

void tracking_table_register(void) {
    static const Setting settings[] = {
        {"tracking-table-max-keys", .type = SETTING_INTEGER, .value = &max_keys,
         .initial = "1000000", .max = INT64_MAX, .apply = apply_limit,
         .summary = "The most keys to remember for CLIENT TRACKING, past which keys are "
                    "invalidated at random. 0 is no limit. They also take at most half as much "
                    "memory as maxmemory-clients allows."},
    };
    static const Stat stats[] = {
        {"Stats", "tracking_total_keys", .gauge = count_keys},
        {"Stats", "tracking_total_items", .gauge = count_items},
    };
    config_register(settings, COUNT_OF(settings));
    stats_register(stats, COUNT_OF(stats));
    cron_register(&job);
}
