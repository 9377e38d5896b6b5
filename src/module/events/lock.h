/* The executor's lock. Whoever holds it is the executor, and may use the whole server. The loop's
 * thread holds it from the start, and lets go only while it polls between requests, and only once
 * a module has been loaded. */
#pragma once

#include "exec/call.h"

/* Both are for the loop's thread, the second before a module is loaded. */
void module_lock_register(void);
void module_lock_start(void);

bool module_lock_is_loop_thread(void);
/* Whether the calling thread is the executor. */
bool module_lock_is_held(void);

/* For the loop's thread, between two commands of a replay: agenda_await_mail, without the lock. */
void module_lock_await_mail(int timeout_ms);

/* For other threads. Turns are granted in the order of asking, the loop's included. */
void module_lock_acquire(void);
MUST_USE bool module_lock_try_acquire(void);
void module_lock_release(void);

/* For the lock's holder: has the loop's thread do the work in its stead, and waits for that. It is
 * for whatever polls, touches a socket, or is interrupted by a signal. */
void module_lock_run_on_loop(void (*work)(void *context), void *context);

/* dispatch_nested, on the loop's thread if the command could need that. */
void module_lock_dispatch(Call *call);
