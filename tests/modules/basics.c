/* Strings, memory, the log, clocks, context flags and the cluster. */
#include <pthread.h>

#include "support.h"

static RedisModuleString *kept[8];
static int kept_count;
static void *hoard;

static int reply_and_free(RedisModuleCtx *ctx, RedisModuleString *string) {
    RedisModule_ReplyWithString(ctx, string);
    RedisModule_FreeString(ctx, string);
    return REDISMODULE_OK;
}

static int reply_integers(RedisModuleCtx *ctx, const long long *values, size_t count) {
    RedisModule_ReplyWithArray(ctx, (long)count);
    for (size_t i = 0; i < count; i++) RedisModule_ReplyWithLongLong(ctx, values[i]);
    return REDISMODULE_OK;
}

#define REPLY_INTEGERS(...)                                                                        \
    reply_integers(ctx, (long long[]){__VA_ARGS__}, COUNT_OF(((long long[]){__VA_ARGS__})))

/* ---- Strings ---- */

/* Each argument up to its terminator. It also scrambles argv, as modules do. */
COMMAND(echo) {
    RedisModule_ReplyWithArray(ctx, argc - 1);
    for (int i = 1; i < argc; i++) RedisModule_ReplyWithCString(ctx, text_of(argv[i]));
    RedisModuleString *last = argv[argc - 1];
    argv[argc - 1] = argv[0];
    argv[0] = last;
    return REDISMODULE_OK;
}

/* basics.convert kind text: parses it, and writes it again. */
COMMAND(convert) {
    const RedisModuleString *text = argv[2];
    long long integer;
    unsigned long long natural;
    double real;
    long double wide;
    RedisModuleStreamID id;
    RedisModuleString *result = NULL;
    if (is_word(argv[1], "integer") && !RedisModule_StringToLongLong(text, &integer))
        result = RedisModule_CreateStringFromLongLong(ctx, integer);
    if (is_word(argv[1], "unsigned") && !RedisModule_StringToULongLong(text, &natural))
        result = RedisModule_CreateStringFromULongLong(ctx, natural);
    if (is_word(argv[1], "double") && !RedisModule_StringToDouble(text, &real))
        result = RedisModule_CreateStringFromDouble(ctx, real);
    if ((is_word(argv[1], "wide") || is_word(argv[1], "plain")) &&
        !RedisModule_StringToLongDouble(text, &wide))
        result = RedisModule_CreateStringFromLongDouble(ctx, wide, is_word(argv[1], "plain"));
    if (is_word(argv[1], "id") && !RedisModule_StringToStreamID(text, &id))
        result = RedisModule_CreateStringFromStreamID(ctx, &id);
    if (is_word(argv[1], "printf"))
        result = RedisModule_CreateStringPrintf(ctx, "%s-%03d", text_of(text), 7);
    return result ? reply_and_free(ctx, result) : RedisModule_ReplyWithNull(ctx);
}

COMMAND(compare) {
    int order = RedisModule_StringCompare(argv[1], argv[2]);
    return RedisModule_ReplyWithLongLong(ctx, (order > 0) - (order < 0));
}

/* basics.append copy|own first more ... */
COMMAND(append) {
    int copies = is_word(argv[1], "copy");
    RedisModuleString *string = copies ? RedisModule_CreateStringFromString(ctx, argv[2]) : argv[2];
    for (int i = 3; i < argc; i++) {
        size_t len;
        const char *more = RedisModule_StringPtrLen(argv[i], &len);
        if (RedisModule_StringAppendBuffer(ctx, string, more, len))
            return RedisModule_ReplyWithError(ctx, "ERR cannot append");
    }
    RedisModule_TrimStringAllocation(string);
    if (RedisModule_MallocSizeString(string) < strlen(text_of(string))) abort();
    return copies ? reply_and_free(ctx, string)
                  : RedisModule_ReplyWithCString(ctx, text_of(string));
}

COMMAND(append_to_shared) {
    RedisModule_RetainString(ctx, argv[1]);
    int status = RedisModule_StringAppendBuffer(ctx, argv[1], "x", 1);
    RedisModule_FreeString(ctx, argv[1]);
    return RedisModule_ReplyWithLongLong(ctx, status);
}

/* basics.keep a b c: each outlasts the command in another way. */
COMMAND(keep) {
    RedisModule_AutoMemory(ctx);
    RedisModule_RetainString(ctx, kept[kept_count++] = argv[1]);
    kept[kept_count++] = RedisModule_HoldString(NULL, argv[2]);
    kept[kept_count] = RedisModule_CreateStringFromString(ctx, argv[3]);
    RedisModule_RetainString(ctx, kept[kept_count++]);
    RedisModule_HoldString(ctx, argv[1]); /* which automatic memory lets go */
    return reply_ok(ctx);
}

COMMAND(give_back) {
    RedisModule_ReplyWithArray(ctx, kept_count);
    for (int i = 0; i < kept_count; i++) reply_and_free(ctx, kept[i]);
    kept_count = 0;
    return REDISMODULE_OK;
}

/* ---- Memory ---- */

/* basics.litter count: makes strings and pool blocks, and frees only some of the strings. */
COMMAND(litter) {
    RedisModule_AutoMemory(ctx);
    long long count = integer_of(argv[1]), sum = 0;
    RedisModuleString **strings = RedisModule_PoolAlloc(ctx, (size_t)count * sizeof(void *));
    for (long long i = 0; i < count; i++) {
        strings[i] = RedisModule_CreateStringFromLongLong(ctx, i);
        memset(RedisModule_PoolAlloc(ctx, 100), 'x', 100);
    }
    for (long long i = 0; i < count; i += 3) RedisModule_FreeString(ctx, strings[i]);
    for (long long i = 0; i < count; i++) sum += i % 3 ? integer_of(strings[i]) : 0;
    return RedisModule_ReplyWithLongLong(ctx, sum);
}

/* basics.hoard bytes */
COMMAND(set_hoard) {
    size_t size = (size_t)integer_of(argv[1]);
    hoard = RedisModule_Realloc(hoard, size);
    return RedisModule_ReplyWithLongLong(ctx, hoard && RedisModule_MallocUsableSize(hoard) >= size);
}

static void *churn(UNUSED void *nothing) {
    for (int i = 0; i < 10000; i++) {
        RedisModule_Free(RedisModule_Realloc(RedisModule_Alloc(100), 300));
        RedisModule_FreeString(NULL, RedisModule_CreateStringFromLongLong(NULL, i));
    }
    return NULL;
}

COMMAND(allocate) {
    pthread_t thread;
    pthread_create(&thread, NULL, churn, NULL);
    churn(NULL);
    pthread_join(thread, NULL);
    char *zeros = RedisModule_Calloc(10, 100), *more = RedisModule_TryCalloc(10, 100);
    char *text = RedisModule_TryRealloc(RedisModule_Strdup("text"), 1000);
    REPLY_INTEGERS(zeros[999], more[999], strcmp(text, "text"),
                   RedisModule_MallocSize(text) >= 1000, !RedisModule_TryAlloc(SIZE_MAX - 1),
                   !RedisModule_TryCalloc(SIZE_MAX / 2, 4));
    RedisModule_Free(zeros);
    RedisModule_Free(more);
    RedisModule_Free(text);
    RedisModule_Free(NULL);
    return REDISMODULE_OK;
}

COMMAND(ratio) { return RedisModule_ReplyWithDouble(ctx, RedisModule_GetUsedMemoryRatio()); }

/* ---- The server ---- */

COMMAND(write_log) {
    RedisModule_Log(argc > 3 ? NULL : ctx, text_of(argv[1]), "%s!", text_of(argv[2]));
    return reply_ok(ctx);
}

COMMAND(fail_assertion) {
    RedisModule_Assert(argc == 0);
    return REDISMODULE_OK;
}

COMMAND(latency) {
    RedisModule_LatencyAddSample(text_of(argv[1]), integer_of(argv[2]));
    return reply_ok(ctx);
}

COMMAND(clocks) {
    return REPLY_INTEGERS(RedisModule_Milliseconds(), RedisModule_Microseconds() / 1000,
                          RedisModule_CachedMicroseconds() / 1000,
                          (long long)RedisModule_MonotonicMicroseconds());
}

COMMAND(draw) {
    char text[600];
    RedisModule_GetRandomHexChars(text, 300);
    RedisModule_GetRandomBytes((unsigned char *)text + 300, 300);
    return RedisModule_ReplyWithStringBuffer(ctx, text, sizeof text);
}

COMMAND(versions) {
    return REPLY_INTEGERS(RedisModule_GetServerVersion(),
                          RedisModule_GetTypeMethodVersion() == REDISMODULE_TYPE_METHOD_VERSION,
                          RedisModule_GetContextFlagsAll() == _REDISMODULE_CTX_FLAGS_NEXT - 1,
                          RedisModule_GetModuleOptionsAll() == _REDISMODULE_OPTIONS_FLAGS_NEXT - 1);
}

static int flags_at_load;

COMMAND(flags) {
#define NAMED(name)                                                                                \
    { #name, REDISMODULE_CTX_FLAGS_##name }
    static const struct {
        const char *name;
        int flag;
    } all[] = {
        NAMED(LUA),
        NAMED(MULTI),
        NAMED(MASTER),
        NAMED(SLAVE),
        NAMED(READONLY),
        NAMED(CLUSTER),
        NAMED(AOF),
        NAMED(RDB),
        NAMED(MAXMEMORY),
        NAMED(EVICT),
        NAMED(OOM),
        NAMED(OOM_WARNING),
        NAMED(REPLICA_IS_STALE),
        NAMED(REPLICA_IS_ONLINE),
        NAMED(MULTI_DIRTY),
        NAMED(DENY_BLOCKING),
        NAMED(RESP3),
        NAMED(SERVER_STARTUP),
        NAMED(DEBUG_ENABLED),
    };
    int found = argc > 1 ? flags_at_load : RedisModule_GetContextFlags(ctx);
    char text[512] = "";
    for (size_t i = 0, len = 0; i < COUNT_OF(all); i++)
        if (found & all[i].flag) len += (size_t)sprintf(text + len, "%s ", all[i].name);
    return RedisModule_ReplyWithCString(ctx, text);
}

COMMAND(avoids) { return RedisModule_ReplyWithLongLong(ctx, RedisModule_AvoidReplicaTraffic()); }

/* ---- The cluster ---- */

/* basics.nodes: its own id, the size, and then each node's id, port and flags. */
COMMAND(nodes) {
    size_t count = 0;
    char **ids = RedisModule_GetClusterNodesList(ctx, &count);
    if (!ids) return RedisModule_ReplyWithNull(ctx);
    RedisModule_ReplyWithArray(ctx, 2 + 2 * (long)count);
    RedisModule_ReplyWithStringBuffer(ctx, RedisModule_GetMyClusterID(), REDISMODULE_NODE_ID_LEN);
    RedisModule_ReplyWithLongLong(ctx, (long long)RedisModule_GetClusterSize());
    for (size_t i = 0; i < count; i++) {
        char ip[46], primary[REDISMODULE_NODE_ID_LEN];
        int port, node_flags;
        RedisModule_GetClusterNodeInfo(ctx, ids[i], ip, primary, &port, &node_flags);
        RedisModule_ReplyWithStringBuffer(ctx, ids[i], REDISMODULE_NODE_ID_LEN);
        REPLY_INTEGERS(port, node_flags, primary[0]);
    }
    RedisModule_FreeClusterNodesList(ids);
    return REDISMODULE_OK;
}

/* basics.slot key: its slot, that of the slot's own name, and whether it is served here. */
COMMAND(slot) {
    unsigned found = RedisModule_ClusterKeySlot(argv[1]);
    const char *name = RedisModule_ClusterCanonicalKeyNameInSlot(found);
    return REPLY_INTEGERS(found, RedisModule_ClusterKeySlotC(name, strlen(name)),
                          RedisModule_ClusterCanAccessKeysInSlot((int)found));
}

COMMAND(ranges) {
    RedisModuleSlotRangeArray *all = RedisModule_ClusterGetLocalSlotRanges(ctx);
    RedisModule_ReplyWithArray(ctx, all->num_ranges);
    for (int i = 0; i < all->num_ranges; i++)
        REPLY_INTEGERS(all->ranges[i].start, all->ranges[i].end);
    RedisModule_ClusterFreeSlotRanges(ctx, all);
    return REDISMODULE_OK;
}

ON_LOAD {
    static const TestCommand commands[] = {
        {"basics.echo", echo, "", 0},
        {"basics.convert", convert, "", 0},
        {"basics.compare", compare, "", 0},
        {"basics.append", append, "", 0},
        {"basics.shared", append_to_shared, "", 0},
        {"basics.keep", keep, "", 0},
        {"basics.kept", give_back, "", 0},
        {"basics.litter", litter, "", 0},
        {"basics.hoard", set_hoard, "", 0},
        {"basics.allocate", allocate, "", 0},
        {"basics.ratio", ratio, "", 0},
        {"basics.log", write_log, "", 0},
        {"basics.assert", fail_assertion, "", 0},
        {"basics.latency", latency, "", 0},
        {"basics.clocks", clocks, "", 0},
        {"basics.draw", draw, "", 0},
        {"basics.versions", versions, "", 0},
        {"basics.flags", flags, "allow-stale", 0},
        {"basics.avoids", avoids, "", 0},
        {"basics.nodes", nodes, "", 0},
        {"basics.slot", slot, "", 0},
        {"basics.ranges", ranges, "", 0},
    };
    if (set_up(ctx, "basics", commands, COUNT_OF(commands))) return REDISMODULE_ERR;
    flags_at_load = RedisModule_GetContextFlags(ctx);
    return REDISMODULE_OK;
}
