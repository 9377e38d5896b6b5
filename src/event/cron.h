/* The periodic jobs that subsystems register, and the slicing of their long work.
 *
 * serverCron calls cron_tick. A job that cannot finish in its slice says so, and is given further
 * slices between loop passes, in turn with other such jobs, until it is done. */
#pragma once

#include "base/chain.h"
#include "base/clock.h"
#include "event/loop.h"

typedef enum { JOB_DONE, JOB_UNFINISHED } JobResult;

enum { CRON_EVERY_TICK = 0, CRON_ON_DEMAND = -1 };

typedef struct {
    JobResult (*run)(Slice slice);
    int period_ms;     /* or one of the two values above */
    const char *event; /* optional: what event/latency.h calls a slice that takes long */

    /* For the owner to read or zero: the time of its slices, and how many left work undone. */
    uint64_t busy_us, overruns;

    /* Private. */
    int64_t due_us;
    Link registered, waiting;
} CronJob;

void cron_init(Loop *loop);

/* The job must last as long as the process. */
void cron_register(CronJob *job);

/* Starts the jobs whose period has passed. */
void cron_tick(void);

/* Starts a job in the next loop pass, whatever its period. A tool has no loop, and runs none. */
void cron_start(CronJob *job);
