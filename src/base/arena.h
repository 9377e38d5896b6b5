/* The address space behind the heap: one reserved range, handed out in chunks. */
#pragma once

#include "base/core.h"

enum { ARENA_ADDRESS_BITS = 40, ARENA_CHUNK_BITS = 21, ARENA_CHUNK_BYTES = 1 << ARENA_CHUNK_BITS };

/* NULL until the range is first needed. */
char *arena_base(void);
bool arena_contains(const void *pointer);

/* From this size on, the arena gives out huge pages where the system has them. */
enum { ARENA_HUGE_FROM_BYTES = 256 * MIB };

typedef struct {
    size_t number;
    bool is_huge; /* It is resident whole, and discarding a part would only break it up. */
} ArenaChunk;

/* Returns a chunk that is ready for use. Numbers are reused before new ones. */
ArenaChunk arena_take(void);
/* The chunk's memory goes back to the system. */
void arena_give_back(size_t number);
/* The same for a part of it, which stays usable. */
void arena_discard(size_t number, size_t offset, size_t size);

size_t arena_chunks_in_use(void);
/* The most bytes that all chunks together can have. */
size_t arena_capacity(void);
