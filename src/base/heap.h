/* The heap that holds the data, for the executor's thread only. It spends no byte on a header and
 * rounds sizes very little, and it can be compacted. Blocks are aligned only as far as their size
 * is, up to a cache line. */
#pragma once

#include "base/clock.h"

enum { HEAP_SMALL_MAX = 21 * KIB };

/* A block is freed with its size, or any other that heap_block_size rounds alike. */
MUST_USE void *heap_alloc(size_t size);
void heap_free(void *block, size_t size);
size_t heap_block_size(size_t size);
/* That of a block of at most HEAP_SMALL_MAX bytes. */
size_t heap_size_of(const void *block);

/* Blocks that compaction never moves. */
MUST_USE void *heap_alloc_pinned(size_t size);
MUST_USE void *heap_realloc_pinned(void *block, size_t size);
void heap_free_pinned(void *block);

/* A block of at most HEAP_SMALL_MAX bytes can be named in 40 bits. */
typedef uint64_t HeapRef;
HeapRef heap_ref(const void *block);
void *heap_deref(HeapRef ref);

/* The bytes in live blocks: all of them, and those that mem_used does not count. */
size_t heap_used(void);
size_t heap_used_in_slabs(void);
/* The memory that slabs take from the system: all that have been used and not given back since. */
size_t heap_slab_footprint(void);

/* Compaction goes in rounds. heap_plan_round picks sparse regions, and returns true when it has
 * picked all. The owners of all blocks then pass each through heap_relocate. heap_end_round takes
 * back the regions that are still in use, and likewise returns true when it is done. */
bool heap_wants_compaction(void);
bool heap_plan_round(Slice slice);
bool heap_should_move(const void *block);
MUST_USE void *heap_relocate(void *block);
bool heap_end_round(Slice slice);
/* Later rounds move no more than this, and so need about as much room while they last. */
void heap_limit_rounds(size_t bytes);
/* How many blocks have ever been moved. */
uint64_t heap_move_count(void);

/* Gives unused memory back to the system. Returns true when none is left. */
bool heap_release(Slice slice);
