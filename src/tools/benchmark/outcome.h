/* What a test has measured. Times are in microseconds. A zeroed one is empty and ready. */
#pragma once

#include "base/histogram.h"

typedef struct {
    uint64_t answered, redirected;
    uint64_t total_us, least_us, most_us; /* of the latencies */
    int64_t elapsed_us;
    FineHistogram latencies;
} Outcome;

static inline void outcome_add(Outcome *outcome, uint64_t latency_us, uint64_t times) {
    if (outcome->answered == 0 || latency_us < outcome->least_us) outcome->least_us = latency_us;
    outcome->most_us = MAX(outcome->most_us, latency_us);
    outcome->answered += times;
    outcome->total_us += latency_us * times;
    outcome->latencies.counts[histogram_bucket(latency_us, FINE_STEP_BITS)] += times;
}

/* For the outcomes of threads that began together. */
static inline void outcome_merge(Outcome *outcome, const Outcome *other) {
    if (other->answered > 0 && (outcome->answered == 0 || other->least_us < outcome->least_us))
        outcome->least_us = other->least_us;
    outcome->most_us = MAX(outcome->most_us, other->most_us);
    outcome->elapsed_us = MAX(outcome->elapsed_us, other->elapsed_us);
    outcome->answered += other->answered;
    outcome->redirected += other->redirected;
    outcome->total_us += other->total_us;
    for (size_t i = 0; i < FINE_BUCKETS; i++)
        outcome->latencies.counts[i] += other->latencies.counts[i];
}
