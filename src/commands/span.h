/* Ranges of positions, as commands give them. */
#pragma once

#include "base/core.h"

/* From `start` up to but not including `end`. */
typedef struct {
    uint64_t start, end;
} Span;

static inline uint64_t span_len(Span span) { return span.end - span.start; }

/* The part of `count` items from `first` to `last`, where a negative position counts from the end.
 * If there is none, the span is {0, 0}. */
static inline Span span_between(int64_t first, int64_t last, uint64_t count) {
    if (first < 0) first = MAX(first + (int64_t)count, 0);
    if (last < 0) last += (int64_t)count;
    if (last < first || (uint64_t)first >= count) return (Span){0, 0};
    return (Span){(uint64_t)first, MIN((uint64_t)last + 1, count)};
}
