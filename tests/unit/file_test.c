/* Reading and replacing whole files. */
#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/file.h"
#include "scratch.h"
#include "unit.h"

static void expect_contents(const char *path, const char *expected) {
    Buf contents = {0};
    assert_true(file_read(path, KIB, &contents));
    assert_string_equal(buf_cstr(&contents), expected);
    buf_free(&contents);
}

static struct stat status_of(const char *path) {
    struct stat status;
    assert_int_equal(lstat(path, &status), 0);
    return status;
}

static void reading_stops_at_the_limit(UNUSED void **state) {
    Buf contents = {0};
    assert_true(file_replace("four", STR("1234")));
    assert_true(file_read("four", 4, &contents));
    assert_false(file_read("four", 3, &contents));
    assert_int_equal(errno, EFBIG);
    assert_false(file_read("/dev/zero", MIB, &contents));
    assert_int_equal(errno, EFBIG);
    assert_false(file_read(".", MIB, &contents));
    assert_int_equal(errno, EISDIR);
    buf_free(&contents);
}

static void a_new_file_is_private_and_an_old_one_keeps_its_access(UNUSED void **state) {
    assert_true(file_replace("owned", STR("old")));
    assert_int_equal(status_of("owned").st_mode & 0777, 0600);

    assert_int_equal(chmod("owned", 0640), 0);
    if (geteuid() == 0) assert_int_equal(chown("owned", 1, 2), 0);
    struct stat before = status_of("owned");
    assert_true(file_replace("owned", STR("new")));
    expect_contents("owned", "new");
    assert_int_equal(status_of("owned").st_mode, before.st_mode);
    assert_int_equal(status_of("owned").st_uid, before.st_uid);
    assert_int_equal(status_of("owned").st_gid, before.st_gid);
}

static void a_link_stays_a_link(UNUSED void **state) {
    assert_int_equal(symlink("target", "link"), 0);
    assert_false(file_replace("link", STR("dangling")));
    assert_true(file_replace("target", STR("old")));
    assert_true(file_replace("link", STR("new")));
    assert_true(S_ISLNK(status_of("link").st_mode));
    expect_contents("target", "new");
}

static void a_special_file_is_left_alone(UNUSED void **state) {
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_false(file_replace("pipe", STR("text")));
    assert_true(S_ISFIFO(status_of("pipe").st_mode));
}

static void a_failed_write_leaves_the_old_file_and_no_other(UNUSED void **state) {
    assert_true(file_replace("full", STR("old")));
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, usual.rlim_max}), 0);
    bool replaced = file_replace("full", STR("more than four bytes"));
    int cause = errno;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);

    assert_false(replaced);
    assert_int_equal(cause, EFBIG);
    expect_contents("full", "old");
    glob_t others;
    assert_int_equal(glob("full?*", 0, NULL, &others), GLOB_NOMATCH);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reading_stops_at_the_limit),
        cmocka_unit_test(a_new_file_is_private_and_an_old_one_keeps_its_access),
        cmocka_unit_test(a_link_stays_a_link),
        cmocka_unit_test(a_special_file_is_left_alone),
        cmocka_unit_test(a_failed_write_leaves_the_old_file_and_no_other),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
