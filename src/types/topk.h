/* The heaviest names of a stream of weighted names, in bounded memory.
 *
 * A name with more than 1/capacity of all the weight is always kept. Its weight is never
 * overstated, falls short by at most that share, and is exact while there are no more names than
 * the capacity. */
#pragma once

#include "base/buf.h"
#include "base/hash.h"

/* Only so much of a name is kept. Longer ones are told apart by their lengths and hashes. */
enum { TOPK_NAME_BYTES = KIB };

typedef struct TopK TopK;

TopK *topk_create(size_t capacity);
/* Takes NULL too. */
void topk_free(TopK *top);

void topk_add(TopK *top, Key key, uint64_t weight);
/* Makes all that has been added count for half. */
void topk_halve(TopK *top);
uint64_t topk_total(const TopK *top);

typedef struct {
    Str head; /* valid until the next change */
    size_t name_len;
    uint64_t weight;
} TopItem;

/* Returns the names that have any weight, heaviest first, in an array for the caller to free. */
TopItem *topk_list(const TopK *top, size_t *count);
