/* A module as Valkey's header builds it: every name has the other prefix. */
#include "support.h"

static int (*must_obey_client)(RedisModuleCtx *ctx);
static int (*update_runtime_args)(RedisModuleCtx *ctx, RedisModuleString **argv, int argc);
static int (*reply_with_error)(RedisModuleCtx *ctx, int is_counted, const char *format, ...);

/* It is counted if it has an argument. */
COMMAND(fail) { return reply_with_error(ctx, argc > 1, "OWN %d", argc); }

COMMAND(obeys) { return RedisModule_ReplyWithLongLong(ctx, must_obey_client(ctx)); }

COMMAND(update) { return RedisModule_ReplyWithLongLong(ctx, update_runtime_args(ctx, argv, argc)); }

int ValkeyModule_OnLoad(RedisModuleCtx *ctx, UNUSED RedisModuleString **argv, UNUSED int argc) {
    int (*get_api)(const char *, void *) = *(int (**)(const char *, void *))ctx;
    if (get_api("ValkeyModule_SetModuleAttribs", &RedisModule_SetModuleAttribs) ||
        get_api("ValkeyModule_CreateCommand", &RedisModule_CreateCommand) ||
        get_api("ValkeyModule_ReplyWithLongLong", &RedisModule_ReplyWithLongLong) ||
        get_api("ValkeyModule_ReplyWithCustomErrorFormat", &reply_with_error) ||
        get_api("ValkeyModule_MustObeyClient", &must_obey_client) ||
        get_api("ValkeyModule_UpdateRuntimeArgs", &update_runtime_args))
        return REDISMODULE_ERR;
    RedisModule_SetModuleAttribs(ctx, "valkey", 1, REDISMODULE_APIVER_1);
    return RedisModule_CreateCommand(ctx, "valkey.obeys", obeys, "", 0, 0, 0) ||
           RedisModule_CreateCommand(ctx, "valkey.fail", fail, "", 0, 0, 0) ||
           RedisModule_CreateCommand(ctx, "valkey.update", update, "", 0, 0, 0);
}
