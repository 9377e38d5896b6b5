/* The table of functions. A module resolves each name once, as it loads, so a search will do. */
#include "module/api.h"

#include <errno.h>

#include "module/lacking.h"

enum { MAX_ROWS = 512 };

static const ApiRow *table[MAX_ROWS];
static size_t row_count;

static ApiFunction *find(const char *name) {
    for (size_t i = 0; i < row_count; i++)
        if (strcmp(table[i]->name, name) == 0) return table[i]->function;
    return lacking_find(name);
}

void api_register(const ApiRow *rows, size_t count) {
    ASSERT(row_count + count <= MAX_ROWS);
    for (size_t i = 0; i < count; i++) {
        DEBUG_ASSERT(!find(rows[i].name)); /* neither built twice, nor said to be lacking */
        table[row_count++] = &rows[i];
    }
}

static const char *after_prefix(const char *name, Str prefix) {
    return strncmp(name, prefix.ptr, prefix.len) == 0 ? name + prefix.len : NULL;
}

int api_resolve(const char *name, void *pointer) {
    const char *bare = after_prefix(name, STR("RedisModule_"));
    if (!bare) bare = after_prefix(name, STR("ValkeyModule_"));
    ApiFunction *function = bare ? find(bare) : NULL;
    if (function) memcpy(pointer, &function, sizeof function);
    return api_status(function);
}

int api_fail(int error) {
    errno = error;
    return REDISMODULE_ERR;
}
