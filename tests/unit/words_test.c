/* Redis's quoting, read and written. */
#include "base/mem.h"
#include "base/random.h"
#include "base/words.h"
#include "unit.h"

/* Checks the words of `line`, written each in brackets, with "!" for unbalanced quotes. */
static void expect_words(Str line, Str expected) {
    Buf seen = {0};
    char *out = mem_alloc(line.len);
    Str word;
    WordsResult result;
    while ((result = words_next(&line, out, &word)) == WORDS_FOUND) {
        buf_append_char(&seen, '[');
        buf_append(&seen, word);
        buf_append_char(&seen, ']');
    }
    if (result == WORDS_UNBALANCED) buf_append_char(&seen, '!');
    if (!str_equal(buf_str(&seen), expected))
        fail_msg("%s is not %.*s", buf_cstr(&seen), STR_ARG(expected));
    mem_free(out);
    buf_free(&seen);
}

#define EXPECT(line, words) expect_words(STR(line), STR(words))

static void white_space_parts_words(UNUSED void **state) {
    EXPECT(" \t\r\n", "");
    EXPECT("  a\tbc \r\nd ", "[a][bc][d]");
    EXPECT("\va\fb \f", "[a\fb]");
    EXPECT("a\\n \\x41", "[a\\n][\\x41]");
    EXPECT("a b\0c d", "[a][b]");
}

static void double_quotes_take_escapes(UNUSED void **state) {
    EXPECT("\"\" \"a b\"", "[][a b]");
    EXPECT("\"\\n\\r\\t\\b\\a\\\"\\\\\\q\"", "[\n\r\t\b\a\"\\q]");
    EXPECT("\"\\x41\\xfF\\x00\"", "[A\xff\0]");
    EXPECT("\"\\x4\" \"\\xg1\"", "[x4][xg1]");
    EXPECT("key=\"a 'b'\"", "[key=a 'b']");
}

static void single_quotes_escape_only_themselves(UNUSED void **state) {
    EXPECT("'a\\n \"b' 'it\\'s'", "[a\\n \"b][it's]");
}

static void quotes_must_close_and_end_the_word(UNUSED void **state) {
    EXPECT("a \"b", "[a]!");
    EXPECT("it's", "!");
    EXPECT("\"a\\", "!");
    EXPECT("\"a\\\"", "!");
    EXPECT("\"a\"b", "!");
    EXPECT("'a''b'", "!");
    EXPECT("\"a\0\"", "!");
}

static void any_bytes_survive_quoting(UNUSED void **state) {
    static const char awkward[] = "\\\"' #xn0\n";
    random_seed(1);
    for (int round = 0; round < 20000; round++) {
        char bytes[8];
        Str original = {bytes, random_below(sizeof bytes)};
        for (size_t i = 0; i < original.len; i++)
            bytes[i] = (char)(random_below(3) ? awkward[random_below(sizeof awkward)]
                                              : (char)random_next());
        Buf quoted = {0};
        words_quote(&quoted, original);
        for (size_t i = 0; i < quoted.len; i++) assert_in_range(quoted.ptr[i], ' ', '~');

        char out[4 * sizeof bytes + 2];
        Str line = buf_str(&quoted);
        Str word;
        assert_int_equal(words_next(&line, out, &word), WORDS_FOUND);
        assert_true(str_equal(word, original));
        assert_int_equal(line.len, 0);
        buf_free(&quoted);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(white_space_parts_words),
        cmocka_unit_test(double_quotes_take_escapes),
        cmocka_unit_test(single_quotes_escape_only_themselves),
        cmocka_unit_test(quotes_must_close_and_end_the_word),
        cmocka_unit_test(any_bytes_survive_quoting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
