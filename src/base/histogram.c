/* Reading a histogram. A bucket's number is a value in floating point: an exponent, then a few
 * leading bits. */
#include "base/histogram.h"

uint64_t histogram_value(size_t bucket) {
    size_t dropped_bits = MAX(bucket >> HISTOGRAM_STEP_BITS, 1) - 1;
    uint64_t leading_bits = bucket - (dropped_bits << HISTOGRAM_STEP_BITS);
    return (leading_bits << dropped_bits) + ((uint64_t)1 << dropped_bits) / 2;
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
