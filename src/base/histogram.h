/* Counts of 64-bit values, in buckets that are at most an eighth of their values wide. A zeroed
 * Histogram is empty and ready. */
#pragma once

#include "base/core.h"

enum {
    HISTOGRAM_STEP_BITS = 3,
    HISTOGRAM_BUCKETS = (64 - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS,
};

typedef struct Histogram {
    uint64_t counts[HISTOGRAM_BUCKETS];
} Histogram;

static inline void histogram_add(Histogram *histogram, uint64_t value, uint64_t times) {
    size_t dropped_bits =
        (size_t)(63 - HISTOGRAM_STEP_BITS - __builtin_clzll(value | 1 << HISTOGRAM_STEP_BITS));
    histogram->counts[(dropped_bits << HISTOGRAM_STEP_BITS) + (value >> dropped_bits)] += times;
}

/* The middle of a bucket, which stands for all its values. */
uint64_t histogram_value(size_t bucket);

uint64_t histogram_total(const Histogram *histogram);

/* The least value that `percent` of all are no greater than. The histogram must not be empty. */
uint64_t histogram_percentile(const Histogram *histogram, double percent);
