/* An ordered map from byte strings to pointers. It uses only the general allocator, so any one
 * thread may own it. Each operation takes logarithmic time, whatever the keys. */
#pragma once

#include "base/str.h"

typedef struct TreapNode {
    struct TreapNode *children[2];
    void *value; /* the caller's */
    size_t len;
    uint32_t priority;
    char key[];
} TreapNode;

/* A zeroed Treap is empty and ready. A node stays where it is until it is removed. */
typedef struct {
    TreapNode *root;
    size_t count, bytes;
} Treap;

static inline Str treap_key(const TreapNode *node) { return (Str){node->key, node->len}; }

typedef enum { TREAP_DOWN, TREAP_UP } TreapWay;

/* These return NULL if there is no such node. */
TreapNode *treap_find(const Treap *treap, Str key);
/* The first from `key` on, or with `is_strict` the first beyond it. */
TreapNode *treap_seek(const Treap *treap, Str key, TreapWay way, bool is_strict);
TreapNode *treap_end(const Treap *treap, TreapWay way);

/* The key must be new. */
void treap_insert(Treap *treap, Str key, void *value);
/* Returns whether the key was there, and if so gives its value. */
bool treap_remove(Treap *treap, Str key, void **value);
/* Leaves it empty and ready. */
void treap_clear(Treap *treap);
