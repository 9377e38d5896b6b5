/* The crash report, after real faults in a child process. */
#include "server/crash.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/worker.h"
#include "unit.h"

/* Runs `fault` in a child, which must die of the signal, and returns the child's log. */
static const char *report_of(void (*fault)(void *unused), int signal_number) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        setrlimit(RLIMIT_STACK, &(struct rlimit){MIB, MIB});
        crash_register_settings();
        crash_install();
        fault(NULL);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    static char text[64 * KIB];
    size_t len = 0;
    for (ssize_t got; (got = read(ends[0], text + len, sizeof text - 1 - len)) > 0;) len += got;
    text[len] = '\0';
    close(ends[0]);

    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status));
    assert_int_equal(WTERMSIG(status), signal_number);
    assert_non_null(strstr(text, "End of the crash report"));
    return text;
}

static void write_to_guard_page(UNUSED void *unused) {
    volatile char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = 1;
}

static void a_fault_names_the_static_function(UNUSED void **state) {
    const char *report = report_of(write_to_guard_page, SIGSEGV);
    assert_non_null(strstr(report, "crashed by signal: 11 (SIGSEGV)"));
    assert_non_null(strstr(report, "Faulting address: 0x"));
    assert_non_null(strstr(report, "write_to_guard_page at "));
}

static void fault_on_the_worker(UNUSED void *unused) {
    worker_submit(worker_for_chores(), write_to_guard_page, NULL);
    worker_drain(worker_for_chores());
}

static void a_fault_on_the_background_thread_is_reported(UNUSED void **state) {
    assert_non_null(strstr(report_of(fault_on_the_worker, SIGSEGV), "write_to_guard_page at "));
}

static void overflow_the_stack(void *outer) {
    /* Through a volatile pointer, so that the compiler cannot make a loop of it. */
    static void (*volatile again)(void *) = overflow_the_stack;
    again((void *)&outer);
}

static void a_full_stack_is_reported(UNUSED void **state) {
    assert_non_null(strstr(report_of(overflow_the_stack, SIGSEGV), "overflow_the_stack at "));
}

static void break_an_invariant(void *unused) { ASSERT(unused != NULL); }

static void a_failed_assertion_is_followed_by_a_trace(UNUSED void **state) {
    const char *cause = strstr(report_of(break_an_invariant, SIGABRT), "'unused != NULL' is false");
    assert_true(cause && strstr(cause, "break_an_invariant at "));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fault_names_the_static_function),
        cmocka_unit_test(a_fault_on_the_background_thread_is_reported),
        cmocka_unit_test(a_full_stack_is_reported),
        cmocka_unit_test(a_failed_assertion_is_followed_by_a_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
