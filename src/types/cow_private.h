/* The nodes of a copy-on-write tree. Branches and leaves differ only in what their items are. */
#pragma once

#include "base/heap.h"
#include "types/cow.h"

enum { COW_FULL = 32 };

typedef struct CowNode {
    uint32_t refs;
    uint16_t item_size;
    uint8_t level;
    uint8_t capacity; /* COW_FULL, except in a leaf that is the root */
    uint8_t start;    /* unused places before the first item, so that a queue shifts nothing */
    uint8_t count;
    uint8_t compacted; /* how many items the current round has been through */
    _Alignas(8) char items[];
} CowNode;

/* No key under `child` is less than `bound`, and all those under earlier children are. It means
 * nothing for a node's first child, nor in a tree of names, since a name may have been freed. */
typedef struct {
    CowKey bound;
    CowNode *child;
} CowBranch;

static inline void *node_item(const CowNode *node, size_t index) {
    return (char *)node->items + (node->start + index) * node->item_size;
}

static inline CowBranch *node_branch(const CowNode *node, size_t index) {
    return node_item(node, index);
}

static inline size_t node_size(size_t item_size, size_t capacity) {
    return sizeof(CowNode) + item_size * capacity;
}

static inline void node_free(CowNode *node) {
    heap_free(node, node_size(node->item_size, node->capacity));
}

/* Gives up what the first `count` items own, and removes them. */
void cow_release_front(const CowKind *kind, CowNode *node, size_t count);
