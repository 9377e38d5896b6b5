/* An intrusive hash index, for the server's own objects, which lie outside the data heap and so
 * cannot be in a Table. It grows and shrinks by one bucket at a time. */
#pragma once

#include "base/core.h"

typedef struct IndexNode {
    struct IndexNode *next;
    uint64_t hash;
} IndexNode;

/* A zeroed Index is empty and ready, and an empty one owns no memory. */
typedef struct {
    IndexNode **buckets; /* `count` are in use, of room for `capacity` */
    size_t count, capacity;
} Index;

/* The first of a list, linked by `next`, that has every node with this hash, and perhaps others. */
IndexNode *index_first(const Index *index, uint64_t hash);
void index_add(Index *index, IndexNode *node, uint64_t hash);
void index_remove(Index *index, IndexNode *node);

/* Starts to load what finding, adding or removing a node with this hash will need. Each step, from
 * 0 on, follows the pointers that the one before has loaded. */
enum { INDEX_PREFETCH_STEPS = 3 };
void index_prefetch(const Index *index, uint64_t hash, int step);
