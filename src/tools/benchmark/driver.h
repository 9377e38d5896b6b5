/* One thread's part in a test: a loop, and connections that each keep one pipeline in flight. */
#pragma once

#include "tools/benchmark/outcome.h"
#include "tools/benchmark/servers.h"

enum { JOB_GREETING_MAX = TARGET_GREETING_MAX + 1 };

/* What the drivers of a test have in common. */
typedef struct {
    const Plan *plan;
    const Servers *servers;
    Str request; /* empty if they are to idle */
    uint64_t seed;
    Str greeting;
    const char *steps[JOB_GREETING_MAX]; /* the greeting's commands */
    size_t step_count;
    int64_t start_us, end_us; /* set between driver_connect and driver_load */

    atomic_bool is_stopped;                             /* by a failure, or by the main thread */
    atomic_uint_fast64_t claimed;                       /* the number of the next request */
    atomic_uint_fast64_t connected, answered, total_us; /* for showing progress; the last two lag */
} Job;

typedef struct Driver Driver;

/* It takes `count` of the job's connections, from the `first`. */
Driver *driver_create(Job *job, size_t first, size_t count);
void driver_destroy(Driver *driver);

/* These block, and may run on any one thread. The first opens the connections, and the second sends
 * requests until none is left. Both return soon after the job is stopped. */
void driver_connect(Driver *driver);
void driver_load(Driver *driver);

/* NULL, or why it has stopped the job. */
const char *driver_failure(const Driver *driver);
const Outcome *driver_outcome(const Driver *driver);
