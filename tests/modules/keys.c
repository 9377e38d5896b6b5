/* The functions on keys, each as a step. Steps act on the handle that was opened or picked last. */
#include "steps.h"

enum { MAX_HANDLES = 8 };

static RedisModuleKey *handles[MAX_HANDLES], *key;
static int handle_count;
static RedisModuleCtx *keeper; /* of the handle that outlasts its command */
static RedisModuleKey *kept;
static char *bytes; /* from StringDMA */
static size_t bytes_len;

static int reply_integer(RedisModuleCtx *ctx, long long value) {
    return RedisModule_ReplyWithLongLong(ctx, value);
}

static double double_of(const RedisModuleString *string) { return strtod(text_of(string), NULL); }

/* ---- Handles ---- */

static int mode_of(const RedisModuleString *letters) {
    return bits_of(letters, "rw") | bits_of(letters, "tnsxea") << 16;
}

STEP(open_key) {
    key = handles[handle_count++ % MAX_HANDLES] =
        RedisModule_OpenKey(ctx, words[0], mode_of(words[1]));
    return reply_integer(ctx, key != NULL);
}

STEP(pick) {
    key = is_word(words[0], "kept") ? kept : handles[integer_of(words[0])];
    return reply_ok(ctx);
}

STEP(keep) {
    if (!keeper) keeper = RedisModule_GetDetachedThreadSafeContext(ctx);
    RedisModuleString *name = RedisModule_CreateStringFromString(NULL, words[0]);
    key = kept = RedisModule_OpenKey(keeper, name, mode_of(words[1]));
    RedisModule_FreeString(NULL, name);
    return reply_integer(ctx, key != NULL);
}

STEP(close_key) {
    RedisModule_CloseKey(key);
    if (key && key == kept) RedisModule_FreeThreadSafeContext(keeper), keeper = NULL;
    key = NULL;
    return reply_ok(ctx);
}

STEP(call) {
    return RedisModule_ReplyWithCallReply(
        ctx, RedisModule_Call(ctx, text_of(words[0]), "v", words + 1, (size_t)count - 1));
}

STEP(verbatim) { return reply_status(ctx, RedisModule_ReplicateVerbatim(ctx)); }

STEP(options) {
    return RedisModule_SetModuleOptions(ctx, (int)integer_of(words[0])), reply_ok(ctx);
}

/* ---- Any key ---- */

STEP(exists) { return reply_integer(ctx, RedisModule_KeyExists(ctx, words[0])); }
STEP(signal_key) { return reply_status(ctx, RedisModule_SignalModifiedKey(ctx, words[0])); }
STEP(modes) { return reply_integer(ctx, RedisModule_GetOpenKeyModesAll()); }
STEP(type) { return reply_integer(ctx, RedisModule_KeyType(key)); }
STEP(length) { return reply_integer(ctx, (long long)RedisModule_ValueLength(key)); }
STEP(name) {
    return reply_string(ctx, (RedisModuleString *)RedisModule_GetKeyNameFromModuleKey(key));
}
STEP(key_db) { return reply_integer(ctx, RedisModule_GetDbIdFromModuleKey(key)); }
STEP(delete_key) { return reply_status(ctx, RedisModule_DeleteKey(key)); }
STEP(unlink_key) { return reply_status(ctx, RedisModule_UnlinkKey(key)); }
STEP(ttl) { return reply_integer(ctx, RedisModule_GetExpire(key)); }
STEP(deadline) { return reply_integer(ctx, RedisModule_GetAbsExpire(key)); }
STEP(expire) { return reply_status(ctx, RedisModule_SetExpire(key, integer_of(words[0]))); }
STEP(expire_at) { return reply_status(ctx, RedisModule_SetAbsExpire(key, integer_of(words[0]))); }
STEP(set_lru) { return reply_status(ctx, RedisModule_SetLRU(key, integer_of(words[0]))); }
STEP(set_lfu) { return reply_status(ctx, RedisModule_SetLFU(key, integer_of(words[0]))); }

static int reply_figure(RedisModuleCtx *ctx, int (*get)(RedisModuleKey *, long long *)) {
    long long figure;
    return get(key, &figure) ? reply_status(ctx, REDISMODULE_ERR) : reply_integer(ctx, figure);
}

STEP(lru) { return reply_figure(ctx, RedisModule_GetLRU); }
STEP(lfu) { return reply_figure(ctx, RedisModule_GetLFU); }

/* ---- Databases ---- */

STEP(select_db) { return reply_status(ctx, RedisModule_SelectDb(ctx, (int)integer_of(words[0]))); }
STEP(db) { return reply_integer(ctx, RedisModule_GetSelectedDb(ctx)); }
STEP(size) { return reply_integer(ctx, (long long)RedisModule_DbSize(ctx)); }
STEP(random_key) { return reply_string(ctx, RedisModule_RandomKey(ctx)); }
STEP(reset) { return RedisModule_ResetDataset((int)integer_of(words[0]), 0), reply_ok(ctx); }

/* ---- Strings ---- */

STEP(set) { return reply_status(ctx, RedisModule_StringSet(key, words[0])); }

STEP(resize) {
    return reply_status(ctx, RedisModule_StringTruncate(key, (size_t)integer_of(words[0])));
}

STEP(peek) {
    return bytes ? RedisModule_ReplyWithStringBuffer(ctx, bytes, bytes_len)
                 : reply_status(ctx, REDISMODULE_ERR);
}

STEP(dma) {
    bytes = RedisModule_StringDMA(key, &bytes_len, mode_of(words[0]));
    return peek(ctx, words, count);
}

STEP(terminated) { return reply_integer(ctx, bytes[bytes_len] == '\0'); }

STEP(poke) {
    size_t len;
    const char *text = RedisModule_StringPtrLen(words[1], &len);
    memcpy(bytes + integer_of(words[0]), text, len);
    return reply_ok(ctx);
}

STEP(append_own) {
    const RedisModuleString *own = RedisModule_GetKeyNameFromModuleKey(key);
    return RedisModule_ReplyWithCallReply(
        ctx, RedisModule_Call(ctx, "APPEND", "sb", own, bytes, bytes_len));
}

/* ---- Lists ---- */

static int end_of(const RedisModuleString *word) {
    return is_word(word, "head") ? REDISMODULE_LIST_HEAD : REDISMODULE_LIST_TAIL;
}

STEP(push) { return reply_status(ctx, RedisModule_ListPush(key, end_of(words[0]), words[1])); }
STEP(pop) { return reply_string(ctx, RedisModule_ListPop(key, end_of(words[0]))); }
STEP(lget) { return reply_string(ctx, RedisModule_ListGet(key, integer_of(words[0]))); }
STEP(lset) { return reply_status(ctx, RedisModule_ListSet(key, integer_of(words[0]), words[1])); }
STEP(ldel) { return reply_status(ctx, RedisModule_ListDelete(key, integer_of(words[0]))); }

STEP(linsert) {
    return reply_status(ctx, RedisModule_ListInsert(key, integer_of(words[0]), words[1]));
}

/* ---- Hashes ---- */

#define HASH_FLAGS "nxceat"

static const void *field_of(const RedisModuleString *word, int flags) {
    return word && flags & REDISMODULE_HASH_CFIELDS ? (const void *)text_of(word) : word;
}

static RedisModuleString *value_of(RedisModuleString *word) {
    return word && is_word(word, "delete") ? REDISMODULE_HASH_DELETE : word;
}

/* flags field value [field value] */
STEP(hset) {
    int flags = bits_of(words[0], HASH_FLAGS);
    int changed =
        RedisModule_HashSet(key, flags, field_of(words[1], flags), value_of(words[2]),
                            field_of(words[3], flags), count > 3 ? value_of(words[4]) : NULL, NULL);
    return changed ? reply_integer(ctx, changed) : reply_status(ctx, REDISMODULE_ERR);
}

/* flags field [field] */
STEP(hget) {
    int flags = bits_of(words[0], HASH_FLAGS);
    union {
        RedisModuleString *value;
        int exists;
        mstime_t deadline;
    } found[2];
    if (RedisModule_HashGet(key, flags, field_of(words[1], flags), &found[0],
                            field_of(words[2], flags), &found[1], NULL))
        return RedisModule_ReplyWithSimpleString(ctx, "ERR");
    RedisModule_ReplyWithArray(ctx, count - 1);
    for (int i = 0; i < count - 1; i++)
        if (flags & REDISMODULE_HASH_EXISTS) reply_integer(ctx, found[i].exists);
        else if (flags & REDISMODULE_HASH_EXPIRE_TIME) reply_integer(ctx, found[i].deadline);
        else if (found[i].value) RedisModule_ReplyWithString(ctx, found[i].value);
        else RedisModule_ReplyWithSimpleString(ctx, "none");
    return REDISMODULE_OK;
}

STEP(hsoonest) { return reply_integer(ctx, RedisModule_HashFieldMinExpire(key)); }

/* ---- Sorted sets. Their functions promise nothing of errno. ---- */

#define ZADD_FLAGS "xn...gl"

static int reply_plainly(RedisModuleCtx *ctx, int status) {
    errno = 0;
    return reply_status(ctx, status);
}

static const char *outcome_of(int flags) {
    return flags & REDISMODULE_ZADD_ADDED     ? "added"
           : flags & REDISMODULE_ZADD_UPDATED ? "updated"
           : flags & REDISMODULE_ZADD_NOP     ? "skipped"
                                              : "same";
}

/* score member [flags] */
STEP(zadd) {
    int flags = bits_of(words[2], ZADD_FLAGS);
    if (RedisModule_ZsetAdd(key, double_of(words[0]), words[1], &flags))
        return reply_plainly(ctx, REDISMODULE_ERR);
    return RedisModule_ReplyWithSimpleString(ctx, outcome_of(flags));
}

STEP(zincr) {
    int flags = bits_of(words[2], ZADD_FLAGS);
    double sum;
    if (RedisModule_ZsetIncrby(key, double_of(words[0]), words[1], &flags, &sum))
        return reply_plainly(ctx, REDISMODULE_ERR);
    return flags & REDISMODULE_ZADD_NOP ? RedisModule_ReplyWithSimpleString(ctx, "skipped")
                                        : RedisModule_ReplyWithDouble(ctx, sum);
}

STEP(zscore) {
    double score;
    if (RedisModule_ZsetScore(key, words[0], &score)) return reply_plainly(ctx, REDISMODULE_ERR);
    return RedisModule_ReplyWithDouble(ctx, score);
}

STEP(zrem) {
    int deleted;
    if (RedisModule_ZsetRem(key, words[0], &deleted)) return reply_plainly(ctx, REDISMODULE_ERR);
    return reply_integer(ctx, deleted);
}

/* <first | last> min max, as ZRANGEBYSCORE has them */
STEP(by_score) {
    const char *min = text_of(words[1]), *max = text_of(words[2]);
    int minex = *min == '(', maxex = *max == '(';
    return reply_plainly(
        ctx, (is_word(words[0], "first") ? RedisModule_ZsetFirstInScoreRange
                                         : RedisModule_ZsetLastInScoreRange)(
                 key, strtod(min + minex, NULL), strtod(max + maxex, NULL), minex, maxex));
}

STEP(by_name) {
    return reply_plainly(ctx, (is_word(words[0], "first")
                                   ? RedisModule_ZsetFirstInLexRange
                                   : RedisModule_ZsetLastInLexRange)(key, words[1], words[2]));
}

STEP(znext) { return reply_integer(ctx, RedisModule_ZsetRangeNext(key)); }
STEP(zprev) { return reply_integer(ctx, RedisModule_ZsetRangePrev(key)); }
STEP(zended) { return reply_integer(ctx, RedisModule_ZsetRangeEndReached(key)); }
STEP(zstop) { return RedisModule_ZsetRangeStop(key), reply_ok(ctx); }
STEP(zcurrent) { return reply_string(ctx, RedisModule_ZsetRangeCurrentElement(key, NULL)); }

/* <next | prev> */
STEP(zwalk) {
    long items = 0;
    RedisModule_ReplyWithArray(ctx, REDISMODULE_POSTPONED_LEN);
    for (double score; !RedisModule_ZsetRangeEndReached(key); items += 2) {
        RedisModule_ReplyWithString(ctx, RedisModule_ZsetRangeCurrentElement(key, &score));
        RedisModule_ReplyWithDouble(ctx, score);
        (is_word(words[0], "next") ? RedisModule_ZsetRangeNext : RedisModule_ZsetRangePrev)(key);
    }
    RedisModule_ReplySetArrayLength(ctx, items);
    return REDISMODULE_OK;
}

/* ---- Streams ---- */

/* NULL for a word that is no id. */
static RedisModuleStreamID *id_of(const RedisModuleString *word, RedisModuleStreamID *id) {
    int is_id = !is_word(word, "none") && RedisModule_StringToStreamID(word, id) == REDISMODULE_OK;
    errno = 0;
    return is_id ? id : NULL;
}

#define ID_OF(word) id_of(word, &(RedisModuleStreamID){0})

static int reply_id(RedisModuleCtx *ctx, int status, const RedisModuleStreamID *id) {
    return reply_string(ctx, status ? NULL : RedisModule_CreateStringFromStreamID(ctx, id));
}

STEP(xadd) {
    RedisModuleStreamID id;
    int flags = id_of(words[0], &id) ? 0 : REDISMODULE_STREAM_ADD_AUTOID;
    return reply_id(ctx, RedisModule_StreamAdd(key, flags, &id, words + 1, count / 2), &id);
}

STEP(xdel) { return reply_status(ctx, RedisModule_StreamDelete(key, ID_OF(words[0]))); }

/* <length | id> threshold flags */
STEP(xtrim) {
    int flags = (int)integer_of(words[2]);
    long long trimmed = is_word(words[0], "id")
                            ? RedisModule_StreamTrimByID(key, flags, ID_OF(words[1]))
                            : RedisModule_StreamTrimByLength(key, flags, integer_of(words[1]));
    return trimmed < 0 ? reply_status(ctx, REDISMODULE_ERR) : reply_integer(ctx, trimmed);
}

/* first last [flags] */
STEP(xstart) {
    return reply_status(ctx, RedisModule_StreamIteratorStart(key, bits_of(words[2], "xr?"),
                                                             ID_OF(words[0]), ID_OF(words[1])));
}

STEP(xstop) { return reply_status(ctx, RedisModule_StreamIteratorStop(key)); }
STEP(xdrop) { return reply_status(ctx, RedisModule_StreamIteratorDelete(key)); }
STEP(xskip) { return reply_status(ctx, RedisModule_StreamIteratorNextField(key, NULL, NULL)); }

STEP(xnext) {
    RedisModuleStreamID id;
    return reply_id(ctx, RedisModule_StreamIteratorNextID(key, &id, NULL), &id);
}

/* Answers as XRANGE does. */
STEP(xwalk) {
    RedisModuleStreamID id;
    long entries = 0, pairs;
    RedisModule_ReplyWithArray(ctx, REDISMODULE_POSTPONED_LEN);
    for (; RedisModule_StreamIteratorNextID(key, &id, &pairs) == REDISMODULE_OK; entries++) {
        RedisModule_ReplyWithArray(ctx, 2);
        reply_id(ctx, REDISMODULE_OK, &id);
        RedisModule_ReplyWithArray(ctx, 2 * pairs);
        for (RedisModuleString *field, *value;
             RedisModule_StreamIteratorNextField(key, &field, &value) == REDISMODULE_OK;) {
            RedisModule_ReplyWithString(ctx, field);
            RedisModule_ReplyWithString(ctx, value);
        }
    }
    RedisModule_ReplySetArrayLength(ctx, entries);
    return REDISMODULE_OK;
}

/* ---- Scanning ---- */

typedef struct {
    RedisModuleCtx *ctx;
    int deletes;
    long items;
} Scan;

static void on_key(RedisModuleCtx *ctx, RedisModuleString *name, RedisModuleKey *handle,
                   void *data) {
    Scan *scan = data;
    RedisModule_ReplyWithString(ctx, name);
    reply_integer(ctx, RedisModule_KeyType(handle));
    scan->items += 2;
    if (scan->deletes) RedisModule_Call(ctx, "DEL", "s", name);
}

static void on_member(UNUSED RedisModuleKey *handle, RedisModuleString *name,
                      RedisModuleString *value, void *data) {
    Scan *scan = data;
    RedisModule_ReplyWithString(scan->ctx, name);
    if (value) RedisModule_ReplyWithString(scan->ctx, value);
    scan->items += value ? 2 : 1;
}

static int scan_once(Scan *scan, RedisModuleScanCursor *cursor, int of_members) {
    return of_members ? RedisModule_ScanKey(key, cursor, on_member, scan)
                      : RedisModule_Scan(scan->ctx, cursor, on_key, scan);
}

/* <keys | delete | members> [rounds]: all that it finds, and then errno for one step too many. */
STEP(scan_all) {
    Scan scan = {ctx, is_word(words[0], "delete"), 0};
    int of_members = is_word(words[0], "members");
    RedisModuleScanCursor *cursor = RedisModule_ScanCursorCreate();
    RedisModule_ReplyWithArray(ctx, REDISMODULE_POSTPONED_LEN);
    for (long long rounds = count > 1 ? integer_of(words[1]) : 1; rounds > 0; rounds--) {
        RedisModule_ScanCursorRestart(cursor);
        while (scan_once(&scan, cursor, of_members)) continue;
    }
    reply_status(ctx, !scan_once(&scan, cursor, of_members));
    RedisModule_ReplySetArrayLength(ctx, scan.items + 1);
    RedisModule_ScanCursorDestroy(cursor);
    return REDISMODULE_OK;
}

// clang-format off
static const Step steps[] = {
    {"open", open_key}, {"pick", pick}, {"keep", keep}, {"close", close_key}, {"call", call},
    {"verbatim", verbatim}, {"options", options},
    {"exists", exists}, {"signal", signal_key}, {"modes", modes}, {"type", type},
    {"length", length}, {"name", name}, {"key_db", key_db}, {"delete", delete_key},
    {"unlink", unlink_key}, {"ttl", ttl}, {"deadline", deadline}, {"expire", expire},
    {"expire_at", expire_at}, {"lru", lru}, {"lfu", lfu}, {"set_lru", set_lru},
    {"set_lfu", set_lfu},
    {"select", select_db}, {"db", db}, {"size", size}, {"random", random_key}, {"reset", reset},
    {"set", set}, {"resize", resize}, {"dma", dma}, {"peek", peek}, {"poke", poke},
    {"terminated", terminated}, {"append_own", append_own},
    {"push", push}, {"pop", pop}, {"lget", lget}, {"lset", lset}, {"linsert", linsert},
    {"ldel", ldel},
    {"hset", hset}, {"hget", hget}, {"hsoonest", hsoonest},
    {"zadd", zadd}, {"zincr", zincr}, {"zscore", zscore}, {"zrem", zrem}, {"by_score", by_score},
    {"by_name", by_name}, {"znext", znext}, {"zprev", zprev}, {"zended", zended},
    {"zstop", zstop}, {"zcurrent", zcurrent}, {"zwalk", zwalk},
    {"xadd", xadd}, {"xdel", xdel}, {"xtrim", xtrim}, {"xstart", xstart}, {"xstop", xstop},
    {"xnext", xnext}, {"xskip", xskip}, {"xdrop", xdrop}, {"xwalk", xwalk},
    {"scan", scan_all},
};
// clang-format on

COMMAND(run) {
    RedisModule_AutoMemory(ctx);
    handle_count = 0;
    key = NULL;
    return run_steps(ctx, argv, argc, steps, COUNT_OF(steps));
}

ON_LOAD { return set_up(ctx, "keys", &(TestCommand){"keys.run", run, "write", 0}, 1); }
