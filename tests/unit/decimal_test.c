/* Decimal text, against the C library's own conversions. */
#include "base/decimal.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "unit.h"

enum { ROUNDS = 100000 };

static void check_parse(const char *text) {
    long double value, expected = strtold(text, NULL);
    if (!decimal_parse(str_from(text), &value)) fail_msg("%s is refused", text);
    if (value != expected || signbit(value) != signbit(expected))
        fail_msg("%s gives %La, not %La", text, value, expected);
}

static void check_text(long double value, const char *expected) {
    char buffer[DECIMAL_BUFFER_SIZE];
    Str text = decimal_format(buffer, value);
    if (!str_equal(text, str_from(expected)))
        fail_msg("%La gives %.*s, not %s", value, STR_ARG(text), expected);
}

static void check_format(long double value) {
    char expected[DECIMAL_BUFFER_SIZE];
    int len = snprintf(expected, sizeof expected, "%.17Lf", value);
    while (expected[len - 1] == '0') len--;
    expected[len - (expected[len - 1] == '.')] = '\0';
    check_text(value, strcmp(expected, "-0") == 0 ? "0" : expected);
}

static char *put_digits(char *at, size_t count) {
    while (count-- > 0) *at++ = (char)('0' + (random_below(3) ? random_below(10) : 0));
    return at;
}

static void parses_as_strtold_does(UNUSED void **state) {
    const char *texts[] = {"0", "-0", "5.", ".5", "+1", "007", "1e3", "0x10", "-inf", "1e-4940"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) check_parse(texts[i]);

    random_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        char text[64] = "-";
        char *at = put_digits(text + random_below(2), 1 + random_below(round % 2 ? 20 : 2));
        *at++ = '.';
        put_digits(at, random_below(21));
        check_parse(text);
    }
}

/* Above 2^46, a point halfway between two 64-bit mantissas has at most 18 places. */
static void parses_ties_and_their_neighbours(UNUSED void **state) {
    random_seed(2);
    for (int round = 0; round < ROUNDS / 10; round++) {
        unsigned places = 6 + random_below(13);
        unsigned long long whole = (random_next() | UINT64_C(1) << 63) >> (places - 1);
        unsigned long long unit = 1000000000000000000 >> places;
        unsigned long long tie = (random_below(UINT64_C(1) << places) | 1) * unit;
        for (unsigned long long fraction = tie - 1; fraction <= tie + 1; fraction++) {
            char text[64];
            snprintf(text, sizeof text, "%llu.%018llu", whole, fraction);
            check_parse(text);
        }
    }
}

static void refuses_what_is_not_a_number(UNUSED void **state) {
    const Str texts[] = {STR(""),    STR("-"),      STR("."),       STR(" 1"),
                         STR("1 "),  STR("1.2.3"),  STR("1\0"),     STR("1,5"),
                         STR("nan"), STR("1e5000"), STR("1e-5000"), STR("--1")};
    long double value;
    for (size_t i = 0; i < COUNT_OF(texts); i++) assert_false(decimal_parse(texts[i], &value));

    char zeros[DECIMAL_BUFFER_SIZE];
    memset(zeros, '0', sizeof zeros);
    assert_true(decimal_parse((Str){zeros, sizeof zeros - 1}, &value));
    assert_false(decimal_parse((Str){zeros, sizeof zeros}, &value));
}

static void formats_without_needless_characters(UNUSED void **state) {
    check_text(0, "0");
    check_text(-0.0L, "0");
    check_text(-1e-20L, "0");
    check_text(100, "100");
    check_text(-0.5L, "-0.5");
    check_text(1.1L, "1.1");
    check_text(1 - 0x1p-64L, "1");
    check_text(0x1p64L, "18446744073709551616");
}

static void formats_as_printf_does(UNUSED void **state) {
    const long double edges[] = {-LDBL_MAX, LDBL_MIN, LDBL_TRUE_MIN, 0x1p63L, 0x1p63L - 0.5L};
    for (size_t i = 0; i < COUNT_OF(edges); i++) check_format(edges[i]);

    random_seed(3);
    for (int round = 0; round < ROUNDS; round++) {
        long double mantissa = random_next() >> (round % 2 ? 0 : random_below(64));
        check_format(ldexpl(random_below(2) ? mantissa : -mantissa, 4 - (int)random_below(140)));
    }
    /* An odd multiple of 2^-18 ends in a 5 at the 18th place. */
    for (int odd = 1; odd < 2000; odd += 2) check_format(odd * 0x1p-18L);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parses_as_strtold_does),
        cmocka_unit_test(parses_ties_and_their_neighbours),
        cmocka_unit_test(refuses_what_is_not_a_number),
        cmocka_unit_test(formats_without_needless_characters),
        cmocka_unit_test(formats_as_printf_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
