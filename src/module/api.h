/* The table of the functions that modules ask for by name. Each file keeps its functions static,
 * and registers a row for each:
 *
 *   static const ApiRow rows[] = {API(CreateString, create_string), ...};
 *   api_register(rows, COUNT_OF(rows));
 */
#pragma once

#include "base/buf.h"

#define REDISMODULE_CORE
#include "module/redismodule.h"

/* What Valkey 9.1 has beyond the header, and Shrike can offer. */
#define VALKEY_FUNCTIONS(X)                                                                        \
    X(MustObeyClient, int, (RedisModuleCtx *))                                                     \
    X(ReplyWithCustomErrorFormat, int, (RedisModuleCtx *, int is_counted, const char *, ...))      \
    X(UpdateRuntimeArgs, int, (RedisModuleCtx *, RedisModuleString **, int))

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments form a declaration
#define AS_API_TYPE(name, Result, parameters) typedef Result Api##name parameters;
REDISMODULE_FUNCTIONS(AS_API_TYPE)
VALKEY_FUNCTIONS(AS_API_TYPE)

typedef void ApiFunction(void);

typedef struct {
    const char *name; /* without a prefix */
    ApiFunction *function;
} ApiRow;

/* It does not compile unless the function has the type that the header gives that name. */
// clang-format off
#define API(name, function) {#name, _Generic(&(function), Api##name *: (ApiFunction *)(function))}
// clang-format on

/* The rows must last as long as the process. */
void api_register(const ApiRow *rows, size_t count);

/* GetApi: stores the function for "RedisModule_Name" or "ValkeyModule_Name" in `*pointer`. */
int api_resolve(const char *name, void *pointer);

static inline int api_status(bool ok) { return ok ? REDISMODULE_OK : REDISMODULE_ERR; }

/* Sets errno, and returns REDISMODULE_ERR. */
int api_fail(int error);
