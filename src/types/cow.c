/* Searching and changing a copy-on-write tree. Streams mostly add at the end and remove at the
 * front, so both ends are tried before a search, and a node that is split by an append stays full.
 */
#include "types/cow_private.h"

/* ---- Searching ---- */

static const CowKey *first_key(const CowNode *node) {
    while (node->level) node = node_branch(node, 0)->child;
    return node_item(node, 0);
}

/* Whether `key` belongs at or after a branch's item, or after a leaf's. */
ALWAYS_INLINE bool is_past(const CowNode *node, size_t index, CowKey key, bool named, bool leaf) {
    const CowKey *other = node_item(node, index);
    if (!named) return leaf ? id_less(other->id, key.id) : !id_less(key.id, other->id);
    if (leaf) return str_compare(other->name, key.name) < 0;
    return str_compare(first_key(node_branch(node, index)->child)->name, key.name) <= 0;
}

/* The first item that `key` is not past. */
ALWAYS_INLINE size_t search(const CowNode *node, CowKey key, bool named, bool leaf) {
    size_t low = !leaf, high = node->count;
    if (low == high || !is_past(node, low, key, named, leaf)) return low;
    if (is_past(node, high - 1, key, named, leaf)) return high;
    for (size_t len = high - 1 - low; len > 1; len -= len / 2)
        low += is_past(node, low + len / 2, key, named, leaf) ? len / 2 : 0;
    return low + 1;
}

ALWAYS_INLINE bool descend(CowCursor *path, CowNode *node, CowKey key, bool named) {
    path->top = node->level;
    for (unsigned level = node->level; level; level--) {
        size_t at = search(node, key, named, false) - 1;
        path->nodes[level] = node;
        path->at[level] = (uint8_t)at;
        node = node_branch(node, at)->child;
    }
    size_t at = search(node, key, named, true);
    path->nodes[0] = node;
    path->at[0] = (uint8_t)at;
    if (at == node->count) return false;
    const CowKey *found = node_item(node, at);
    return named ? str_equal(found->name, key.name) : id_equal(found->id, key.id);
}

/* Finds where `key` belongs in a tree that has a root, and returns whether it is there. */
static bool locate(CowCursor *path, const Cow *tree, CowKey key) {
    return tree->kind->is_named ? descend(path, tree->root, key, true)
                                : descend(path, tree->root, key, false);
}

static void *item_at(const CowCursor *path) { return node_item(path->nodes[0], path->at[0]); }

const void *cow_find(const Cow *tree, CowKey key) {
    CowCursor path;
    return tree->root && locate(&path, tree, key) ? item_at(&path) : NULL;
}

const void *cow_first(const Cow *tree) { return tree->root ? first_key(tree->root) : NULL; }

const void *cow_last(const Cow *tree) {
    const CowNode *node = tree->root;
    if (!node) return NULL;
    while (node->level) node = node_branch(node, node->count - 1)->child;
    return node_item(node, node->count - 1);
}

ALWAYS_INLINE const void *step(CowCursor *cursor, int direction) {
    unsigned level = 0;
    while ((unsigned)(cursor->at[level] + direction) >= cursor->nodes[level]->count)
        if (level++ == cursor->top) return NULL;
    cursor->at[level] = (uint8_t)(cursor->at[level] + direction);
    for (; level; level--) {
        CowNode *child = node_branch(cursor->nodes[level], cursor->at[level])->child;
        cursor->nodes[level - 1] = child;
        cursor->at[level - 1] = direction > 0 ? 0 : child->count - 1;
    }
    return item_at(cursor);
}

const void *cow_next(CowCursor *cursor) { return step(cursor, 1); }
const void *cow_previous(CowCursor *cursor) { return step(cursor, -1); }

const void *cow_seek(CowCursor *cursor, const Cow *tree, CowKey key) {
    if (!tree->root) return NULL;
    locate(cursor, tree, key);
    return cursor->at[0] < cursor->nodes[0]->count ? item_at(cursor) : cow_next(cursor);
}

/* ---- Prefetching ---- */

static const CowNode *load_node(const CowNode *node, size_t size) {
    for (size_t at = 0; at < size + CACHE_LINE - 1; at += CACHE_LINE)
        cache_load((const char *)node + MIN(at, size - 1));
    return node;
}

const CowNode *cow_prefetch(const Cow *tree) {
    if (!tree->root) return NULL;
    size_t branches = MIN(tree->count / COW_FULL + 1, COW_FULL);
    return load_node(tree->root, tree->count > COW_FULL
                                     ? node_size(sizeof(CowBranch), branches)
                                     : node_size(tree->kind->item_size, tree->count));
}

const void *cow_prefetch_step(const CowNode **node, const Cow *tree, StreamId key) {
    const CowNode *from = *node;
    if (from->level == 0) {
        *node = NULL;
        size_t at = search(from, COW_ID(key), false, true);
        return node_item(from, MIN(at, from->count - 1U));
    }
    size_t item_size = from->level > 1 ? sizeof(CowBranch) : tree->kind->item_size;
    *node = load_node(node_branch(from, search(from, COW_ID(key), false, false) - 1)->child,
                      node_size(item_size, COW_FULL));
    return NULL;
}

void cow_prefetch_leaf(const Cow *tree, StreamId key) {
    if (tree->count <= COW_FULL) {
        cow_prefetch(tree);
        return;
    }
    const CowNode *node = tree->root;
    for (unsigned level = node->level; node && level; level--) cow_prefetch_step(&node, tree, key);
}

void cow_prefetch_names(const Cow *tree) {
    enum { FEW = 8 };
    if (tree->count > FEW || !tree->root || tree->root->level) return;
    for (size_t i = 0; i < tree->count; i++)
        cache_load(((const CowKey *)node_item(tree->root, i))->name.ptr);
}

/* ---- Nodes ---- */

static CowNode *node_create(size_t item_size, unsigned level, size_t capacity) {
    CowNode *node = heap_alloc(node_size(item_size, capacity));
    *node = (CowNode){.refs = 1,
                      .item_size = (uint16_t)item_size,
                      .level = (uint8_t)level,
                      .capacity = (uint8_t)capacity};
    return node;
}

static void make_room_at_end(CowNode *node, size_t count) {
    if (node->start + node->count + count <= node->capacity) return;
    memmove(node->items, node_item(node, 0), (size_t)node->count * node->item_size);
    node->start = 0;
}

/* Appends the items of `from`, less the first `skipped`. */
static void copy_items(CowNode *to, const CowNode *from, size_t skipped) {
    size_t count = from->count - skipped;
    make_room_at_end(to, count);
    memcpy(node_item(to, to->count), node_item(from, skipped), count * from->item_size);
    to->count += count;
}

static NOINLINE CowNode *unshare(const CowKind *kind, CowNode *shared) {
    CowNode *node = node_create(shared->item_size, shared->level, shared->capacity);
    copy_items(node, shared, 0);
    shared->refs--;
    for (size_t i = 0; i < node->count; i++) {
        if (node->level) node_branch(shared, i)->child->refs++;
        else if (kind->retain) kind->retain(node_item(node, i));
    }
    return node;
}

/* Makes a node fit to be changed. Its parent must be so already. */
static CowNode *own(const Cow *tree, CowNode **link) {
    if (UNLIKELY((*link)->refs > 1)) *link = unshare(tree->kind, *link);
    return *link;
}

static void own_path(Cow *tree, CowCursor *path) {
    CowNode **link = &tree->root;
    for (unsigned level = path->top; level; level--) {
        path->nodes[level] = own(tree, link);
        link = &node_branch(*link, path->at[level])->child;
    }
    path->nodes[0] = own(tree, link);
}

void *cow_edit(Cow *tree, CowKey key) {
    CowCursor path;
    if (!tree->root || !locate(&path, tree, key)) return NULL;
    own_path(tree, &path);
    return item_at(&path);
}

void *cow_edit_last(Cow *tree) {
    if (!tree->root) return NULL;
    CowNode *node = own(tree, &tree->root);
    while (node->level) node = own(tree, &node_branch(node, node->count - 1)->child);
    return node_item(node, node->count - 1);
}

/* ---- Inserting ---- */

static void *open_place(CowNode *node, size_t at, CowKey key) {
    make_room_at_end(node, 1);
    CowKey *item = node_item(node, at);
    if (at < node->count)
        memmove(node_item(node, at + 1), item, (node->count - at) * node->item_size);
    node->count++;
    *item = key;
    return item;
}

static bool is_at_end(const CowCursor *path) {
    for (unsigned level = 1; level <= path->top; level++)
        if (path->at[level] + 1 < path->nodes[level]->count) return false;
    return path->at[0] == path->nodes[0]->count;
}

static void add_level(Cow *tree, CowCursor *path) {
    CowNode *root = node_create(sizeof(CowBranch), ++path->top, COW_FULL);
    ((CowBranch *)open_place(root, 0, (CowKey){0}))->child = tree->root;
    tree->root = path->nodes[path->top] = root;
    path->at[path->top] = 0;
}

/* Opens a place on the path, splitting full nodes so that they keep `kept` items. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
static void *insert_splitting(Cow *tree, CowCursor *path, unsigned level, CowKey key, size_t kept) {
    CowNode *node = path->nodes[level];
    size_t at = path->at[level] + (level > 0);
    if (node->count < COW_FULL) return open_place(node, at, key);

    CowNode *right = node_create(node->item_size, level, COW_FULL);
    copy_items(right, node, kept);
    node->count = (uint8_t)kept;
    void *item = at > kept || kept == COW_FULL ? open_place(right, at - kept, key)
                                               : open_place(node, at, key);
    if (level == path->top) add_level(tree, path);
    CowKey bound = *(CowKey *)node_item(right, 0);
    ((CowBranch *)insert_splitting(tree, path, level + 1, bound, kept))->child = right;
    return item;
}

static CowNode *enlarge(CowNode *leaf) {
    CowNode *larger = node_create(leaf->item_size, 0, MIN(4 * leaf->capacity, COW_FULL));
    copy_items(larger, leaf, 0);
    node_free(leaf);
    return larger;
}

void *cow_insert(Cow *tree, CowKey key) {
    if (tree->count++ == 0) {
        tree->root = node_create(tree->kind->item_size, 0, 1);
        return open_place(tree->root, 0, key);
    }
    CowCursor path;
    bool found = locate(&path, tree, key);
    ASSERT(!found);
    own_path(tree, &path);
    CowNode *leaf = path.nodes[0];
    if (leaf->count == COW_FULL)
        return insert_splitting(tree, &path, 0, key, is_at_end(&path) ? COW_FULL : COW_FULL / 2);
    if (leaf->count == leaf->capacity) leaf = tree->root = enlarge(leaf);
    return open_place(leaf, path.at[0], key);
}

/* ---- Removing ---- */

static void close_place(CowNode *node, size_t at) {
    node->count--;
    if (at == 0) node->start++;
    else
        memmove(node_item(node, at), node_item(node, at + 1), (node->count - at) * node->item_size);
}

/* Joins child `at` and a neighbour, if they leave room to spare. Returns whether it did. */
static bool join_children(const Cow *tree, CowNode *parent, size_t at) {
    if (parent->count < 2) return false;
    size_t second = MAX(at, 1);
    CowBranch *left = node_branch(parent, second - 1), *right = left + 1;
    if (left->child->count + right->child->count > COW_FULL * 3 / 4) return false;
    CowNode *from = own(tree, &right->child);
    if (from->level) node_branch(from, 0)->bound = right->bound;
    copy_items(own(tree, &left->child), from, 0);
    node_free(from);
    close_place(parent, second);
    return true;
}

static void shorten(Cow *tree) {
    for (CowNode *root; (root = tree->root)->level && root->count == 1 && root->refs == 1;) {
        tree->root = node_branch(root, 0)->child;
        node_free(root);
    }
}

bool cow_remove(Cow *tree, CowKey key, void *taken) {
    CowCursor path;
    if (!tree->root || !locate(&path, tree, key)) return false;
    own_path(tree, &path);
    if (taken) memcpy(taken, item_at(&path), tree->kind->item_size);
    else if (tree->kind->release) tree->kind->release(item_at(&path));
    close_place(path.nodes[0], path.at[0]);

    for (unsigned level = 0; level < path.top; level++) {
        CowNode *node = path.nodes[level], *parent = path.nodes[level + 1];
        if (node->count == 0) {
            node_free(node);
            close_place(parent, path.at[level + 1]);
        } else if (node->count >= COW_FULL / 4 ||
                   !join_children(tree, parent, path.at[level + 1])) {
            break;
        }
    }
    if (--tree->count) {
        shorten(tree);
    } else {
        node_free(tree->root);
        tree->root = NULL;
    }
    return true;
}

void cow_remove_before(Cow *tree, CowKey key, size_t count) {
    CowCursor path;
    bool found = locate(&path, tree, key);
    ASSERT(found);
    own_path(tree, &path);
    for (unsigned level = 0; level <= path.top; level++)
        cow_release_front(tree->kind, path.nodes[level], path.at[level]);
    tree->count -= count;
    shorten(tree);
}
