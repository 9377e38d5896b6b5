/* Intersections, unions and differences of sets. */
#pragma once

#include "types/set/set.h"

typedef enum {
    SET_INTERSECTION,
    SET_UNION,
    SET_DIFFERENCE, /* the first set without the others */
} SetOperation;

/* Gives each member of the result once. If all the sets are small sets of integers, the result is
 * sorted; otherwise an intersection is in the order of the smallest set. There must be at least one
 * set, and the array is left in any state. */
void set_combine(SetOperation operation, Value *sets, size_t count, SetVisitor *visit,
                 void *context);

/* The same, into the empty collection. */
void set_combine_into(SetOperation operation, Value *sets, size_t count, Value *result);
