/* The background thread. Jobs only record what they see, since cmocka asserts on one thread. */
#include "base/worker.h"

#include <pthread.h>
#include <signal.h>

#include "base/core.h"
#include "unit.h"

enum { JOBS = 10000 };

static int finished;

static void take_number(void *place) { *(int *)place = ++finished; }

static void jobs_run_in_order_before_a_drain_ends(UNUSED void **state) {
    static int places[JOBS];
    worker_drain(worker_for_chores()); /* with no thread yet */
    for (int i = 0; i < JOBS; i++) worker_submit(worker_for_chores(), take_number, &places[i]);
    worker_drain(worker_for_chores());
    for (int i = 0; i < JOBS; i++) assert_int_equal(places[i], i + 1);
}

static void count_down(void *left) {
    if (--*(int *)left > 0) worker_submit(worker_for_chores(), count_down, left);
}

static void a_drain_waits_for_what_jobs_submit(UNUSED void **state) {
    int left = 100;
    worker_submit(worker_for_chores(), count_down, &left);
    worker_drain(worker_for_chores());
    assert_int_equal(left, 0);
}

static void get_mask(void *mask) { pthread_sigmask(SIG_BLOCK, NULL, mask); }

static void signals_are_left_to_the_main_thread(UNUSED void **state) {
    sigset_t ours, theirs;
    worker_submit(worker_for_chores(), get_mask, &theirs);
    worker_drain(worker_for_chores());
    get_mask(&ours);
    assert_true(sigismember(&theirs, SIGTERM));
    assert_false(sigismember(&theirs, SIGSEGV));
    assert_false(sigismember(&ours, SIGTERM));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_run_in_order_before_a_drain_ends),
        cmocka_unit_test(a_drain_waits_for_what_jobs_submit),
        cmocka_unit_test(signals_are_left_to_the_main_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
