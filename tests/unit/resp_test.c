/* The output queue against a flat buffer, and the request parser under every split of its input. */
#include "base/buf.h"
#include "base/mem.h"
#include "base/random.h"
#include "resp/request.h"
#include "unit.h"

static char noise[100000];

static Str random_text(void) {
    size_t len = random_below(1UL << random_below(17));
    return (Str){noise + random_below(sizeof noise - len), len};
}

/* Consumes up to `bytes`, which must be the front of `expected`. */
static void drain(Output *output, Str *expected, size_t bytes) {
    struct iovec parts[3];
    size_t taken = 0;
    for (int count = output_peek(output, parts, 3), i = 0; i < count; i++) {
        size_t len = MIN(parts[i].iov_len, bytes - taken);
        assert_memory_equal(parts[i].iov_base, expected->ptr + taken, len);
        taken += len;
    }
    output_consume(output, taken);
    *expected = str_skip(*expected, taken);
}

/* Another queue has the bytes too, and is done with them first. */
static void write_shared(Output *output, Str text) {
    Str head = str_head(text, random_below(text.len)), rest = str_skip(text, head.len);
    SharedBytes *shared = output_share(str_head(rest, 1), str_skip(rest, 1));
    Output other = {0};
    output_write_shared(&other, STR("other"), shared);
    output_write_shared(output, head, shared);
    output_release(shared);
    output_clear(&other);
}

static void the_queue_gives_back_what_it_was_given(UNUSED void **state) {
    Output output = {0}, side = {0};
    Buf all = {0};
    size_t consumed = 0;
    for (int round = 0; round < 3000; round++) {
        Str text = random_text();
        buf_append(&all, text);
        Output *target = random_below(3) ? &output : &side;
        if (text.len > 0 && random_below(3) == 0) write_shared(target, text);
        else output_write(target, text);
        output_splice(&output, &side);
        assert_int_equal(output_size(&output), all.len - consumed);

        Str expected = str_skip(buf_str(&all), consumed);
        drain(&output, &expected, random_below(1UL << random_below(18)));
        consumed = all.len - expected.len;
        assert_int_equal(output_is_empty(&output), expected.len == 0);
    }
    output_clear(&output);
    assert_int_equal(output_total_bytes(), 0);
    buf_free(&all);
}

static bool allow_a_little(Output *output, UNUSED size_t extra) {
    return output_size(output) < 50000;
}

static void a_refused_queue_drops_everything(UNUSED void **state) {
    Reply reply = {.output.may_grow = allow_a_little};
    for (int i = 0; i < 1000; i++) reply_bulk(&reply, random_text());
    assert_true(reply.output.broken);
    assert_true(output_is_empty(&reply.output));
    assert_int_equal(output_total_bytes(), 0);
}

static char words[REQUEST_MAX_LINE];
static const RequestLimits limits = {.max_bulk_len = MIB, .trusted = true};

static void a_request_parses_the_same_however_it_arrives(UNUSED void **state) {
    Arguments arguments = {.words = words};
    for (int round = 0; round < 300; round++) {
        Str sent[120];
        size_t count = random_below(1UL << random_below(7));
        Buf wire = {0};
        buf_printf(&wire, "*%zu\r\n", count);
        for (size_t i = 0; i < count; i++) {
            sent[i] = str_head(random_text(), round % 2 ? 120 : SIZE_MAX);
            buf_printf(&wire, "$%zu\r\n", sent[i].len);
            buf_append(&wire, sent[i]);
            buf_append(&wire, STR("\r\n"));
        }
        RequestParser parser = {0};
        arguments.count = 0;
        for (size_t len = 0; len < wire.len; len += 1 + random_below(round % 2 ? 3 : 9000)) {
            Str part = {wire.ptr, len};
            assert_int_equal(request_parse(&parser, &part, limits, &arguments), REQUEST_INCOMPLETE);
            assert_int_equal(part.len, len);
        }
        Str input = buf_str(&wire);
        assert_int_equal(request_parse(&parser, &input, limits, &arguments), REQUEST_READY);
        assert_int_equal(input.len, 0);
        assert_int_equal(arguments.count, count);
        for (size_t i = 0; i < count; i++) assert_true(str_equal(arguments.items[i], sent[i]));
        buf_free(&wire);
    }
    mem_free(arguments.items);
}

/* Each input lies in a block of its exact size, so that a sanitizer sees any read past it. */
static RequestResult parse_copy(RequestParser *parser, Str text) {
    Arguments arguments = {.words = words};
    char *copy = mem_alloc(text.len);
    str_copy(copy, text);
    RequestResult result = request_parse(parser, &(Str){copy, text.len}, limits, &arguments);
    mem_free(arguments.items);
    mem_free(copy);
    return result;
}

static void junk_gets_the_same_verdict_whole_or_by_the_byte(UNUSED void **state) {
    static const char *const pieces[] = {"*", "$", "\r\n", "\r\n", "1",  "2",
                                         "0", "-", "a",    "\r",   "\"", "$1\r\n"};
    for (int round = 0; round < 20000; round++) {
        Buf junk = {0};
        buf_append(&junk, round % 2 ? STR("*2\r\n") : STR("*"));
        for (int i = 0; i < 10; i++)
            buf_append(&junk, str_from(pieces[random_below(COUNT_OF(pieces))]));
        RequestParser parser = {0};
        RequestResult result = REQUEST_INCOMPLETE;
        for (size_t len = 1; len <= junk.len && result == REQUEST_INCOMPLETE; len++)
            result = parse_copy(&parser, (Str){junk.ptr, len});
        assert_int_equal(result, parse_copy(&(RequestParser){0}, buf_str(&junk)));
        buf_free(&junk);
    }
}

int main(void) {
    random_seed(1);
    for (size_t i = 0; i < sizeof noise; i++) noise[i] = (char)random_next();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_queue_gives_back_what_it_was_given),
        cmocka_unit_test(a_refused_queue_drops_everything),
        cmocka_unit_test(a_request_parses_the_same_however_it_arrives),
        cmocka_unit_test(junk_gets_the_same_verdict_whole_or_by_the_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
