/* Calls into modules that must wait for a point between commands, where a module may do anything.
 * They are made in the order in which they were asked for, before the loop next sleeps. */
#pragma once

#include "event/mailbox.h"
#include "module/context.h"

/* How often whatever waits for a load looks whether it is over. */
enum { AGENDA_RETRY_MS = 1 };

/* The caller owns it, and leaves it alone until it runs. */
typedef struct Chore {
    void (*run)(struct Chore *chore); /* may free it */
    bool awaits_data;                 /* it does not run during a load */

    /* Private. */
    Link link;
    Letter letter;
} Chore;

/* Adding one that is waiting already does nothing. */
void agenda_add(Chore *chore);
/* The same from any thread, with or without the lock, for one that is not waiting. */
void agenda_post(Chore *chore);

/* Takes off the agenda each chore for which `drop` returns true, and which it may have freed. */
void agenda_drop(bool (*drop)(Chore *chore, Module *module), Module *module);

/* For a caller that cannot run the loop: waits until a thread posts something, which needs no lock,
 * and makes the calls that are waiting. */
void agenda_await_mail(int timeout_ms);
void agenda_run(void);

/* From any thread: ends the loop's poll. */
void agenda_wake_loop(void);

/* Before the first module is loaded. Sets errno on failure. */
MUST_USE bool agenda_open(void);

/* Enter and leave the context of such a call, or of any other that is not a command's. What the
 * module has caused is dealt with before its unit of effects ends. */
RedisModuleCtx *callback_enter(RedisModuleCtx *ctx, Module *module, Call *call);
void callback_leave(RedisModuleCtx *ctx);
