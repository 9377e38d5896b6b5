/* The queue of keyspaces that nobody holds any longer. */
#include "store/flush.h"

#include "event/cron.h"
#include "store/store_private.h"

static struct {
    Chain keyspaces, waiters;
    KeyspacePosition position; /* in the keyspace being freed */
    Keyspace *current;
    uint64_t queued, freed;
} garbage;

bool flush_has_garbage(void) { return garbage.freed < garbage.queued; }

void flush_collect_step(void) {
    if (!garbage.current) {
        garbage.current = CONTAINER_OF(garbage.keyspaces.first, Keyspace, discarded);
        garbage.position = (KeyspacePosition){0};
        chain_remove(&garbage.keyspaces, &garbage.current->discarded);
    }
    if (keyspace_dismantle(garbage.current, &garbage.position)) return;
    garbage.current = NULL;
    garbage.freed++;
}

bool flush_collect(Slice slice) {
    while (flush_has_garbage() && !slice_is_over(slice)) flush_collect_step();
    return !flush_has_garbage();
}

static JobResult collect(Slice slice) {
    flush_collect(slice);
    while (garbage.waiters.first) {
        FlushWaiter *waiter = CONTAINER_OF(garbage.waiters.first, FlushWaiter, link);
        if (waiter->ticket > garbage.freed) break;
        flush_cancel_wait(waiter);
        waiter->done(waiter);
    }
    return flush_has_garbage() ? JOB_UNFINISHED : JOB_DONE;
}

void flush_release(Keyspace *keyspace) {
    static CronJob job = {.run = collect, .period_ms = CRON_ON_DEMAND};
    if (--keyspace->holders > 0) return;
    chain_append(&garbage.keyspaces, &keyspace->discarded);
    garbage.queued++;
    cron_start(&job);
}

void flush_db(Db *db) {
    Keyspace *old = db->keyspace;
    if (old->count == 0) return;
    db->keyspace = keyspace_create(old->table_count);
    flush_release(old);
}

void flush_wait(FlushWaiter *waiter) {
    waiter->ticket = garbage.queued;
    chain_append(&garbage.waiters, &waiter->link);
}

void flush_cancel_wait(FlushWaiter *waiter) { chain_remove(&garbage.waiters, &waiter->link); }
