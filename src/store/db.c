/* The numbered databases. */
#include "base/mem.h"
#include "base/stats.h"
#include "config/config.h"
#include "store/slots.h"
#include "store/store.h"
#include "store/store_private.h"

enum { MAX_DATABASES = 64 * KIB };

static int64_t database_count;
static Db *databases;
static uint64_t hits, misses;
static bool has_slots;

void slots_enable(void) { has_slots = true; }

bool db_has_slots(void) { return has_slots; }

Key db_key_if(Str name, bool with_slot) {
    Key key = key_named(name);
    if (with_slot)
        key.hash ^= (uint64_t)(db_hash_slot(key.hash) ^ slot_of(name)) << TABLE_SPARE_HASH_SHIFT;
    return key;
}

NOINLINE Key db_key(Str name) { return db_key_if(name, has_slots); }

int db_count(void) { return (int)database_count; }

Db *db_at(int index) {
    ASSERT(index >= 0 && index < database_count);
    return &databases[index];
}

int db_index(const Db *db) { return (int)(db - databases); }

size_t db_size(const Db *db) { return db->keyspace->count; }

uint64_t db_stamp(const Db *db) { return db->keyspace->stamp; }

size_t db_total_size(void) {
    size_t total = 0;
    for (int i = 0; i < db_count(); i++) total += db_size(db_at(i));
    return total;
}

static bool is_expired(const Record *record) {
    return record_deadline(record) < (Deadline)clock_expiry_ms();
}

FLATTEN Record *db_find(Db *db, Key key) {
    Record *record = keyspace_find(db->keyspace, key);
    if (!record) return NULL;
    if (UNLIKELY(is_expired(record))) {
        expire_key(db, key, record);
        return NULL;
    }
    if (UNLIKELY(db->keyspace->parts) && record_part_deadline(record) < (Deadline)clock_expiry_ms())
        return expire_parts(db, key, record);
    return record;
}

const Record *db_settle(Db *db, Key key) { return db_find(db, key); }

FLATTEN const Record *db_glance(Db *db, Key key) {
    const Record *record = keyspace_find(db->keyspace, key);
    return record && !is_expired(record) ? record : NULL;
}

FLATTEN bool db_begin_prefetch(Db *db, Key key, ValueType type, Prefetch *prefetch) {
    const Record *record = db_glance(db, key);
    if (!record || record_type(record) != type) return false;
    Value value = record_value(record);
    if (type == TYPE_STRING ? value.packed.len <= RECORD_PREFETCH_BYTES : !value.large)
        return false;
    *prefetch = (Prefetch){value.large, .string = value.packed};
    return true;
}

void db_count_quietly(bool hit) { ++*(hit ? &hits : &misses); }

void db_count_lookup(Db *db, Key key, bool hit) {
    db_count_quietly(hit);
    if (!hit) gate_announce(db, key, (Event){.class = EVENT_KEY_MISS, .name = "keymiss"});
}

const Record *db_peek(Db *db, Key key) {
    const Record *record = db_find(db, key);
    db_count_lookup(db, key, record);
    return record;
}

const Record *db_inspect(Db *db, Key key) {
    const Record *record = db_find(db, key);
    db_count_quietly(record);
    return record;
}

const Record *db_read(Db *db, Key key) {
    Record *record = (Record *)db_peek(db, key);
    if (record) access_note_use(record);
    return record;
}

const Record *db_random(Db *db, Slice slice) {
    enum { FROZEN_TRIES = 100 };
    Record *record;
    for (size_t tries = 1; (record = keyspace_random(db->keyspace)) && is_expired(record);
         tries++) {
        if (expire_only_hides() && tries == FROZEN_TRIES) break;
        expire_key(db, db_key(record_key(record)), record);
        if (slice_is_over(slice)) return NULL;
    }
    return record;
}

typedef struct {
    RecordVisitor *visit;
    void *context;
} Visit;

static void visit_unless_expired(void *item, void *context) {
    const Visit *visit = context;
    if (!is_expired(item)) visit->visit(item, visit->context);
}

uint64_t db_scan(Db *db, uint64_t cursor, unsigned slot, size_t count, RecordVisitor *visit,
                 void *context) {
    return keyspace_scan(db->keyspace, cursor, slot, count, visit_unless_expired,
                         &(Visit){visit, context});
}

TablePrefetch db_prefetch_start(const Db *db, uint64_t hash) {
    return keyspace_prefetch(db->keyspace, hash);
}

/* Each round takes one step for every lookup that has one left. */
ALWAYS_INLINE void finish_prefetches(TablePrefetch *prefetches, size_t count, bool may_insert) {
    enum { ROUNDS = 3, RECORDS_MAX = 128 };
    const Record *records[RECORDS_MAX];
    uint64_t missing[RECORDS_MAX];
    size_t found = 0, missed = 0;
    for (int round = 0; round < ROUNDS; round++) {
        size_t unfinished = 0;
        for (size_t i = 0; i < count; i++) {
            if (!prefetches[i].bucket) continue;
            const char *record = table_prefetch_step(&prefetches[i]);
            if (record) {
                cache_load(record);
                cache_load(record + CACHE_LINE - 1);
                if (found < RECORDS_MAX) records[found++] = (const Record *)record;
            } else if (may_insert && !prefetches[i].bucket) {
                if (missed < RECORDS_MAX) missing[missed++] = prefetches[i].hash;
            } else {
                prefetches[unfinished++] = prefetches[i];
            }
        }
        count = unfinished;
    }
    for (size_t i = 0; i < found; i++) record_prefetch_rest(records[i]);
    if (missed > 0) keyspace_prefetch_inserts(databases->keyspace, missing, missed);
}

void db_prefetch_finish(TablePrefetch *prefetches, size_t count) {
    finish_prefetches(prefetches, count, false);
}

void db_prefetch_finish_for_writes(TablePrefetch *prefetches, size_t count) {
    finish_prefetches(prefetches, count, true);
}

/* A key that is deleted leaves its name behind, which is dropped here if it comes up. */
bool db_seek_timed_parts(Db *db, Slice slice, bool *is_found) {
    Keyspace *keyspace = db->keyspace;
    *is_found = false;
    while (!*is_found && keyspace->parts && keyspace->parts->count > 0) {
        if (slice_is_over(slice)) return false;
        void *names[TABLE_SAMPLE_MAX];
        if (keyspace_sample(keyspace->parts, SAMPLE_SOONEST, names) == 0) continue;
        Key key = db_key(record_key(names[0]));
        *is_found = record_part_deadline(keyspace_find(keyspace, key)) != NO_DEADLINE;
        if (!*is_found) keyspace_set_part_deadline(keyspace, key, NO_DEADLINE);
    }
    return true;
}

void db_swap(Db *a, Db *b) {
    if (a == b) return;
    gate_replace(a, b);
    gate_replace(b, a);
    Keyspace *keyspace = a->keyspace;
    a->keyspace = b->keyspace;
    b->keyspace = keyspace;
}

static void write_keyspace_lines(Buf *out) {
    for (int i = 0; i < database_count; i++) {
        const Keyspace *keyspace = databases[i].keyspace;
        if (keyspace->count == 0) continue;
        size_t timed = keyspace->timed_count;
        int64_t mean_deadline = timed ? (int64_t)(keyspace->deadline_sum / timed) : 0;
        buf_printf(out, "db%d:keys=%zu,expires=%zu,avg_ttl=%lld,subexpiry=%zu\r\n", i,
                   keyspace->count, timed, (long long)MAX(mean_deadline - clock_now_ms(), 0),
                   keyspace->parts ? keyspace->parts->count : 0);
    }
}

void db_register(void) {
    static const Setting settings[] = {
        {"databases", .type = SETTING_INTEGER, .value = &database_count, .initial = "16",
         .flags = SETTING_IMMUTABLE, .min = 1, .max = MAX_DATABASES,
         .summary = "How many databases SELECT can choose from."},
    };
    static const Stat stats[] = {
        {"Stats", "keyspace_hits", .counter = &hits},
        {"Stats", "keyspace_misses", .counter = &misses},
        {"Keyspace", "db", .lines = write_keyspace_lines},
    };
    config_register(settings, COUNT_OF(settings));
    stats_register(stats, COUNT_OF(stats));
}

void db_start(void) {
    if (has_slots) database_count = 1;
    databases = mem_resize_array(NULL, (size_t)database_count, sizeof *databases);
    for (int i = 0; i < database_count; i++)
        databases[i].keyspace = keyspace_create(has_slots ? SLOT_COUNT : 1);
}

void db_stop(void) {
    for (int i = 0; i < database_count; i++) flush_keyspace(databases[i].keyspace);
}
