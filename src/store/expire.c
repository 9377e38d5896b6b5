/* Deleting keys that are past their deadline. The tables know where those are, so the cron job does
 * no sampling: each tick it deletes all that are due, and looks at almost nothing else. */
#include "base/stats.h"
#include "event/cron.h"
#include "store/entry.h"
#include "store/store_private.h"

static uint64_t expired, expired_by_cron;

NOINLINE void expire_key(Db *db, Key key, Record *record) {
    entry_delete(&(Entry){db, key, record});
    expired++;
}

/* Returns false if the slice ended first. */
static bool sweep_table(Db *db, Table *table, Slice slice) {
    Deadline now = (Deadline)clock_now_ms();
    while (table_earliest(table) < now) {
        if (slice_is_over(slice)) return false;
        void *due[TABLE_DUE_MAX];
        size_t count = table_find_due(table, now, due);
        for (size_t i = 0; i < count; i++) expire_key(db, key_named(record_key(due[i])), due[i]);
        expired_by_cron += count;
    }
    return true;
}

/* Each slice begins with another database, so that a busy one cannot starve the rest. */
static JobResult sweep(Slice slice) {
    static int turn;
    for (int i = 0; i < db_count(); i++) {
        turn = (turn + 1) % db_count();
        Db *db = db_at(turn);
        for (size_t t = 0; db->keyspace->timed_count && t < db->keyspace->table_count; t++)
            if (!sweep_table(db, &db->keyspace->tables[t], slice)) return JOB_UNFINISHED;
    }
    return JOB_DONE;
}

void expire_register(void) {
    static const Stat stats[] = {
        {"Stats", "expired_keys", .counter = &expired},
        {"Stats", "expired_keys_active", .counter = &expired_by_cron},
    };
    stats_register(stats, COUNT_OF(stats));
}

void expire_start(void) {
    static CronJob job = {.run = sweep, .period_ms = CRON_EVERY_TICK};
    cron_register(&job);
}
