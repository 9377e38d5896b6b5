/* A ticket lock. A plain mutex would let a thread that locks in a loop, or a server that is never
 * idle, take it again before the other has woken. */
#include "module/events/lock.h"

#include <pthread.h>

#include "exec/checks.h"
#include "exec/dispatch.h"
#include "module/events/agenda.h"
#include "module/parts.h"

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    uint64_t served, next; /* tickets: the holder's, and the first that has yet to be drawn */
    bool loop_is_waiting;
    void (*errand)(void *context);
    void *errand_context;
} lock = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .next = 1};

static pthread_t loop_thread;

bool module_lock_is_loop_thread(void) { return pthread_equal(pthread_self(), loop_thread); }

static _Thread_local bool is_holder; /* for threads other than the loop's */

bool module_lock_is_held(void) { return is_holder || module_lock_is_loop_thread(); }

static void await_change(void) { pthread_cond_wait(&lock.changed, &lock.mutex); }

/* Returns whether the loop is waiting for a turn. */
static bool pass_on(void) {
    pthread_mutex_lock(&lock.mutex);
    if (++lock.served != lock.next) pthread_cond_broadcast(&lock.changed);
    bool loop_is_waiting = lock.loop_is_waiting;
    pthread_mutex_unlock(&lock.mutex);
    return loop_is_waiting;
}

/* ---- The loop's thread ---- */

static void run_errand(void) {
    pthread_mutex_unlock(&lock.mutex);
    lock.errand(lock.errand_context);
    pthread_mutex_lock(&lock.mutex);
    lock.errand = NULL;
    pthread_cond_broadcast(&lock.changed);
}

static void take_back(void) {
    pthread_mutex_lock(&lock.mutex);
    lock.loop_is_waiting = true;
    for (uint64_t ticket = lock.next++; lock.served != ticket;) {
        if (lock.errand) run_errand();
        else await_change();
    }
    lock.loop_is_waiting = false;
    pthread_mutex_unlock(&lock.mutex);
}

/* A full sync runs passes from within its load, where the data and the modules are half made. */
static bool is_lent;

static void before_poll(void) {
    is_lent = !(checks_conditions() & CONDITION_LOADING);
    if (is_lent) pass_on();
}

static void after_poll(void) {
    if (is_lent) take_back();
}

void module_lock_await_mail(int timeout_ms) {
    pass_on();
    agenda_await_mail(timeout_ms);
    take_back();
}

void module_lock_register(void) { loop_thread = pthread_self(); }

void module_lock_start(void) { loop_share(modules_loop(), (LoopLock){before_poll, after_poll}); }

/* ---- Other threads ---- */

void module_lock_acquire(void) {
    pthread_mutex_lock(&lock.mutex);
    for (uint64_t ticket = lock.next++; lock.served != ticket;) await_change();
    pthread_mutex_unlock(&lock.mutex);
    is_holder = true;
}

bool module_lock_try_acquire(void) {
    pthread_mutex_lock(&lock.mutex);
    bool is_free = lock.served == lock.next;
    lock.next += is_free;
    pthread_mutex_unlock(&lock.mutex);
    is_holder |= is_free;
    return is_free;
}

/* The loop has gone to sleep without knowing of this thread's effects, replies or timers. */
void module_lock_release(void) {
    is_holder = false;
    if (!pass_on()) agenda_wake_loop();
}

void module_lock_run_on_loop(void (*work)(void *context), void *context) {
    if (module_lock_is_loop_thread()) {
        work(context);
        return;
    }
    agenda_wake_loop();
    pthread_mutex_lock(&lock.mutex);
    lock.errand = work;
    lock.errand_context = context;
    pthread_cond_broadcast(&lock.changed);
    while (lock.errand) await_change();
    pthread_mutex_unlock(&lock.mutex);
}

static void dispatch_errand(void *call) { dispatch_nested(call); }

void module_lock_dispatch(Call *call) {
    const CommandRow *row = &call->command->row;
    if (row->flags & (CMD_RUNS_SCRIPT | CMD_NOSCRIPT | CMD_ADMIN) ||
        row->categories & ACL_DANGEROUS)
        module_lock_run_on_loop(dispatch_errand, call);
    else dispatch_nested(call);
}
