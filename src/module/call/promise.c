/* A promise has a client of its own, with no socket, which the command parks as it would any other.
 * When that is resumed, the reply is in its capture, and goes to the module from the agenda. */
#include "module/call/promise.h"

#include "base/mem.h"
#include "event/news.h"
#include "exec/blocking.h"
#include "exec/crowding.h"
#include "module/call/reply.h"
#include "module/command/reply.h"
#include "module/events/agenda.h"
#include "module/parts.h"
#include "replication/replication.h"
#include "replication/role.h"

struct Promise {
    Client client;
    Capture capture;
    Buf uncounted;
    Module *module;
    RedisModuleOnUnblocked on_kept;
    void *data;
    Chore keeping;
    Link link;              /* until it is kept or aborted */
    atomic_uint references; /* one for that, and one for the module's reply */
};

static Chain pending;

void promise_release(Promise *promise) {
    if (atomic_fetch_sub(&promise->references, 1) > 1) return;
    buf_free(&promise->capture.values);
    buf_free(&promise->uncounted);
    mem_free(promise);
}

static void settle(Promise *promise) {
    crowding_forget(&promise->client);
    chain_remove(&pending, &promise->link);
    promise_release(promise);
}

static RedisModuleCallReply *take_reply(Promise *promise, RedisModuleCtx *ctx) {
    module_reply_pad(&promise->client.reply);
    return call_reply_create(ctx, &promise->client.reply);
}

static void keep(Chore *chore) {
    Promise *promise = CONTAINER_OF(chore, Promise, keeping);
    if (promise->on_kept) {
        RedisModuleCtx ctx;
        callback_enter(&ctx, promise->module, NULL)->db = promise->client.db;
        promise->on_kept(&ctx, take_reply(promise, &ctx), promise->data);
        callback_leave(&ctx);
    }
    settle(promise);
}

static void on_resumed(const News *news) {
    const Client *client = news->subject;
    if (client->mode & MODE_MODULE) agenda_add(&CONTAINER_OF(client, Promise, client)->keeping);
}

/* The client has no user, whose deletion would close it, and is halted, so it is given no turn. */
Promise *promise_begin(Call *call, Module *module, Readers withheld) {
    Promise *promise = mem_alloc(sizeof *promise);
    unsigned modes = call->client->mode & (MODE_NO_TOUCH | MODE_ASKING | MODE_READONLY);
    if (withheld & READERS_LOG) modes |= MODE_UNLOGGED;
    if (withheld & READERS_REPLICAS) modes |= MODE_UNREPLICATED;
    *promise = (Promise){
        .client = {.reply = {.resp3 = call->reply->resp3, &promise->capture, &promise->uncounted},
                   .connection.fd = -1,
                   .db = call->db,
                   .halt = HALT_YIELDED,
                   .mode = modes | MODE_MODULE,
                   .authenticated = true,
                   .last_command = call->command,
                   .wrote_at = call->client->wrote_at,
                   .slot = call->client->slot},
        .capture.max_bytes = SIZE_MAX,
        .module = module,
        .keeping = {.run = keep, .awaits_data = true},
        .references = 1,
    };
    crowding_exempt(&promise->client, true);
    chain_append(&pending, &promise->link);
    news_listen(NEWS_CLIENT_RESUMED, on_resumed);
    call->client = &promise->client;
    call->reply = &promise->client.reply;
    call->atomic = false;
    return promise;
}

RedisModuleCallReply *promise_conclude(Promise *promise, RedisModuleCtx *ctx) {
    if (promise->client.parking || chain_is_linked(&promise->keeping.link)) {
        promise->references++;
        return call_reply_create_promise(ctx, promise);
    }
    RedisModuleCallReply *reply = take_reply(promise, ctx);
    settle(promise);
    return reply;
}

static void set_handler(RedisModuleCallReply *reply, RedisModuleOnUnblocked on_kept, void *data) {
    Promise *promise = call_reply_promise(reply);
    if (!promise) return;
    promise->on_kept = on_kept;
    promise->data = data;
}

static bool cancel(Promise *promise) {
    if (!promise->client.parking) return false;
    client_cancel_parking(&promise->client);
    settle(promise);
    return true;
}

static int abort_promise(RedisModuleCallReply *reply, void **data) {
    Promise *promise = call_reply_promise(reply);
    if (!promise || !promise->client.parking || blocking_is_answering(&promise->client))
        return REDISMODULE_ERR;
    if (data) *data = promise->data;
    return api_status(cancel(promise));
}

/* It would take what the primary sends. */
static void on_role_change(void) {
    if (!replication_is_replica()) return;
    CHAIN_EACH (Promise, promise, &pending, link) {
        Parking *parking = promise->client.parking;
        if (parking && parking->interrupt) parking->interrupt(parking, ROLE_UNBLOCKED_ERROR);
    }
}

static const char *refuse_unload(const Module *module) {
    CHAIN_EACH (Promise, promise, &pending, link)
        if (promise->module == module) return "the module has called a command that still waits";
    return NULL;
}

static void forget(Module *module) {
    CHAIN_EACH (Promise, promise, &pending, link) {
        if (promise->module != module) continue;
        promise->on_kept = NULL;
        cancel(promise);
    }
}

void module_register_promises(void) {
    static const ApiRow rows[] = {
        API(CallReplyPromiseSetUnblockHandler, set_handler),
        API(CallReplyPromiseAbort, abort_promise),
    };
    static const ModuleHooks hooks = {.refuse_unload = refuse_unload, .forget = forget};
    api_register(rows, COUNT_OF(rows));
    module_add_hooks(&hooks);
    replication_on_role_change(on_role_change);
}
