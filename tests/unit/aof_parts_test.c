/* Reading the log after every tear that a crash can make, and after every flipped byte. */
#include <fcntl.h>

#include "base/file.h"
#include "persist/aof/parts.h"
#include "scratch.h"
#include "unit.h"

enum { SECTOR = 512, MAX_ENTRIES = 64 };

#define INCR "*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n"
#define MULTI "*1\r\n$5\r\nMULTI\r\n"
#define EXEC "*1\r\n$4\r\nexec\r\n"
#define SELECT "*2\r\n$6\r\nselect\r\n$1\r\n0\r\n"

/* ---- Making a log ---- */

static struct {
    Buf bytes;
    size_t starts[MAX_ENTRIES], count;
    size_t synced;
} made;

static int forget_log(UNUSED void **state) {
    buf_free(&made.bytes);
    made.count = made.synced = 0;
    return 0;
}

static void add_entry(Str bytes) {
    made.starts[made.count++] = made.bytes.len;
    buf_append(&made.bytes, bytes);
}

static void add_batch(Str commands) {
    char line[AOF_BATCH_LINE_MAX];
    add_entry((Str){line, aof_batch_annotate(line, commands, made.bytes.len - made.synced)});
    buf_append(&made.bytes, commands);
}

static void add_set(void (*add)(Str bytes), size_t len, char filling) {
    Buf command = {0};
    buf_printf(&command, "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$%zu\r\n", len);
    memset(buf_reserve(&command, len), filling, len);
    command.len += len;
    buf_append(&command, STR("\r\n"));
    add(buf_str(&command));
    buf_free(&command);
}

static size_t entry_around(size_t offset) {
    size_t index = made.count - 1;
    while (made.starts[index] > offset) index--;
    return made.starts[index];
}

static void make_mixed_log(void) {
    add_batch(STR(SELECT INCR));
    add_entry(STR("#TS:1700000000\r\n"));
    add_entry(STR(INCR));
    add_entry(STR(MULTI INCR "#TS:1700000001\r\n" INCR EXEC));
    add_batch(STR(""));
    add_batch(STR(MULTI INCR INCR EXEC INCR));
    add_set(add_entry, 12, '#');
    add_set(add_batch, 100, '\0');
}

/* ---- Reading it ---- */

static uint64_t played_bytes;

static void begin_file(UNUSED AofPlayer *player, UNUSED const char *path,
                       UNUSED const RdbReport *rdb) {}

static bool play(UNUSED AofPlayer *player, Str *entries, UNUSED Buf *cause) {
    played_bytes += entries->len;
    *entries = str_skip(*entries, entries->len);
    return true;
}

/* Not truncating first spares the file system a flush each time. */
static void put(const char *path, Str bytes) {
    int fd = open(path, O_WRONLY | O_CREAT, S_IRWXU);
    assert_true(file_write_all(fd, bytes));
    assert_int_equal(ftruncate(fd, (off_t)bytes.len), 0);
    close(fd);
}

static AofFinding read_parts(const AofParts *parts) {
    played_bytes = 0;
    AofFinding finding =
        aof_parts_play(parts, &(AofPlayer){.begin_file = begin_file, .play = play});
    buf_free(&finding.cause);
    return finding;
}

/* Nothing of the flawed entry, or after it, may have been played. */
static void expect_flaw(Str bytes, AofFlaw flaw, size_t offset) {
    put("log", bytes);
    AofFinding finding = read_parts(&(AofParts){&(AofPart){.path = "log"}, 1});
    assert_int_equal(finding.flaw, flaw);
    assert_int_equal(finding.offset, offset);
    assert_int_equal(played_bytes, offset);
}

static void expect_flaw_with_zeros(size_t from, size_t to, AofFlaw flaw) {
    Buf bytes = {0};
    buf_append(&bytes, buf_str(&made.bytes));
    buf_reserve(&bytes, to);
    memset(bytes.ptr + from, 0, to - from);
    bytes.len = MAX(bytes.len, to);
    expect_flaw(buf_str(&bytes), flaw, entry_around(from));
    buf_free(&bytes);
}

static void expect_damage_from_flip(size_t offset, unsigned bits) {
    uint8_t *byte = (uint8_t *)made.bytes.ptr + offset;
    *byte ^= bits;
    /* A last byte of zero is just what a tear can leave. */
    bool is_tear = offset == made.bytes.len - 1 && *byte == 0;
    /* "#B\n" is a comment, and the damage begins after it. */
    size_t start = entry_around(offset);
    if (*byte == '\n' && offset > start && offset <= start + 2) start = offset + 1;
    expect_flaw(buf_str(&made.bytes), is_tear ? FLAW_TORN : FLAW_DAMAGE, start);
    *byte ^= bits;
}

/* ---- Tests ---- */

static void the_checksum_is_crc32c(UNUSED void **state) {
    assert_int_equal(aof_batch_crc(aof_batch_crc(0, STR("1234")), STR("56789")), 0xe3069283);
}

static void a_cut_at_any_byte_is_a_tear(UNUSED void **state) {
    make_mixed_log();
    for (size_t len = 0; len < made.bytes.len; len++) {
        size_t start = entry_around(len);
        expect_flaw((Str){made.bytes.ptr, len}, start == len ? FLAW_NONE : FLAW_TORN, start);
    }
    expect_flaw(buf_str(&made.bytes), FLAW_NONE, made.bytes.len);
}

static void zeros_from_any_byte_on_are_a_tear(UNUSED void **state) {
    make_mixed_log();
    for (size_t from = 0; from < made.bytes.len; from++) {
        expect_flaw_with_zeros(from, made.bytes.len, FLAW_TORN);
        expect_flaw_with_zeros(from, 4 * KIB, FLAW_TORN);
    }
}

static void any_other_value_of_any_byte_is_damage(UNUSED void **state) {
    add_batch(STR(SELECT INCR));
    add_batch(STR(""));
    add_batch(STR(MULTI INCR EXEC));
    for (size_t offset = 0; offset < made.bytes.len; offset++)
        for (unsigned bits = 1; bits <= UINT8_MAX; bits++) expect_damage_from_flip(offset, bits);
}

static void a_value_of_zeros_does_not_make_a_flip_pass_for_a_hole(UNUSED void **state) {
    add_batch(STR(INCR));
    add_set(add_batch, 3 * SECTOR, '\0');
    for (size_t offset = made.starts[1]; offset < made.bytes.len; offset++) {
        uint8_t byte = (uint8_t)made.bytes.ptr[offset];
        expect_damage_from_flip(offset, byte ? byte : 1);
    }
}

static void a_hole_is_a_tear_only_where_nothing_was_synced(UNUSED void **state) {
    for (size_t i = 0; i < 40; i++) {
        if (i == 20) made.synced = made.bytes.len;
        add_set(add_batch, i * i, 'v');
    }
    for (size_t from = 0; from < made.bytes.len; from += SECTOR)
        expect_flaw_with_zeros(from, MIN(from + SECTOR, made.bytes.len),
                               from < made.synced ? FLAW_DAMAGE : FLAW_TORN);
    /* The sector that a write began in may have reached the disk only as it was before. */
    for (size_t i = 20; i < made.count; i++)
        expect_flaw_with_zeros(made.starts[i], (made.starts[i] / SECTOR + 1) * SECTOR, FLAW_TORN);
    expect_flaw_with_zeros(made.starts[30] + 100, made.starts[30] + 120, FLAW_DAMAGE);

    made.synced = made.bytes.len;
    add_batch(STR(""));
    expect_flaw_with_zeros(made.starts[39], made.starts[39] + SECTOR, FLAW_DAMAGE);
}

static void a_hole_before_plain_commands_is_damage(UNUSED void **state) {
    add_set(add_batch, 4 * SECTOR, 'v');
    add_entry(STR("#TS:1700000000\r\n"));
    add_set(add_entry, 4 * SECTOR, 'v');
    for (size_t i = 0; i < 50; i++) add_entry(STR(INCR));
    expect_flaw_with_zeros(SECTOR, 2 * SECTOR, FLAW_DAMAGE);
    expect_flaw_with_zeros(made.starts[4], made.starts[4] + SECTOR, FLAW_DAMAGE);
}

static void what_an_unfinished_plain_entry_would_hide_makes_it_damage(UNUSED void **state) {
    const Str entries[] = {STR(MULTI INCR), STR(MULTI MULTI EXEC), STR("*1\r\n$999\r\nx\r\n")};
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        forget_log(NULL);
        add_entry(entries[i]);
        add_batch(STR(INCR));
        expect_flaw(buf_str(&made.bytes), FLAW_DAMAGE, 0);
    }
}

static void entries_may_be_larger_than_the_window(UNUSED void **state) {
    add_set(add_entry, MIB, 'v');
    add_set(add_batch, MIB, 'v');
    add_entry(STR(MULTI));
    while (made.bytes.len < 3 * MIB) buf_append(&made.bytes, STR(INCR));
    expect_flaw(buf_str(&made.bytes), FLAW_TORN, made.starts[2]);
    buf_append(&made.bytes, STR(EXEC));
    expect_flaw(buf_str(&made.bytes), FLAW_NONE, made.bytes.len);
}

static void only_the_last_increment_that_holds_anything_may_be_torn(UNUSED void **state) {
    AofPart files[] = {{.path = "first"}, {.path = "second"}};
    AofParts parts = {files, COUNT_OF(files)};
    put("first", STR(INCR "*2\r"));
    put("second", STR(""));
    assert_int_equal(read_parts(&parts).flaw, FLAW_TORN);
    put("second", STR(INCR));
    assert_int_equal(read_parts(&parts).flaw, FLAW_DAMAGE);
    put("second", STR("\0\0"));
    assert_int_equal(read_parts(&parts).flaw, FLAW_TORN);
    assert_int_equal(read_parts(&parts).tail_bytes, 5);
    files[0].is_base = true;
    assert_int_equal(read_parts(&parts).flaw, FLAW_DAMAGE);
}

#define TEST(function) cmocka_unit_test_teardown(function, forget_log)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_checksum_is_crc32c),
        TEST(a_cut_at_any_byte_is_a_tear),
        TEST(zeros_from_any_byte_on_are_a_tear),
        TEST(any_other_value_of_any_byte_is_damage),
        TEST(a_value_of_zeros_does_not_make_a_flip_pass_for_a_hole),
        TEST(a_hole_is_a_tear_only_where_nothing_was_synced),
        TEST(a_hole_before_plain_commands_is_damage),
        TEST(what_an_unfinished_plain_entry_would_hide_makes_it_damage),
        TEST(entries_may_be_larger_than_the_window),
        TEST(only_the_last_increment_that_holds_anything_may_be_torn),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
