/* Memory for modules. It counts as data, since there is no telling what of it is. */
#include "module/services/memory.h"

#include "module/parts.h"
#include "module/string.h"
#include "store/evict.h"

static void *insist(void *block, size_t size) {
    if (!block) panic("Out of memory allocating %zu bytes for a module", size);
    return block;
}

void *module_memory_alloc(size_t size) { return module_memory_realloc(NULL, size); }

void *module_memory_realloc(void *block, size_t size) {
    return insist(mem_foreign_try_realloc(block, size), size);
}

void module_memory_free(void *block) { mem_foreign_free(block); }

static void *try_alloc(size_t size) { return mem_foreign_try_realloc(NULL, size); }

static void *try_zeroed(size_t count, size_t size) {
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? NULL : mem_foreign_try_zalloc(bytes);
}

static void *zeroed(size_t count, size_t size) {
    return insist(try_zeroed(count, size), count * size);
}

/* To no bytes is to free. */
static void *try_resize(void *block, size_t size) {
    if (size > 0 || !block) return mem_foreign_try_realloc(block, size);
    mem_foreign_free(block);
    return NULL;
}

static void *resize(void *block, size_t size) {
    return size > 0 ? module_memory_realloc(block, size) : try_resize(block, 0);
}

static char *duplicate(const char *text) {
    size_t size = strlen(text) + 1;
    return memcpy(module_memory_alloc(size), text, size);
}

static size_t size_of(void *block) { return mem_size(block); }

static void *pool_alloc(RedisModuleCtx *ctx, size_t size) {
    return size > 0 ? context_pool_alloc(ctx, size) : NULL;
}

static void auto_memory(RedisModuleCtx *ctx) { ctx->flags |= CONTEXT_AUTO_MEMORY; }

static float get_used_memory_ratio(void) { return (float)evict_fullness(); }

void module_register_memory(void) {
    static const ApiRow rows[] = {
        API(Alloc, module_memory_alloc),
        API(TryAlloc, try_alloc),
        API(Calloc, zeroed),
        API(TryCalloc, try_zeroed),
        API(Realloc, resize),
        API(TryRealloc, try_resize),
        API(Free, module_memory_free),
        API(Strdup, duplicate),
        API(MallocSize, size_of),
        API(MallocUsableSize, size_of),
        API(PoolAlloc, pool_alloc),
        API(AutoMemory, auto_memory),
        API(GetUsedMemoryRatio, get_used_memory_ratio),
    };
    api_register(rows, COUNT_OF(rows));
}
