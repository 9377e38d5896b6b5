/* How many I/O threads `auto` engages, on a modelled machine. */
#include "net/staffing.h"

#include <stdlib.h>

#include "unit.h"

enum { PERIODS_A_SECOND = 1000 / STAFFING_PERIOD_MS };

/* The cores' worth of socket work that clients ask for, and of the commands' own. */
typedef struct {
    int cores;
    double sockets, commands, calls_per_poll;
} Demand;

/* Returns how often the number changed. */
static int run_for(Staffing *staffing, int seconds, Demand demand) {
    int changes = 0;
    for (int i = 0; i < seconds * PERIODS_A_SECOND; i++) {
        int threads = staffing->threads;
        double own = demand.commands + (threads ? 0 : demand.sockets);
        staffing_update(staffing,
                        (Workload){demand.cores, MIN(own, 1), MIN(demand.sockets, threads),
                                   threads ? 0 : demand.calls_per_poll});
        changes += staffing->threads != threads;
    }
    return changes;
}

static int threads_for(Demand demand) {
    Staffing staffing = {0};
    run_for(&staffing, 2, demand);
    return staffing.threads;
}

static void threads_need_four_cores_and_leave_one(UNUSED void **state) {
    for (int cores = 1; cores <= 64; cores++)
        assert_int_equal(threads_for((Demand){cores, 100, 0.1, 50}),
                         cores < 4 ? 0 : MIN(cores - 1, STAFFING_MAX_THREADS));
}

static void a_loop_with_time_to_spare_gets_none(UNUSED void **state) {
    assert_int_equal(threads_for((Demand){32, 0.7, 0.05, 50}), 0);
}

static void nor_does_one_that_few_clients_keep_busy(UNUSED void **state) {
    assert_int_equal(threads_for((Demand){32, 0.3, 0.7, 1}), 0);
}

static void one_busy_period_is_not_enough(UNUSED void **state) {
    Staffing staffing = {0};
    for (int i = 0; i < 100; i++) staffing_update(&staffing, (Workload){32, i % 2, 0, 50});
    assert_int_equal(staffing.threads, 0);
}

static void a_steady_load_settles_on_enough(UNUSED void **state) {
    Staffing staffing = {0};
    for (int tenths = -120; tenths <= 120; tenths++) {
        for (int commands = 0; commands <= 10; commands++) {
            Demand demand = {32, abs(tenths) / 10.0, commands / 10.0, 50};
            run_for(&staffing, 10, demand);
            assert_int_equal(run_for(&staffing, 30, demand), 0);
            assert_true(demand.sockets <= MAX(staffing.threads, 1));
            assert_true(staffing.threads <= MAX(2, 2 * demand.sockets + 1));
        }
    }
}

static void idle_threads_are_all_parked_after_two_seconds(UNUSED void **state) {
    Staffing staffing = {0};
    run_for(&staffing, 2, (Demand){32, 100, 0.1, 50});
    assert_int_equal(run_for(&staffing, 1, (Demand){.cores = 32}), 0);
    assert_int_equal(run_for(&staffing, 1, (Demand){.cores = 32}), 1);
    assert_int_equal(staffing.threads, 0);
}

static void threads_go_with_the_cores(UNUSED void **state) {
    Staffing staffing = {.threads = 12};
    staffing_update(&staffing, (Workload){3, 0.5, 12, 0});
    assert_int_equal(staffing.threads, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_need_four_cores_and_leave_one),
        cmocka_unit_test(a_loop_with_time_to_spare_gets_none),
        cmocka_unit_test(nor_does_one_that_few_clients_keep_busy),
        cmocka_unit_test(one_busy_period_is_not_enough),
        cmocka_unit_test(a_steady_load_settles_on_enough),
        cmocka_unit_test(idle_threads_are_all_parked_after_two_seconds),
        cmocka_unit_test(threads_go_with_the_cores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
