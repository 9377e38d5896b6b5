/* The periodic jobs. */
#include "event/cron.h"

#include "unit.h"

static Loop *loop;
static int often_runs, seldom_runs, steps_left[2];

static JobResult often(UNUSED Slice slice) {
    often_runs++;
    return JOB_DONE;
}

static JobResult seldom(UNUSED Slice slice) {
    seldom_runs++;
    return JOB_DONE;
}

static JobResult use_slice(Slice slice, int *left) {
    while (!slice_is_over(slice)) continue;
    return --*left > 0 ? JOB_UNFINISHED : JOB_DONE;
}

static JobResult first_long(Slice slice) { return use_slice(slice, &steps_left[0]); }

static JobResult second_long(Slice slice) { return use_slice(slice, &steps_left[1]); }

static void settle(void) {
    while (loop_run_once(loop, LOOP_TIMERS) > 0) continue;
}

static void each_job_runs_at_its_own_period(UNUSED void **state) {
    static CronJob jobs[] = {{.run = often, .period_ms = CRON_EVERY_TICK},
                             {.run = seldom, .period_ms = 3600 * 1000},
                             {.run = seldom, .period_ms = CRON_ON_DEMAND}};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) cron_register(&jobs[i]);
    for (int tick = 0; tick < 5; tick++) {
        cron_tick();
        settle();
    }
    assert_int_equal(often_runs, 5);
    assert_int_equal(seldom_runs, 1);
    cron_start(&jobs[2]);
    cron_start(&jobs[2]);
    settle();
    assert_int_equal(seldom_runs, 2);
}

static void long_jobs_take_turns_and_let_the_loop_go_on(UNUSED void **state) {
    static CronJob jobs[] = {{.run = first_long}, {.run = second_long}};
    steps_left[0] = steps_left[1] = 20;
    cron_start(&jobs[0]);
    cron_start(&jobs[1]);
    for (int left = 40; left > 0; left = steps_left[0] + steps_left[1]) {
        assert_int_equal(loop_run_once(loop, LOOP_TIMERS), 1);
        assert_in_range(left - steps_left[0] - steps_left[1], 1, 3);
        assert_in_range(steps_left[1] - steps_left[0], 0, 1);
    }
    assert_int_equal(loop_run_once(loop, LOOP_TIMERS), 0);
}

int main(void) {
    loop = loop_create(1);
    cron_init(loop);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_job_runs_at_its_own_period),
        cmocka_unit_test(long_jobs_take_turns_and_let_the_loop_go_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
