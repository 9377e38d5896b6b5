/* What the test modules share. */
#pragma once

#include <string.h>
#include <strings.h>

#include "redismodule.h"

#define UNUSED __attribute__((unused))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Begins a command's function, or OnLoad. */
#define COMMAND(name)                                                                              \
    static int name(UNUSED RedisModuleCtx *ctx, UNUSED RedisModuleString **argv, UNUSED int argc)
#define ON_LOAD                                                                                    \
    int RedisModule_OnLoad(RedisModuleCtx *ctx, UNUSED RedisModuleString **argv, UNUSED int argc)

typedef struct {
    const char *name;
    RedisModuleCmdFunc function;
    const char *flags;
    int key; /* the position of its one key, or 0 */
} TestCommand;

/* Names the module, and creates its commands. */
static inline int set_up(RedisModuleCtx *ctx, const char *name, const TestCommand *commands,
                         size_t count) {
    if (RedisModule_Init(ctx, name, 1, REDISMODULE_APIVER_1)) return REDISMODULE_ERR;
    for (const TestCommand *each = commands; each < commands + count; each++)
        if (RedisModule_CreateCommand(ctx, each->name, each->function, each->flags, each->key,
                                      each->key, each->key > 0))
            return REDISMODULE_ERR;
    return REDISMODULE_OK;
}

static inline const char *text_of(const RedisModuleString *string) {
    return RedisModule_StringPtrLen(string, NULL);
}

static inline int is_word(const RedisModuleString *string, const char *word) {
    return strcasecmp(text_of(string), word) == 0;
}

static inline long long integer_of(const RedisModuleString *string) {
    long long value = 0;
    RedisModule_StringToLongLong(string, &value);
    return value;
}

static inline int reply_ok(RedisModuleCtx *ctx) {
    return RedisModule_ReplyWithSimpleString(ctx, "OK");
}
