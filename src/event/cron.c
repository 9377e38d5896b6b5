/* The registry of periodic jobs. Jobs with work left queue for a zero-delay timer, which runs
 * between loop passes. */
#include "event/cron.h"

#include "event/latency.h"

/* After a long pass, background work goes on for this share of the CPU time that the pass took, so
 * that no load can make garbage faster than it is freed. */
enum { SHARE_DIVISOR = 3 };

static struct {
    Loop *loop;
    Chain jobs, waiting;
    bool timer_is_set;
    int64_t paused_us, paused_cpu_us;
} cron;

void cron_init(Loop *loop) { cron.loop = loop; }

void cron_register(CronJob *job) { chain_append(&cron.jobs, &job->registered); }

static void note_pause(void) {
    cron.paused_us = clock_monotonic_us();
    cron.paused_cpu_us = clock_thread_cpu_us();
}

static int64_t run_waiting_jobs(UNUSED Loop *loop, UNUSED void *context) {
    int64_t now_us = clock_monotonic_us(), cpu_us = clock_thread_cpu_us() - cron.paused_cpu_us;
    /* The bounds are for a pause that a module's thread has noted, by its own CPU time. */
    int64_t last_start_us = now_us + MAX(MIN(cpu_us, now_us - cron.paused_us), 0) / SHARE_DIVISOR;
    clock_advance();
    while (cron.waiting.first && now_us <= last_start_us) {
        CronJob *job = CONTAINER_OF(cron.waiting.first, CronJob, waiting);
        chain_remove(&cron.waiting, &job->waiting);
        if (job->run(slice_begin()) == JOB_UNFINISHED) {
            job->overruns++;
            cron_start(job);
        }
        int64_t start_us = now_us;
        now_us = clock_monotonic_us();
        job->busy_us += (uint64_t)(now_us - start_us);
        latency_report(job->event ? job->event : "cron", now_us - start_us);
    }
    note_pause();
    cron.timer_is_set = cron.waiting.first != NULL;
    return cron.timer_is_set ? 0 : TIMER_DONE;
}

void cron_start(CronJob *job) {
    if (!chain_is_linked(&job->waiting)) chain_append(&cron.waiting, &job->waiting);
    if (cron.timer_is_set || !cron.loop) return;
    cron.timer_is_set = true;
    note_pause();
    loop_add_timer(cron.loop, 0, run_waiting_jobs, NULL, NULL);
}

void cron_tick(void) {
    int64_t now_us = clock_monotonic_us();
    CHAIN_EACH (CronJob, job, &cron.jobs, registered) {
        if (job->period_ms == CRON_ON_DEMAND || now_us < job->due_us) continue;
        job->due_us = now_us + (int64_t)job->period_ms * 1000;
        cron_start(job);
    }
}
