/* Integers to and from text, against the C library. */
#include "base/number.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/random.h"
#include "unit.h"

static void check(uint64_t bits) {
    char expected[NUMBER_MAX_LEN + 1], text[NUMBER_MAX_LEN];
    int len = snprintf(expected, sizeof expected, "%" PRIu64, bits);
    assert_int_equal(number_format_unsigned(text, bits), len);
    assert_memory_equal(text, expected, len);

    len = snprintf(expected, sizeof expected, "%" PRId64, (int64_t)bits);
    assert_int_equal(number_format(text, (int64_t)bits), len);
    assert_memory_equal(text, expected, len);
    int64_t parsed;
    assert_true(number_parse((Str){text, (size_t)len}, &parsed));
    assert_int_equal(parsed, bits);
}

static void check_around(uint64_t bits) {
    for (uint64_t i = 0; i < 3; i++) {
        check(bits - 1 + i);
        check(-bits - 1 + i);
    }
}

static void every_length_makes_the_round_trip(UNUSED void **state) {
    for (uint64_t power = 1, digits = 1; digits <= NUMBER_MAX_LEN; power *= 10, digits++)
        check_around(power);
    check_around(INT64_MAX);
    random_seed(1);
    for (int i = 0; i < 10000; i++) check_around(random_next() >> i % 64);
}

static void only_the_canonical_form_is_parsed(UNUSED void **state) {
    const Str refused[] = {
        STR(""),
        STR("-"),
        STR("-0"),
        STR("00"),
        STR("01"),
        STR("-01"),
        STR("+1"),
        STR("--1"),
        STR(" 1"),
        STR("1 "),
        STR("1\0"),
        STR("1.0"),
        STR("1e3"),
        STR("/"),
        STR(":"),
        STR("\xb1"),
        STR("9223372036854775808"),
        STR("-9223372036854775809"),
        STR("18446744073709551617"),
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        int64_t value = 7;
        if (number_parse(refused[i], &value)) fail_msg("parsed '%s'", refused[i].ptr);
        assert_int_equal(value, 7);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_length_makes_the_round_trip),
        cmocka_unit_test(only_the_canonical_form_is_parsed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
