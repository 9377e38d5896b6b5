/* Emptying a database. Its keys are gone at once, and their memory is freed in slices. */
#pragma once

#include "base/chain.h"
#include "store/db.h"

/* With news before and after. NULL is every database. Modules' values are freed at once, or with
 * `is_async` in slices like the rest. */
void flush_aloud(Db *db, bool is_async);

/* Frees what has been flushed. Returns true if none is left. */
bool flush_collect(Slice slice);

/* Has another thread free a module's object. */
void flush_elsewhere(void (*free_it)(void *object), void *object);

typedef struct FlushWaiter {
    void (*done)(struct FlushWaiter *waiter);
    uint64_t ticket;
    Link link;
} FlushWaiter;

/* Calls `done` from the cron job, once all that has been flushed so far is freed, short of what a
 * point-in-time walk still needs. */
void flush_wait(FlushWaiter *waiter);
void flush_cancel_wait(FlushWaiter *waiter);
