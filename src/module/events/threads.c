/* Thread-safe contexts, the lock as modules see it, and yielding from a long command. */
#include <errno.h>

#include "base/mem.h"
#include "exec/checks.h"
#include "exec/dispatch.h"
#include "exec/traffic.h"
#include "module/events/blocked.h"
#include "module/events/keyspace.h"
#include "module/events/lock.h"
#include "module/parts.h"
#include "script/run.h"

/* ---- Contexts, which are made and freed without the lock ---- */

static RedisModuleCtx *create_context(Module *module) {
    return context_init(mem_alloc(sizeof(RedisModuleCtx)), module, NULL, CONTEXT_THREAD_SAFE);
}

static RedisModuleCtx *get_context(RedisModuleBlockedClient *blocked) {
    RedisModuleCtx *ctx = create_context(blocked ? blocked->module : NULL);
    if (!blocked) return ctx;
    ctx->blocked = blocked_retain(blocked);
    ctx->db = blocked->db;
    ctx->reply = &blocked->reply;
    return ctx;
}

static RedisModuleCtx *get_detached_context(RedisModuleCtx *ctx) {
    return create_context(ctx->module);
}

static void free_context(RedisModuleCtx *ctx) {
    context_release(ctx);
    if (ctx->blocked) blocked_release(ctx->blocked);
    mem_free(ctx);
}

/* ---- The lock ---- */

/* A thread's turn has a context of its own, since modules lock with one of theirs and unlock with
 * another, or with NULL. A command or callback has the lock already, and keeps it. */
static RedisModuleCtx turn;

static void begin_turn(const RedisModuleCtx *ctx) {
    callback_enter(&turn, ctx ? ctx->module : NULL, NULL);
}

static void lock(RedisModuleCtx *ctx) {
    if (module_lock_is_held()) return;
    module_lock_acquire();
    begin_turn(ctx);
}

static int try_lock(RedisModuleCtx *ctx) {
    if (module_lock_is_held() || !module_lock_try_acquire()) return api_fail(EBUSY);
    begin_turn(ctx);
    return REDISMODULE_OK;
}

static void unlock(UNUSED RedisModuleCtx *ctx) {
    if (module_lock_is_loop_thread() || !module_lock_is_held() || context_current() != &turn)
        return;
    callback_leave(&turn);
    module_lock_release();
}

/* ---- Yielding ---- */

enum { YIELD_PERIOD_US = 1000 };

static struct {
    Client *runner; /* NULL unless a module has begun an interlude */
    Buf refusal;
    bool is_in_pass;
    int64_t due_us;
} yielding;

static void end_on_loop(UNUSED void *context) {
    traffic_end_interlude(yielding.runner);
    yielding.runner = NULL;
    buf_free(&yielding.refusal);
}

static void end_interlude(UNUSED void *object) { module_lock_run_on_loop(end_on_loop, NULL); }

/* It lasts until the module returns, or its thread unlocks. */
static void begin_interlude(const char *reason) {
    static Client nobody = {.halt = HALT_CLOSED};
    Client *client = dispatch_current_client();
    yielding.runner = client && client->connection.fd >= 0 ? client : &nobody;
    buf_printf(&yielding.refusal, "BUSY %s",
               reason ? reason : "Redis is busy running a module command.");
    traffic_begin_interlude(yielding.runner, buf_cstr(&yielding.refusal));
    context_defer(context_current(), &yielding, end_interlude);
}

static void serve_others(void *reason) {
    if (!checks_busy_refusal()) begin_interlude(reason);
    yielding.is_in_pass = true;
    traffic_interlude_pass();
    yielding.is_in_pass = false;
}

/* The frozen clock tells when the command, the callback or the turn began. A load serves clients
 * by itself, and a primary's commands are not interrupted. */
static void yield(UNUSED RedisModuleCtx *ctx, int flags, const char *reason) {
    const Client *client = dispatch_current_client();
    if (!(flags & REDISMODULE_YIELD_FLAG_CLIENTS) || yielding.is_in_pass || !context_current() ||
        keyspace_events_is_intruded() || checks_conditions() & CONDITION_LOADING ||
        (client && client->mode & MODE_REPLAY))
        return;
    const Module *module = context_current()->module;
    if (!client && module && module->is_loading) return; /* the server has yet to start */
    if (clock_wall_us() / 1000 - clock_now_ms() < run_busy_threshold_ms() ||
        clock_monotonic_us() < yielding.due_us)
        return;
    module_lock_run_on_loop(serve_others, (void *)reason);
    yielding.due_us = clock_monotonic_us() + YIELD_PERIOD_US;
}

/* ---- Wiring ---- */

static bool is_open;

static void begin_load(UNUSED Module *module) {
    is_open = is_open || agenda_open();
    module_lock_start();
}

static bool finish_load(UNUSED Module *module, Buf *error) {
    if (!is_open) buf_append(error, STR("the server has no descriptor left for its threads"));
    return is_open;
}

void module_register_threads(void) {
    static const ApiRow rows[] = {
        API(GetThreadSafeContext, get_context),
        API(GetDetachedThreadSafeContext, get_detached_context),
        API(FreeThreadSafeContext, free_context),
        API(ThreadSafeContextLock, lock),
        API(ThreadSafeContextTryLock, try_lock),
        API(ThreadSafeContextUnlock, unlock),
        API(Yield, yield),
    };
    static const ModuleHooks hooks = {.begin_load = begin_load, .finish_load = finish_load};
    api_register(rows, COUNT_OF(rows));
    module_add_hooks(&hooks);
    module_lock_register();
}
