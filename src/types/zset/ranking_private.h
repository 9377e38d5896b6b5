/* A ranking is a B+ tree that counts what lies under each node.
 *
 * A node is a sorted array of keys, which stand for scores, beside one of 5-byte references to
 * members. In a leaf those are the entries themselves. A branch repeats the last entry under each
 * of its children, and adds the child and its size. So one search serves every level, and a
 * separator is always a live member, whose name can break a tie without having been copied.
 *
 * Splitting alone would leave nodes 69% full. Here a full node first passes entries to a neighbour,
 * which keeps them about 85% full, and nearly full when members come in order.
 *
 * Nodes do not refer to their parents or neighbours, so moving one changes one pointer. */
#pragma once

#include "base/heap.h"
#include "types/zset/ranking.h"

enum {
    NODE_MAX = RANKING_LEAF_MAX,
    NODE_MIN = NODE_MAX / 2, /* in any but the root */
    REF_BYTES = 5,
    MAX_LEVELS = 10,
};

/* Fills the unused keys, of which there is always one, so that a search needs no count. */
#define NO_KEY UINT64_MAX

typedef struct RankNode {
    uint64_t keys[NODE_MAX + 1];
    uint8_t refs[NODE_MAX * REF_BYTES];
    uint32_t count;
} Node;

_Static_assert(sizeof(Node) == (size_t)13 * CACHE_LINE, "a leaf is whole cache lines");

typedef struct {
    Node node;
    Node *children[NODE_MAX + 1];
    size_t sizes[NODE_MAX + 1];
} Branch;

/* The way from the root to a place in a leaf, by level. */
typedef struct {
    Node *node;
    unsigned index;
} Step;

typedef Step Path[MAX_LEVELS];

static inline Branch *as_branch(Node *node) { return (Branch *)node; }

static inline const Member *node_member(const Node *node, size_t index) {
    uint64_t word = load_u64((const char *)node + offsetof(Node, refs) + index * REF_BYTES);
    return heap_deref(word & ((1UL << 8 * REF_BYTES) - 1));
}

static inline void node_set_member(Node *node, size_t index, const Member *member) {
    HeapRef ref = heap_ref(member);
    memcpy(node->refs + index * REF_BYTES, &ref, REF_BYTES);
}

/* These take a ranking that is not empty. The first leads to a member if `is_there`, and otherwise
 * to where it belongs. The second takes a rank that exists. */
void ranking_find(const Ranking *ranking, uint64_t key, const Member *member, bool is_there,
                  Path path);
void ranking_find_rank(const Ranking *ranking, size_t rank, Path path);
