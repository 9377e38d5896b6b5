/* RedisModuleString: bytes with a terminator and a count of references. Safe from any thread, but
 * for loans. */
#pragma once

#include <stdatomic.h>

#include "module/context.h"

struct RedisModuleString {
    char *ptr; /* to `room`, until it has outgrown that */
    size_t len;
    atomic_uint references;
    uint8_t loan_class; /* see module/string.c */
    char room[];
};

static inline Str module_string_str(const RedisModuleString *string) {
    return (Str){string->ptr, string->len};
}

/* A copy, or zeros if `bytes.ptr` is NULL, with one reference. That belongs to the automatic memory
 * of `ctx`, which may be NULL. */
RedisModuleString *module_string_create(RedisModuleCtx *ctx, Str bytes);
/* Gives a reference to that automatic memory. Both return the string. */
RedisModuleString *module_string_adopt(RedisModuleCtx *ctx, RedisModuleString *string);
RedisModuleString *module_string_retain(RedisModuleString *string);
/* Drops a reference. NULL is ignored. */
void module_string_release(RedisModuleString *string);

size_t module_string_memory(const RedisModuleString *string);
/* Fails if it has more than one reference. It grows with room to spare, until it is trimmed. */
MUST_USE bool module_string_append(RedisModuleString *string, Str more);
void module_string_trim(RedisModuleString *string);

/* A copy for the length of one call into a module, which may retain it. Unless it does, a short one
 * is used again, and costs no allocation. Only for the executor, or under its lock. */
RedisModuleString *module_string_lend(Str bytes);
void module_string_take_back(RedisModuleString *string);

/* The same for a command's arguments. */
typedef struct {
    RedisModuleString **items;
    int count;
    RedisModuleString *few[32];
} LentArguments;

void module_string_lend_all(LentArguments *lent, const Str *argv, size_t argc);
void module_string_take_all_back(LentArguments *lent);

/* Views of the strings, in an array that the caller frees. */
Str *module_string_views(RedisModuleString *const *strings, size_t count);
