/* For a test module whose command runs a list of steps, with ";" between them, and answers with an
 * array of their results. */
#pragma once

#include <errno.h>

#include "support.h"

/* It replies once. `words` follow its name, and end with a NULL. */
#define STEP(name)                                                                                 \
    static int name(UNUSED RedisModuleCtx *ctx, UNUSED RedisModuleString **words, UNUSED int count)

typedef struct {
    const char *name;
    RedisModuleCmdFunc function;
} Step;

static inline const char *errno_name(void) {
#define NAMED(error)                                                                               \
    if (errno == (error)) return #error
    NAMED(EACCES);
    NAMED(EBADF);
    NAMED(EDOM);
    NAMED(EFBIG);
    NAMED(EINVAL);
    NAMED(ENETDOWN);
    NAMED(ENOENT);
    NAMED(ENOSPC);
    NAMED(ENOTSUP);
    NAMED(EPERM);
    NAMED(EROFS);
    NAMED(ESPIPE);
#undef NAMED
    return "ERR";
}

/* OK, or else the name of errno, which is cleared before each step. */
static inline int reply_status(RedisModuleCtx *ctx, int status) {
    return RedisModule_ReplyWithSimpleString(ctx, status == REDISMODULE_OK ? "OK" : errno_name());
}

static inline int reply_string(RedisModuleCtx *ctx, RedisModuleString *string) {
    return string ? RedisModule_ReplyWithString(ctx, string) : reply_status(ctx, REDISMODULE_ERR);
}

static inline int run_steps(RedisModuleCtx *ctx, RedisModuleString **argv, int argc,
                            const Step *steps, size_t step_count) {
    RedisModuleString **words = RedisModule_PoolAlloc(ctx, (argc + 1) * sizeof(void *));
    for (int i = 0; i <= argc; i++) words[i] = i < argc && !is_word(argv[i], ";") ? argv[i] : NULL;
    long done = 0;
    RedisModule_ReplyWithArray(ctx, REDISMODULE_POSTPONED_LEN);
    for (int at = 1, count; at < argc; at += count + 2, done++) {
        for (count = 0; words[at + 1 + count];) count++;
        const Step *step = steps;
        while (step < steps + step_count && !is_word(words[at], step->name)) step++;
        errno = 0;
        if (step < steps + step_count) step->function(ctx, words + at + 1, count);
        else RedisModule_ReplyWithError(ctx, "ERR no such step");
    }
    RedisModule_ReplySetArrayLength(ctx, done);
    return REDISMODULE_OK;
}

/* The bits that letters stand for, each at its place in `alphabet`. */
static inline int bits_of(const RedisModuleString *letters, const char *alphabet) {
    int bits = 0;
    for (const char *letter = letters ? text_of(letters) : ""; *letter; letter++)
        if (strchr(alphabet, *letter)) bits |= 1 << (strchr(alphabet, *letter) - alphabet);
    return bits;
}
