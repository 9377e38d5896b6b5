/* The bit-parallel LCS, against the textbook table. */
#include "types/lcs.h"

#include "base/random.h"
#include "unit.h"

enum { MAX_LEN = 300 };

static uint16_t table[MAX_LEN + 1][MAX_LEN + 1];

static void fill_table(Str a, Str b) {
    for (size_t i = 0; i < a.len; i++)
        for (size_t j = 0; j < b.len; j++)
            table[i + 1][j + 1] =
                a.ptr[i] == b.ptr[j] ? table[i][j] + 1 : MAX(table[i][j + 1], table[i + 1][j]);
}

/* Follows the rule in lcs.h through the table, and expects each run where it is met. */
static void check_runs(Str a, Str b, const Lcs *lcs) {
    size_t i = a.len, j = b.len;
    for (size_t index = 0; index < lcs->run_count; index++) {
        while (i > 0 && j > 0 && a.ptr[i - 1] != b.ptr[j - 1]) {
            if (table[i][j - 1] == table[i][j]) j--;
            else i--;
        }
        size_t len = 0;
        for (; i > 0 && j > 0 && a.ptr[i - 1] == b.ptr[j - 1]; i--, j--) len++;
        assert_int_equal(lcs->runs[index].a_start, i);
        assert_int_equal(lcs->runs[index].b_start, j);
        assert_int_equal(lcs->runs[index].len, len);
    }
    assert_int_equal(table[i][j], 0);
}

static void check(Str a, Str b) {
    fill_table(a, b);
    assert_int_equal(lcs_length(a, b), table[a.len][b.len]);
    Lcs lcs = lcs_find(a, b);
    assert_int_equal(lcs.len, table[a.len][b.len]);
    check_runs(a, b, &lcs);
    lcs_free(&lcs);
}

static Str random_text(char *out, size_t letters) {
    static const size_t bounds[] = {4, 70, MAX_LEN + 1};
    size_t len = random_below(bounds[random_below(COUNT_OF(bounds))]);
    for (size_t i = 0; i < len; i++) out[i] = (char)(UINT8_MAX - random_below(letters));
    return (Str){out, len};
}

static void agrees_on_random_strings(UNUSED void **state) {
    random_seed(1);
    for (int round = 0; round < 3000; round++) {
        char a[MAX_LEN], b[MAX_LEN];
        size_t letters = (size_t)1 << random_below(9);
        Str first = random_text(a, letters);
        check(first, random_text(b, letters));
    }
}

static void carries_across_strips_with_no_match(UNUSED void **state) {
    char wide[MAX_LEN];
    memset(wide, '.', sizeof wide);
    wide[0] = 'b';
    for (size_t len = 2; len <= MAX_LEN; len++) {
        wide[len - 1] = 'a';
        check((Str){wide, len}, STR("ab"));
        check(STR("ab"), (Str){wide, len});
        wide[len - 1] = '.';
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_on_random_strings),
        cmocka_unit_test(carries_across_strips_with_no_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
