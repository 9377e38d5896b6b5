/* A blocked client is a waiter of exec/blocking.h, with its handle as the delegate.
 *
 * The client and the handle end apart. The client stops waiting when it is answered, times out or
 * goes. The handle is the module's until it is unblocked, which for one that waits for keys is done
 * here, and is then finished from the agenda, where the module's callbacks may do anything. */
#include "module/events/blocked.h"

#include "base/mem.h"
#include "exec/dispatch.h"
#include "exec/replay.h"
#include "exec/saved.h"
#include "module/call/debts.h"
#include "module/parts.h"
#include "module/type/lending.h"
#include "script/run.h"

typedef RedisModuleBlockedClient Blocked;

static Chain unfinished;

Blocked *blocked_retain(Blocked *blocked) {
    atomic_fetch_add(&blocked->references, 1);
    return blocked;
}

void blocked_release(Blocked *blocked) {
    if (atomic_fetch_sub(&blocked->references, 1) > 1) return;
    output_clear(&blocked->reply.output);
    buf_free(&blocked->capture.values);
    buf_free(&blocked->errors);
    buf_free(&blocked->request);
    mem_free(blocked);
}

/* ---- Calling the module ---- */

static void enter(RedisModuleCtx *ctx, Blocked *blocked, Call *call, unsigned flags) {
    callback_enter(ctx, blocked->module, call);
    ctx->flags |= flags;
    ctx->blocked = blocked;
    ctx->db = blocked->db;
}

/* `key` is the one that is ready, or NULL. Returns the callback's verdict. */
static bool ask(Blocked *blocked, RedisModuleCmdFunc callback, Call *call, ContextFlag purpose,
                const Str *key) {
    uint64_t errors = reply_error_count();
    RedisModuleCtx ctx;
    LentArguments arguments;
    module_string_lend_all(&arguments, call->argv, call->argc);
    enter(&ctx, blocked, call, purpose);
    RedisModuleString *ready_key = ctx.ready_key = key ? module_string_lend(*key) : NULL;
    bool is_ok = callback(&ctx, arguments.items, arguments.count) == REDISMODULE_OK;
    if (reply_error_count() > errors + call->inner_errors) call->command->stats.failed++;
    callback_leave(&ctx);
    if (ready_key) module_string_take_back(ready_key);
    module_string_take_all_back(&arguments);
    return is_ok;
}

/* ---- The end of the handle ---- */

static void answer(Delegate *delegate, Call *call) {
    Blocked *blocked = CONTAINER_OF(delegate, Blocked, delegate);
    if (blocked->is_on_keys) ask(blocked, blocked->on_timeout, call, CONTEXT_TIMED_OUT, NULL);
    else if (blocked->on_reply) ask(blocked, blocked->on_reply, call, CONTEXT_UNBLOCKED, NULL);
    if (blocked->errors.len > 0) call->command->stats.failed++;
    reply_count_errors(&blocked->errors);
    reply_splice(call->reply, &blocked->reply);
    /* Its module's threads may have written for it. */
    if (effects_offset() != blocked->effects_offset) call->client->wrote_at = effects_offset();
    if (blocked->resume) saved_append(&blocked->request, call, NULL);
}

static void finish(Chore *chore) {
    Blocked *blocked = CONTAINER_OF(chore, Blocked, unblocking);
    Client *client = blocked->client;
    blocked->is_finished = true;
    if (!blocked->is_on_keys) blocked->data = blocked->outcome;
    if (client) blocking_answer(client, answer);
    if (blocked->request.len > 0) {
        Call call = saved_take(&blocked->request, &(size_t){0}, client);
        call.reply = client_reply(client);
        blocked->resume(blocked, &call);
    }
    if (blocked->data && blocked->free_data) {
        RedisModuleCtx ctx;
        enter(&ctx, blocked, NULL, client ? 0 : CONTEXT_DISCONNECTED);
        blocked->free_data(&ctx, blocked->data);
        callback_leave(&ctx);
    }
    if (blocked->proxy) proxy_free(blocked->proxy);
    lending_end(blocked->loans);
    debts_remove(&blocked->debt);
    chain_remove(&unfinished, &blocked->link);
    blocked_release(blocked);
}

static int unblock_client(Blocked *blocked, void *data) {
    if (blocked->is_on_keys && !blocked->on_timeout) return REDISMODULE_ERR;
    if (atomic_exchange(&blocked->is_unblocked, true)) return REDISMODULE_OK;
    if (!blocked->is_on_keys) blocked->outcome = data;
    agenda_post(&blocked->unblocking);
    return REDISMODULE_OK;
}

static int abort_block(Blocked *blocked) {
    blocked->on_reply = NULL;
    blocked->on_auth = NULL;
    return unblock_client(blocked, NULL);
}

/* ---- The end of the wait ---- */

static bool offer(Delegate *delegate, Call *call, Str key) {
    Blocked *blocked = CONTAINER_OF(delegate, Blocked, delegate);
    return !blocked->is_unblocked && blocked->on_reply &&
           ask(blocked, blocked->on_reply, call, CONTEXT_UNBLOCKED, &key);
}

static void tell_of_disconnection(Chore *chore) {
    Blocked *blocked = CONTAINER_OF(chore, Blocked, disconnecting);
    bool is_wanted = !blocked->is_finished && (blocked->is_on_keys || !blocked->is_unblocked);
    if (is_wanted && blocked->on_disconnect) {
        RedisModuleCtx ctx;
        enter(&ctx, blocked, NULL, 0);
        blocked->on_disconnect(&ctx, blocked);
        callback_leave(&ctx);
    }
    blocked_release(blocked);
}

static void note_disconnection(Blocked *blocked) {
    if (!chain_is_linked(&blocked->disconnecting.link))
        agenda_add(&blocked_retain(blocked)->disconnecting);
}

/* As in Redis, an end with an error counts as a disconnection. */
static void interrupt(Delegate *delegate, Call *call, const char *error) {
    Blocked *blocked = CONTAINER_OF(delegate, Blocked, delegate);
    if (error) {
        reply_error(call->reply, "%s", error);
        note_disconnection(blocked);
    } else if (blocked->on_timeout) {
        ask(blocked, blocked->on_timeout, call, CONTEXT_TIMED_OUT, NULL);
    } else {
        reply_null_array(call->reply);
    }
}

static void end(Delegate *delegate, bool is_answered) {
    Blocked *blocked = CONTAINER_OF(delegate, Blocked, delegate);
    blocked->client = NULL;
    if (blocked->proxy) proxy_end(blocked->proxy);
    if (!is_answered) note_disconnection(blocked);
    if (blocked->is_on_keys && !atomic_exchange(&blocked->is_unblocked, true))
        agenda_add(&blocked->unblocking);
}

/* ---- Blocking ---- */

Blocked *blocked_create(RedisModuleCtx *ctx, BlockedDataFree *free_data) {
    Blocked *blocked = mem_alloc(sizeof *blocked);
    *blocked = (Blocked){.module = ctx->module,
                         .db = ctx->db,
                         .client_id = ctx->client ? ctx->client->id : 0,
                         .free_data = free_data,
                         .reply = {.resp3 = ctx->reply && ctx->reply->resp3},
                         .delegate = {.offer = offer, .interrupt = interrupt, .end = end},
                         .unblocking.run = finish,
                         .disconnecting.run = tell_of_disconnection,
                         .effects_offset = effects_offset(),
                         .references = 1};
    blocked->reply.uncounted = &blocked->errors;
    blocked->capture.max_bytes = SIZE_MAX;
    if (ctx->reply && ctx->reply->capture) blocked->reply.capture = &blocked->capture;
    chain_append(&unfinished, &blocked->link);
    return blocked;
}

/* The module must still unblock a handle that has no client, unless it is for keys. */
static void refuse(Blocked *blocked, Reply *reply, const char *error) {
    if (reply && error) reply_error(reply, "ERR %s", error);
    end(&blocked->delegate, true);
}

static const char *why_not(const Call *call) {
    if (call->client->mode & MODE_REPLAY) return NULL; /* an error would end the replay */
    if (run_current()) return "Blocking module command called from Lua script";
    const Client *client = dispatch_current_client();
    if (client && client->mode & MODE_MULTI)
        return "Blocking module command called from transaction";
    return "Blocking module command called from a context that cannot wait";
}

/* Keys that a replay waited for could only come from that replay, which holds for one at a time. */
static bool is_for_proxy(const Blocked *blocked, const Call *call) {
    return (call->client->mode & (MODE_REPLAY | MODE_MODULE)) == MODE_REPLAY &&
           !blocked->is_on_keys && !replay_is_held();
}

void blocked_begin(Blocked *blocked, Call *call, Wait wait) {
    wait.delegate = &blocked->delegate;
    blocked->unblocking.awaits_data = blocked->disconnecting.awaits_data =
        !blocked->resume && !(call->client->mode & MODE_REPLAY);
    blocked->delegate.is_steadfast = !blocked->on_timeout;
    if (wait.timeout_ms > INT64_MAX - clock_now_ms())
        refuse(blocked, call->reply, "timeout is out of range");
    else if (is_for_proxy(blocked, call))
        blocked->client = proxy_client(blocked->proxy = proxy_begin(call, wait));
    else if (call->client->parking || !blocking_wait(call, wait))
        refuse(blocked, call->reply, why_not(call));
    else blocked->client = call->client;
}

/* A thread may go on with the command's values, and with a write that it replicates. */
static void expect_late_work(RedisModuleCtx *ctx, Blocked *blocked) {
    blocked->loans = lending_begin(ctx->call);
    ctx->debt = &blocked->debt;
    if (ctx->flags & CONTEXT_REPLICATED) debts_add(ctx->debt);
}

static Blocked *block(RedisModuleCtx *ctx, Blocked *blocked, RedisModuleCmdFunc on_reply,
                      RedisModuleCmdFunc on_timeout, Wait wait) {
    blocked->on_reply = on_reply;
    blocked->on_timeout = on_timeout;
    if (ctx->call && !blocked->is_on_keys) expect_late_work(ctx, blocked);
    if (ctx->flags & CONTEXT_LOGGING_IN)
        refuse(blocked, ctx->reply,
               "Clients undergoing module based authentication can only be blocked on auth");
    else if (ctx->blocked && ctx->call)
        refuse(blocked, ctx->reply, "Blocking module command called from a Reply callback context");
    else if (!ctx->call) refuse(blocked, NULL, NULL);
    else blocked_begin(blocked, ctx->call, wait);
    return blocked;
}

static Blocked *block_client(RedisModuleCtx *ctx, RedisModuleCmdFunc on_reply,
                             RedisModuleCmdFunc on_timeout, BlockedDataFree *free_data,
                             long long timeout_ms) {
    return block(ctx, blocked_create(ctx, free_data), on_reply, on_timeout,
                 (Wait){.timeout_ms = timeout_ms});
}

static Blocked *block_on_keys_with_flags(RedisModuleCtx *ctx, RedisModuleCmdFunc on_reply,
                                         RedisModuleCmdFunc on_timeout, BlockedDataFree *free_data,
                                         long long timeout_ms, RedisModuleString **keys, int count,
                                         void *data, int flags) {
    Blocked *blocked = blocked_create(ctx, free_data);
    blocked->is_on_keys = true;
    blocked->data = data;
    Wait wait = {.key_count = (size_t)MAX(count, 0),
                 .timeout_ms = timeout_ms,
                 .wakes_on_loss = flags & REDISMODULE_BLOCK_UNBLOCK_DELETED,
                 .db = ctx->db};
    Str *names = module_string_views(keys, wait.key_count);
    wait.keys = names;
    block(ctx, blocked, on_reply, on_timeout, wait);
    mem_free(names);
    return blocked;
}

static Blocked *block_on_keys(RedisModuleCtx *ctx, RedisModuleCmdFunc on_reply,
                              RedisModuleCmdFunc on_timeout, BlockedDataFree *free_data,
                              long long timeout_ms, RedisModuleString **keys, int count,
                              void *data) {
    return block_on_keys_with_flags(ctx, on_reply, on_timeout, free_data, timeout_ms, keys, count,
                                    data, REDISMODULE_BLOCK_UNBLOCK_DEFAULT);
}

static void signal_key_as_ready(RedisModuleCtx *ctx, RedisModuleString *key) {
    blocking_signal(ctx->db, db_key(module_string_str(key)));
}

/* ---- Small questions and settings ---- */

static void *get_data(Blocked *blocked) { return blocked->data; }

static void set_data(Blocked *blocked, void *data) { blocked->data = data; }

static void set_disconnect_callback(Blocked *blocked, RedisModuleDisconnectFunc callback) {
    blocked->on_disconnect = callback;
}

static int measure_time_start(Blocked *blocked) {
    blocked->work_began = clock_ticks();
    return REDISMODULE_OK;
}

static int measure_time_end(Blocked *blocked) {
    uint64_t began = atomic_exchange(&blocked->work_began, 0);
    if (began) blocked->delegate.ticks += clock_ticks() - began;
    return api_status(began != 0);
}

static Blocked *get_handle(RedisModuleCtx *ctx) { return ctx->blocked; }

static void *get_context_data(RedisModuleCtx *ctx) {
    return ctx->blocked ? ctx->blocked->data : NULL;
}

static RedisModuleString *get_ready_key(RedisModuleCtx *ctx) { return ctx->ready_key; }

static int is_reply_request(RedisModuleCtx *ctx) { return !!(ctx->flags & CONTEXT_UNBLOCKED); }
static int is_timeout_request(RedisModuleCtx *ctx) { return !!(ctx->flags & CONTEXT_TIMED_OUT); }
static int is_disconnected(RedisModuleCtx *ctx) { return !!(ctx->flags & CONTEXT_DISCONNECTED); }

/* ---- Wiring ---- */

static const char *refuse_unload(const Module *module) {
    CHAIN_EACH (Blocked, blocked, &unfinished, link)
        if (blocked->module == module)
            return "the module has blocked clients. Please wait for them to be unblocked and try "
                   "again";
    return NULL;
}

/* Only a failed OnLoad leaves any, and those have no client. */
static void forget(Module *module) {
    CHAIN_EACH (Blocked, blocked, &unfinished, link) {
        if (blocked->module != module) continue;
        blocked->module = NULL;
        blocked->free_data = NULL;
        unblock_client(blocked, NULL);
    }
}

void module_register_blocked(void) {
    static const ApiRow rows[] = {
        API(BlockClient, block_client),
        API(BlockClientOnKeys, block_on_keys),
        API(BlockClientOnKeysWithFlags, block_on_keys_with_flags),
        API(SignalKeyAsReady, signal_key_as_ready),
        API(UnblockClient, unblock_client),
        API(AbortBlock, abort_block),
        API(BlockClientGetPrivateData, get_data),
        API(BlockClientSetPrivateData, set_data),
        API(SetDisconnectCallback, set_disconnect_callback),
        API(BlockedClientMeasureTimeStart, measure_time_start),
        API(BlockedClientMeasureTimeEnd, measure_time_end),
        API(GetBlockedClientHandle, get_handle),
        API(GetBlockedClientPrivateData, get_context_data),
        API(GetBlockedClientReadyKey, get_ready_key),
        API(IsBlockedReplyRequest, is_reply_request),
        API(IsBlockedTimeoutRequest, is_timeout_request),
        API(BlockedClientDisconnected, is_disconnected),
    };
    static const ModuleHooks hooks = {.refuse_unload = refuse_unload, .forget = forget};
    api_register(rows, COUNT_OF(rows));
    module_add_hooks(&hooks);
}
