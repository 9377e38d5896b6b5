/* What the reader of dumps tells its caller. The Tcl tests cover what it puts in the store. */
#include "persist/rdb/read.h"

#include <errno.h>

#include "base/buf.h"
#include "base/heap.h"
#include "event/cron.h"
#include "store/flush.h"
#include "store/gate.h"
#include "store/store.h"
#include "types/hash/hash.h"
#include "types/list/list.h"
#include "unit.h"

#define LONG_AGO "\x05\0\0\0\0\0\0\0"
#define FAR_OFF "\0\0\0\0\0\0\0\x01"

// clang-format off
static const char small_body[] =
    "REDIS0012"
    "\xfa\x09redis-ver\x05" "7.4.\n" "\xfa\x05" "ctime\xc1\x39\x30" "\xfa\x08" "aof-base\xc0\x01"
    "\xfc" LONG_AGO "\0\x04gone\x01v"
    "\xfe\x03"
    "\xfc" FAR_OFF "\x01\x04list\x01\x01v"
    "\x16\x04hash\x01\x05\x01" "f\x01v";
// clang-format on

static Buf file;

static void begin_file(void) {
    file.len = 0;
    buf_append(&file, (Str){small_body, sizeof small_body - 1});
}

static DumpIdentity end_file(void) {
    buf_append(&file, STR("\xff"));
    uint64_t checksum = rdb_checksum(0, buf_str(&file));
    buf_append(&file, (Str){(const char *)&checksum, sizeof checksum});
    return (DumpIdentity){file.len, checksum};
}

/* A source of unknown size, which is interrupted before each piece. */
typedef struct {
    RdbSource source;
    Str left;
    size_t step;
    bool was_interrupted;
} Pipe;

static ssize_t read_pipe(RdbSource *source, char *to, size_t room) {
    Pipe *pipe = CONTAINER_OF(source, Pipe, source);
    pipe->was_interrupted = !pipe->was_interrupted;
    if (pipe->was_interrupted || pipe->left.len == 0) {
        errno = pipe->was_interrupted ? EINTR : EIO;
        return -1;
    }
    Str piece = str_head(pipe->left, MIN(room, pipe->step));
    memcpy(to, piece.ptr, piece.len);
    pipe->left = str_skip(pipe->left, piece.len);
    return (ssize_t)piece.len;
}

static bool read_file(size_t step, RdbReadOptions options, RdbReport *report) {
    Pipe pipe = {{read_pipe, UINT64_MAX}, buf_str(&file), step, false};
    return rdb_read_from(&pipe.source, options, report);
}

static int empty_store(UNUSED void **state) {
    for (int i = 0; i < db_count(); i++) flush_aloud(db_at(i), false);
    flush_collect(SLICE_ENDLESS);
    buf_free(&file);
    return heap_used() != 0;
}

static void the_report_describes_the_file_and_not_what_follows(UNUSED void **state) {
    begin_file();
    DumpIdentity identity = end_file();
    buf_append(&file, STR("*1\r\n$4\r\nPING\r\n"));
    RdbReport report;
    assert_true(read_file(KIB, (RdbReadOptions){0}, &report));
    assert_memory_equal(&report.identity, &identity, sizeof identity);
    assert_int_equal(report.version, 12);
    assert_string_equal(report.writer, "Redis 7.4.?");
    assert_int_equal(report.created_s, 12345);
    assert_true(report.is_log_base && report.has_checksum);
    assert_memory_equal(&report.counts, (&(RdbCounts){1, 1, 2}), sizeof report.counts);
}

static void count_loaded(UNUSED GateWatcher *watcher, UNUSED Db *db, UNUSED Key key,
                         const Event *event) {
    assert_true(event_is_change(event));
    function_called();
}

static void a_base_keeps_what_has_expired_and_the_gate_hears_of_it(UNUSED void **state) {
    begin_file();
    end_file();
    GateWatcher watcher = {.after_event = count_loaded};
    uint64_t changes = gate_change_count();
    gate_watch(&watcher);
    expect_function_calls(count_loaded, 3);
    assert_true(read_file(1, (RdbReadOptions){.keeps_expired = true}, &(RdbReport){0}));
    gate_unwatch(&watcher);
    assert_int_equal(db_size(db_at(0)), 1);
    Value hash = record_value(db_glance(db_at(3), key_named(STR("hash"))));
    assert_int_equal(hash_count(&hash), 1);
    assert_int_equal(gate_change_count(), changes);
}

static void a_census_counts_any_database_and_keeps_nothing(UNUSED void **state) {
    begin_file();
    buf_append(&file, STR("\xfe\x80\x7f\0\0\0\0\x01k\x01v"));
    end_file();
    static RdbCensus census;
    assert_true(read_file(KIB, (RdbReadOptions){.census = &census}, &(RdbReport){0}));
    assert_int_equal(heap_used(), 0);
    assert_int_equal(census.by_type[TYPE_STRING], 2);
    assert_int_equal(census.by_type[TYPE_HASH], 1);
    assert_memory_equal(&census.by_database[3], (&(RdbCounts){2, 1, 1}), sizeof(RdbCounts));
    assert_int_equal(census.by_database[RDB_CENSUS_DATABASES].keys, 1);
}

static void a_long_string_comes_whole_from_a_source_of_unknown_size(UNUSED void **state) {
    begin_file();
    buf_append(&file, STR("\0\x01k\x80\0\x30\0\0"));
    size_t start = file.len;
    for (size_t i = 0; i < 3 * MIB; i++) buf_append_char(&file, (char)(i % 251));
    end_file();
    assert_true(read_file(9973, (RdbReadOptions){0}, &(RdbReport){0}));
    Str value = record_string(db_glance(db_at(3), key_named(STR("k"))));
    assert_true(str_equal(value, (Str){file.ptr + start, 3 * MIB}));
}

static void a_false_length_ends_with_the_source(UNUSED void **state) {
    begin_file();
    buf_append(&file, STR("\0\x01k\x81\xff\xff\xff\xff\xff\xff\xff\xff and no more"));
    RdbReport report;
    assert_false(read_file(KIB, (RdbReadOptions){0}, &report));
    assert_non_null(strstr(report.error, strerror(EIO)));
}

#define TEST(name) cmocka_unit_test_teardown(name, empty_store)

int main(void) {
    hash_init_seeded(1);
    clock_advance();
    Loop *loop = loop_create(1);
    cron_init(loop);
    value_register_class(TYPE_HASH, &hash_class);
    value_register_class(TYPE_LIST, &list_class);
    store_register();
    store_start();
    const struct CMUnitTest tests[] = {
        TEST(the_report_describes_the_file_and_not_what_follows),
        TEST(a_base_keeps_what_has_expired_and_the_gate_hears_of_it),
        TEST(a_census_counts_any_database_and_keeps_nothing),
        TEST(a_long_string_comes_whole_from_a_source_of_unknown_size),
        TEST(a_false_length_ends_with_the_source),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    loop_destroy(loop);
    return failures;
}
