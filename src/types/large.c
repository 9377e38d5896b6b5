/* The chains of large values: those in use, which compaction visits, and those being freed. */
#include "types/large.h"

#include "base/heap.h"

static struct {
    Chain chain;
    Link *compacting; /* NULL between rounds */
    uint64_t cursor;
} live;

static struct {
    Chain chain;
    Large *current;
    uint64_t cursor;
    size_t count;
    void (*notify)(void);
} garbage;

void *large_create(const LargeKind *kind, size_t size) {
    Large *large = memset(heap_alloc_pinned(size), 0, size);
    large->kind = kind;
    chain_append(&live.chain, &large->link);
    return large;
}

static void compact_next(void) {
    live.compacting = live.compacting->next;
    live.cursor = 0;
}

void large_free(Large *large) {
    if (large->kind->free_at_once) {
        large->kind->free_at_once(large);
        return;
    }
    if (live.compacting == &large->link) compact_next();
    chain_remove(&live.chain, &large->link);
    chain_append(&garbage.chain, &large->link);
    garbage.count++;
    if (garbage.notify) garbage.notify();
}

void large_on_garbage(void (*notify)(void)) { garbage.notify = notify; }

size_t large_garbage_count(void) { return garbage.count; }

bool large_has_garbage(void) { return garbage.count > 0; }

bool large_collect_step(void) {
    if (!garbage.current) {
        garbage.current = CONTAINER_OF(garbage.chain.first, Large, link);
        garbage.cursor = 0;
        chain_remove(&garbage.chain, &garbage.current->link);
    }
    if (garbage.current->kind->dismantle(garbage.current, &garbage.cursor)) return false;
    garbage.current = NULL;
    garbage.count--;
    return true;
}

bool large_compact_step(void) {
    if (!live.compacting && !(live.compacting = live.chain.first)) return false;
    Large *large = CONTAINER_OF(live.compacting, Large, link);
    if (!large->kind->compact(large, &live.cursor)) compact_next();
    return live.compacting != NULL;
}
