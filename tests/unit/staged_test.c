/* Staged files, and long strings in them. */
#include "persist/staged.h"

#include <errno.h>
#include <lzf.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/random.h"
#include "persist/rdb/format.h"
#include "persist/snapshot/long_string.h"
#include "scratch.h"
#include "unit.h"

enum { PART_BYTES = 50000, PARTS = 5, STRING_BYTES = PARTS * PART_BYTES - 7 };

static Staged staged;
static Buf contents;

static void begin(const char *path) {
    staged_init(&staged, path, true);
    staged_create(&staged);
}

static Str publish(const char *path) {
    staged_sync(&staged);
    staged_rename(&staged);
    staged_close(&staged);
    assert_int_equal(staged.error, 0);
    contents.len = 0;
    assert_true(file_read(path, SIZE_MAX, &contents));
    assert_int_equal(staged.size, contents.len);
    assert_int_equal(staged.checksum, rdb_checksum(0, buf_str(&contents)));
    return buf_str(&contents);
}

static void filling_in_keeps_the_checksum_right(UNUSED void **state) {
    static const char zeros[MIB];
    for (size_t len = 4; len <= sizeof zeros; len += 1 + random_below(3 * len)) {
        size_t offset = random_below(len - 3);
        begin("file");
        staged_append(&staged, STR("head"));
        staged_append(&staged, (Str){zeros, len});
        staged_fill_in(&staged, 4 + offset, STR("fill"));
        staged_append(&staged, STR("tail"));
        assert_memory_equal(publish("file").ptr + 4 + offset, "fill", 4);
    }
}

static void spooled_bytes_come_back_in_any_order(UNUSED void **state) {
    begin("file");
    Spooled last = staged_spool(&staged, STR("three")), middle = staged_spool(&staged, STR("two "));
    staged_append(&staged, STR("one "));
    staged_append_spooled(&staged, middle);
    staged_append_spooled(&staged, last);
    assert_true(str_equal(publish("file"), STR("one two three")));
}

static void a_failure_keeps_the_old_file_and_leaves_no_other(UNUSED void **state) {
    assert_int_equal(mkdir("kept", S_IRWXU), 0);
    assert_true(file_replace("kept/file", STR("old")));
    begin("kept/file");
    staged_spool(&staged, STR("later"));
    staged_append(&staged, STR("new"));
    staged.error = EIO;
    staged_rename(&staged);
    staged_close(&staged);
    contents.len = 0;
    assert_true(file_read("kept/file", SIZE_MAX, &contents));
    assert_true(str_equal(buf_str(&contents), STR("old")));
    assert_int_equal(unlink("kept/file"), 0);
    assert_int_equal(rmdir("kept"), 0);

    begin("kept/file");
    staged_close(&staged);
    assert_int_equal(staged.error, ENOENT);
}

static void a_leftover_is_replaced_by_a_private_file(UNUSED void **state) {
    assert_true(file_replace("file" STAGED_SUFFIX, STR("left by a crash")));
    assert_int_equal(chmod("file" STAGED_SUFFIX, 0644), 0);
    begin("file");
    assert_int_equal(publish("file").len, 0);
    struct stat status;
    assert_int_equal(stat("file", &status), 0);
    assert_int_equal(status.st_mode & (S_IRWXG | S_IRWXO), 0);
    assert_int_equal(access("file" STAGED_SUFFIX, F_OK), -1);
}

static void a_change_of_directory_moves_nothing(UNUSED void **state) {
    assert_int_equal(mkdir("elsewhere", S_IRWXU), 0);
    staged_init(&staged, "settled", false);
    assert_int_equal(chdir("elsewhere"), 0);
    staged_create(&staged);
    publish("../settled");
    assert_int_equal(chdir(".."), 0);
}

/* Each bit of `noisy` makes one part incompressible. */
static void a_long_string_is_one_lzf_stream_or_plain(UNUSED void **state) {
    enum { PLAIN_PREFIX = 5, LZF_PREFIX = 15 };
    static char text[STRING_BYTES], unpacked[STRING_BYTES];
    Buf scratch = {0};
    for (unsigned noisy = 0; noisy < 1 << PARTS; noisy++) {
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = (char)(noisy >> (i / PART_BYTES) & 1 ? random_next() : i % 11);
        begin("file");
        LongString string = {.len = sizeof text, .compresses = true};
        for (size_t at = 0; at < sizeof text; at += PART_BYTES)
            long_string_append(&string, &staged,
                               (Str){text + at, MIN(sizeof text - at, PART_BYTES)}, &scratch);
        Str file = publish("file");
        if (noisy & 1) {
            assert_true(str_equal(str_skip(file, PLAIN_PREFIX), (Str){text, sizeof text}));
            continue;
        }
        Str stream = str_skip(file, LZF_PREFIX);
        assert_int_equal(__builtin_bswap64(load_u64(file.ptr + 2)), stream.len);
        assert_int_equal(lzf_decompress(stream.ptr, (unsigned)stream.len, unpacked, sizeof text),
                         sizeof text);
        assert_memory_equal(unpacked, text, sizeof text);
    }
    buf_free(&scratch);
}

static void a_string_too_long_for_liblzf_is_plain(UNUSED void **state) {
    static const char zeros[PART_BYTES];
    LongString string = {.len = UINT32_MAX, .compresses = true};
    Buf scratch = {0};
    begin("file");
    long_string_append(&string, &staged, (Str){zeros, sizeof zeros}, &scratch);
    assert_memory_equal(publish("file").ptr, "\x80\xff\xff\xff\xff", 5);
    buf_free(&scratch);
}

int main(void) {
    random_seed(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filling_in_keeps_the_checksum_right),
        cmocka_unit_test(spooled_bytes_come_back_in_any_order),
        cmocka_unit_test(a_failure_keeps_the_old_file_and_leaves_no_other),
        cmocka_unit_test(a_leftover_is_replaced_by_a_private_file),
        cmocka_unit_test(a_change_of_directory_moves_nothing),
        cmocka_unit_test(a_long_string_is_one_lzf_stream_or_plain),
        cmocka_unit_test(a_string_too_long_for_liblzf_is_plain),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
