/* One background thread for work that would stall the loop, such as freeing a large value.
 * It starts with the first job, so submit none before the process has become a daemon. */
#pragma once

/* Jobs run one at a time, in the order of submission. Safe from any thread, and from a job. */
void worker_submit(void (*job)(void *context), void *context);

/* Waits until no job is queued or running. Not for use in a job. */
void worker_drain(void);
