/* RedisModuleCtx: what a module is handed with each call into it. Every such call goes
 *
 *   RedisModuleCtx ctx;
 *   context_enter(context_init(&ctx, module, call, 0));
 *   callback(&ctx, ...);
 *   context_leave(&ctx);
 *
 * A thread-safe context is entered and left with each taking of the lock. */
#pragma once

#include "exec/call.h"
#include "module/module.h"

typedef enum {
    CONTEXT_AUTO_MEMORY = 1 << 0,
    /* It is entered from the loop or from a thread, and not in the course of other work, so the
     * frozen clock moves on first. */
    CONTEXT_NEW_INSTANT = 1 << 1,
    /* It outlasts context_leave, with all that it owns, until context_release. */
    CONTEXT_THREAD_SAFE = 1 << 2,
    CONTEXT_OPENED_UNIT = 1 << 3, /* of effects, which context_leave closes */
    CONTEXT_REPLICATED = 1 << 12, /* it has had Replicate or ReplicateVerbatim called */
    /* Why it is called for a blocked client: for the answer, at a timeout, or once that has gone.
     */
    CONTEXT_UNBLOCKED = 1 << 16,
    CONTEXT_TIMED_OUT = 1 << 17,
    CONTEXT_DISCONNECTED = 1 << 18,
    CONTEXT_LOGGING_IN = 1 << 19, /* it is called to judge a password */
} ContextFlag;

typedef struct {
    void *object;
    void (*release)(void *object);
} Belonging;

enum { CONTEXT_FIRST_BELONGINGS = 8 };

struct RedisModuleCtx {
    ApiGetApi *resolve; /* the ABI has it first */
    Module *module;
    Call *call;     /* the module's own command, if that is what it is called for, or NULL */
    Client *client; /* on whose behalf it is called, or NULL */
    Db *db;
    Reply *reply; /* NULL if there is no one to answer */
    unsigned flags;
    RedisModuleCtx *outer;   /* the one that was current when it was entered */
    uint64_t entered_at;     /* the effect stream's offset, if it has opened a unit */
    struct Inquiry *inquiry; /* see module/command/keys.c */
    struct PoolBlock *pool;
    RedisModuleBlockedClient *blocked; /* for which it is called or was made, or NULL */
    RedisModuleString *ready_key;
    const RedisModuleUser *user; /* as whom Call may run commands, if not the client's */
    Link *debt; /* that of the client whom its command has blocked: see module/call/debts.h */
    struct Postponed *postponed; /* see module/command/reply.c */

    Belonging *belongings;
    size_t gone_count, belonging_count, belonging_capacity; /* the first `gone_count` are void */
    Belonging first_belongings[CONTEXT_FIRST_BELONGINGS];   /* last, since it is not zeroed */
};

/* With a `call`, the client, database and reply are the call's. Otherwise there is only database 0,
 * and the caller sets what more it has. Safe from any thread. Returns `ctx`. */
RedisModuleCtx *context_init(RedisModuleCtx *ctx, Module *module, Call *call, unsigned flags);

/* The effects between these two are one unit, or part of the unit that is open already. Leaving
 * first releases the context, unless it is thread-safe. */
void context_enter(RedisModuleCtx *ctx);
void context_leave(RedisModuleCtx *ctx);

/* The innermost one that has been entered, or NULL. */
RedisModuleCtx *context_current(void);

/* Whether the calling thread has entered one, and so has the server to itself. */
bool context_is_entered_here(void);

/* Releases its belongings, oldest first, and its pool. */
void context_release(RedisModuleCtx *ctx);

/* Has the object released with the context. */
void context_defer(RedisModuleCtx *ctx, void *object, void (*release)(void *object));

/* The same, but only if the module has asked for automatic memory. `ctx` may be NULL. */
static inline void context_adopt(RedisModuleCtx *ctx, void *object, void (*release)(void *object)) {
    if (ctx && ctx->flags & CONTEXT_AUTO_MEMORY) context_defer(ctx, object, release);
}

/* Undoes either, for an object that the module releases itself. Returns whether the context had it.
 * `ctx` may be NULL, and a release function may call this. */
bool context_disown(RedisModuleCtx *ctx, const void *object);

/* Memory that lasts until the context is released. */
void *context_pool_alloc(RedisModuleCtx *ctx, size_t size);
