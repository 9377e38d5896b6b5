/* The pieces of a large list: chunks, each of which holds a run of items, under a tree of nodes
 * that count what lies below them.
 *
 * Trees may share pieces. A shared piece never changes: whoever wants to change it takes a copy,
 * and of the nodes above it too. So a snapshot of a list is one more share of its root.
 *
 * A node is exactly as large as its branches need, so half-full ones waste nothing and are never
 * merged. The height grows only when the root splits, which takes 16 times as many new chunks as
 * the time before. */
#pragma once

#include "types/list/run.h"

enum { TREE_MAX_WIDTH = 32, TREE_MAX_DEPTH = 18 };

typedef struct {
    uint32_t shares;
    uint16_t width; /* of a node; 0 in a chunk */
} Piece;

/* A tree. An empty one is all zeros; no piece is ever empty. */
typedef struct {
    Piece *piece;
    size_t count;
    size_t payload; /* the sum of the items' lengths */
} Branch;

typedef struct {
    Piece piece;
    Branch branches[];
} Node;

/* Both the sizes and the bytes may have room at either end. */
typedef struct {
    Piece piece;
    uint16_t slots, first_slot, count;
    uint16_t capacity, first_byte, len;
    bool has_stubs;
    uint8_t data[]; /* `slots` sizes, then `capacity` bytes */
} Chunk;

/* Of its items, with their sizes. */
static inline size_t branch_bytes(const Branch *branch) { return branch->payload + branch->count; }

static inline Chunk *branch_chunk(const Branch *branch) { return (Chunk *)branch->piece; }

static inline Node *branch_node(const Branch *branch) { return (Node *)branch->piece; }

static inline Run chunk_run(const Chunk *chunk) {
    const char *bytes = (const char *)chunk->data + chunk->slots;
    return (Run){chunk->data + chunk->first_slot, bytes + chunk->first_byte, chunk->count,
                 chunk->len, chunk->has_stubs};
}

typedef struct {
    ListEnd end;
    size_t slots, bytes;
} Room;

/* A chunk of these runs, which takes over their stubs. */
Branch chunk_create(const Run *runs, size_t count, Room room);
/* For a chunk whose stubs have been released or taken over. */
void chunk_free(Chunk *chunk);

/* The branch of `node`, over `count` items, that holds the item at `*index`, which is changed to
 * count from the start of that branch. */
Branch *node_find(Node *node, size_t count, size_t *index);

/* The run that holds the item at `*index`, which is changed likewise. */
Run tree_find(const Branch *root, size_t *index);

/* The branches from the root down to one that is about to change. */
typedef struct {
    Branch *branches[TREE_MAX_DEPTH];
    size_t depth; /* the index of the last */
    size_t index; /* of the item that was sought, within the last */
} Path;

static inline Branch *path_end(const Path *path) { return path->branches[path->depth]; }

/* Goes down to the item at `index`, and returns its chunk, which is then not shared. */
Chunk *tree_open(Branch *root, size_t index, Path *path);

/* Goes down towards that end as far as a chunk, or a branch of at most `most` items. Only the
 * pieces above that one are made ready to change. */
void tree_open_end(Branch *root, ListEnd end, size_t most, Path *path);
/* Likewise to a branch that is quick to delete: a chunk, a shared piece, or one of so few bytes. */
void tree_open_garbage(Branch *root, size_t most_bytes, Path *path);

/* Accounts for a change in place to the path's chunk. */
void tree_adjust(const Path *path, ptrdiff_t count, ptrdiff_t payload);

/* Puts up to two branches in the place of the path's last, whose piece is the caller's concern. */
void tree_replace(const Path *path, const Branch *branches, size_t count);

/* Takes out the path's last branch and gives up its share of it, all in one go. */
void tree_delete(const Path *path);

/* A copy that shares nothing but the items that lie apart. */
Branch tree_copy(Branch root);

/* Passes what is not shared on the way to the item at `index` through heap_relocate. Returns the
 * branch at which that ended, and changes `*index` to the first item after it. */
Branch tree_relocate(Branch *root, size_t *index);
