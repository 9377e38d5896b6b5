/* A command filter that obeys the arguments @drop, @swap and @more. Loaded with an argument, it
 * spares its own calls. */
#include "support.h"

static RedisModuleCommandFilter *filter;
static unsigned long long last_client_id;

static RedisModuleString *word(const char *text) {
    return RedisModule_CreateString(NULL, text, strlen(text));
}

static void obey(RedisModuleCommandFilterCtx *request) {
    last_client_id = RedisModule_CommandFilterGetClientId(request);
    if (last_client_id == 0) return; /* which modules take to mean no client */
    int count = RedisModule_CommandFilterArgsCount(request);
    if (RedisModule_CommandFilterArgGet(request, count) ||
        !RedisModule_CommandFilterArgDelete(request, -1))
        abort();
    for (int i = count - 1; i >= 0; i--) {
        const RedisModuleString *argument = RedisModule_CommandFilterArgGet(request, i);
        if (is_word(argument, "@drop")) RedisModule_CommandFilterArgDelete(request, i);
        else if (is_word(argument, "@swap"))
            RedisModule_CommandFilterArgReplace(request, i, word("echo"));
        else if (is_word(argument, "@more"))
            RedisModule_CommandFilterArgInsert(request, i + 1, word("added"));
    }
}

COMMAND(call_ping) {
    RedisModuleCallReply *reply = RedisModule_Call(ctx, "PING", "c", "@swap");
    RedisModule_ReplyWithCallReply(ctx, reply);
    RedisModule_FreeCallReply(reply);
    return REDISMODULE_OK;
}

COMMAND(client) { return RedisModule_ReplyWithLongLong(ctx, (long long)last_client_id); }

COMMAND(stop) {
    return RedisModule_ReplyWithLongLong(ctx, RedisModule_UnregisterCommandFilter(ctx, filter));
}

ON_LOAD {
    static const TestCommand commands[] = {
        {"filter.call", call_ping, "", 0},
        {"filter.client", client, "", 0},
        {"filter.stop", stop, "", 0},
    };
    if (set_up(ctx, "filter", commands, COUNT_OF(commands))) return REDISMODULE_ERR;
    filter =
        RedisModule_RegisterCommandFilter(ctx, obey, argc > 0 ? REDISMODULE_CMDFILTER_NOSELF : 0);
    return REDISMODULE_OK;
}
