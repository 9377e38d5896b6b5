/* Threads are engaged quickly and parked slowly, with a wide gap between the two thresholds: every
 * change moves connections, and a thread that is woken less often does more with each wake. */
#include "net/staffing.h"

enum { PERIODS_TO_ENGAGE = 2, PERIODS_TO_PARK = 20 };

/* One thread would only take the executor's place as the bottleneck. */
enum { FEWEST_THREADS = 2 };

/* Polling has a cost of its own, so a saturated loop shows less than 1. */
static const double SATURATED_LOAD = 0.8, EASY_LOAD = 0.5;

/* With fewer, what fills the loop is one client or the server's own work, and no thread can help.
 */
static const double CROWDED_CALLS_PER_POLL = 4;

static int most_threads(int cores) {
    return cores < STAFFING_MIN_CORES ? 0 : MIN(cores - 1, STAFFING_MAX_THREADS);
}

static bool is_short_handed(int threads, Workload workload) {
    if (threads > 0) return workload.threads_load > SATURATED_LOAD * threads;
    return workload.executor_load > SATURATED_LOAD &&
           workload.calls_per_poll >= CROWDED_CALLS_PER_POLL;
}

/* The last threads leave their work to the executor, which has its own. */
static bool could_do_with_fewer(int threads, Workload workload) {
    if (threads > FEWEST_THREADS) return workload.threads_load < EASY_LOAD * (threads - 1);
    return workload.threads_load < EASY_LOAD &&
           workload.threads_load + workload.executor_load < SATURATED_LOAD;
}

void staffing_update(Staffing *staffing, Workload workload) {
    int threads = staffing->threads;
    staffing->busy_periods = is_short_handed(threads, workload) ? staffing->busy_periods + 1 : 0;
    staffing->slack_periods =
        threads > 0 && could_do_with_fewer(threads, workload) ? staffing->slack_periods + 1 : 0;
    if (staffing->busy_periods == PERIODS_TO_ENGAGE) {
        threads = MAX(FEWEST_THREADS, threads + (threads + 1) / 2);
        staffing->busy_periods = 0;
    }
    if (staffing->slack_periods == PERIODS_TO_PARK) {
        do threads = threads > FEWEST_THREADS ? threads - 1 : 0;
        while (threads > 0 && could_do_with_fewer(threads, workload));
        staffing->slack_periods = 0;
    }
    staffing->threads = MIN(threads, most_threads(workload.cores));
}
