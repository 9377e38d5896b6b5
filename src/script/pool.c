/* Scripts make many small objects, which the collector frees in bursts. Lua states each block's
 * size, so a list of spares for each size serves nearly all of them in a few instructions. */
#include "script/pool.h"

#include "base/headroom.h"
#include "base/mem.h"

/* The sanitizers must see every block being freed. */
enum { MAX_SPARE_BYTES = DEBUG_BUILD ? 0 : MIB };

enum { BATCH_BYTES = 64 * KIB, MARGIN_BYTES = 2 * MIB, MARGIN_DIVISOR = 4 };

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

/* A small script still runs when the data has filled the process, and a large one leaves room to
 * spare. Small blocks are asked about by the batch. */
static bool process_has_room(const Pool *pool, size_t used_bytes, size_t size) {
    if (LIKELY(size <= POOL_SMALL_MAX && (used_bytes ^ pool->used_bytes) < BATCH_BYTES))
        return true;
    return pool->max_bytes == SIZE_MAX ||
           size + used_bytes / MARGIN_DIVISOR + MARGIN_BYTES < headroom_left();
}

void *pool_resize(void *context, void *block, size_t old_size, size_t size) {
    Pool *pool = context;
    if (size == 0) {
        pool->used_bytes -= old_size;
        return block ? give(pool, block, old_size) : NULL;
    }
    size_t used_bytes;
    if (UNLIKELY(__builtin_add_overflow(pool->used_bytes - old_size, size, &used_bytes) ||
                 (size > old_size &&
                  (used_bytes > pool->max_bytes || !process_has_room(pool, used_bytes, size))))) {
        pool->has_refused = true;
        return NULL;
    }
    pool->used_bytes = used_bytes;
    return block ? move(pool, block, old_size, size) : take(pool, size);
}
