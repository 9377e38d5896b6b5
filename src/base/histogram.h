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

/* For a few that can be larger: exact below 1,024, and within 0.2% above. */
enum { FINE_STEP_BITS = 9, FINE_BUCKETS = (64 - FINE_STEP_BITS + 1) << FINE_STEP_BITS };

typedef struct {
    uint64_t counts[FINE_BUCKETS];
} FineHistogram;

static inline size_t histogram_bucket(uint64_t value, int step_bits) {
    size_t dropped_bits = (size_t)(63 - step_bits - __builtin_clzll(value | 1U << step_bits));
    return (dropped_bits << step_bits) + (value >> dropped_bits);
}

/* The greatest value of a bucket. */
uint64_t histogram_bucket_top(size_t bucket, int step_bits);

static inline void histogram_add(Histogram *histogram, uint64_t value, uint64_t times) {
    histogram->counts[histogram_bucket(value, HISTOGRAM_STEP_BITS)] += times;
}

/* The middle of a bucket, which stands for all its values. */
uint64_t histogram_value(size_t bucket);

uint64_t histogram_total(const Histogram *histogram);

/* The least value that `percent` of all are no greater than. The histogram must not be empty. */
uint64_t histogram_percentile(const Histogram *histogram, double percent);
