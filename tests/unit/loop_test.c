/* The loop's contract, which every back end must meet. pollers.mk builds this once for each.
 * Handlers add a letter to a trace, and a test compares the trace of a pass with what it expects.
 */
#include "event/loop.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/clock.h"
#include "unit.h"

enum { CAPACITY = 64, HOUR_MS = 3600 * 1000, AT_ONCE = LOOP_EVERYTHING & ~LOOP_WAIT };

/* The loop watches the near end of a connection, and the test drives the far end. */
typedef struct {
    int near, far;
} Pair;

static Loop *loop;
static Pair one, two;
static TimerId timer;
static Buf trace;

static Pair open_pair(void) {
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    return (Pair){ends[0], ends[1]};
}

static int set_up(UNUSED void **state) {
    loop = loop_create(CAPACITY);
    one = open_pair();
    two = open_pair();
    return loop ? 0 : -1;
}

static int tear_down(UNUSED void **state) {
    if (loop) loop_destroy(loop);
    int fds[] = {one.near, one.far, two.near, two.far};
    for (size_t i = 0; i < COUNT_OF(fds); i++) close(fds[i]);
    buf_free(&trace);
    return 0;
}

static void note(const char *letters) { buf_append(&trace, str_from(letters)); }

#define assert_trace(expected) (assert_string_equal(buf_cstr(&trace), expected), trace.len = 0)
#define assert_pass(flags, expected) (loop_run_once(loop, flags), assert_trace(expected))

static void make_readable(Pair pair) { assert_int_equal(write(pair.far, "x", 1), 1); }

static void watch(int fd, LoopEvent event, FileHandler *handler) {
    assert_true(loop_watch(loop, fd, event, handler, NULL));
}

static void note_read(UNUSED Loop *self, UNUSED int fd, UNUSED void *context) { note("r"); }
static void note_write(UNUSED Loop *self, UNUSED int fd, UNUSED void *context) { note("w"); }
static void note_hook(UNUSED Loop *self, void *letters) { note(letters); }
static void note_finalizer(UNUSED void *context) { note("f"); }

static void consume(UNUSED Loop *self, int fd, UNUSED void *context) {
    assert_int_equal(recv(fd, &(char){0}, 1, MSG_DONTWAIT), 1);
    note("c");
}

static int64_t note_once(UNUSED Loop *self, void *letters) {
    note(letters);
    return TIMER_DONE;
}

static int64_t note_always(UNUSED Loop *self, void *letters) {
    note(letters);
    return 0;
}

/* Makes both connections readable. No order between them is promised. */
static void ready_both(FileHandler *handler) {
    make_readable(one);
    make_readable(two);
    watch(one.near, LOOP_READABLE, handler);
    watch(two.near, LOOP_READABLE, handler);
}

static int other_near(int fd) { return fd == one.near ? two.near : one.near; }

/* ---- Descriptors */

static void readiness_is_reported_for_as_long_as_it_lasts(UNUSED void **state) {
    watch(one.near, LOOP_READABLE, consume);
    assert_pass(AT_ONCE, "");
    make_readable(one);
    make_readable(one);
    assert_pass(LOOP_EVERYTHING, "c");
    assert_pass(LOOP_EVERYTHING, "c");
    assert_pass(AT_ONCE, "");
    make_readable(one);
    assert_pass(LOOP_EVERYTHING, "c");
}

static void reading_comes_first_and_each_event_is_watched_by_itself(UNUSED void **state) {
    make_readable(one);
    watch(one.near, LOOP_WRITABLE, note_write);
    watch(one.near, LOOP_READABLE, note_read);
    assert_int_equal(loop_watched(loop, one.near), LOOP_READABLE | LOOP_WRITABLE);
    assert_int_equal(loop_run_once(loop, AT_ONCE), 2);
    assert_trace("rw");

    loop_unwatch(loop, one.near, LOOP_READABLE);
    assert_int_equal(loop_watched(loop, one.near), LOOP_WRITABLE);
    assert_pass(AT_ONCE, "w");
    watch(one.near, LOOP_READABLE, note_read);
    loop_unwatch(loop, one.near, LOOP_WRITABLE);
    assert_pass(AT_ONCE, "r");
    loop_unwatch(loop, one.near, LOOP_READABLE | LOOP_WRITABLE);
    assert_pass(AT_ONCE, "");
}

static void note_context(Loop *self, int fd, void *letters) {
    assert_ptr_equal(self, loop);
    assert_int_equal(fd, one.near);
    note(letters);
}

static void watching_again_replaces_the_handler_and_context(UNUSED void **state) {
    watch(one.near, LOOP_WRITABLE, note_write);
    assert_true(loop_watch(loop, one.near, LOOP_WRITABLE, note_context, "new"));
    assert_pass(AT_ONCE, "new");
}

static void a_full_socket_is_not_writable_but_a_hang_up_wakes_both(UNUSED void **state) {
    static const char block[4096];
    while (send(one.near, block, sizeof block, MSG_DONTWAIT) > 0) continue;
    watch(one.near, LOOP_READABLE, note_read);
    watch(one.near, LOOP_WRITABLE, note_write);
    assert_pass(AT_ONCE, "");
    close(one.far);
    assert_pass(LOOP_EVERYTHING, "rw");
}

static void a_bad_descriptor_is_refused(UNUSED void **state) {
    assert_false(loop_watch(loop, CAPACITY, LOOP_READABLE, note_read, NULL));
    assert_int_equal(errno, ERANGE);
    assert_false(loop_watch(loop, -1, LOOP_READABLE, note_read, NULL));
    loop_unwatch(loop, CAPACITY, LOOP_READABLE);
    close(one.near);
    assert_false(loop_watch(loop, one.near, LOOP_READABLE, note_read, NULL));
    assert_int_equal(loop_watched(loop, one.near), 0);
    assert_pass(AT_ONCE, "");
}

static void unwatch_all(Loop *self, int fd, UNUSED void *context) {
    note("u");
    loop_unwatch(self, fd, LOOP_READABLE | LOOP_WRITABLE);
    loop_unwatch(self, other_near(fd), LOOP_READABLE | LOOP_WRITABLE);
}

static void unwatching_takes_effect_within_the_pass(UNUSED void **state) {
    ready_both(unwatch_all);
    watch(one.near, LOOP_WRITABLE, note_write);
    watch(two.near, LOOP_WRITABLE, note_write);
    assert_pass(AT_ONCE, "u");
}

/* Gives the other descriptor's number to a connection that has nothing to read. */
static void replace_other(Loop *self, int fd, void *context) {
    unwatch_all(self, fd, context);
    int number = other_near(fd);
    assert_int_equal(dup2(fd == one.near ? one.far : two.far, number), number);
    watch(number, LOOP_READABLE, consume);
    assert_int_equal(loop_watched(self, number), LOOP_READABLE);
}

static void a_reused_number_hears_only_of_its_own_events(UNUSED void **state) {
    ready_both(replace_other);
    assert_pass(AT_ONCE, "u");
    assert_pass(AT_ONCE, "");
    assert_int_equal(write(loop_watched(loop, one.near) ? two.near : one.near, "x", 1), 1);
    assert_pass(LOOP_EVERYTHING, "c");
}

static void consume_and_nest(Loop *self, int fd, void *context) {
    consume(self, fd, context);
    note("(");
    loop_run_once(self, LOOP_FILES);
    note(")");
}

static void what_a_nested_pass_handled_is_not_handled_again(UNUSED void **state) {
    ready_both(consume_and_nest);
    assert_pass(AT_ONCE, "c(c())");
    make_readable(two);
    assert_pass(LOOP_EVERYTHING, "c()");
}

static void consume_and_nest_timers(Loop *self, int fd, void *context) {
    consume(self, fd, context);
    loop_run_once(self, LOOP_TIMERS);
}

static void a_nested_pass_without_files_leaves_them_to_the_outer(UNUSED void **state) {
    ready_both(consume_and_nest_timers);
    assert_pass(AT_ONCE, "cc");
}

static void resizing_respects_the_watched_and_the_limit(UNUSED void **state) {
    watch(one.near, LOOP_WRITABLE, note_write);
    assert_false(loop_resize(loop, one.near));
    assert_false(loop_resize(loop, 0));
    if (loop_max_capacity() < INT32_MAX) assert_false(loop_resize(loop, loop_max_capacity() + 1));
    assert_int_equal(loop_capacity(loop), CAPACITY);
    assert_true(loop_resize(loop, one.near + 1));
    assert_true(loop_resize(loop, 1000));
    assert_int_equal(loop_watched(loop, 999), 0);
    assert_pass(AT_ONCE, "w");
    assert_null(loop_create(0));
}

static void grow(Loop *self, int fd, void *context) {
    consume(self, fd, context);
    assert_true(loop_resize(self, loop_capacity(self) + 400));
}

static void shrink(Loop *self, int fd, void *context) {
    unwatch_all(self, fd, context);
    assert_true(loop_resize(self, 1));
}

static void a_handler_may_resize(UNUSED void **state) {
    ready_both(grow);
    assert_pass(AT_ONCE, "cc");
    ready_both(shrink);
    assert_pass(AT_ONCE, "u");
}

static void count_call(UNUSED Loop *self, UNUSED int fd, void *count) { ++*(int *)count; }

static void more_than_a_poll_can_report_take_turns(UNUSED void **state) {
    enum { MOST = 1500 };
    static int fds[MOST], calls[MOST];
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MIN(limit.rlim_max, MOST + CAPACITY);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_true(loop_resize(loop, MIN(loop_max_capacity(), (int)limit.rlim_cur)));

    int count = loop_capacity(loop) - CAPACITY;
    for (int i = 0; i < count; i++) {
        fds[i] = dup(one.near);
        assert_true(loop_watch(loop, fds[i], LOOP_WRITABLE, count_call, &calls[i]));
    }
    loop_run_once(loop, AT_ONCE);
    loop_run_once(loop, AT_ONCE);
    for (int i = 0; i < count; i++) {
        assert_in_range(calls[i], 1, 2);
        loop_unwatch(loop, fds[i], LOOP_WRITABLE);
        close(fds[i]);
    }
}

/* ---- Timers */

static int64_t tick_thrice(UNUSED Loop *self, void *earliest_us) {
    assert_true(clock_monotonic_us() >= *(int64_t *)earliest_us);
    *(int64_t *)earliest_us = clock_monotonic_us() + 3000;
    note("t");
    return trace.len < 3 ? 3 : TIMER_DONE;
}

/* One pass for each tick shows that the wait is neither cut short nor spent spinning. */
static void the_nearest_timer_ends_the_wait_and_is_never_early(UNUSED void **state) {
    loop_add_timer(loop, HOUR_MS, note_once, "far", NULL);
    loop_add_timer(loop, INT64_MAX, note_once, "never", NULL);
    int64_t earliest_us = clock_monotonic_us() + 3000;
    timer = loop_add_timer(loop, 3, tick_thrice, &earliest_us, note_finalizer);
    assert_int_equal(loop_run_once(loop, LOOP_EVERYTHING), 1);
    assert_int_equal(loop_run_once(loop, LOOP_FILES | LOOP_TIMERS | LOOP_WAIT), 1);
    assert_int_equal(loop_run_once(loop, LOOP_TIMERS | LOOP_WAIT), 1);
    assert_trace("tttf");
    assert_false(loop_delete_timer(loop, timer));
}

static void a_timer_without_delay_runs_once_in_each_pass(UNUSED void **state) {
    watch(one.near, LOOP_WRITABLE, note_write);
    loop_add_timer(loop, 0, note_always, "a", NULL);
    loop_add_timer(loop, 0, note_always, "b", NULL);
    for (int i = 0; i < 100; i++) assert_pass(LOOP_EVERYTHING, "wab");
}

static void busy_descriptors_do_not_starve_a_timer(UNUSED void **state) {
    int calls = 0;
    assert_true(loop_watch(loop, one.near, LOOP_WRITABLE, count_call, &calls));
    loop_add_timer(loop, 2, note_once, "t", NULL);
    while (trace.len == 0) loop_run_once(loop, LOOP_EVERYTHING);
    assert_trace("t");
}

static void add_from_hook(Loop *self, void *letters) {
    loop_add_timer(self, 0, note_once, letters, NULL);
}

static void add_from_file(Loop *self, int fd, UNUSED void *context) {
    loop_unwatch(self, fd, LOOP_WRITABLE);
    add_from_hook(self, "F");
}

static int64_t add_from_timer(Loop *self, UNUSED void *context) {
    add_from_hook(self, "T");
    return TIMER_DONE;
}

static void a_timer_made_in_a_pass_waits_for_the_next(UNUSED void **state) {
    loop_before_sleep(loop, add_from_hook, "H");
    watch(one.near, LOOP_WRITABLE, add_from_file);
    loop_add_timer(loop, 0, add_from_timer, NULL, NULL);
    assert_pass(LOOP_EVERYTHING, "");
    assert_pass(LOOP_TIMERS, "HFT");
}

static int64_t delete_timer(Loop *self, UNUSED void *context) {
    assert_true(loop_delete_timer(self, timer));
    assert_false(loop_delete_timer(self, timer));
    note("d");
    return TIMER_DONE;
}

static int64_t nest(Loop *self, UNUSED void *context) {
    note("(");
    loop_run_once(self, LOOP_TIMERS);
    note(")");
    return 0;
}

static void a_timer_may_delete_itself_or_one_that_is_due(UNUSED void **state) {
    timer = loop_add_timer(loop, 0, delete_timer, NULL, note_finalizer);
    assert_pass(AT_ONCE, "df");
    loop_add_timer(loop, 0, delete_timer, NULL, NULL);
    timer = loop_add_timer(loop, 0, note_once, "t", note_finalizer);
    assert_pass(AT_ONCE, "fd");
}

static void a_nested_pass_does_not_enter_a_running_timer(UNUSED void **state) {
    loop_add_timer(loop, 0, nest, NULL, NULL);
    loop_add_timer(loop, 0, note_once, "t", NULL);
    assert_pass(AT_ONCE, "(t)");
    assert_pass(AT_ONCE, "()");
}

static void a_nested_pass_may_delete_the_running_timer(UNUSED void **state) {
    timer = loop_add_timer(loop, 0, nest, NULL, note_finalizer);
    loop_add_timer(loop, 0, delete_timer, NULL, NULL);
    assert_pass(AT_ONCE, "(d)f");
    assert_pass(AT_ONCE, "");
}

static void destroying_the_loop_finalizes_its_timers(UNUSED void **state) {
    loop_add_timer(loop, 0, note_once, "t", note_finalizer);
    loop_add_timer(loop, HOUR_MS, note_once, "t", note_finalizer);
    loop_destroy(loop);
    loop = NULL;
    assert_trace("ff");
}

/* ---- Passes */

static void flags_choose_the_parts_of_a_pass(UNUSED void **state) {
    loop_before_sleep(loop, note_hook, "1");
    loop_before_sleep(loop, note_hook, "2");
    loop_after_sleep(loop, note_hook, "3");
    loop_after_sleep(loop, note_hook, "4");
    watch(one.near, LOOP_WRITABLE, note_write);
    assert_pass(LOOP_TIMERS | LOOP_WAIT, ""); /* which has nothing to wait for */
    loop_add_timer(loop, 0, note_always, "t", NULL);
    assert_pass(LOOP_EVERYTHING, "1234wt");
    assert_pass(LOOP_FILES, "w");
    assert_pass(LOOP_TIMERS, "t");
    assert_pass(LOOP_HOOKS, "1234");
    assert_pass(0, "");
}

static void staying_awake_lasts_for_one_wait(UNUSED void **state) {
    loop_stay_awake(loop);
    assert_pass(AT_ONCE, "");
    assert_pass(LOOP_EVERYTHING, "");
    loop_add_timer(loop, 5, note_once, "t", NULL);
    assert_pass(LOOP_EVERYTHING, "t");
}

static void stop_from_hook(Loop *self, UNUSED void *context) {
    note("s");
    loop_stop(self);
}

static void stopping_ends_the_run_without_a_wait(UNUSED void **state) {
    loop_before_sleep(loop, stop_from_hook, NULL);
    loop_run(loop);
    assert_trace("s");
    loop_run(loop);
    assert_trace("s");
}

static void on_alarm(UNUSED int number) {}

static void a_signal_ends_the_wait_with_no_event(UNUSED void **state) {
    watch(one.near, LOOP_READABLE, consume);
    make_readable(one);
    assert_pass(LOOP_EVERYTHING, "c");
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    struct timeval often = {.tv_usec = 2000};
    setitimer(ITIMER_REAL, &(struct itimerval){often, often}, NULL);
    loop_run_once(loop, LOOP_EVERYTHING);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    assert_trace("");
}

#define LOOP_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(readiness_is_reported_for_as_long_as_it_lasts),
        LOOP_TEST(reading_comes_first_and_each_event_is_watched_by_itself),
        LOOP_TEST(watching_again_replaces_the_handler_and_context),
        LOOP_TEST(a_full_socket_is_not_writable_but_a_hang_up_wakes_both),
        LOOP_TEST(a_bad_descriptor_is_refused),
        LOOP_TEST(unwatching_takes_effect_within_the_pass),
        LOOP_TEST(a_reused_number_hears_only_of_its_own_events),
        LOOP_TEST(what_a_nested_pass_handled_is_not_handled_again),
        LOOP_TEST(a_nested_pass_without_files_leaves_them_to_the_outer),
        LOOP_TEST(resizing_respects_the_watched_and_the_limit),
        LOOP_TEST(a_handler_may_resize),
        LOOP_TEST(more_than_a_poll_can_report_take_turns),
        LOOP_TEST(the_nearest_timer_ends_the_wait_and_is_never_early),
        LOOP_TEST(a_timer_without_delay_runs_once_in_each_pass),
        LOOP_TEST(busy_descriptors_do_not_starve_a_timer),
        LOOP_TEST(a_timer_made_in_a_pass_waits_for_the_next),
        LOOP_TEST(a_timer_may_delete_itself_or_one_that_is_due),
        LOOP_TEST(a_nested_pass_does_not_enter_a_running_timer),
        LOOP_TEST(a_nested_pass_may_delete_the_running_timer),
        LOOP_TEST(destroying_the_loop_finalizes_its_timers),
        LOOP_TEST(flags_choose_the_parts_of_a_pass),
        LOOP_TEST(staying_awake_lasts_for_one_wait),
        LOOP_TEST(stopping_ends_the_run_without_a_wait),
        LOOP_TEST(a_signal_ends_the_wait_with_no_event),
    };
    return cmocka_run_group_tests_name(loop_poller_name(), tests, NULL, NULL);
}
