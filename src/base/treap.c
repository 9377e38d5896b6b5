/* A search tree by key that is also a heap by priority. A priority is the key's keyed hash, so the
 * tree has the shape of a random one, and nobody outside can choose keys that unbalance it. Changes
 * go from the top down, by splitting and joining paths, and need no rotation and no stack. */
#include "base/treap.h"

#include "base/hash.h"
#include "base/mem.h"

static int compare(Str key, const TreapNode *node) { return str_compare(key, treap_key(node)); }

/* The link that points to the key's node, or would. */
static TreapNode **link_to(TreapNode **link, Str key) {
    for (int order; *link && (order = compare(key, *link)) != 0;)
        link = &(*link)->children[order > 0];
    return link;
}

TreapNode *treap_find(const Treap *treap, Str key) {
    return *link_to((TreapNode **)&treap->root, key);
}

TreapNode *treap_seek(const Treap *treap, Str key, TreapWay way, bool is_strict) {
    TreapNode *nearest = NULL;
    for (TreapNode *node = treap->root; node;) {
        int order = compare(key, node);
        if (order == 0 && !is_strict) return node;
        bool is_beyond = way == TREAP_UP ? order < 0 : order > 0;
        if (is_beyond) nearest = node;
        node = node->children[is_beyond ? !way : way];
    }
    return nearest;
}

TreapNode *treap_end(const Treap *treap, TreapWay way) {
    TreapNode *node = treap->root;
    while (node && node->children[way]) node = node->children[way];
    return node;
}

/* Deals out a subtree between the two sides of a node that takes its place. */
static void split(TreapNode *subtree, TreapNode *node) {
    TreapNode **ends[2] = {&node->children[TREAP_DOWN], &node->children[TREAP_UP]};
    while (subtree) {
        bool side = compare(treap_key(node), subtree) < 0;
        *ends[side] = subtree;
        ends[side] = &subtree->children[!side];
        subtree = subtree->children[!side];
    }
    *ends[TREAP_DOWN] = *ends[TREAP_UP] = NULL;
}

void treap_insert(Treap *treap, Str key, void *value) {
    TreapNode *node = mem_alloc(MAX(offsetof(TreapNode, key) + key.len, sizeof *node));
    *node = (TreapNode){.value = value, .len = key.len, .priority = (uint32_t)hash_bytes(key)};
    str_copy(node->key, key);
    TreapNode **link = &treap->root;
    while (*link && (*link)->priority >= node->priority)
        link = &(*link)->children[compare(key, *link) > 0];
    split(*link, node);
    *link = node;
    treap->count++;
    treap->bytes += mem_size(node);
}

/* Puts the two sides of a node in its place. */
static void join(TreapNode **link, TreapNode *sides[2]) {
    while (sides[TREAP_DOWN] && sides[TREAP_UP]) {
        bool side = sides[TREAP_UP]->priority > sides[TREAP_DOWN]->priority;
        *link = sides[side];
        link = &sides[side]->children[!side];
        sides[side] = *link;
    }
    *link = sides[TREAP_DOWN] ? sides[TREAP_DOWN] : sides[TREAP_UP];
}

bool treap_remove(Treap *treap, Str key, void **value) {
    TreapNode **link = link_to(&treap->root, key), *node = *link;
    if (!node) return false;
    join(link, node->children);
    *value = node->value;
    treap->count--;
    treap->bytes -= mem_size(node);
    mem_free(node);
    return true;
}

/* The root is turned until nothing is below it, and can then go. */
void treap_clear(Treap *treap) {
    for (TreapNode *node = treap->root, *next; node; node = next) {
        if ((next = node->children[TREAP_DOWN])) {
            node->children[TREAP_DOWN] = next->children[TREAP_UP];
            next->children[TREAP_UP] = node;
        } else {
            next = node->children[TREAP_UP];
            mem_free(node);
        }
    }
    *treap = (Treap){0};
}
