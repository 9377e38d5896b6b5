/* A stable sort of items by a number or a text, which stops at the part that is wanted. */
#pragma once

#include "base/str.h"

typedef struct {
    uint64_t rank; /* decides wherever two differ */
    size_t index;  /* of the item */
} SortEntry;

typedef struct {
    SortEntry *entries; /* `count` of them, and as many again to work in */
    size_t count;
    const Str *texts; /* by index: they decide between equal ranks, byte by byte */
    bool is_descending;
} Sorting;

/* The rank of a number that is not NaN. */
uint64_t sorting_rank_of(double number);

/* Fills the entries so that the texts decide. One whose `ptr` is NULL is less than any other. */
void sorting_rank_texts(Sorting *sorting);

/* Puts the first `wanted` entries of the order at the front. The rest are left undefined. */
void sorting_run(Sorting *sorting, size_t wanted);
