/* The event loop. A pass runs the before-sleep hooks, polls, and then runs the after-sleep hooks,
 * the handlers of the ready descriptors and the timers that are due.
 *
 * A handler can make the rest of a poll's results stale, in two ways, and numbering the polls deals
 * with both. It may close a descriptor whose number is then used again: so a watch hears only of
 * polls later than itself. Or it may run a nested pass, which polls again: then the outer pass
 * drops what it had left. That loses nothing, since what is still ready is reported again. */
#include "event/loop.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>

#include "base/clock.h"
#include "base/mem.h"
#include "event/poller.h"
#include "event/timers.h"

typedef struct {
    FileHandler *handler; /* NULL if the event is not watched */
    uint64_t since_poll;
} Watch;

typedef struct {
    Watch read, write;
    void *context;
} File;

typedef struct {
    LoopHook *run;
    void *context;
} Hook;

typedef struct {
    Hook *items;
    size_t count;
} Hooks;

struct Loop {
    Poller *poller;
    uint64_t polls;
    uint64_t busy_ticks, woke_at_ticks;
    File *files; /* by descriptor; any handler may move it */
    int capacity;
    bool stopping, stay_awake;
    Hooks before_sleep, after_sleep;
    LoopLock lock;
    Timers timers;
    Ready ready[POLLER_BATCH];
};

Loop *loop_create(int capacity) {
    Poller *poller = poller_create();
    if (!poller) return NULL;
    Loop *loop = mem_zalloc(sizeof *loop);
    loop->poller = poller;
    loop->woke_at_ticks = clock_ticks();
    if (loop_resize(loop, capacity)) return loop;
    loop_destroy(loop);
    errno = ERANGE;
    return NULL;
}

void loop_destroy(Loop *loop) {
    timers_free(&loop->timers);
    poller_destroy(loop->poller);
    mem_free(loop->before_sleep.items);
    mem_free(loop->after_sleep.items);
    mem_free(loop->files);
    mem_free(loop);
}

bool loop_resize(Loop *loop, int capacity) {
    if (capacity < 1 || capacity > poller_max_capacity) return false;
    for (int fd = capacity; fd < loop->capacity; fd++)
        if (loop_watched(loop, fd)) return false;
    loop->files = mem_resize_array(loop->files, (size_t)capacity, sizeof(File));
    for (int fd = loop->capacity; fd < capacity; fd++) loop->files[fd] = (File){0};
    loop->capacity = capacity;
    return true;
}

int loop_capacity(const Loop *loop) { return loop->capacity; }

bool loop_make_room(Loop *loop, int fd) {
    if (fd < loop->capacity || loop_resize(loop, fd + 1)) return true;
    errno = ERANGE;
    return false;
}

const char *loop_poller_name(void) { return poller_name; }

int loop_max_capacity(void) { return poller_max_capacity; }

static bool has_room_for(const Loop *loop, int fd) { return fd >= 0 && fd < loop->capacity; }

static Watch *watch_of(File *file, LoopEvent event) {
    return event == LOOP_READABLE ? &file->read : &file->write;
}

unsigned loop_watched(const Loop *loop, int fd) {
    if (!has_room_for(loop, fd)) return 0;
    const File *file = &loop->files[fd];
    return (file->read.handler ? LOOP_READABLE : 0) | (file->write.handler ? LOOP_WRITABLE : 0);
}

bool loop_watch(Loop *loop, int fd, LoopEvent event, FileHandler *handler, void *context) {
    ASSERT(event == LOOP_READABLE || event == LOOP_WRITABLE);
    if (!has_room_for(loop, fd)) {
        errno = ERANGE;
        return false;
    }
    Watch *watch = watch_of(&loop->files[fd], event);
    if (!watch->handler) {
        unsigned before = loop_watched(loop, fd);
        if (!poller_change(loop->poller, fd, before, before | event)) return false;
        watch->since_poll = loop->polls;
    }
    watch->handler = handler;
    loop->files[fd].context = context;
    return true;
}

void loop_unwatch(Loop *loop, int fd, unsigned events) {
    unsigned before = loop_watched(loop, fd);
    if (!(before & events)) return;
    /* This fails only if the kernel has already forgotten the descriptor. */
    poller_change(loop->poller, fd, before, before & ~events);
    if (events & LOOP_READABLE) loop->files[fd].read.handler = NULL;
    if (events & LOOP_WRITABLE) loop->files[fd].write.handler = NULL;
}

TimerId loop_add_timer(Loop *loop, int64_t delay_ms, TimerHandler *handler, void *context,
                       TimerFinalizer *finalizer) {
    return timers_add(&loop->timers, delay_ms, handler, context, finalizer);
}

bool loop_delete_timer(Loop *loop, TimerId id) { return timers_delete(&loop->timers, id); }

static void add_hook(Hooks *hooks, Hook hook) {
    hooks->items = mem_resize_array(hooks->items, hooks->count + 1, sizeof hook);
    hooks->items[hooks->count++] = hook;
}

void loop_before_sleep(Loop *loop, LoopHook *hook, void *context) {
    add_hook(&loop->before_sleep, (Hook){hook, context});
}

void loop_after_sleep(Loop *loop, LoopHook *hook, void *context) {
    add_hook(&loop->after_sleep, (Hook){hook, context});
}

static void run_hooks(Loop *loop, const Hooks *hooks) {
    for (size_t i = 0; i < hooks->count; i++) hooks->items[i].run(loop, hooks->items[i].context);
}

void loop_share(Loop *loop, LoopLock lock) { loop->lock = lock; }

void loop_stay_awake(Loop *loop) { loop->stay_awake = true; }

/* Calls the handler of one event that the given poll found, unless that has gone stale. */
static bool deliver(Loop *loop, uint64_t poll_number, Ready ready, LoopEvent event) {
    if (!(ready.events & event) || loop->polls != poll_number || !has_room_for(loop, ready.fd))
        return false;
    File *file = &loop->files[ready.fd];
    const Watch *watch = watch_of(file, event);
    if (!watch->handler || watch->since_poll == poll_number) return false;
    watch->handler(loop, ready.fd, file->context);
    return true;
}

static int run_files(Loop *loop, uint64_t poll_number, int ready_count) {
    int count = 0;
    for (int i = 0; i < ready_count; i++) {
        Ready ready = loop->ready[i];
        count += deliver(loop, poll_number, ready, LOOP_READABLE);
        count += deliver(loop, poll_number, ready, LOOP_WRITABLE);
    }
    return count;
}

/* Rounds up, or the last millisecond before a timer would be spent spinning. */
static int ms_until(int64_t due_us, int64_t now_us) {
    return due_us <= now_us ? 0 : (int)MIN((due_us - now_us + 999) / 1000, INT_MAX);
}

/* Whether this pass may block. One that never would leaves loop_stay_awake's request standing. */
static bool claim_sleep(Loop *loop, unsigned flags) {
    if (!(flags & LOOP_WAIT)) return false;
    bool may_sleep = !loop->stay_awake && !loop->stopping;
    loop->stay_awake = false;
    return may_sleep;
}

int loop_run_once(Loop *loop, unsigned flags) {
    uint64_t timer_horizon = loop->timers.serial;
    if (flags & LOOP_HOOKS) run_hooks(loop, &loop->before_sleep);

    /* A busy pass reads the clock only here. A timer that falls due later in the pass keeps the
     * next one from waiting, and runs there. */
    bool has_timers = (flags & LOOP_TIMERS) && loop->timers.waiting > 0;
    int64_t now_us = has_timers ? clock_monotonic_us() : 0;
    int timeout_ms = 0;
    if (claim_sleep(loop, flags))
        timeout_ms = has_timers ? ms_until(timers_next_us(&loop->timers), now_us) : POLLER_FOREVER;

    int ready_count = 0;
    uint64_t poll_number = loop->polls;
    if (flags & LOOP_FILES) {
        LoopLock lock = flags & LOOP_TIMERS ? loop->lock : (LoopLock){0};
        poll_number = ++loop->polls;
        loop->busy_ticks += clock_ticks() - loop->woke_at_ticks;
        ready_count = poller_wait(loop->poller, timeout_ms, lock.release, loop->ready);
        if (lock.acquire) lock.acquire();
        loop->woke_at_ticks = clock_ticks();
    } else if (timeout_ms > 0) {
        poll(NULL, 0, timeout_ms);
    }
    if (timeout_ms > 0 && ready_count == 0) now_us = clock_monotonic_us();

    if (flags & LOOP_HOOKS) run_hooks(loop, &loop->after_sleep);
    int count = run_files(loop, poll_number, ready_count);
    if (has_timers) count += timers_run(&loop->timers, loop, now_us, timer_horizon);
    return count;
}

void loop_run(Loop *loop) {
    while (!loop->stopping) loop_run_once(loop, LOOP_EVERYTHING);
    loop->stopping = false;
}

void loop_stop(Loop *loop) { loop->stopping = true; }

bool loop_is_stopping(const Loop *loop) { return loop->stopping; }

LoopUsage loop_usage(const Loop *loop) { return (LoopUsage){loop->polls, loop->busy_ticks}; }
