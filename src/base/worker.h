/* Background threads for work that would stall the loop. Each starts with its first job, so submit
 * none before the process has become a daemon. */
#pragma once

#include <pthread.h>

#include "base/chain.h"

/* Define one as `static Worker name = WORKER_INITIALIZER;`. Its fields are private. */
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t has_work, is_idle;
    Chain queue; /* a job stays at the front while it runs */
    bool is_started;
} Worker;

#define WORKER_INITIALIZER                                                                         \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER,                   \
        .is_idle = PTHREAD_COND_INITIALIZER                                                        \
    }

/* The one for odd jobs that nobody waits for, such as freeing a large block or deleting a file. */
Worker *worker_for_chores(void);

/* Starts it ahead of any job, for a caller that can do without. Sets errno on failure. */
MUST_USE bool worker_start(Worker *worker);

/* Jobs run one at a time, in the order of submission. Safe from any thread, and from a job. */
void worker_submit(Worker *worker, void (*job)(void *context), void *context);

/* For a forked process, which has no threads: from now on jobs are dropped, and no lock is taken.
 */
void worker_drop_all_jobs(void);

/* Waits until no job is queued or running. Not for use in a job. */
void worker_drain(Worker *worker);
