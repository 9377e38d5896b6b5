/* The heap. Each chunk of the arena is cut into 32 slabs, and a slab into blocks of one size.
 *
 * Small sizes step by a byte or two, where a general allocator's steps of 16 would double what a
 * key costs beyond its own bytes. Many sizes mean many half-empty slabs once keys are deleted, so
 * the heap is compacted: sparse chunks stop serving allocations, their blocks are moved out by
 * whoever refers to them, and they go back to the system. */
#include "base/heap.h"

#include "base/arena.h"
#include "base/chain.h"
#include "base/mem.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

enum {
    SLAB_BYTES = 64 * KIB,
    SLABS_PER_CHUNK = ARENA_CHUNK_BYTES / SLAB_BYTES,
    MAX_CHUNKS = 1 << (ARENA_ADDRESS_BITS - ARENA_CHUNK_BITS),
    EXACT_MAX = 64,        /* sizes up to here step by 1, */
    FINE_MAX = 256,        /* up to here by 2, */
    STEPPED_MAX = 4 * KIB, /* up to here by a 64th, and beyond it they are fractions of a slab */
    NO_BLOCK = UINT16_MAX,
};

typedef struct {
    Link link; /* in its class while it has room, unless its chunk is being emptied */
    char *start;
    uint16_t block_size, capacity, live;
    uint16_t first_free; /* an offset; a freed block holds the next */
} Slab;

typedef struct {
    Link link; /* in `roomy` or `empty` while it has unused slabs, unless it is being emptied */
    size_t number;
    bool is_huge;
    uint32_t unused_slabs;   /* a bit for each */
    uint32_t resident_slabs; /* those used since their memory was last given back */
    uint32_t live_bytes;
    Slab slabs[SLABS_PER_CHUNK];
} Chunk;

_Static_assert(SLABS_PER_CHUNK == 32, "one bit of unused_slabs for each");

static struct {
    size_t used_bytes, slab_bytes, resident_bytes;
    Chain roomy, empty;
    size_t chunk_end;                  /* above every number in use */
    Chain classes[HEAP_SMALL_MAX + 1]; /* by block size */
    bool emptying[MAX_CHUNKS]; /* apart from Chunk, since a round asks it about every block */
    Chunk *chunks[MAX_CHUNKS];
} heap;

static struct {
    size_t next_chunk;
    size_t sparse_bytes; /* a chunk with no more than this is picked, */
    size_t budget_bytes; /* until this much has to be moved */
    size_t chunks_before, wasted_before;
    size_t stubborn_bytes; /* waste that the last round could not recover */
    size_t most_bytes;
    uint64_t moves;
} compaction = {.most_bytes = SIZE_MAX};

HeapRef heap_ref(const void *block) { return (HeapRef)((const char *)block - arena_base()); }

void *heap_deref(HeapRef ref) { return arena_base() + ref; }

size_t heap_used(void) { return heap.used_bytes; }

size_t heap_used_in_slabs(void) { return heap.slab_bytes; }

size_t heap_slab_footprint(void) { return heap.resident_bytes; }

size_t heap_block_size(size_t size) {
    if (size <= EXACT_MAX) return MAX(size, sizeof(uint16_t));
    if (size <= FINE_MAX) return (size + 1) & ~(size_t)1;
    if (size <= STEPPED_MAX) {
        size_t step = ((size_t)1 << (63 - __builtin_clzl(size - 1))) / 64;
        return (size + step - 1) & ~(step - 1);
    }
    if (size > HEAP_SMALL_MAX) return size;
    size_t lines = (size + CACHE_LINE - 1) / CACHE_LINE, slab_lines = SLAB_BYTES / CACHE_LINE;
    return MIN(slab_lines / (slab_lines / lines) * CACHE_LINE, HEAP_SMALL_MAX);
}

/* ---- Pinned blocks ---- */

void *heap_realloc_pinned(void *block, size_t size) {
    heap.used_bytes -= mem_size(block);
    block = mem_realloc(block, size);
    heap.used_bytes += mem_size(block);
    return block;
}

void *heap_alloc_pinned(size_t size) { return heap_realloc_pinned(NULL, size); }

void heap_free_pinned(void *block) {
    heap.used_bytes -= mem_size(block);
    mem_free(block);
}

/* ---- Chunks and slabs ---- */

static Chunk *chunk_of(const void *block) {
    return heap.chunks[heap_ref(block) / ARENA_CHUNK_BYTES];
}

static Slab *slab_of(const void *block) {
    return &chunk_of(block)->slabs[heap_ref(block) / SLAB_BYTES % SLABS_PER_CHUNK];
}

size_t heap_size_of(const void *block) { return slab_of(block)->block_size; }

static Chain *class_of(size_t block_size) { return &heap.classes[block_size]; }

static Chain *chain_for(const Chunk *chunk) {
    if (chunk->unused_slabs == UINT32_MAX) return &heap.empty;
    return chunk->unused_slabs && !heap.emptying[chunk->number] ? &heap.roomy : NULL;
}

/* The one place that changes what decides a chunk's chain. */
static void chunk_update(Chunk *chunk, uint32_t unused_slabs, bool emptying) {
    Chain *from = chain_for(chunk);
    chunk->unused_slabs = unused_slabs;
    heap.emptying[chunk->number] = emptying && unused_slabs != UINT32_MAX;
    Chain *to = chain_for(chunk);
    if (from == to) return;
    if (from) chain_remove(from, &chunk->link);
    if (to) chain_append(to, &chunk->link);
}

static void set_resident(Chunk *chunk, uint32_t slabs) {
    int gained = __builtin_popcount(slabs) - __builtin_popcount(chunk->resident_slabs);
    heap.resident_bytes += (size_t)gained * SLAB_BYTES;
    chunk->resident_slabs = slabs;
}

static Chunk *chunk_with_room(void) {
    Link *link = heap.roomy.first ? heap.roomy.first : heap.empty.first;
    if (link) return CONTAINER_OF(link, Chunk, link);
    Chunk *chunk = mem_zalloc(sizeof *chunk);
    ArenaChunk taken = arena_take();
    chunk->number = taken.number;
    chunk->is_huge = taken.is_huge;
    if (chunk->is_huge) set_resident(chunk, UINT32_MAX);
    heap.chunks[chunk->number] = chunk;
    heap.chunk_end = MAX(heap.chunk_end, chunk->number + 1);
    chunk_update(chunk, UINT32_MAX, false);
    return chunk;
}

static NOINLINE void slab_open(size_t block_size) {
    Chunk *chunk = chunk_with_room();
    size_t index = (size_t)__builtin_ctz(chunk->unused_slabs);
    chunk_update(chunk, chunk->unused_slabs & ~(1U << index), false);
    set_resident(chunk, chunk->resident_slabs | 1U << index);
    Slab *slab = &chunk->slabs[index];
    *slab = (Slab){.start = heap_deref(chunk->number * ARENA_CHUNK_BYTES + index * SLAB_BYTES),
                   .block_size = (uint16_t)block_size,
                   .capacity = (uint16_t)(SLAB_BYTES / block_size),
                   .first_free = NO_BLOCK};
    ASAN_POISON_MEMORY_REGION(slab->start, SLAB_BYTES);
    chain_append(class_of(block_size), &slab->link);
}

static NOINLINE void slab_close(Chunk *chunk, Slab *slab) {
    if (chain_is_linked(&slab->link)) chain_remove(class_of(slab->block_size), &slab->link);
    chunk_update(chunk, chunk->unused_slabs | 1U << (slab - chunk->slabs),
                 heap.emptying[chunk->number]);
}

void *heap_alloc(size_t size) {
    if (UNLIKELY(size > HEAP_SMALL_MAX)) return heap_alloc_pinned(size);
    DEBUG_ASSERT(size > 0);
    size = heap_block_size(size);
    Chain *class = class_of(size);
    if (UNLIKELY(!class->first)) slab_open(size);
    Slab *slab = CONTAINER_OF(class->first, Slab, link);

    /* With nothing freed, the live blocks are the first ones. */
    bool reuses = slab->first_free != NO_BLOCK;
    char *block = slab->start + (reuses ? slab->first_free : slab->live * size);
    ASAN_UNPOISON_MEMORY_REGION(block, size);
    if (reuses) memcpy(&slab->first_free, block, sizeof slab->first_free);
    if (slab->first_free != NO_BLOCK) cache_load(slab->start + slab->first_free);
    if (++slab->live == slab->capacity) chain_remove(class, &slab->link);

    chunk_of(block)->live_bytes += size;
    heap.slab_bytes += size;
    heap.used_bytes += size;
    return block;
}

void heap_free(void *block, size_t size) {
    if (UNLIKELY(size > HEAP_SMALL_MAX)) {
        heap_free_pinned(block);
        return;
    }
    Chunk *chunk = chunk_of(block);
    Slab *slab = slab_of(block);
    DEBUG_ASSERT(slab->live > 0 && slab->block_size == heap_block_size(size));
    size = slab->block_size;
    chunk->live_bytes -= size;
    heap.slab_bytes -= size;
    heap.used_bytes -= size;

    memcpy(block, &slab->first_free, sizeof slab->first_free);
    ASAN_POISON_MEMORY_REGION(block, size);
    slab->first_free = (uint16_t)((char *)block - slab->start);
    if (--slab->live == 0) slab_close(chunk, slab);
    else if (!chain_is_linked(&slab->link) && !heap.emptying[chunk->number])
        chain_prepend(class_of(size), &slab->link); /* the block is in the cache: use it next */
}

static void discard_unused_slabs(Chunk *chunk) {
    for (uint64_t slabs; (slabs = chunk->unused_slabs & chunk->resident_slabs);) {
        size_t first = (size_t)__builtin_ctzl(slabs);
        size_t count = (size_t)__builtin_ctzl(~(slabs >> first));
        arena_discard(chunk->number, first * SLAB_BYTES, count * SLAB_BYTES);
        set_resident(chunk, chunk->resident_slabs & ~(uint32_t)(((1UL << count) - 1) << first));
    }
}

bool heap_release(Slice slice) {
    CHAIN_EACH (Chunk, chunk, &heap.empty, link) {
        if (slice_is_over(slice)) return false;
        chain_remove(&heap.empty, &chunk->link);
        set_resident(chunk, 0);
        arena_give_back(chunk->number);
        heap.chunks[chunk->number] = NULL;
        mem_free(chunk);
    }
    CHAIN_EACH (Chunk, chunk, &heap.roomy, link) {
        if (chunk->is_huge || !(chunk->unused_slabs & chunk->resident_slabs)) continue;
        discard_unused_slabs(chunk);
        if (slice_is_over(slice)) return false;
    }
    return true;
}

/* ---- Compaction ---- */

static size_t chunk_bytes(void) { return arena_chunks_in_use() * ARENA_CHUNK_BYTES; }

static size_t wasted_bytes(void) { return chunk_bytes() - heap.slab_bytes; }

bool heap_wants_compaction(void) {
    if (DEBUG_BUILD) return heap.slab_bytes > 0; /* to expose stale pointers */
    compaction.stubborn_bytes = MIN(compaction.stubborn_bytes, wasted_bytes());
    size_t recoverable = wasted_bytes() - compaction.stubborn_bytes;
    return recoverable > ARENA_CHUNK_BYTES && recoverable > chunk_bytes() / 8;
}

static void set_emptying(Chunk *chunk, bool emptying) {
    chunk_update(chunk, chunk->unused_slabs, emptying);
    for (Slab *slab = chunk->slabs; slab < chunk->slabs + SLABS_PER_CHUNK; slab++) {
        if (slab->live == 0 || slab->live == slab->capacity) continue;
        if (emptying) chain_remove(class_of(slab->block_size), &slab->link);
        else chain_append(class_of(slab->block_size), &slab->link);
    }
}

/* Visits every chunk, over as many slices as that takes. Returns true after the last. */
static bool each_chunk(Slice slice, void (*visit)(Chunk *chunk)) {
    while (compaction.next_chunk < heap.chunk_end) {
        Chunk *chunk = heap.chunks[compaction.next_chunk++];
        if (chunk) visit(chunk);
        if (compaction.next_chunk % 64 == 0 && slice_is_over(slice)) return false;
    }
    compaction.next_chunk = 0;
    return true;
}

static void pick_if_sparse(Chunk *chunk) {
    if (chunk->live_bytes > MIN(compaction.sparse_bytes, compaction.budget_bytes)) return;
    compaction.budget_bytes -= chunk->live_bytes;
    set_emptying(chunk, true);
}

void heap_limit_rounds(size_t bytes) { compaction.most_bytes = bytes; }

bool heap_plan_round(Slice slice) {
    if (compaction.next_chunk == 0) {
        size_t chunks = compaction.chunks_before = arena_chunks_in_use();
        compaction.wasted_before = wasted_bytes();
        size_t average_bytes = heap.slab_bytes / MAX(chunks, 1);
        compaction.sparse_bytes =
            MIN(average_bytes + ARENA_CHUNK_BYTES / 8, (size_t)ARENA_CHUNK_BYTES / 8 * 7);
        /* A picked chunk is freed only when the round ends, so this bounds the rise before that. */
        compaction.budget_bytes = MAX(chunk_bytes() / 8, (size_t)2 * ARENA_CHUNK_BYTES);
        compaction.budget_bytes = MIN(compaction.budget_bytes, compaction.most_bytes);
        if (DEBUG_BUILD) compaction.sparse_bytes = ARENA_CHUNK_BYTES;
    }
    return each_chunk(slice, pick_if_sparse);
}

bool heap_should_move(const void *block) {
    return arena_contains(block) && heap.emptying[heap_ref(block) / ARENA_CHUNK_BYTES];
}

void *heap_relocate(void *block) {
    if (!heap_should_move(block)) return block;
    size_t size = slab_of(block)->block_size;
    void *copy = memcpy(heap_alloc(size), block, size);
    heap_free(block, size);
    compaction.moves++;
    return copy;
}

uint64_t heap_move_count(void) { return compaction.moves; }

static void take_back(Chunk *chunk) {
    if (heap.emptying[chunk->number]) set_emptying(chunk, false);
}

bool heap_end_round(Slice slice) {
    if (!heap_release(slice) || !each_chunk(slice, take_back)) return false;
    /* Waste that arose after the round was planned has not been tried yet. */
    compaction.stubborn_bytes = arena_chunks_in_use() < compaction.chunks_before
                                    ? 0
                                    : MIN(compaction.wasted_before, wasted_bytes());
    return true;
}
