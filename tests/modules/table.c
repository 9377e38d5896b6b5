/* Commands of every shape, as the command table sees them. */
#include <errno.h>

#include "support.h"

enum {
    READS = REDISMODULE_CMD_KEY_RO | REDISMODULE_CMD_KEY_ACCESS,
    WRITES = REDISMODULE_CMD_KEY_OW | REDISMODULE_CMD_KEY_UPDATE,
};

#define AT(position) .begin_search_type = REDISMODULE_KSPEC_BS_INDEX, .bs.index.pos = (position)
#define AFTER(word, from)                                                                          \
    .begin_search_type = REDISMODULE_KSPEC_BS_KEYWORD, .bs.keyword = {word, from}
#define RANGE(...) .find_keys_type = REDISMODULE_KSPEC_FK_RANGE, .fk.range = {__VA_ARGS__}
#define COUNTED(...) .find_keys_type = REDISMODULE_KSPEC_FK_KEYNUM, .fk.keynum = {__VA_ARGS__}
#define SPECS(...)                                                                                 \
    .key_specs = (RedisModuleCommandKeySpec[]) {                                                   \
        __VA_ARGS__, { 0 }                                                                         \
    }
#define ARGS(...)                                                                                  \
    (RedisModuleCommandArg[]) {                                                                    \
        __VA_ARGS__, { 0 }                                                                         \
    }
#define DESCRIBE(name, ...)                                                                        \
    RedisModule_SetCommandInfo(                                                                    \
        RedisModule_GetCommand(ctx, name),                                                         \
        &(RedisModuleCommandInfo){REDISMODULE_COMMAND_INFO_VERSION, __VA_ARGS__})

static char refusals[512];

COMMAND(name) { return RedisModule_ReplyWithCString(ctx, RedisModule_GetCurrentCommandName(ctx)); }

COMMAND(stammer) {
    RedisModule_ReplyWithLongLong(ctx, 1);
    return RedisModule_ReplyWithLongLong(ctx, 2);
}

COMMAND(fail) { return RedisModule_ReplyWithError(ctx, "ERR failed"); }

COMMAND(replicate_failure) {
    RedisModule_ReplicateVerbatim(ctx);
    return fail(ctx, argv, argc);
}

/* Its keys are the arguments after READ or KEY. */
COMMAND(ask) {
    if (!RedisModule_IsKeysPositionRequest(ctx)) return name(ctx, argv, argc);
    for (int i = 2; i < argc; i++) {
        if (is_word(argv[i - 1], "read")) RedisModule_KeyAtPosWithFlags(ctx, i, READS);
        if (is_word(argv[i - 1], "key")) RedisModule_KeyAtPos(ctx, i);
    }
    return REDISMODULE_OK;
}

/* table.channels publish|pattern|leave channel */
COMMAND(channels) {
    if (!RedisModule_IsChannelsPositionRequest(ctx)) return name(ctx, argv, argc);
    uint64_t flags = is_word(argv[1], "publish") ? REDISMODULE_CMD_CHANNEL_PUBLISH
                     : is_word(argv[1], "pattern")
                         ? REDISMODULE_CMD_CHANNEL_SUBSCRIBE | REDISMODULE_CMD_CHANNEL_PATTERN
                         : REDISMODULE_CMD_CHANNEL_UNSUBSCRIBE;
    RedisModule_ChannelAtPosWithFlags(ctx, 2, (int)flags);
    return REDISMODULE_OK;
}

/* table.keys command arg ...: each key's position and flags, or errno. */
COMMAND(keys) {
    int count, *flags = NULL;
    int *positions = RedisModule_GetCommandKeysWithFlags(ctx, argv + 1, argc - 1, &count, &flags);
    if (!positions)
        return RedisModule_ReplyWithCString(ctx, errno == ENOENT ? "ENOENT"
                                                 : errno         ? "EINVAL"
                                                                 : "none");
    RedisModule_ReplyWithArray(ctx, 2L * count);
    for (int i = 0; i < count; i++) {
        RedisModule_ReplyWithLongLong(ctx, positions[i]);
        RedisModule_ReplyWithLongLong(ctx, flags[i]);
    }
    RedisModule_Free(positions);
    RedisModule_Free(flags);
    RedisModule_Free(RedisModule_GetCommandKeys(ctx, argv + 1, argc - 1, &count));
    return REDISMODULE_OK;
}

/* table.redact position arg ... */
COMMAND(redact) {
    return RedisModule_ReplyWithLongLong(
        ctx, RedisModule_RedactClientCommandArgument(ctx, (int)integer_of(argv[1])));
}

COMMAND(list_refusals) { return RedisModule_ReplyWithCString(ctx, refusals); }

static void note(const char *what, int status) {
    size_t len = strlen(refusals);
    if (status) snprintf(refusals + len, sizeof refusals - len, "%s ", what);
}

static void try_wrong_things(RedisModuleCtx *ctx) {
    RedisModuleCommand *group = RedisModule_GetCommand(ctx, "table.group");
    RedisModuleCommand *plain = RedisModule_GetCommand(ctx, "table.plain");
    RedisModuleCommand *sub = RedisModule_GetCommand(ctx, "table.group|get");
    note("taken", RedisModule_CreateCommand(ctx, "TABLE.plain", name, "", 0, 0, 0));
    note("name", RedisModule_CreateCommand(ctx, "a|b", name, "", 0, 0, 0));
    note("flag", RedisModule_CreateCommand(ctx, "table.odd", name, "write odd", 0, 0, 0));
    note("taken-sub", RedisModule_CreateSubcommand(group, "GET", name, "", 0, 0, 0));
    note("no-container", RedisModule_CreateSubcommand(plain, "sub", name, "", 0, 0, 0));
    note("nested", RedisModule_CreateSubcommand(sub, "sub", name, "", 0, 0, 0));
    note("not-ours", !RedisModule_GetCommand(ctx, "get"));
    note("category", RedisModule_SetCommandACLCategories(plain, "read odd"));
    note("taken-category", RedisModule_AddACLCategory(ctx, "hash") && errno == EBUSY);
    note("category-name", RedisModule_AddACLCategory(ctx, "a b") && errno == EINVAL);
    note("twice", DESCRIBE("table.told", .summary = "Again.") && errno == EEXIST);
    note("spec", DESCRIBE("table.plain", SPECS({AT(1)})) && errno == EINVAL);
    note("keyword", DESCRIBE("table.plain", SPECS({.flags = READS, AFTER(NULL, 1)})));
    note("token", DESCRIBE("table.plain",
                           .args = ARGS({.name = "a", .type = REDISMODULE_ARG_TYPE_PURE_TOKEN})));
    note("subargs",
         DESCRIBE("table.plain", .args = ARGS({.name = "a", .type = REDISMODULE_ARG_TYPE_ONEOF})));
    note("cluster", RedisModule_CreateCommand(ctx, "table.alone", name, "no-cluster", 0, 0, 0));
}

static int describe(RedisModuleCtx *ctx) {
    return DESCRIBE(
               "table.told", .summary = "Tells.", .complexity = "O(1)", .since = "1.0.0",
               .history = (RedisModuleCommandHistoryEntry[]){{"1.1.0", "More."}, {0}},
               .tips = "one two", .arity = -3,
               SPECS({.notes = "The target.", .flags = WRITES, AT(1)},
                     {.flags = READS, AT(2), RANGE(-1, 1, 0)}),
               .args = ARGS(
                   {.name = "to", .type = REDISMODULE_ARG_TYPE_KEY, .summary = "Where."},
                   {.name = "how",
                    .type = REDISMODULE_ARG_TYPE_ONEOF,
                    .flags = REDISMODULE_CMD_ARG_OPTIONAL,
                    .subargs = ARGS(
                        {.name = "now", .type = REDISMODULE_ARG_TYPE_PURE_TOKEN, .token = "NOW"},
                        {.name = "at",
                         .type = REDISMODULE_ARG_TYPE_UNIX_TIME,
                         .display_text = "time"})})) ||
           DESCRIBE("table.sought", SPECS({.flags = READS, AT(1), COUNTED(0, 1, 1)},
                                          {.flags = WRITES, AFTER("STORE", -2)},
                                          {.flags = READS, AFTER("HALF", 2), RANGE(-1, 1, 2)}));
}

static int categorise(RedisModuleCtx *ctx) {
    return RedisModule_AddACLCategory(ctx, "tabular") ||
           RedisModule_SetCommandACLCategories(RedisModule_GetCommand(ctx, "table.told"),
                                               "write tabular") ||
           RedisModule_SetCommandACLCategories(RedisModule_GetCommand(ctx, "table.group|get"),
                                               "tabular");
}

ON_LOAD {
    static const TestCommand commands[] = {
        {"table.plain", name, NULL, 0},
        {"table.Read", name, "readonly fast", 1},
        {"table.write", name, "write deny-oom", 1},
        {"table.flagged", name,
         "admin deny-script allow-loading pubsub random blocking allow-stale no-monitor no-slowlog "
         "no-auth may-replicate no-mandatory-keys allow-busy touches-arbitrary-keys",
         0},
        {"table.stammer", stammer, "", 0},
        {"table.internal", name, "internal", 0},
        {"table.told", name, "write", 0},
        {"table.sought", name, "readonly", 0},
        {"table.ask", ask, "readonly getkeys-api", 0},
        {"table.channels", channels, "getchannels-api", 0},
        {"table.group", NULL, "", 0},
        {"table.keys", keys, "", 0},
        {"table.fail", fail, "", 0},
        {"table.logged", replicate_failure, "", 0},
        {"table.redact", redact, "", 0},
        {"table.refusals", list_refusals, "", 0},
    };
    if (set_up(ctx, "table", commands, COUNT_OF(commands))) return REDISMODULE_ERR;
    RedisModuleCommand *group = RedisModule_GetCommand(ctx, "table.group");
    if (RedisModule_CreateCommand(ctx, "table.pairs", name, "write", 1, -1, 2) ||
        RedisModule_CreateCommand(ctx, "table.both", ask, "getkeys-api", 1, 1, 1) ||
        RedisModule_CreateCommand(ctx, "table.a:b#", name, "", 0, 0, 0) ||
        RedisModule_CreateSubcommand(group, "get", name, "readonly", 2, 2, 1) ||
        RedisModule_CreateSubcommand(group, "set", name, "write", 2, 2, 1) || describe(ctx) ||
        categorise(ctx))
        return REDISMODULE_ERR;
    try_wrong_things(ctx);
    return REDISMODULE_OK;
}
