/* The union, intersection and difference of sorted sets. A plain set counts as one whose scores
 * are 1. */
#pragma once

#include "types/zset/zset.h"

typedef enum { ZSET_UNION, ZSET_INTERSECTION, ZSET_DIFFERENCE } ZsetOperation;

/* How a member's weighted scores become one. Counting is a sum in which every score is 1. */
typedef enum { ZSET_SUM, ZSET_MIN, ZSET_MAX, ZSET_COUNT } ZsetAggregate;

typedef struct {
    Value value;
    bool is_plain;
    double weight;
} ZsetSource;

typedef struct {
    ZsetOperation operation;
    ZsetAggregate aggregate; /* a difference takes ZSET_SUM, and weights of 1 */
    const ZsetSource *sources;
    size_t source_count; /* at least one */
} ZsetFormula;

/* Its names may lie in the sources, so it is valid only until one of them changes. */
typedef struct {
    ZsetItem *items; /* in order */
    size_t count;
    bool order_is_open; /* sources of one size could be summed in another order, and round otherwise
                         */
    struct NameBlock *copied_names;
} ZsetResult;

ZsetResult zset_evaluate(const ZsetFormula *formula);
void zset_free_result(ZsetResult *result);

/* The size of an intersection, or `limit` if that is less. */
size_t zset_count_common(const ZsetFormula *formula, size_t limit);
