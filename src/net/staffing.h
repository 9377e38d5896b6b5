/* How many I/O threads `io-threads auto` keeps at work. It reads no clock, and starts no thread. */
#pragma once

#include "base/core.h"

/* What the last period was like. A load is the share of its time that a loop spent not polling. */
typedef struct {
    int cores;
    double executor_load, threads_load; /* the second is a sum */
    double calls_per_poll; /* reads, or writes if those are more, as they are with subscribers */
} Workload;

/* Zeroed, it has no thread at work. */
typedef struct {
    int threads;
    int busy_periods, slack_periods;
} Staffing;

enum { STAFFING_PERIOD_MS = 100, STAFFING_MIN_CORES = 4, STAFFING_MAX_THREADS = 16 };

void staffing_update(Staffing *staffing, Workload workload);
