/* The encoder's compression, and its writing of a stream in steps. */
#include <lzf.h>

#include "base/hash.h"
#include "base/heap.h"
#include "base/mem.h"
#include "base/random.h"
#include "persist/rdb/expand.h"
#include "persist/rdb/put.h"
#include "persist/rdb/write_stream.h"
#include "types/forms.h"
#include "types/stream/group.h"
#include "unit.h"

enum { TEXT_MAX = 300, ENTRIES = 20000 };

/* Letters, which repeat after `period` of them. */
static Str random_text(char *text, size_t len, size_t period) {
    for (size_t i = 0; i < len; i++)
        text[i] = (char)(i < period ? 'A' + (int)random_below(58) : text[i - period]);
    return (Str){text, len};
}

static size_t take_length(const uint8_t **at) {
    size_t first = *(*at)++;
    return first < RDB_LENGTH_14 ? first : (first - RDB_LENGTH_14) << 8 | *(*at)++;
}

/* Writes the strings again, with none compressed. */
static void expand(Str bytes, RdbOutput *out) {
    for (const uint8_t *at = (const uint8_t *)bytes.ptr, *end = at + bytes.len; at < end;) {
        char text[TEXT_MAX];
        bool is_compressed = *at == RDB_STRING_LZF;
        at += is_compressed;
        size_t stored = take_length(&at), len = is_compressed ? take_length(&at) : stored;
        if (is_compressed) assert_int_equal(lzf_decompress(at, stored, text, sizeof text), len);
        else memcpy(text, at, len);
        rdb_put_string(out, (Str){text, len});
        at += stored;
    }
}

static void compression_loses_nothing_and_never_adds(UNUSED void **state) {
    RdbOutput out = rdb_output(DIALECT_REDIS), again = out;
    Buf scratch = {0};
    for (int round = 0; round < 3000; round++) {
        for (uint64_t count = 1 + random_below(round % 2 ? 1 : 40); count > 0; count--) {
            char text[TEXT_MAX];
            rdb_put_string(&out, random_text(text, random_below(TEXT_MAX), 1 + random_below(200)));
        }
        Buf plain = {0};
        buf_append(&plain, buf_str(&out.bytes));
        rdb_output_compress(&out, &scratch);
        assert_true(out.bytes.len <= plain.len);
        expand(buf_str(&out.bytes), &again);
        assert_true(str_equal(buf_str(&again.bytes), buf_str(&plain)));
        buf_free(&plain);
        rdb_output_free(&out);
        rdb_output_free(&again);
    }
    buf_free(&scratch);
}

/* Both blocks have their exact sizes, so that a sanitizer sees a step outside either. */
static void expect_as_liblzf(Str packed, size_t len) {
    char expected[TEXT_MAX + 1], *text = mem_alloc(len + EXPAND_SLACK);
    char *copy = memcpy(mem_alloc(packed.len), packed.ptr, packed.len);
    bool is_sound = lzf_decompress(packed.ptr, packed.len, expected, len) == len;
    assert_int_equal(expand_lzf((Str){copy, packed.len}, text, len), is_sound);
    if (is_sound) assert_memory_equal(text, expected, len);
    mem_free(copy);
    mem_free(text);
}

static void expansion_agrees_with_liblzf_on_sound_and_damaged_input(UNUSED void **state) {
    for (int round = 0; round < 10000; round++) {
        char text[TEXT_MAX], packed[2 * TEXT_MAX];
        size_t len = 2 + random_below(TEXT_MAX - 1);
        random_text(text, len, 1 + random_below(40));
        for (uint64_t breaks = random_below(40); breaks > 0; breaks--) text[random_below(len)]++;
        size_t size = lzf_compress(text, len, packed, sizeof packed);
        expect_as_liblzf((Str){packed, size}, len);
        expect_as_liblzf((Str){packed, size}, round % 2 ? len + 1 : len - 1);
        expect_as_liblzf((Str){packed, 1 + random_below(size)}, len);
        packed[random_below(size)] = (char)random_below(256);
        expect_as_liblzf((Str){packed, size}, len);
    }
}

static void compression_resumes_after_a_run_that_does_not_yield(UNUSED void **state) {
    RdbOutput out = rdb_output(DIALECT_REDIS);
    Buf scratch = {0};
    char text[TEXT_MAX];
    for (int i = 0; i < 5000; i++) rdb_put_string(&out, random_text(text, TEXT_MAX, TEXT_MAX));
    size_t stubborn = out.bytes.len;
    for (int i = 0; i < 1000; i++) rdb_put_string(&out, random_text(text, TEXT_MAX, 1));
    rdb_output_compress(&out, &scratch);
    assert_in_range(out.bytes.len, stubborn, stubborn + 100UL * TEXT_MAX);
    rdb_output_free(&out);
    buf_free(&scratch);
}

/* Each of its lists is long. */
static Stream *crowded_stream(void) {
    Stream *stream = stream_create();
    producers_configure(&stream->producers, 1000, ENTRIES);
    Group *group = group_create(stream, STR("g"));
    consumer_create(group, STR("busy"), 1);
    for (uint64_t number = 1; number <= ENTRIES; number++) {
        char digits[NUMBER_MAX_LEN];
        Str name = {digits, number_format_unsigned(digits, number)};
        StreamId id = {number, 0};
        stream_append(stream, id, (Str[]){STR("name"), name}, 1);
        consumer_create(group, name, 1);
        pending_assign(stream, group, id, number % 2 ? consumer_edit(group, STR("busy")) : NULL, 0,
                       1);
        producers_remember(&stream->producers, number % 2 ? STR("busy") : name, name, id);
    }
    return stream;
}

static void compact_all(void) {
    while (!heap_plan_round(SLICE_ENDLESS)) continue;
    while (large_compact_step()) continue;
    while (!heap_end_round(SLICE_ENDLESS)) continue;
}

static void a_stream_is_written_in_short_steps_as_it_first_was(UNUSED void **state) {
    static const RdbType types[] = {RDB_TYPE_STREAM_5, RDB_TYPE_STREAM_2};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        Stream *stream = crowded_stream();
        RdbOutput whole = rdb_output(DIALECT_REDIS), piece = whole;
        rdb_stream_write(&whole, stream, types[i]);

        StreamWriter *writer = rdb_stream_begin(&piece, stream, types[i]);
        Str left = buf_str(&whole.bytes);
        for (bool has_more = true; has_more; rdb_output_free(&piece)) {
            StreamId id = {1 + random_below(ENTRIES), 0};
            stream_delete(stream, id);
            pending_remove(stream, group_edit(stream, STR("g")), id);
            if (random_below(200) == 0) compact_all();
            has_more = rdb_stream_step(writer);
            assert_in_range(piece.bytes.len, 0, 64 * KIB);
            assert_true(str_equal(buf_str(&piece.bytes), str_head(left, piece.bytes.len)));
            left = str_skip(left, piece.bytes.len);
        }
        assert_int_equal(left.len, 0);

        rdb_stream_free(writer);
        large_free(&stream->large);
        while (large_has_garbage()) large_collect_step();
        assert_int_equal(heap_used(), 0);
        rdb_output_free(&whole);
        rdb_output_free(&piece);
    }
}

int main(void) {
    random_seed(1);
    hash_init();
    forms_register();
    rdb_write_register();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compression_loses_nothing_and_never_adds),
        cmocka_unit_test(expansion_agrees_with_liblzf_on_sound_and_damaged_input),
        cmocka_unit_test(compression_resumes_after_a_run_that_does_not_yield),
        cmocka_unit_test(a_stream_is_written_in_short_steps_as_it_first_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
