/* Scripts make many small objects, which the collector frees in bursts. Lua states each block's
 * size, so a list of spares for each size serves nearly all of them in a few instructions. */
#include "script/pool.h"

#include "base/mem.h"

/* The sanitizers must see every block being freed. */
enum { MAX_SPARE_BYTES = DEBUG_BUILD ? 0 : MIB };

typedef struct Spare {
    struct Spare *next;
} Spare;

static size_t class_of(size_t size) { return (size + POOL_GRAIN - 1) / POOL_GRAIN; }

static NOINLINE void *take_new(size_t size) { return mem_alloc(class_of(size) * POOL_GRAIN); }

ALWAYS_INLINE void *take(Pool *pool, size_t size) {
    size_t class = class_of(size);
    if (UNLIKELY(size > POOL_SMALL_MAX || !pool->spares[class])) return take_new(size);
    Spare *spare = pool->spares[class];
    pool->spares[class] = spare->next;
    cache_load_to_write(spare->next); /* It was freed long ago, and has left the cache. */
    pool->spare_bytes -= class * POOL_GRAIN;
    return spare;
}

static NOINLINE void *discard(void *block) {
    mem_free(block);
    return NULL;
}

/* Returns NULL. */
ALWAYS_INLINE void *give(Pool *pool, void *block, size_t size) {
    size_t class = class_of(size), spare_bytes = pool->spare_bytes + class * POOL_GRAIN;
    if (UNLIKELY(size > POOL_SMALL_MAX || spare_bytes > MAX_SPARE_BYTES)) return discard(block);
    Spare *spare = block;
    spare->next = pool->spares[class];
    pool->spares[class] = spare;
    pool->spare_bytes = spare_bytes;
    return NULL;
}

static NOINLINE void *move(Pool *pool, void *block, size_t old_size, size_t size) {
    if (class_of(size) == class_of(old_size)) return block;
    if (MIN(size, old_size) > POOL_SMALL_MAX)
        return mem_realloc(block, class_of(size) * POOL_GRAIN);
    void *moved = memcpy(take(pool, size), block, MIN(size, old_size));
    give(pool, block, old_size);
    return moved;
}

void *pool_resize(void *context, void *block, size_t old_size, size_t size) {
    Pool *pool = context;
    if (size == 0) {
        pool->used_bytes -= old_size;
        return block ? give(pool, block, old_size) : NULL;
    }
    size_t used_bytes;
    if (UNLIKELY(__builtin_add_overflow(pool->used_bytes - old_size, size, &used_bytes) ||
                 (used_bytes > pool->max_bytes && size > old_size)))
        return NULL;
    pool->used_bytes = used_bytes;
    return block ? move(pool, block, old_size, size) : take(pool, size);
}
