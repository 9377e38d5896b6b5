/* The event loop: handlers for descriptors, timers, and hooks around the wait.
 * A loop belongs to one thread. Any handler may change the loop, or run a nested pass. */
#pragma once

#include "base/core.h"

typedef struct Loop Loop;

/* `capacity` is one more than the highest descriptor. Returns NULL and sets errno on failure. */
Loop *loop_create(int capacity);
/* Runs the finalizers of the timers that are left. Closes none of the watched descriptors. */
void loop_destroy(Loop *loop);

/* Fails, changing nothing, if a watched descriptor or the back end's limit is in the way. */
MUST_USE bool loop_resize(Loop *loop, int capacity);
int loop_capacity(const Loop *loop);
/* Grows the loop if the descriptor lies beyond it. Sets errno on failure. */
bool loop_make_room(Loop *loop, int fd);

/* "evport", "epoll", "kqueue" or "select". */
const char *loop_poller_name(void);
/* The highest capacity that the back end allows. */
int loop_max_capacity(void);

typedef enum { LOOP_READABLE = 1, LOOP_WRITABLE = 2 } LoopEvent;
typedef void FileHandler(Loop *loop, int fd, void *context);

/* A descriptor has one handler for each event, and one context. When both events are ready the
 * read handler runs first. An error or hang-up counts as both. Sets errno on failure. */
MUST_USE bool loop_watch(Loop *loop, int fd, LoopEvent event, FileHandler *handler, void *context);
/* `events` is a mask. The handlers are not called again, even in the current pass. */
void loop_unwatch(Loop *loop, int fd, unsigned events);
unsigned loop_watched(const Loop *loop, int fd);

typedef uint64_t TimerId; /* increasing, and never 0 */
enum { TIMER_DONE = -1 };
/* Returns the milliseconds until its next run, or TIMER_DONE. */
typedef int64_t TimerHandler(Loop *loop, void *context);
typedef void TimerFinalizer(void *context);

/* The finalizer, which may be NULL, runs once, when the timer is gone and its handler is over. */
TimerId loop_add_timer(Loop *loop, int64_t delay_ms, TimerHandler *handler, void *context,
                       TimerFinalizer *finalizer);
/* Returns whether the timer existed. */
bool loop_delete_timer(Loop *loop, TimerId id);

typedef void LoopHook(Loop *loop, void *context);

/* Hooks run in the order in which they were added. */
void loop_before_sleep(Loop *loop, LoopHook *hook, void *context);
void loop_after_sleep(Loop *loop, LoopHook *hook, void *context);

/* Lets other threads use the loop, under a lock, while a pass with LOOP_TIMERS polls: where a timer
 * may run, so may a thread. One that leaves work for the loop must see to it that the poll ends. */
typedef struct {
    void (*release)(void), (*acquire)(void);
} LoopLock;

void loop_share(Loop *loop, LoopLock lock);

/* Keeps the next poll from waiting, for a caller that has work left. */
void loop_stay_awake(Loop *loop);

typedef enum {
    LOOP_FILES = 1,
    LOOP_TIMERS = 2,
    LOOP_HOOKS = 4,
    LOOP_WAIT = 8,
    LOOP_EVERYTHING = LOOP_FILES | LOOP_TIMERS | LOOP_HOOKS | LOOP_WAIT,
} LoopPassFlag;

/* Runs one pass, with the parts that `flags` names. Returns how many handlers ran. */
int loop_run_once(Loop *loop, unsigned flags);
/* Runs whole passes until loop_stop. */
void loop_run(Loop *loop);
void loop_stop(Loop *loop);
/* For a handler that runs passes of its own: loop_run is waiting for it to return. */
bool loop_is_stopping(const Loop *loop);

/* Totals since the loop was made. It is busy whenever it is not polling. */
typedef struct {
    uint64_t polls, busy_ticks;
} LoopUsage;

LoopUsage loop_usage(const Loop *loop);
