/* Reading a histogram. A bucket's number is a value in floating point: an exponent, then a few
 * leading bits. */
#include "base/histogram.h"

static uint64_t width_of(size_t bucket, int step_bits) {
    return (uint64_t)1 << (MAX(bucket >> step_bits, 1) - 1);
}

static uint64_t bottom_of(size_t bucket, int step_bits) {
    size_t steps = (size_t)1 << step_bits;
    return bucket < steps ? bucket : (steps + bucket % steps) * width_of(bucket, step_bits);
}

uint64_t histogram_bucket_top(size_t bucket, int step_bits) {
    return bottom_of(bucket, step_bits) + (width_of(bucket, step_bits) - 1);
}

uint64_t histogram_value(size_t bucket) {
    return bottom_of(bucket, HISTOGRAM_STEP_BITS) + width_of(bucket, HISTOGRAM_STEP_BITS) / 2;
}

uint64_t histogram_total(const Histogram *histogram) {
    uint64_t total = 0;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) total += histogram->counts[i];
    return total;
}

uint64_t histogram_percentile(const Histogram *histogram, double percent) {
    uint64_t total = histogram_total(histogram), seen = 0;
    uint64_t rank = MIN((uint64_t)((double)total * percent / 100 + 0.5), total);
    size_t bucket = 0;
    while ((seen += histogram->counts[bucket]) < MAX(rank, 1)) bucket++;
    return histogram_value(bucket);
}
