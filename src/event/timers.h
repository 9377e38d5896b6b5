/* A loop's timers. Private to this folder. A zeroed Timers is empty and ready. */
#pragma once

#include "event/loop.h"

typedef struct Timer Timer;

typedef struct {
    TimerId id;
    Timer *timer; /* NULL once deleted */
} TimerEntry;

typedef struct {
    /* The timers that are waiting to run, as a binary heap with the nearest first. */
    Timer **heap;
    size_t waiting;

    /* Every timer by id. Ids only rise, so appending keeps this sorted. */
    TimerEntry *entries;
    size_t entry_count;

    size_t capacity; /* of both arrays */

    /* Rises whenever a timer is set, whether new or periodic. A new one takes it as its id. */
    uint64_t serial;
} Timers;

TimerId timers_add(Timers *timers, int64_t delay_ms, TimerHandler *handler, void *context,
                   TimerFinalizer *finalizer);
bool timers_delete(Timers *timers, TimerId id);

/* When the nearest timer is due, by the monotonic clock. One must be waiting. */
int64_t timers_next_us(const Timers *timers);

/* Runs the timers that were due at `now_us`, up to the first that was set after `timers->serial`
 * was `horizon`. Returns how many ran. */
int timers_run(Timers *timers, Loop *loop, int64_t now_us, uint64_t horizon);

/* Deletes every timer, and frees the arrays. */
void timers_free(Timers *timers);
