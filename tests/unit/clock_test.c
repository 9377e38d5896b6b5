/* The frozen clocks, under a wall clock that the test sets. */
#include "base/clock.h"

#include <time.h>

#include "unit.h"

static time_t wall_seconds, monotonic_seconds;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved
int clock_gettime(clockid_t clock, struct timespec *now) {
    *now = (struct timespec){.tv_sec = clock == CLOCK_REALTIME ? wall_seconds : monotonic_seconds};
    return 0;
}

/* One second passes, whatever the wall clock says. */
static void advance_to(time_t seconds) {
    monotonic_seconds++;
    wall_seconds = seconds;
    clock_advance();
}

static void the_clock_stands_still_until_it_is_advanced(UNUSED void **state) {
    advance_to(5000);
    wall_seconds++;
    assert_int_equal(clock_now_ms(), 5000000);
}

static void ages_follow_no_step_of_the_wall_clock(UNUSED void **state) {
    advance_to(9000);
    int64_t before_ms = clock_steady_ms();
    advance_to(1000);
    assert_int_equal(clock_now_ms(), 1000000);
    assert_int_equal(clock_steady_ms(), before_ms + 1000);
    advance_to(70000);
    assert_int_equal(clock_now_ms(), 70000000);
    assert_int_equal(clock_steady_ms(), before_ms + 2000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_clock_stands_still_until_it_is_advanced),
        cmocka_unit_test(ages_follow_no_step_of_the_wall_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
