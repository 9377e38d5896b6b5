/* An example module, which docs/modules.md walks through. It adds one command:
 *
 *   TALLY.ADD key amount limit
 *
 * adds the amount to a counter, unless that would take it past the limit. It replies with the new
 * count, or with nil. */
#include "redismodule.h"

/* A missing key counts as 0. Returns an error, or NULL. */
static const char *read_count(RedisModuleCtx *ctx, RedisModuleKey *key, long long *count) {
    *count = 0;
    if (RedisModule_KeyType(key) == REDISMODULE_KEYTYPE_EMPTY) return NULL;
    if (RedisModule_KeyType(key) != REDISMODULE_KEYTYPE_STRING)
        return REDISMODULE_ERRORMSG_WRONGTYPE;
    size_t len;
    const char *digits = RedisModule_StringDMA(key, &len, REDISMODULE_READ);
    RedisModuleString *text = RedisModule_CreateString(ctx, digits, len);
    return RedisModule_StringToLongLong(text, count) ? "ERR the key holds no integer" : NULL;
}

static int tally_add(RedisModuleCtx *ctx, RedisModuleString **argv, int argc) {
    if (argc != 4) return RedisModule_WrongArity(ctx);
    RedisModule_AutoMemory(ctx);
    long long amount, limit, count;
    if (RedisModule_StringToLongLong(argv[2], &amount) ||
        RedisModule_StringToLongLong(argv[3], &limit))
        return RedisModule_ReplyWithError(ctx, "ERR the amount and the limit must be integers");

    RedisModuleKey *key = RedisModule_OpenKey(ctx, argv[1], REDISMODULE_READ | REDISMODULE_WRITE);
    const char *error = read_count(ctx, key, &count);
    if (error) return RedisModule_ReplyWithError(ctx, error);
    if (__builtin_add_overflow(count, amount, &count) || count > limit)
        return RedisModule_ReplyWithNull(ctx);

    RedisModule_StringSet(key, RedisModule_CreateStringFromLongLong(ctx, count));
    RedisModule_ReplicateVerbatim(ctx);
    return RedisModule_ReplyWithLongLong(ctx, count);
}

int RedisModule_OnLoad(RedisModuleCtx *ctx, RedisModuleString **argv, int argc) {
    REDISMODULE_NOT_USED(argv);
    REDISMODULE_NOT_USED(argc);
    if (RedisModule_Init(ctx, "tally", 1, REDISMODULE_APIVER_1)) return REDISMODULE_ERR;
    return RedisModule_CreateCommand(ctx, "tally.add", tally_add, "write deny-oom fast", 1, 1, 1);
}
