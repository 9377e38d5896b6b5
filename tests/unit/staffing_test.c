/* How many I/O threads `auto` engages, on a modelled machine, and how cores are counted. */
#include "net/staffing.h"

#include <limits.h>
#include <sched.h>
#include <sys/stat.h>

#include "base/cores.h"
#include "base/file.h"
#include "scratch.h"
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

/* ---- Cores ---- */

static void put(const char *path, const char *text) {
    assert_true(file_replace(path, str_from(text)));
}

static void the_tightest_quota_on_the_way_up_counts(UNUSED void **state) {
    assert_false(mkdir("two", 0700) || mkdir("two/a", 0700) || mkdir("two/a/b", 0700));
    put("member", "0::/a/b\n");
    put("two/a/b/cpu.max", "max 100000\n");
    assert_int_equal(cores_in_quota("member", "two"), INT_MAX);
    put("two/a/b/cpu.max", "800000 100000\n");
    assert_int_equal(cores_in_quota("member", "two"), 8);
    put("two/a/cpu.max", "195000 50000\n");
    assert_int_equal(cores_in_quota("member", "two"), 3);
    put("two/cpu.max", "20000 100000\n");
    assert_int_equal(cores_in_quota("member", "two"), 1);
    assert_int_equal(cores_in_quota("absent", "two"), INT_MAX);
}

static void a_container_of_version_1_has_its_group_at_the_mount(UNUSED void **state) {
    assert_false(mkdir("one", 0700) || mkdir("one/cpu,cpuacct", 0700));
    put("member", "5:memory:/docker/1f\n4:cpu,cpuacct:/docker/1f\n1:name=systemd:/docker/1f\n");
    put("one/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    put("one/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(cores_in_quota("member", "one"), INT_MAX);
    put("one/cpu,cpuacct/cpu.cfs_quota_us", "400000\n");
    assert_int_equal(cores_in_quota("member", "one"), 4);
}

static void affinity_counts(UNUSED void **state) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(cores_usable(), 1);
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
        cmocka_unit_test(the_tightest_quota_on_the_way_up_counts),
        cmocka_unit_test(a_container_of_version_1_has_its_group_at_the_mount),
        cmocka_unit_test(affinity_counts),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
