/* One dictionary of numbers, and one iterator over it. */
#include "support.h"

static RedisModuleDict *dict;
static RedisModuleDictIter *iterator;
static int uses_strings; /* and not the functions that end in C */

/* The arguments for those. */
static size_t len_of(const RedisModuleString *string) {
    size_t len;
    RedisModule_StringPtrLen(string, &len);
    return len;
}

#define BYTES(string) (void *)text_of(string), len_of(string)

static char numbers[100]; /* a value points to its number's place */

static int reply_value(RedisModuleCtx *ctx, const char *value) {
    return value ? RedisModule_ReplyWithLongLong(ctx, value - numbers)
                 : RedisModule_ReplyWithNull(ctx);
}

/* DICTS.NEW uses-strings */
COMMAND(renew) {
    if (iterator) RedisModule_DictIteratorStop(iterator);
    if (dict) RedisModule_FreeDict(NULL, dict);
    iterator = NULL;
    dict = RedisModule_CreateDict(NULL);
    uses_strings = (int)integer_of(argv[1]);
    return reply_ok(ctx);
}

/* DICTS.SET key number, and DICTS.REPLACE */
COMMAND(set) {
    void *value = numbers + integer_of(argv[2]);
    return RedisModule_ReplyWithLongLong(
        ctx, uses_strings ? RedisModule_DictSet(dict, argv[1], value)
                          : RedisModule_DictSetC(dict, BYTES(argv[1]), value));
}

COMMAND(replace) {
    void *value = numbers + integer_of(argv[2]);
    return RedisModule_ReplyWithLongLong(
        ctx, uses_strings ? RedisModule_DictReplace(dict, argv[1], value)
                          : RedisModule_DictReplaceC(dict, BYTES(argv[1]), value));
}

/* DICTS.GET key, and DICTS.DEL */
COMMAND(get) {
    int is_missing = -1;
    char *value = uses_strings ? RedisModule_DictGet(dict, argv[1], &is_missing)
                               : RedisModule_DictGetC(dict, BYTES(argv[1]), &is_missing);
    return is_missing == !value ? reply_value(ctx, value) : RedisModule_ReplyWithError(ctx, "ERR");
}

COMMAND(del) {
    char *value = NULL;
    int status = uses_strings ? RedisModule_DictDel(dict, argv[1], &value)
                              : RedisModule_DictDelC(dict, BYTES(argv[1]), &value);
    return status == !value ? reply_value(ctx, value) : RedisModule_ReplyWithError(ctx, "ERR");
}

COMMAND(size) { return RedisModule_ReplyWithLongLong(ctx, (long long)RedisModule_DictSize(dict)); }

COMMAND(memory) {
    return RedisModule_ReplyWithLongLong(ctx, (long long)RedisModule_MallocSizeDict(dict));
}

/* DICTS.START operator key, DICTS.RESEEK and DICTS.COMPARE */
COMMAND(start) {
    if (iterator) RedisModule_DictIteratorStop(iterator);
    iterator = uses_strings
                   ? RedisModule_DictIteratorStart(dict, text_of(argv[1]), argv[2])
                   : RedisModule_DictIteratorStartC(dict, text_of(argv[1]), BYTES(argv[2]));
    return reply_ok(ctx);
}

COMMAND(reseek) {
    return RedisModule_ReplyWithLongLong(
        ctx, uses_strings
                 ? RedisModule_DictIteratorReseek(iterator, text_of(argv[1]), argv[2])
                 : RedisModule_DictIteratorReseekC(iterator, text_of(argv[1]), BYTES(argv[2])));
}

COMMAND(compare) {
    int status = uses_strings
                     ? RedisModule_DictCompare(iterator, text_of(argv[1]), argv[2])
                     : RedisModule_DictCompareC(iterator, text_of(argv[1]), BYTES(argv[2]));
    return RedisModule_ReplyWithLongLong(ctx, status == REDISMODULE_OK);
}

static RedisModuleString *take_step(RedisModuleCtx *ctx, int goes_up, void **value) {
    if (uses_strings)
        return (goes_up ? RedisModule_DictNext : RedisModule_DictPrev)(ctx, iterator, value);
    size_t len;
    const char *key =
        (goes_up ? RedisModule_DictNextC : RedisModule_DictPrevC)(iterator, &len, value);
    return key ? RedisModule_CreateString(ctx, key, len) : NULL;
}

/* DICTS.STEP <next | prev> ... answers "key=number" or "end" for each. */
COMMAND(step) {
    RedisModule_AutoMemory(ctx);
    RedisModule_ReplyWithArray(ctx, argc - 1);
    for (int i = 1; i < argc; i++) {
        void *value;
        RedisModuleString *key = take_step(ctx, is_word(argv[i], "next"), &value);
        if (key)
            RedisModule_ReplyWithString(ctx,
                                        RedisModule_CreateStringPrintf(ctx, "%s=%td", text_of(key),
                                                                       (char *)value - numbers));
        else RedisModule_ReplyWithSimpleString(ctx, "end");
    }
    return REDISMODULE_OK;
}

/* DICTS.TEMPORARY key leaves one dictionary to automatic memory, and frees another. */
COMMAND(temporary) {
    RedisModule_AutoMemory(ctx);
    RedisModuleDict *left = RedisModule_CreateDict(ctx), *freed = RedisModule_CreateDict(ctx);
    RedisModule_DictSet(left, argv[1], NULL);
    RedisModule_FreeDict(ctx, freed);
    int is_missing;
    RedisModule_DictGet(left, argv[1], &is_missing);
    return RedisModule_ReplyWithLongLong(ctx, is_missing);
}

ON_LOAD {
    static const TestCommand commands[] = {
        {"dicts.new", renew, "", 0},       {"dicts.set", set, "", 0},
        {"dicts.replace", replace, "", 0}, {"dicts.get", get, "", 0},
        {"dicts.del", del, "", 0},         {"dicts.size", size, "", 0},
        {"dicts.memory", memory, "", 0},   {"dicts.start", start, "", 0},
        {"dicts.reseek", reseek, "", 0},   {"dicts.compare", compare, "", 0},
        {"dicts.step", step, "", 0},       {"dicts.temporary", temporary, "", 0},
    };
    return set_up(ctx, "dicts", commands, COUNT_OF(commands));
}
