/* The patterns of SORT's BY and GET, which lead from an item to a string or to a hash's field. */
#pragma once

#include "base/buf.h"
#include "store/db.h"

typedef struct {
    enum { PATTERN_NOTHING, PATTERN_ITEM, PATTERN_KEY } kind;
    Str prefix, suffix; /* the key's name has the item between them */
    Str field;          /* empty for a string */
} SortPattern;

SortPattern sort_pattern_parse(Str text);

/* Follows each pattern from each item, and writes the results for an item side by side. Where there
 * is none, `ptr` is NULL. They last until a key is written. */
void sort_pattern_follow(Db *db, const SortPattern *patterns, size_t pattern_count,
                         const Str *items, size_t item_count, Str *results);
