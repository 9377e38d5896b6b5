/* Clients that wait: for the module, for keys, and through Call. */
#include <pthread.h>
#include <unistd.h>

#include "journal.h"

static RedisModuleBlockedClient *held;

static void free_data(RedisModuleCtx *ctx, void *data) {
    note("freed %s, disconnected %d", (char *)data, RedisModule_BlockedClientDisconnected(ctx));
    RedisModule_Free(data);
}

/* ---- Waiting for the module ---- */

COMMAND(on_reply) {
    const char *data = RedisModule_GetBlockedClientPrivateData(ctx);
    note("reply %d %d %s", RedisModule_IsBlockedReplyRequest(ctx),
         RedisModule_IsBlockedTimeoutRequest(ctx), text_of(argv[0]));
    if (strcmp(data, "again") == 0) {
        RedisModule_AbortBlock(RedisModule_BlockClient(ctx, NULL, NULL, NULL, 0));
        return REDISMODULE_OK;
    }
    return data[0] == '-' ? RedisModule_ReplyWithError(ctx, data + 1)
                          : RedisModule_ReplyWithCString(ctx, data);
}

COMMAND(on_timeout) {
    note("timeout %d %d", RedisModule_IsBlockedReplyRequest(ctx),
         RedisModule_IsBlockedTimeoutRequest(ctx));
    return RedisModule_ReplyWithSimpleString(ctx, "timed out");
}

static void on_disconnect(RedisModuleCtx *ctx, RedisModuleBlockedClient *blocked) {
    note("disconnect %llu %d", RedisModule_GetClientId(ctx), blocked == held);
}

/* blocking.hold [timeout]: without one it has no timeout callback. */
COMMAND(hold) {
    held = RedisModule_BlockClient(ctx, on_reply, argc > 1 ? on_timeout : NULL, free_data,
                                   argc > 1 ? integer_of(argv[1]) : 0);
    RedisModule_SetDisconnectCallback(held, on_disconnect);
    return REDISMODULE_OK;
}

static void *unblock_held(void *data) {
    RedisModule_UnblockClient(held, data);
    return NULL;
}

static void run_on_thread(void *(*work)(void *), void *argument) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, argument);
    pthread_join(thread, NULL);
}

/* blocking.release reply */
COMMAND(release) {
    run_on_thread(unblock_held, RedisModule_Strdup(text_of(argv[1])));
    return reply_ok(ctx);
}

COMMAND(change_mind) {
    RedisModule_AbortBlock(RedisModule_BlockClient(ctx, on_reply, on_timeout, free_data, 0));
    return RedisModule_ReplyWithSimpleString(ctx, "at once");
}

static void *work_and_reply(void *blocked) {
    RedisModuleCtx *ctx = RedisModule_GetThreadSafeContext(blocked);
    int refuses_end = RedisModule_BlockedClientMeasureTimeEnd(blocked) == REDISMODULE_ERR;
    RedisModule_BlockedClientMeasureTimeStart(blocked);
    usleep(20 * 1000);
    RedisModule_BlockedClientMeasureTimeEnd(blocked);
    RedisModule_ReplyWithMap(ctx, REDISMODULE_POSTPONED_LEN);
    RedisModule_ReplyWithLongLong(ctx, refuses_end);
    RedisModule_ReplyWithError(ctx, "TIRED of work");
    RedisModule_ReplySetMapLength(ctx, 1);
    RedisModule_FreeThreadSafeContext(ctx);
    RedisModule_UnblockClient(blocked, NULL);
    return NULL;
}

/* blocking.work [secret] */
COMMAND(work) {
    RedisModule_RedactClientCommandArgument(ctx, 1);
    pthread_t thread;
    pthread_create(&thread, NULL, work_and_reply,
                   RedisModule_BlockClient(ctx, NULL, NULL, NULL, 0));
    pthread_detach(thread);
    return REDISMODULE_OK;
}

/* ---- Waiting for keys ---- */

/* Takes two items of a list, or the whole of a string. */
static int take_from(RedisModuleCtx *ctx, RedisModuleString *name, int minds_loss) {
    RedisModule_AutoMemory(ctx);
    RedisModuleKey *key = RedisModule_OpenKey(ctx, name, REDISMODULE_READ | REDISMODULE_WRITE);
    int type = RedisModule_KeyType(key);
    if (type == REDISMODULE_KEYTYPE_EMPTY && minds_loss)
        return RedisModule_ReplyWithSimpleString(ctx, "gone");
    if (type == REDISMODULE_KEYTYPE_STRING)
        return RedisModule_ReplyWithCallReply(ctx, RedisModule_Call(ctx, "GETDEL", "!s", name));
    if (type != REDISMODULE_KEYTYPE_LIST || RedisModule_ValueLength(key) < 2)
        return REDISMODULE_ERR;
    RedisModule_ReplyWithArray(ctx, 3);
    RedisModule_ReplyWithString(ctx, name);
    for (int i = 0; i < 2; i++)
        RedisModule_ReplyWithCallReply(ctx, RedisModule_Call(ctx, "LPOP", "!s", name));
    return REDISMODULE_OK;
}

COMMAND(on_key_ready) {
    return take_from(ctx, RedisModule_GetBlockedClientReadyKey(ctx),
                     is_word(argv[0], "blocking.guard"));
}

/* blocking.pair timeout key ..., and blocking.guard, which also ends when a key is deleted. */
COMMAND(pair) {
    int flags = is_word(argv[0], "blocking.guard") ? REDISMODULE_BLOCK_UNBLOCK_DELETED : 0;
    held = RedisModule_BlockClientOnKeysWithFlags(ctx, on_key_ready, on_timeout, free_data,
                                                  integer_of(argv[1]), argv + 2, argc - 2,
                                                  RedisModule_Strdup("pair"), flags);
    return REDISMODULE_OK;
}

COMMAND(signal_key) {
    RedisModule_SignalKeyAsReady(ctx, argv[1]);
    return reply_ok(ctx);
}

COMMAND(give_up) {
    return RedisModule_ReplyWithLongLong(ctx, RedisModule_UnblockClient(held, NULL));
}

/* ---- Commands that block under Call ---- */

static RedisModuleCallReply *promise;

static void on_kept(UNUSED RedisModuleCtx *ctx, RedisModuleCallReply *reply, void *blocked) {
    RedisModuleCtx *for_client = RedisModule_GetThreadSafeContext(blocked);
    RedisModule_ReplyWithCallReply(for_client, reply);
    RedisModule_FreeThreadSafeContext(for_client);
    RedisModule_UnblockClient(blocked, NULL);
    RedisModule_FreeCallReply(reply);
    RedisModule_FreeCallReply(promise);
}

/* blocking.call format command [argument ...] */
COMMAND(call) {
    RedisModuleCallReply *reply =
        RedisModule_Call(ctx, text_of(argv[2]), text_of(argv[1]), argv + 3, (size_t)argc - 3);
    if (RedisModule_CallReplyType(reply) != REDISMODULE_REPLY_PROMISE) {
        RedisModule_ReplyWithCallReply(ctx, reply);
        RedisModule_FreeCallReply(reply);
        return REDISMODULE_OK;
    }
    promise = reply;
    RedisModule_CallReplyPromiseSetUnblockHandler(
        promise, on_kept, RedisModule_BlockClient(ctx, NULL, NULL, NULL, 0));
    return REDISMODULE_OK;
}

COMMAND(abort_call) {
    void *blocked;
    int status = RedisModule_CallReplyPromiseAbort(promise, &blocked);
    int again = RedisModule_CallReplyPromiseAbort(promise, NULL);
    RedisModuleCtx *for_client = RedisModule_GetThreadSafeContext(blocked);
    RedisModule_ReplyWithSimpleString(for_client, "aborted");
    RedisModule_FreeThreadSafeContext(for_client);
    RedisModule_UnblockClient(blocked, NULL);
    RedisModule_FreeCallReply(promise);
    return RedisModule_ReplyWithLongLong(ctx, status == REDISMODULE_OK && again == REDISMODULE_ERR);
}

static int try_to_abort(UNUSED RedisModuleCtx *ctx, UNUSED int type, const char *event,
                        UNUSED RedisModuleString *key) {
    if (strcmp(event, "lpop") == 0) note("%d", RedisModule_CallReplyPromiseAbort(promise, NULL));
    return REDISMODULE_OK;
}

COMMAND(abort_on_pop) {
    RedisModule_SubscribeToKeyspaceEvents(ctx, REDISMODULE_NOTIFY_LIST, try_to_abort);
    return reply_ok(ctx);
}

ON_LOAD {
    static const TestCommand commands[] = {
        {"blocking.hold", hold, "blocking", 0},
        {"blocking.release", release, "", 0},
        {"blocking.change_mind", change_mind, "", 0},
        {"blocking.work", work, "", 0},
        {"blocking.pair", pair, "write blocking", 2},
        {"blocking.guard", pair, "write blocking", 2},
        {"blocking.signal", signal_key, "", 1},
        {"blocking.give_up", give_up, "", 0},
        {"blocking.call", call, "write", 0},
        {"blocking.abort_call", abort_call, "", 0},
        {"blocking.journal", take_journal, "", 0},
        {"blocking.abort_on_pop", abort_on_pop, "", 0},
    };
    return set_up(ctx, "blocking", commands, COUNT_OF(commands));
}
