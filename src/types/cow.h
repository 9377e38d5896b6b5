/* A copy-on-write B+ tree of items of one size. Every part of a stream is kept in one.
 *
 * Nodes count their references, so a tree is copied by sharing its root, and a change first copies
 * whatever nodes on its path are shared. An item may own other trees, to any depth.
 *
 * A pointer to an item, like a cursor, lasts until that tree next gains or loses an item, or is
 * copied or compacted. One that is const also lapses when the tree is opened for editing. */
#pragma once

#include "base/str.h"
#include "types/stream_id.h"

/* An item begins with its key. */
typedef union {
    StreamId id; /* or any other pair of numbers */
    Str name;
} CowKey;

#define COW_ID(value) ((CowKey){.id = (value)})
#define COW_NAME(value) ((CowKey){.name = (value)})

/* The functions are for items that own something. */
typedef struct {
    size_t item_size; /* a multiple of 8 */
    bool is_named;
    void (*retain)(void *item); /* it has been duplicated */
    void (*release)(void *item);
    bool (*compact)(void *item, int *budget); /* as cow_compact */
} CowKind;

/* A zeroed Cow with a `kind` is empty and ready, and an empty tree owns no memory. */
typedef struct {
    const CowKind *kind;
    struct CowNode *root;
    size_t count;
} Cow;

/* Each returns NULL if there is no such item. */
const void *cow_find(const Cow *tree, CowKey key);
const void *cow_first(const Cow *tree);
const void *cow_last(const Cow *tree);
void *cow_edit(Cow *tree, CowKey key);
/* The caller may raise this item's key. */
void *cow_edit_last(Cow *tree);

/* The key must be new. The caller fills in the rest of the item. */
void *cow_insert(Cow *tree, CowKey key);
/* Returns whether the item was there. It is moved to `taken`, or if that is NULL, released. */
bool cow_remove(Cow *tree, CowKey key, void *taken);

/* These two leave most of the freeing to large_collect_step. For the first, `key` must be that of
 * an item with `count` others before it. */
void cow_remove_before(Cow *tree, CowKey key, size_t count);
void cow_clear(Cow *tree);

/* Call after duplicating the structure, to make the two independent. */
void cow_retain(const Cow *tree);

/* A level is added only once the one below has split 16 times, so this is out of reach. */
enum { COW_MAX_LEVELS = 16 };

/* The way to an item. Level 0 is its leaf. */
typedef struct {
    unsigned top;
    uint8_t at[COW_MAX_LEVELS];
    struct CowNode *nodes[COW_MAX_LEVELS];
} CowCursor;

/* Each returns the item that it arrives at, or NULL, after which the cursor is of no use. cow_seek
 * goes to the first item whose key is at least `key`. */
const void *cow_seek(CowCursor *cursor, const Cow *tree, CowKey key);
const void *cow_next(CowCursor *cursor);
const void *cow_previous(CowCursor *cursor);

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments form a declaration
#define COW_EACH_FROM(Type, item, cursor, tree, key)                                               \
    for (const Type *item = cow_seek(cursor, tree, key); item; item = cow_next(cursor))
// NOLINTEND(bugprone-macro-parentheses)
#define COW_EACH(Type, item, cursor, tree) COW_EACH_FROM (Type, item, cursor, tree, (CowKey){0})

/* Loading the way to an item into the cache. The first loads the root and returns it, or NULL. The
 * second moves `*node` down a level, and loads that. From a leaf it moves to NULL, and returns the
 * item at which the key belongs, or the one before. */
const struct CowNode *cow_prefetch(const Cow *tree);
const void *cow_prefetch_step(const struct CowNode **node, const Cow *tree, StreamId key);
/* Goes all the way at once, and waits for all but the leaf. */
void cow_prefetch_leaf(const Cow *tree, StreamId key);
/* For a loaded root: the names, if there are so few that a search reads most of them. */
void cow_prefetch_names(const Cow *tree);

/* Passes the trees' nodes through heap_relocate, and their items to their kind, until `budget` is
 * spent. Returns true once it has been through all. `stage` starts at zero, and is zero again then.
 */
bool cow_compact(Cow *const *trees, size_t count, uint8_t *stage, int *budget);

size_t cow_node_count(const Cow *tree);

enum { COW_NAME_OVERHEAD = 24 }; /* about what a name costs beyond its bytes */

/* A copy of a name that items can share. It never moves. */
Str cow_name_create(Str name);
/* The whole of such a name, from its `ptr`. */
Str cow_name_at(const char *bytes);
void cow_name_retain(Str name);
void cow_name_release(Str name);
