/* A stable sort of items by a 64-bit key and then by name, which stops at the part that is wanted.
 */
#pragma once

#include "base/str.h"

typedef struct Keyed {
    uint64_t key;
    const void *item;
} Keyed;

typedef struct {
    Str (*name_of)(const void *item);
    size_t wanted;      /* only so many at the front need be in order */
    bool is_descending; /* it leaves the keys inverted */
} Sorting;

/* `spare` has room for as many. Items that may be equal in key and name must lie at rising
 * addresses. */
void sorting_run(Keyed *keyed, Keyed *spare, size_t count, Sorting sorting);
