/* What the large forms of all types have in common: each begins with a Large, and can be compacted
 * and freed in steps, so that neither holds up the loop. */
#pragma once

#include "base/chain.h"
#include "base/clock.h"
#include "base/str.h"

typedef struct Large {
    const struct LargeKind *kind;
    Link link;
} Large;

/* A step takes some tens of microseconds at most, and returns false if it was the last. Its cursor
 * starts at zero. All of a value's memory comes from base/heap.h, so that maxmemory counts it. */
typedef struct LargeKind {
    /* The value is used for nothing else after the first step. The last frees the structure. */
    bool (*dismantle)(Large *large, uint64_t *cursor);
    /* Passes the value's movable blocks through heap_relocate. It may change between steps, and a
     * block that is missed because of that does no harm. */
    bool (*compact)(Large *large, uint64_t *cursor);
    Large *(*copy)(const Large *large);
    /* The bytes that it takes, or a close estimate, in constant time. */
    size_t (*memory)(const Large *large);
    /* For a form that does not come from large_create, and has no steps and no copy. */
    void (*free_at_once)(Large *large);
} LargeKind;

/* Allocates a zeroed structure of `size` bytes that begins with a Large. It never moves. The last
 * step of `dismantle` frees it with heap_free_pinned. */
void *large_create(const LargeKind *kind, size_t size);

/* Only queues it, for large_collect_step, which needs there to be garbage. */
void large_free(Large *large);
size_t large_garbage_count(void);
bool large_has_garbage(void);
/* Returns whether that was the last step for some value. */
bool large_collect_step(void);
/* Names a function to call whenever something is queued. */
void large_on_garbage(void (*notify)(void));

/* One step of compacting every large value there is. Returns false after the last. */
bool large_compact_step(void);
