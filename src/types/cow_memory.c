/* The memory of a copy-on-write tree: sharing it, freeing it in steps, and compacting it. */
#include "types/cow_private.h"
#include "types/large.h"

// NOLINTBEGIN(misc-no-recursion): as deep as the tree

/* ---- Freeing ---- */

/* A branch that nothing refers to. Each step gives up one child, which may become garbage in turn.
 */
typedef struct {
    Large large;
    const CowKind *kind;
    CowNode *node;
} Garbage;

static bool dismantle_garbage(Large *large, UNUSED uint64_t *cursor) {
    Garbage *garbage = (Garbage *)large;
    cow_release_front(garbage->kind, garbage->node, 1);
    if (garbage->node->count) return true;
    node_free(garbage->node);
    heap_free_pinned(garbage);
    return false;
}

static void release_node(const CowKind *kind, CowNode *node) {
    static const LargeKind garbage_kind = {.dismantle = dismantle_garbage};
    if (--node->refs) return;
    if (node->level) {
        Garbage *garbage = large_create(&garbage_kind, sizeof *garbage);
        garbage->kind = kind;
        garbage->node = node;
        large_free(&garbage->large);
    } else {
        cow_release_front(kind, node, node->count);
        node_free(node);
    }
}

void cow_release_front(const CowKind *kind, CowNode *node, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (node->level) release_node(kind, node_branch(node, i)->child);
        else if (kind->release) kind->release(node_item(node, i));
    }
    node->start += count;
    node->count -= count;
}

void cow_clear(Cow *tree) {
    if (tree->root) release_node(tree->kind, tree->root);
    *tree = (Cow){.kind = tree->kind};
}

void cow_retain(const Cow *tree) {
    if (tree->root) tree->root->refs++;
}

/* ---- Compacting ---- */

/* A node with one reference can move, even under a shared parent: all who see it see it there. */
static bool compact_node(const CowKind *kind, CowNode **link, int *budget) {
    if ((*link)->refs == 1) *link = heap_relocate(*link);
    CowNode *node = *link;
    for (; (node->level || kind->compact) && node->compacted < node->count; node->compacted++) {
        if (*budget <= 0) return false;
        void *item = node_item(node, node->compacted);
        if (node->level ? !compact_node(kind, &((CowBranch *)item)->child, budget)
                        : !kind->compact(item, budget))
            return false;
        --*budget;
    }
    node->compacted = 0;
    return true;
}

bool cow_compact(Cow *const *trees, size_t count, uint8_t *stage, int *budget) {
    for (; *stage < count; ++*stage) {
        Cow *tree = trees[*stage];
        if (tree->root && !compact_node(tree->kind, &tree->root, budget)) return false;
    }
    *stage = 0;
    return true;
}

static size_t count_nodes(const CowNode *node) {
    if (node->level <= 1) return 1 + (node->level ? node->count : 0);
    size_t count = 1;
    for (size_t i = 0; i < node->count; i++) count += count_nodes(node_branch(node, i)->child);
    return count;
}

size_t cow_node_count(const Cow *tree) { return tree->root ? count_nodes(tree->root) : 0; }

// NOLINTEND(misc-no-recursion)

/* ---- Names ---- */

typedef struct {
    size_t len;
    uint32_t refs;
    char bytes[];
} SharedName;

static SharedName *shared_name(Str name) { return CONTAINER_OF(name.ptr, SharedName, bytes); }

Str cow_name_create(Str name) {
    SharedName *shared = heap_alloc_pinned(offsetof(SharedName, bytes) + name.len);
    shared->len = name.len;
    shared->refs = 1;
    str_copy(shared->bytes, name);
    return (Str){shared->bytes, name.len};
}

Str cow_name_at(const char *bytes) {
    return (Str){bytes, CONTAINER_OF(bytes, SharedName, bytes)->len};
}

void cow_name_retain(Str name) { shared_name(name)->refs++; }

void cow_name_release(Str name) {
    if (--shared_name(name)->refs == 0) heap_free_pinned(shared_name(name));
}
