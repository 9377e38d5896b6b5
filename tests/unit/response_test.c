/* The reply parser. */
#include "resp/response.h"
#include "unit.h"

/* Each value's type, then its text or the number of values inside it. */
static void describe(Buf *out, const Response *response) {
    for (const Response *value = response; value < response_next(response); value++) {
        if (value->span > 1) buf_printf(out, "%c%zu/%zu ", value->type, value->count, value->span);
        else buf_printf(out, "%c%.*s ", value->type, STR_ARG(value->text));
    }
}

/* Skimming finds the same end, and lays out only an error or a push. */
static void expect_skimmed(Str all, size_t len, const char *expected) {
    ResponseParser parser = {0};
    const Response *notice;
    for (size_t part = 0; part < len; part++)
        assert_int_equal(response_skim(&parser, &(Str){all.ptr, part}, &notice),
                         RESPONSE_INCOMPLETE);
    assert_int_equal(response_skim(&parser, &all, &notice), RESPONSE_READY);
    assert_true(str_equal(all, STR("+O")));
    assert_int_equal(notice ? notice->type : 0, strchr("->", *expected) ? *expected : 0);
    response_parser_free(&parser);
}

/* The reply arrives byte by byte, and is followed by the start of another. */
static void expect_reply(const char *bytes, const char *expected) {
    Buf all = {0}, seen = {0};
    ResponseParser parser = {0};
    const Response *response;
    buf_printf(&all, "%s+O", bytes);
    for (size_t len = 0; len < strlen(bytes); len++)
        assert_int_equal(response_parse(&parser, &(Str){all.ptr, len}, &response),
                         RESPONSE_INCOMPLETE);
    Str input = buf_str(&all);
    expect_skimmed(input, strlen(bytes), expected);
    assert_int_equal(response_parse(&parser, &input, &response), RESPONSE_READY);
    describe(&seen, response);
    assert_string_equal(buf_cstr(&seen), expected);
    assert_true(str_equal(input, STR("+O")));
    assert_int_equal(response_parse(&parser, &input, &response), RESPONSE_INCOMPLETE);
    response_parser_free(&parser);
    buf_free(&all);
    buf_free(&seen);
}

static ResponseResult result_of(Str input) {
    ResponseParser parser = {0};
    ResponseResult result = response_parse(&parser, &input, &(const Response *){0});
    response_parser_free(&parser);
    return result;
}

static void every_simple_type_is_read(UNUSED void **state) {
    expect_reply("+OK\r\n", "+OK ");
    expect_reply("-ERR no\r\n", "-ERR no ");
    expect_reply("!6\r\nERR no\r\n", "-ERR no ");
    expect_reply(":-12\r\n", ":-12 ");
    expect_reply("$4\r\na\r\nb\r\n", "$a\r\nb ");
    expect_reply("$0\r\n\r\n", "$ ");
    expect_reply("$-1\r\n", "_ ");
    expect_reply("*-1\r\n", "_ ");
    expect_reply("_\r\n", "_ ");
    expect_reply("#t\r\n", "#t ");
    expect_reply(",1.5\r\n", ",1.5 ");
    expect_reply("(123456789012345678901234567890\r\n", "(123456789012345678901234567890 ");
    expect_reply("=6\r\ntxt:hi\r\n", "=hi ");
}

static void aggregates_nest_and_attributes_vanish(UNUSED void **state) {
    expect_reply("*0\r\n", "* ");
    expect_reply("*3\r\n:1\r\n%1\r\n+k\r\n~1\r\n_\r\n:2\r\n", "*3/7 :1 %2/4 +k ~1/2 _ :2 ");
    expect_reply("|1\r\n+a\r\n*1\r\n:1\r\n>1\r\n|0\r\n:5\r\n", ">1/2 :5 ");
}

static void items_are_found_by_index(UNUSED void **state) {
    ResponseParser parser = {0};
    const Response *response;
    assert_int_equal(response_parse(&parser, &STR("*2\r\n*1\r\n:1\r\n:-7\r\n"), &response),
                     RESPONSE_READY);
    assert_int_equal(response_item(response, 1)->integer, -7);
    assert_null(response_item(response, 2));
    assert_null(response_item(response_item(response, 1), 0));
    response_parser_free(&parser);
}

static void damage_is_refused(UNUSED void **state) {
    static const char *const replies[] = {
        "\r\n",    "+OK\n",  "?\r\n",  ":1x\r\n",      ":\r\n",        "$-2\r\n",
        "%-1\r\n", "#x\r\n", "_1\r\n", "$1\r\nab\r\n", "=2\r\nab\r\n", "*99999999999\r\n",
    };
    for (size_t i = 0; i < COUNT_OF(replies); i++)
        if (result_of(str_from(replies[i])) != RESPONSE_MALFORMED) fail_msg("%s", replies[i]);
}

static void depth_and_lines_are_bounded(UNUSED void **state) {
    Buf deep = {0}, line = {0};
    for (int i = 0; i <= RESPONSE_MAX_DEPTH; i++) buf_append(&deep, STR("*1\r\n"));
    buf_append(&deep, STR(":1\r\n"));
    assert_int_equal(result_of(buf_str(&deep)), RESPONSE_MALFORMED);
    assert_int_equal(result_of(str_skip(buf_str(&deep), 4)), RESPONSE_READY);
    buf_printf(&line, ",%*s", RESPONSE_MAX_LINE, "");
    assert_int_equal(result_of(buf_str(&line)), RESPONSE_MALFORMED);
    buf_free(&deep);
    buf_free(&line);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_simple_type_is_read),
        cmocka_unit_test(aggregates_nest_and_attributes_vanish),
        cmocka_unit_test(items_are_found_by_index),
        cmocka_unit_test(damage_is_refused),
        cmocka_unit_test(depth_and_lines_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
