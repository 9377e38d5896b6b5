/* The tree of a large list: making, sharing, finding and replacing its pieces. */
#include "types/list/tree.h"

#include "base/heap.h"

/* ---- Pieces ---- */

static size_t node_size(size_t width) { return sizeof(Node) + width * sizeof(Branch); }

/* A multiple of 8, so that the heap aligns it. */
static size_t chunk_size(size_t slots, size_t capacity) {
    return (offsetof(Chunk, data) + slots + capacity + 7) & ~(size_t)7;
}

static size_t piece_size(const Piece *piece) {
    const Chunk *chunk = (const Chunk *)piece;
    return piece->width ? node_size(piece->width) : chunk_size(chunk->slots, chunk->capacity);
}

static void piece_free(Piece *piece) { heap_free(piece, piece_size(piece)); }

void chunk_free(Chunk *chunk) { piece_free(&chunk->piece); }

Branch chunk_create(const Run *runs, size_t count, Room room) {
    size_t items = 0, len = 0, payload = 0;
    for (const Run *run = runs; run < runs + count; run++) {
        items += run->count;
        len += run->len;
        payload += run_payload(*run);
    }
    Chunk *chunk = heap_alloc(chunk_size(items + room.slots, len + room.bytes));
    *chunk = (Chunk){.piece.shares = 1,
                     .slots = (uint16_t)(items + room.slots),
                     .first_slot = (uint16_t)(room.end == LIST_HEAD ? room.slots : 0),
                     .capacity = (uint16_t)(len + room.bytes),
                     .first_byte = (uint16_t)(room.end == LIST_HEAD ? room.bytes : 0),
                     .has_stubs = payload != len};
    for (const Run *run = runs; run < runs + count; run++) {
        Run filled = chunk_run(chunk);
        memcpy((uint8_t *)filled.sizes + filled.count, run->sizes, run->count);
        memcpy((char *)filled.bytes + filled.len, run->bytes, run->len);
        chunk->count += run->count;
        chunk->len += run->len;
    }
    return (Branch){&chunk->piece, items, payload};
}

static Branch node_create(const Branch *branches, size_t width) {
    Node *node = heap_alloc(node_size(width));
    node->piece = (Piece){.shares = 1, .width = (uint16_t)width};
    Branch whole = {.piece = &node->piece};
    for (size_t i = 0; i < width; i++) {
        node->branches[i] = branches[i];
        whole.count += branches[i].count;
        whole.payload += branches[i].payload;
    }
    return whole;
}

/* The copy shares all that the piece refers to. */
static NOINLINE Piece *piece_copy(const Piece *piece) {
    size_t size = piece_size(piece);
    Piece *copy = memcpy(heap_alloc(size), piece, size);
    copy->shares = 1;
    for (size_t i = 0; i < copy->width; i++) ((Node *)copy)->branches[i].piece->shares++;
    if (!copy->width) run_retain(chunk_run((Chunk *)copy));
    return copy;
}

ALWAYS_INLINE Piece *unshare(Branch *branch) {
    if (UNLIKELY(branch->piece->shares > 1)) {
        branch->piece->shares--;
        branch->piece = piece_copy(branch->piece);
    }
    return branch->piece;
}

// NOLINTNEXTLINE(misc-no-recursion): TREE_MAX_DEPTH bounds it
static void piece_release(Piece *piece) {
    if (--piece->shares > 0) return;
    for (size_t i = 0; i < piece->width; i++)
        cache_load_to_write(((Node *)piece)->branches[i].piece);
    for (size_t i = 0; i < piece->width; i++) piece_release(((Node *)piece)->branches[i].piece);
    if (!piece->width) run_release(chunk_run((Chunk *)piece));
    piece_free(piece);
}

static void piece_prefetch(const Piece *piece) {
    for (size_t at = 0, size = piece_size(piece); at < size; at += CACHE_LINE)
        cache_load((const char *)piece + at);
}

// NOLINTNEXTLINE(misc-no-recursion): likewise
Branch tree_copy(Branch root) {
    if (!root.piece) return root;
    root.piece = piece_copy(root.piece);
    for (size_t i = 0; i < root.piece->width; i++) {
        Branch *branch = &branch_node(&root)->branches[i];
        if (i + 1 < root.piece->width) piece_prefetch(branch[1].piece);
        branch->piece->shares--;
        *branch = tree_copy(*branch);
    }
    return root;
}

/* ---- Finding ---- */

/* It counts from the nearer end, so the ends of a list are reached without a search. */
inline Branch *node_find(Node *node, size_t count, size_t *index) {
    Branch *branch = node->branches;
    if (*index < count / 2) {
        for (; *index >= branch->count; branch++) *index -= branch->count;
        return branch;
    }
    size_t back = count - *index;
    for (branch += node->piece.width - 1; back > branch->count; branch--) back -= branch->count;
    *index = branch->count - back;
    return branch;
}

Run tree_find(const Branch *root, size_t *index) {
    const Branch *branch = root;
    while (branch->piece->width) branch = node_find(branch_node(branch), branch->count, index);
    return chunk_run(branch_chunk(branch));
}

Chunk *tree_open(Branch *root, size_t index, Path *path) {
    Branch *branch = path->branches[0] = root;
    size_t depth = 0;
    while (unshare(branch)->width)
        branch = path->branches[++depth] = node_find(branch_node(branch), branch->count, &index);
    path->depth = depth;
    path->index = index;
    return branch_chunk(branch);
}

static void descend(Path *path, ListEnd end) {
    Node *node = (Node *)unshare(path_end(path));
    path->branches[++path->depth] = &node->branches[end == LIST_HEAD ? 0 : node->piece.width - 1];
}

void tree_open_end(Branch *root, ListEnd end, size_t most, Path *path) {
    path->branches[path->depth = 0] = root;
    while (path_end(path)->piece->width && path_end(path)->count > most) descend(path, end);
}

void tree_open_garbage(Branch *root, size_t most_bytes, Path *path) {
    path->branches[path->depth = 0] = root;
    while (path_end(path)->piece->width && path_end(path)->piece->shares == 1 &&
           branch_bytes(path_end(path)) > most_bytes)
        descend(path, LIST_TAIL);
}

Branch tree_relocate(Branch *root, size_t *index) {
    Branch *branch = root;
    size_t within = *index;
    while (branch->piece->shares == 1) {
        branch->piece = heap_relocate(branch->piece);
        if (!branch->piece->width) {
            run_relocate(chunk_run(branch_chunk(branch)));
            break;
        }
        branch = node_find(branch_node(branch), branch->count, &within);
    }
    *index += branch->count - within;
    return *branch;
}

/* ---- Changing ---- */

void tree_adjust(const Path *path, ptrdiff_t count, ptrdiff_t payload) {
    for (size_t i = 0, depth = path->depth; i <= depth; i++) {
        path->branches[i]->count += (size_t)count;
        path->branches[i]->payload += (size_t)payload;
    }
}

/* Frees the node, and turns `branches`, which replace `old` in it, into the none, one or two nodes
 * that replace it in turn. Returns how many. */
static size_t node_replace(Node *node, const Branch *old, Branch branches[2], size_t count) {
    Branch all[TREE_MAX_WIDTH + 1];
    size_t before = (size_t)(old - node->branches), after = node->piece.width - before - 1;
    memcpy(all, node->branches, before * sizeof *all);
    memcpy(all + before, branches, count * sizeof *all);
    memcpy(all + before + count, old + 1, after * sizeof *all);
    piece_free(&node->piece);

    size_t width = before + count + after, first = width > TREE_MAX_WIDTH ? width / 2 : width;
    if (width == 0) return 0;
    branches[0] = node_create(all, first);
    if (first == width) return 1;
    branches[1] = node_create(all + first, width - first);
    return 2;
}

static void shorten(Branch *root) {
    while (root->piece && root->piece->width == 1) {
        Piece *node = root->piece;
        *root = branch_node(root)->branches[0];
        root->piece->shares++;
        piece_release(node);
    }
}

void tree_replace(const Path *path, const Branch *branches, size_t count) {
    Branch replacements[2] = {{0}};
    for (size_t i = 0; i < count; i++) replacements[i] = branches[i];
    size_t depth = path->depth;
    for (; count != 1 && depth > 0; depth--) {
        Node *node = branch_node(path->branches[depth - 1]);
        count = node_replace(node, path->branches[depth], replacements, count);
    }
    Branch new = count == 2 ? node_create(replacements, 2) : count ? replacements[0] : (Branch){0};
    Branch old = *path->branches[depth];
    *path->branches[depth] = new;
    while (depth-- > 0) {
        path->branches[depth]->count += new.count - old.count;
        path->branches[depth]->payload += new.payload - old.payload;
    }
    shorten(path->branches[0]);
}

void tree_delete(const Path *path) {
    piece_release(path_end(path)->piece);
    tree_replace(path, NULL, 0);
}
