/* Ranges of a sorted set's members. */
#pragma once

#include "commands/span.h"
#include "types/value.h"

typedef enum { BY_RANK, BY_SCORE, BY_NAME } Basis;

/* One end of a range. Which of the first three it uses depends on the basis. */
typedef struct {
    int64_t rank;
    double score;
    Str name;
    enum { INCLUDED, EXCLUDED, BELOW_ALL, ABOVE_ALL } kind;
} Bound;

typedef struct {
    Basis basis;
    Bound low, high;
} Range;

/* Takes "[name", "(name", "-" or "+". The bound borrows the name. */
MUST_USE bool bound_parse_name(Str text, Bound *bound);

Span range_ranks(const Value *zset, const Range *range);
