/* Glob matching: known answers, random patterns against a model, and the limits. */
#include "base/glob.h"

#include "base/buf.h"
#include "base/random.h"
#include "glob_model.h"
#include "unit.h"

static Buf pattern, text;

static int free_buffers(UNUSED void **state) {
    buf_free(&pattern);
    buf_free(&text);
    return 0;
}

static void repeat(Buf *buf, const char *piece, size_t count) {
    while (count-- > 0) buf_append(buf, str_from(piece));
}

/* Sets the buffer to a head, `count` pieces and a tail. */
static Str build(Buf *buf, const char *head, const char *piece, size_t count, const char *tail) {
    buf->len = 0;
    repeat(buf, head, 1);
    repeat(buf, piece, count);
    repeat(buf, tail, 1);
    return buf_str(buf);
}

static void answers_are_those_of_redis(UNUSED void **state) {
    static const struct {
        const char *pattern, *matching, *other;
    } cases[] = {
        {"", "", "a"},
        {"*", "", NULL},
        {"**", "a", ""},
        {"user:*", "user:", "User:1"},
        {"*none*", "nonone", "non"},
        {"*ab*ab", "abab", "aab"},
        {"h?llo", "hello", "hllo"},
        {"[^a-c]", "d", "b"},
        {"[c-a]", "b", "d"},
        {"[!a]", "!", "b"},
        {"[a-]", "^", "-"}, /* the range from ] to a, unclosed */
        {"[a-", "-", "b"},
        {"[a*", "*", "ab"},
        {"[^", "x", ""},
        {"[]]", NULL, "]"},
        {"[", NULL, "["},
        {"[\\]]", "]", "\\"},
        {"[\\a-c]", "-", "b"},
        {"[a-\xff]", "A", "b"},
        {"\\*", "*", "a"},
        {"a\\", "a\\", "a"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Str glob = str_from(cases[i].pattern);
        if (cases[i].matching && !glob_match(glob, str_from(cases[i].matching)))
            fail_msg("%s does not match %s", glob.ptr, cases[i].matching);
        if (cases[i].other && glob_match(glob, str_from(cases[i].other)))
            fail_msg("%s matches %s", glob.ptr, cases[i].other);
    }
    assert_true(glob_match(STR("*\0?*"), STR("a\0\0")));
    assert_true(glob_match_nocase(STR("MAX*[L-N]?MORY*"), STR("maxmemory-Policy")));
}

/* ---- Against the model */

static bool nocase;

static bool compare_with_model(void) {
    bool expected = glob_model_match(buf_str(&pattern), buf_str(&text), nocase);
    if ((nocase ? glob_match_nocase : glob_match)(buf_str(&pattern), buf_str(&text)) != expected)
        fail_msg("'%s' on '%s', nocase %d: expected %d", buf_cstr(&pattern), buf_cstr(&text),
                 nocase, expected);
    return expected;
}

static void append_random(Buf *buf, const char *alphabet, size_t count) {
    while (count-- > 0) buf_append_char(buf, alphabet[random_below(strlen(alphabet))]);
}

static void short_patterns_agree_with_the_model(UNUSED void **state) {
    random_seed(1);
    int matches = 0;
    for (int round = 0; round < 300000; round++) {
        nocase = round % 4 == 0;
        pattern.len = text.len = 0;
        append_random(&pattern, "****??[[]]^--\\aabA\xe9", random_below(10));
        append_random(&text, "aaaabbAB[]^-\\*\xe9\xff", 1 + random_below(5));
        matches += compare_with_model();
    }
    assert_true(matches > 10000);
}

/* The parts are cut from the text, so that they match unless spoiled, and are of every width. */
static void long_patterns_agree_with_the_model(UNUSED void **state) {
    static const char *const wildcards[] = {"?", "[ab]", "[^c]", "[b-a]"};
    random_seed(2);
    int matches = 0;
    for (int round = 0; round < 1000; round++) {
        nocase = round % 4 == 0;
        build(&text, "", "", 0, "");
        append_random(&text, "aaaaaaab", 1000);
        build(&pattern, "*", "", 0, "");
        for (size_t part = 0, at = 0; part < 2; part++) {
            at += random_below(100);
            bool is_wild = random_below(3);
            for (size_t end = at + 1 + random_below(GLOB_MAX_WILD_WIDTH + 50); at < end; at++) {
                if (random_below(400) == 0) append_random(&pattern, "bc", 1);
                else if (is_wild && random_below(8) == 0) repeat(&pattern, wildcards[at % 4], 1);
                else buf_append_char(&pattern, text.ptr[at]);
            }
            buf_append_char(&pattern, '*');
        }
        matches += compare_with_model();
    }
    assert_in_range(matches, 200, 800);
}

/* ---- Limits */

/* With backtracking, the runner would give up on these long before they ended. */
static void hostile_patterns_finish(UNUSED void **state) {
    Str bytes = build(&text, "", "a", 4 * (size_t)MIB, "");
    assert_false(glob_match(build(&pattern, "*", "a", MIB, "b*"), bytes));
    assert_false(glob_match(build(&pattern, "*", "?", MIB, "b"), bytes));
    assert_false(glob_match(build(&pattern, "", "*a", 900, "*b"), bytes));
    assert_false(glob_match(build(&pattern, "*[", "b", MIB, "]*"), bytes));
}

static void too_many_parts_match_nothing(UNUSED void **state) {
    Str bytes = build(&text, "", "a", 50000, "");
    assert_true(glob_match(build(&pattern, "", "*?", GLOB_MAX_PARTS, "*"), bytes));
    assert_false(glob_match(build(&pattern, "", "*?", GLOB_MAX_PARTS + 1, ""), bytes));
    assert_true(glob_is_acceptable(build(&pattern, "", "*?", 50000, "")));
}

static void only_costly_patterns_are_refused(UNUSED void **state) {
    assert_true(glob_is_acceptable(STR("")));
    assert_true(glob_is_acceptable(build(&pattern, "*", "a", MIB, "*")));
    assert_true(glob_is_acceptable(build(&pattern, "", "?", MIB, "*")));
    assert_true(glob_is_acceptable(build(&pattern, "*", "?", MIB, "")));
    for (size_t over = 0; over <= 1; over++) {
        size_t width = GLOB_MAX_WILD_WIDTH + over, bytes = GLOB_MAX_SYNTAX_BYTES + over;
        assert_int_equal(glob_is_acceptable(build(&pattern, "*", "[0-9]", width, "*")), !over);
        assert_int_equal(glob_is_acceptable(build(&pattern, "[", "a", bytes - 2, "]")), !over);
        assert_int_equal(glob_is_acceptable(build(&pattern, "a", "*", bytes, "b")), !over);
    }
}

static void only_a_true_star_leaves_the_end_open(UNUSED void **state) {
    static const char *const open[] = {"*", "a?**", "[ab]*", "a\\\\*"};
    static const char *const closed[] = {"", "*a", "a\\*", "[a*", "[\\]*"};
    for (size_t i = 0; i < COUNT_OF(open); i++) assert_true(glob_is_open_ended(str_from(open[i])));
    for (size_t i = 0; i < COUNT_OF(closed); i++)
        assert_false(glob_is_open_ended(str_from(closed[i])));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(answers_are_those_of_redis),
        cmocka_unit_test(short_patterns_agree_with_the_model),
        cmocka_unit_test(long_patterns_agree_with_the_model),
        cmocka_unit_test(hostile_patterns_finish),
        cmocka_unit_test(too_many_parts_match_nothing),
        cmocka_unit_test(only_costly_patterns_are_refused),
        cmocka_unit_test(only_a_true_star_leaves_the_end_open),
    };
    return cmocka_run_group_tests(tests, NULL, free_buffers);
}
