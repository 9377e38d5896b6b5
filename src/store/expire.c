/* Deleting keys that are past their deadline. The tables know where those are, so the cron job does
 * no sampling: each tick it deletes all that are due, and looks at almost nothing else. */
#include "store/expire.h"

#include "base/stats.h"
#include "event/cron.h"
#include "store/edit.h"
#include "store/effects.h"
#include "store/store.h"
#include "store/store_private.h"

static uint64_t expired, expired_by_cron, parts_expired, parts_expired_by_cron;
static bool is_active = true;

void expire_set_active(bool active) { is_active = active; }

void entry_expire(Entry *entry) {
    entry_drop(entry, EVENT_EXPIRED, "expired");
    expired++;
}

NOINLINE void expire_key(Db *db, Key key, Record *record) {
    if (!expire_only_hides()) entry_expire(&(Entry){db, key, record});
}

/* Only hashes name their parts. A stream's producers need no effect: see stream/add.c. */
static void announce_parts(const Str *names, size_t count, void *context) {
    if (count == 0) return;
    Edit *edit = context;
    parts_expired += count;
    Readers withheld = effects_withhold(READERS_NONE);
    effects_begin(edit->entry.db, 2 + count);
    effects_word(STR("HDEL"));
    effects_word(edit->entry.key.name);
    for (size_t i = 0; i < count; i++) effects_word(names[i]);
    effects_withhold(withheld);
    edit_announce(edit,
                  (Event){EVENT_HASH, "hexpired", .is_expiry = true, .fields = names, count, 1});
}

void edit_count_expired_part(void) { parts_expired++; }

void entry_expire_parts(Entry *entry) {
    if (record_part_deadline(entry->record) >= (Deadline)clock_expiry_ms()) return;
    Edit edit;
    edit_open(&edit, *entry, record_type(entry->record));
    edit.is_expiry = true;
    value_class(edit.type)->expire(&edit.value, (Deadline)clock_expiry_ms(), announce_parts, &edit);
    edit_finish(&edit);
    *entry = edit.entry;
}

NOINLINE Record *expire_parts(Db *db, Key key, Record *record) {
    Entry entry = {db, key, record};
    if (!expire_only_hides()) entry_expire_parts(&entry);
    return entry.record;
}

/* Looking a key up is what removes it, or its due parts. */
bool expire_sweep_names(Db *db, Keyspace **names, Deadline (*next)(const Record *), Slice slice) {
    Table *table = (*names)->tables;
    uint64_t before = parts_expired;
    Buf name = {0};
    bool has_more;
    while ((has_more = table_earliest(table) < (Deadline)clock_expiry_ms()) &&
           !slice_is_over(slice)) {
        void *soonest[TABLE_SAMPLE_MAX];
        if (table_sample(table, SAMPLE_SOONEST, soonest) == 0) continue;
        name.len = 0;
        buf_append(&name, record_key(soonest[0])); /* which may be freed while it is in use */
        Key key = db_key(buf_str(&name));
        keyspace_file_name(names, key, next(db_find(db, key)));
    }
    buf_free(&name);
    parts_expired_by_cron += parts_expired - before;
    return !has_more;
}

/* Returns false if the slice ended first. */
static bool sweep_keys(Db *db, Slice slice) {
    Deadline now = (Deadline)clock_expiry_ms();
    while (keyspace_earliest(db->keyspace) < now) {
        if (slice_is_over(slice)) return false;
        void *due[TABLE_DUE_MAX];
        size_t count = keyspace_find_due(db->keyspace, now, due);
        for (size_t i = 0; i < count; i++) expire_key(db, db_key(record_key(due[i])), due[i]);
        expired_by_cron += count;
    }
    return true;
}

static bool sweep_db(Db *db, Slice slice) {
    Keyspace **parts = &db->keyspace->parts;
    return sweep_keys(db, slice) &&
           (!*parts || expire_sweep_names(db, parts, record_part_deadline, slice));
}

/* Each slice begins with another database, so that a busy one cannot starve the rest. */
static JobResult sweep(Slice slice) {
    static int turn;
    for (int i = 0; is_active && !store_is_frozen() && i < db_count(); i++) {
        turn = (turn + 1) % db_count();
        Db *db = db_at(turn);
        if (!(expire_only_hides() ? expire_sweep_local(db, slice) : sweep_db(db, slice)))
            return JOB_UNFINISHED;
    }
    return JOB_DONE;
}

static CronJob job = {.run = sweep, .period_ms = CRON_EVERY_TICK, .event = "expire-cycle"};

static uint64_t sweep_ms(void) { return job.busy_us / 1000; }
static void forget_sweeps(void) { job.busy_us = 0; }

void expire_register(void) {
    static const Stat stats[] = {
        {"Stats", "expired_keys", .counter = &expired},
        {"Stats", "expired_keys_active", .counter = &expired_by_cron},
        {"Stats", "expired_subkeys", .counter = &parts_expired},
        {"Stats", "expired_subkeys_active", .counter = &parts_expired_by_cron},
        {"Stats", "expired_time_cap_reached_count", .counter = &job.overruns},
        {"Stats", "expire_cycle_cpu_milliseconds", .gauge = sweep_ms, .reset = forget_sweeps},
    };
    stats_register(stats, COUNT_OF(stats));
    expire_register_local();
}

void expire_start(void) { cron_register(&job); }
