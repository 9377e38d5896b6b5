/* A loop's timers: a heap finds the nearest, and a sorted array finds one by its id.
 *
 * A timer is out of the heap while its handler runs. So a nested pass cannot run it again, and
 * deleting it then only leaves a note for the pass that is running it. */
#include "event/timers.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"

enum { MIN_CAPACITY = 16 };

/* Longer than any process lives, and short enough to add to the clock. */
static const int64_t MAX_DELAY_MS = INT64_MAX / 2000;

struct Timer {
    int64_t due_us;
    uint64_t serial; /* of its latest setting, which orders timers that are due together */
    size_t position; /* in the heap */
    bool running, deleted;
    TimerId id;
    TimerHandler *handler;
    TimerFinalizer *finalizer;
    void *context;
};

static bool precedes(const Timer *a, const Timer *b) {
    return a->due_us != b->due_us ? a->due_us < b->due_us : a->serial < b->serial;
}

static void heap_put(Timers *timers, size_t position, Timer *timer) {
    timers->heap[position] = timer;
    timer->position = position;
}

/* Moves a hole up or down to where `timer` belongs, and fills it. */
static void heap_settle(Timers *timers, size_t hole, Timer *timer) {
    Timer **heap = timers->heap;
    for (; hole > 0 && precedes(timer, heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap_put(timers, hole, heap[(hole - 1) / 2]);
    for (size_t child = 2 * hole + 1; child < timers->waiting; child = 2 * hole + 1) {
        if (child + 1 < timers->waiting && precedes(heap[child + 1], heap[child])) child++;
        if (!precedes(heap[child], timer)) break;
        heap_put(timers, hole, heap[child]);
        hole = child;
    }
    heap_put(timers, hole, timer);
}

static void heap_remove(Timers *timers, const Timer *timer) {
    Timer *last = timers->heap[--timers->waiting];
    if (last != timer) heap_settle(timers, timer->position, last);
}

static void set_timer(Timers *timers, Timer *timer, int64_t delay_ms) {
    timer->due_us = clock_monotonic_us() + (delay_ms < 0 ? 0 : MIN(delay_ms, MAX_DELAY_MS) * 1000);
    timer->serial = ++timers->serial;
    heap_settle(timers, timers->waiting++, timer);
}

/* Drops the deleted entries, and leaves room for as many again as remain. */
static void repack(Timers *timers) {
    size_t kept = 0;
    for (size_t i = 0; i < timers->entry_count; i++)
        if (timers->entries[i].timer) timers->entries[kept++] = timers->entries[i];
    timers->entry_count = kept;
    timers->capacity = MAX(2 * kept, MIN_CAPACITY);
    timers->entries = mem_resize_array(timers->entries, timers->capacity, sizeof(TimerEntry));
    timers->heap = mem_resize_array(timers->heap, timers->capacity, sizeof(Timer *));
}

TimerId timers_add(Timers *timers, int64_t delay_ms, TimerHandler *handler, void *context,
                   TimerFinalizer *finalizer) {
    if (timers->entry_count == timers->capacity) repack(timers);
    Timer *timer = mem_alloc(sizeof *timer);
    *timer = (Timer){.handler = handler, .finalizer = finalizer, .context = context};
    set_timer(timers, timer, delay_ms);
    timer->id = timer->serial;
    timers->entries[timers->entry_count++] = (TimerEntry){timer->id, timer};
    return timer->id;
}

static void finalize(Timer *timer) {
    if (timer->finalizer) timer->finalizer(timer->context);
    mem_free(timer);
}

static int compare_ids(const void *a, const void *b) {
    TimerId left = ((const TimerEntry *)a)->id, right = ((const TimerEntry *)b)->id;
    return (left > right) - (left < right);
}

bool timers_delete(Timers *timers, TimerId id) {
    if (timers->entry_count == 0) return false;
    TimerEntry *entry = bsearch(&(TimerEntry){.id = id}, timers->entries, timers->entry_count,
                                sizeof *entry, compare_ids);
    if (!entry || !entry->timer) return false;
    Timer *timer = entry->timer;
    entry->timer = NULL;

    timer->deleted = true;
    if (!timer->running) {
        heap_remove(timers, timer);
        finalize(timer);
    }
    return true;
}

int64_t timers_next_us(const Timers *timers) { return timers->heap[0]->due_us; }

static void run_timer(Timers *timers, Loop *loop, Timer *timer) {
    heap_remove(timers, timer);
    timer->running = true;
    int64_t delay_ms = timer->handler(loop, timer->context);
    if (delay_ms == TIMER_DONE) timers_delete(timers, timer->id);
    timer->running = false;
    if (timer->deleted) finalize(timer);
    else set_timer(timers, timer, delay_ms);
}

int timers_run(Timers *timers, Loop *loop, int64_t now_us, uint64_t horizon) {
    int count = 0;
    for (; timers->waiting > 0; count++) {
        Timer *nearest = timers->heap[0];
        if (nearest->due_us > now_us || nearest->serial > horizon) break;
        run_timer(timers, loop, nearest);
    }
    return count;
}

void timers_free(Timers *timers) {
    while (timers->waiting > 0) timers_delete(timers, timers->heap[timers->waiting - 1]->id);
    mem_free(timers->heap);
    mem_free(timers->entries);
}
