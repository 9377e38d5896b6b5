/* The large form of a list. Each function is as its namesake in list.h. */
#pragma once

#include "types/list/tree.h"

typedef struct LargeList {
    Large large;
    Branch root;
} LargeList;

/* A list of the run's items. */
LargeList *large_list_create(Run run);

void large_list_push(LargeList *list, ListEnd end, Str item);
/* Pushes many items at the tail, a chunk at a time. */
void large_list_append(LargeList *list, const Str *items, size_t count);
void large_list_drop(LargeList *list, ListEnd end, size_t count);
/* Puts the item before the one at `index`, or in its place. */
void large_list_put(LargeList *list, size_t index, bool replaces, Str item);
/* Gives the chunk that begins at `start` the items that run_match did not find in it. */
void large_list_remove(LargeList *list, size_t start, const RunMatches *matches, ListEnd from);
