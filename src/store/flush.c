/* Freeing large values, and the queue of keyspaces. That waits while someone is still walking its
 * first. */
#include "store/flush.h"

#include <stdatomic.h>

#include "base/mem.h"
#include "base/stats.h"
#include "base/worker.h"
#include "event/cron.h"
#include "event/news.h"
#include "store/customs.h"
#include "store/store_private.h"

static struct {
    Chain keyspaces, waiters;
    KeyspacePosition position; /* in the keyspace being freed */
    Keyspace *current;
    uint64_t queued, freed;
    uint64_t current_keys, freed_objects; /* an object is a flushed key or a large value */
} garbage;

bool flush_has_garbage(void) { return garbage.freed < garbage.queued || large_has_garbage(); }

static bool can_collect(void) {
    const Keyspace *next = CHAIN_ITEM(garbage.keyspaces.first, Keyspace, discarded);
    return large_has_garbage() || garbage.current || (next && next->walkers == 0);
}

bool flush_collect_step(void) {
    if (!can_collect()) return false;
    if (large_has_garbage()) {
        garbage.freed_objects += large_collect_step();
        return true;
    }
    if (!garbage.current) {
        garbage.current = CONTAINER_OF(garbage.keyspaces.first, Keyspace, discarded);
        garbage.current_keys = garbage.current->count;
        garbage.position = (KeyspacePosition){0};
        chain_remove(&garbage.keyspaces, &garbage.current->discarded);
    }
    if (!keyspace_dismantle(garbage.current, &garbage.position)) {
        garbage.current = NULL;
        garbage.freed++;
        garbage.freed_objects += garbage.current_keys;
    }
    return true;
}

bool flush_collect(Slice slice) {
    while (flush_collect_step() && !slice_is_over(slice)) continue;
    return !flush_has_garbage();
}

static JobResult collect(Slice slice) {
    flush_collect(slice);
    while (garbage.waiters.first) {
        FlushWaiter *waiter = CONTAINER_OF(garbage.waiters.first, FlushWaiter, link);
        if (waiter->ticket > garbage.freed || large_has_garbage()) break;
        flush_cancel_wait(waiter);
        waiter->done(waiter);
    }
    return can_collect() ? JOB_UNFINISHED : JOB_DONE;
}

static CronJob job = {.run = collect, .period_ms = CRON_ON_DEMAND, .event = "lazyfree-cycle"};

static void start_job(void) { cron_start(&job); }

void flush_start(void) { large_on_garbage(start_job); }

void flush_keyspace(Keyspace *keyspace) {
    for (; keyspace; keyspace = keyspace->parts) {
        chain_append(&garbage.keyspaces, &keyspace->discarded);
        garbage.queued++;
    }
    start_job();
}

void flush_hold(Keyspace *keyspace) { keyspace->walkers++; }

void flush_let_go(Keyspace *keyspace) {
    if (--keyspace->walkers == 0 && chain_is_linked(&keyspace->discarded)) cron_start(&job);
}

static void flush(Db *db, bool is_async) {
    Keyspace *old = db->keyspace;
    if (old->count == 0) {
        gate_flush_empty();
        return;
    }
    customs_preserve_all(db);
    gate_replace(db, NULL);
    db->keyspace = keyspace_create(old->table_count);
    if (!is_async) customs_free_all(old);
    if (!walk_adopt(old)) flush_keyspace(old);
    /* With slots even one key's keyspace takes a megabyte, and a script could pile them up. */
    if (db->keyspace->slots) flush_collect(slice_begin());
}

void flush_aloud(Db *db, bool is_async) {
    int first = db ? db_index(db) : 0, end = db ? first + 1 : db_count();
    for (int i = first; i < end; i++) customs_preserve_all(db_at(i));
    news_tell((News){NEWS_FLUSH_BEGINS, is_async, .number = db ? first : -1});
    for (int i = first; i < end; i++) flush(db_at(i), is_async);
    news_tell((News){NEWS_FLUSH_ENDED, is_async, .number = db ? first : -1});
}

void flush_wait(FlushWaiter *waiter) {
    waiter->ticket = garbage.queued;
    chain_append(&garbage.waiters, &waiter->link);
}

void flush_cancel_wait(FlushWaiter *waiter) { chain_remove(&garbage.waiters, &waiter->link); }

/* ---- Modules' values ---- */

static atomic_uint_fast64_t pending_elsewhere, freed_elsewhere;

typedef struct {
    void (*free_it)(void *object);
    void *object;
} Unwanted;

static void free_unwanted(void *context) {
    Unwanted *unwanted = context;
    unwanted->free_it(unwanted->object);
    mem_free(unwanted);
    freed_elsewhere++;
    pending_elsewhere--;
}

/* The thread is not that for chores, since a module's function may wait for the lock. */
void flush_elsewhere(void (*free_it)(void *object), void *object) {
    static Worker sweeper = WORKER_INITIALIZER;
    Unwanted *unwanted = mem_alloc(sizeof *unwanted);
    *unwanted = (Unwanted){free_it, object};
    pending_elsewhere++;
    worker_submit(&sweeper, free_unwanted, unwanted);
}

/* ---- Statistics ---- */

static uint64_t freed_objects(void) { return garbage.freed_objects + freed_elsewhere; }

static void forget_freed(void) {
    garbage.freed_objects = 0;
    freed_elsewhere = 0;
}

static uint64_t pending_objects(void) {
    uint64_t count =
        pending_elsewhere + large_garbage_count() + (garbage.current ? garbage.current_keys : 0);
    CHAIN_EACH (Keyspace, keyspace, &garbage.keyspaces, discarded) count += keyspace->count;
    return count;
}

void flush_register(void) {
    static const Stat stats[] = {
        {"Memory", "lazyfree_pending_objects", .gauge = pending_objects},
        {"Memory", "lazyfreed_objects", .gauge = freed_objects, .reset = forget_freed},
    };
    stats_register(stats, COUNT_OF(stats));
}
