/* The log's format, levels and file. */
#include "base/log.h"

#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "unit.h"

#define DATE "[0-3][0-9] [A-Z][a-z][a-z] 2??? ??:??:??.[0-9][0-9][0-9]"

static char path[] = "/tmp/shrike-log-XXXXXX";

/* Takes the file away, as logrotate does, and returns what it held. */
static const char *rotate(void) {
    static char text[8 * KIB];
    FILE *file = fopen(path, "r");
    if (!file) return "";
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    unlink(path);
    return text;
}

/* The glob describes what follows the pid. */
static void assert_logged(pid_t pid, const char *glob) {
    char *rest;
    const char *text = rotate();
    assert_int_equal(strtol(text, &rest, 10), pid);
    if (fnmatch(glob, rest, FNM_NOESCAPE) != 0) fail_msg("'%s' is not like '%s'", text, glob);
}

static void lines_have_the_format_of_redis(UNUSED void **state) {
    log_notice("%d keys", 7);
    assert_logged(getpid(), ":M " DATE " [*] 7 keys\n");
    log_set_role('S');
    log_warning("careful");
    log_set_role('M');
    assert_logged(getpid(), ":S " DATE " # careful\n");
}

static void the_level_drops_lesser_lines(UNUSED void **state) {
    log_verbose("dropped");
    log_set_level(LEVEL_NOTHING);
    log_warning("dropped");
    assert_string_equal(rotate(), "");
    log_set_level(LEVEL_DEBUG);
    log_debug("one");
    log_verbose("two");
    log_set_level(LEVEL_NOTICE);
    assert_logged(getpid(), ":M " DATE " . one\n* - two\n");
}

static void control_characters_are_escaped(UNUSED void **state) {
    log_notice("%s", "a\r\n\x1b\x7f%s \xc3\xa9");
    assert_logged(getpid(), ":M " DATE " [*] a\\x0d\\x0a\\x1b\\x7f%s \xc3\xa9\n");
}

static void a_long_message_is_cut(UNUSED void **state) {
    char message[2 * LOG_MAX_MESSAGE] = {0};
    memset(message, '\n', sizeof message - 1);
    log_notice("%s", message);
    assert_int_equal(strlen(strchr(rotate(), '\\')), LOG_MAX_MESSAGE * strlen("\\x0a") + 1);
}

static void a_bad_file_is_refused_and_errno_survives_a_line(UNUSED void **state) {
    assert_false(log_set_file("/"));
    log_notice("still here");
    assert_int_equal(errno, EISDIR);
    assert_logged(getpid(), "* still here\n");
}

static void a_signal_handler_can_log(UNUSED void **state) {
    log_from_signal("one", " and\n", "two", NULL);
    assert_logged(getpid(), ":signal-handler ([1-9]*) one and\\x0atwo\n");
}

static void a_panic_is_logged_at_any_level_and_aborts(UNUSED void **state) {
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        log_set_level(LEVEL_NOTHING);
        panic("broken %s", "invariant");
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    assert_logged(child, ":M " DATE " # broken invariant\n");
}

static int set_up(UNUSED void **state) {
    return close(mkstemp(path)) == 0 && log_set_file(path) ? 0 : -1;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_have_the_format_of_redis),
        cmocka_unit_test(the_level_drops_lesser_lines),
        cmocka_unit_test(control_characters_are_escaped),
        cmocka_unit_test(a_long_message_is_cut),
        cmocka_unit_test(a_bad_file_is_refused_and_errno_survives_a_line),
        cmocka_unit_test(a_signal_handler_can_log),
        cmocka_unit_test(a_panic_is_logged_at_any_level_and_aborts),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
