/* Lists. An index counts from 0 at the head, and every index and count must lie within the list.
 * An item that is read stays valid until the list changes, and one that is written must not lie in
 * that list. */
#pragma once

#include "types/value.h"

typedef enum { LIST_HEAD, LIST_TAIL } ListEnd;

extern const ValueClass list_class;

size_t list_count(const Value *list);
Str list_get(const Value *list, size_t index);
/* The item at that end. */
Str list_peek(const Value *list, ListEnd end);
/* Writes `count` items from `start` on, and starts to load their bytes. */
void list_read(const Value *list, size_t start, size_t count, Str *items);

/* Adds each item in turn at that end. */
void list_push(Value *list, ListEnd end, const Str *items, size_t count);
/* Removes `count` items from that end, in a time that hardly depends on their number. */
void list_drop(Value *list, ListEnd end, size_t count);
/* Takes an item from one end of a list to an end of another, or of the same one. */
void list_move(Value *from, ListEnd from_end, Value *to, ListEnd to_end);
void list_set(Value *list, size_t index, Str item);
/* The item gets that index, which may be the list's count. */
void list_insert(Value *list, size_t index, Str item);
void list_delete(Value *list, size_t index);
/* Removes up to `most` items equal to `item`, those nearest to `from`. Returns how many. */
size_t list_remove(Value *list, Str item, ListEnd from, size_t most);

typedef struct {
    Str item;
    ListEnd from;
    size_t reach;   /* looks at no more items than this, */
    size_t skipped; /* passes over this many matches, */
    size_t most;    /* and then reports up to this many */
} ListSearch;

typedef void ListMatch(size_t index, void *context);
void list_search(const Value *list, ListSearch search, ListMatch *report, void *context);

/* The stages of loading the item at `index` of a large list, where a negative one counts from the
 * tail. Any index will do. Returns whether there are more. */
bool list_prefetch(Prefetch *prefetch, int64_t index);
/* Likewise for a push or a pop. */
bool list_prefetch_end(Prefetch *prefetch, ListEnd end);

/* Saving a large list: the steps give the sink the items of this instant, in order, whatever
 * becomes of the list meanwhile. A save ends with the step that returns false, or is cancelled. */
typedef struct LargeList ListSave;
typedef void ListSink(Str item, void *context);
ListSave *list_save_begin(const Value *list);
bool list_save_step(ListSave *save, ListSink *sink, void *context);
void list_save_cancel(ListSave *save);
