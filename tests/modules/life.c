/* Loading and unloading. Its first argument is its name, and the others say how to behave. */
#include "support.h"

static int refuses_unload;

static int answer(void) { return 42; }

COMMAND(ping) { return RedisModule_ReplyWithSimpleString(ctx, "PONG"); }

/* NAME.borrow api */
COMMAND(borrow) {
    int (*function)(void) = (int (*)(void))RedisModule_GetSharedAPI(ctx, text_of(argv[1]));
    return function ? RedisModule_ReplyWithLongLong(ctx, function())
                    : RedisModule_ReplyWithNull(ctx);
}

/* NAME.refuse 0|1 */
COMMAND(refuse) {
    refuses_unload = (int)integer_of(argv[1]);
    return reply_ok(ctx);
}

/* NAME.unresolved name ...: those for which GetApi fails. */
COMMAND(unresolved) {
    long count = 0;
    RedisModule_ReplyWithArray(ctx, REDISMODULE_POSTPONED_LEN);
    for (int i = 1; i < argc; i++) {
        void *function = NULL;
        if (RedisModule_GetApi(text_of(argv[i]), &function) == REDISMODULE_OK && function) continue;
        RedisModule_ReplyWithString(ctx, argv[i]);
        count++;
    }
    RedisModule_ReplySetArrayLength(ctx, count);
    return REDISMODULE_OK;
}

COMMAND(late) {
    return RedisModule_ReplyWithLongLong(ctx,
                                         RedisModule_CreateCommand(ctx, "late", ping, "", 0, 0, 0));
}

COMMAND(unload_self) {
    RedisModuleCallReply *reply = RedisModule_Call(ctx, "MODULE", "cs", "UNLOAD", argv[1]);
    RedisModule_ReplyWithCallReply(ctx, reply);
    RedisModule_FreeCallReply(reply);
    return REDISMODULE_OK;
}

COMMAND(try_fork) { return RedisModule_ReplyWithLongLong(ctx, RedisModule_Fork(NULL, NULL)); }

static void see_nothing(UNUSED RedisModuleCommandFilterCtx *request) {}

static int create_commands(RedisModuleCtx *ctx, const char *module) {
    static const TestCommand commands[] = {
        {"ping", ping, "", 0},     {"borrow", borrow, "", 0},
        {"refuse", refuse, "", 0}, {"unresolved", unresolved, "", 0},
        {"late", late, "", 0},     {"unload", unload_self, "", 0},
        {"fork", try_fork, "", 0},
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        char name[64];
        snprintf(name, sizeof name, "%s.%s", module, commands[i].name);
        if (RedisModule_CreateCommand(ctx, name, commands[i].function, "", 0, 0, 0))
            return REDISMODULE_ERR;
    }
    return REDISMODULE_OK;
}

ON_LOAD {
    /* Nothing is resolved before Init, which needs the name. */
    RedisModule_GetApi = *(int (**)(const char *, void *))ctx;
    REDISMODULE_GET_API(StringPtrLen);
    const char *name = argc > 0 ? text_of(argv[0]) : "life";
    if (strcmp(name, "nameless") == 0) return REDISMODULE_OK;
    if (RedisModule_Init(ctx, name, 7, REDISMODULE_APIVER_1) || create_commands(ctx, name))
        return REDISMODULE_ERR;
    for (int i = 1; i < argc; i++) {
        if (is_word(argv[i], "export")) RedisModule_ExportSharedAPI(ctx, "answer", (void *)answer);
        if (is_word(argv[i], "filter")) RedisModule_RegisterCommandFilter(ctx, see_nothing, 0);
        if (is_word(argv[i], "category")) RedisModule_AddACLCategory(ctx, "lively");
        if (is_word(argv[i], "option"))
            RedisModule_SetModuleOptions(ctx, RedisModule_GetModuleOptionsAll());
        if (is_word(argv[i], "users")) {
            RedisModule_AutoMemory(ctx);
            RedisModule_Call(ctx, "ACL", "ccc", "SETUSER", "helper", "+ping");
            RedisModule_Call(ctx, "ACL", "ccc", "SETUSER", "default", "-flushall");
        }
        if (is_word(argv[i], "meet") &&
            RedisModule_Call(ctx, "CLUSTER", "ccs", "MEET", "127.0.0.1", argv[i + 1]))
            return REDISMODULE_ERR;
        if (is_word(argv[i], "clash"))
            return RedisModule_CreateCommand(ctx, "GET", ping, "", 0, 0, 0);
        if (is_word(argv[i], "fail")) return REDISMODULE_ERR;
    }
    return REDISMODULE_OK;
}

int RedisModule_OnUnload(UNUSED RedisModuleCtx *ctx) { return refuses_unload; }
