/* Doubles to and from text, against Redis's texts and against strtod. */
#include "base/double.h"

#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "unit.h"

static const char *format(double value) {
    static char text[DOUBLE_MAX_LEN + 1];
    text[double_format(text, value)] = '\0';
    return text;
}

static void check_same_bits(double a, double b) { assert_memory_equal(&a, &b, sizeof a); }

static void formats_as_redis_does(UNUSED void **state) {
    static const struct {
        double value;
        const char *text;
    } cases[] = {
        {0, "0"},
        {-0.0, "-0"},
        {INFINITY, "inf"},
        {-INFINITY, "-inf"},
        {NAN, "nan"},
        {-12, "-12"},
        {99999999, "99999999"},
        {1e8, "100000000"},
        {1e16, "10000000000000000"},
        {0x1p62, "4611686018427387904"},
        {0x1p63, "9223372036854776000"},
        {1e19, "1e+19"},
        {1e23, "99999999999999990000000"},
        {1.5e300, "1.5e+300"},
        {5e-324, "5e-324"},
        {0.1, "0.1"},
        {9953.09285, "9953.092850000001"},
        {-2.5, "-2.5"},
        {1e-6, "0.000001"},
        {1e-7, "1e-7"},
        {0.00012345, "1.2345e-4"},
        {0.0012345678, "0.0012345678"},
        {1234.12345678, "1234.12345678"},
        {12345.12345678, "1.234512345678e+4"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(format(cases[i].value), cases[i].text);
}

static void every_text_parses_back(UNUSED void **state) {
    random_seed(1);
    for (int i = 0; i < 200000; i++) {
        uint64_t bits = random_next();
        double value, parsed;
        memcpy(&value, &bits, sizeof value);
        if (i % 3 == 1) value = ldexp((double)(int64_t)bits, -(int)random_below(90));
        if (i % 3 == 2) value = (double)(bits >> random_below(64));
        if (isnan(value)) continue;
        assert_true(double_parse(str_from(format(value)), &parsed));
        check_same_bits(parsed, value);
        check_same_bits(strtod(format(value), NULL), value);
    }
}

static void short_decimals_and_their_neighbours_parse_back(UNUSED void **state) {
    random_seed(3);
    for (int i = 0; i < 50000; i++) {
        double value = (double)(random_below(1000000000000000) >> random_below(50)) / 1e6;
        value /= (double[]){1, 1, 10, 1e4}[i % 4];
        double near[] = {value, nextafter(value, 0), nextafter(value, INFINITY)};
        for (size_t j = 0; j < COUNT_OF(near); j++)
            check_same_bits(strtod(format(near[j]), NULL), near[j]);
    }
    assert_string_equal(format(19.99), "19.99");
    assert_string_equal(format(-100.05), "-100.05");
    assert_string_equal(format(999999999.999999), "999999999.999999");
}

static void check_parses_as_strtod(const char *text) {
    double value;
    assert_true(double_parse(str_from(text), &value));
    check_same_bits(value, strtod(text, NULL));
}

static void plain_decimals_are_rounded_correctly(UNUSED void **state) {
    random_seed(2);
    for (int i = 0; i < 200000; i++) {
        char text[32] = "-";
        size_t len = 2 + random_below(21);
        for (size_t at = 1; at <= len; at++) text[at] = (char)('0' + random_below(10));
        if (i % 4) text[1 + random_below(len)] = '.';
        check_parses_as_strtod(text + i % 2);
    }
    static const char *const edges[] = {"9007199254740993",
                                        "9007199254740993.001",
                                        "4503599627370496.5",
                                        "4503599627370497.5",
                                        "9999999999999999999",
                                        "-0",
                                        "-0.0",
                                        "+1",
                                        "+inf",
                                        "-Infinity",
                                        "0x1p3",
                                        "1e-320"};
    for (size_t i = 0; i < COUNT_OF(edges); i++) check_parses_as_strtod(edges[i]);
}

static void only_ranges_take_loose_text(UNUSED void **state) {
    const Str loose[] = {STR(""), STR(" 1"), STR("1\0x"), STR("1e999"), STR("1e-999")};
    const double values[] = {0, 1, 1, INFINITY, 0};
    const Str bad[] = {STR(" "),  STR("1 "),  STR("."),    STR("-"),    STR("+-1"),
                       STR("1e"), STR("nan"), STR("infi"), STR("1.2.3")};
    double value;
    for (size_t i = 0; i < COUNT_OF(loose); i++) {
        assert_false(double_parse(loose[i], &value));
        assert_true(double_parse_loosely(loose[i], &value));
        check_same_bits(value, values[i]);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(double_parse(bad[i], &value) || double_parse_loosely(bad[i], &value));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_as_redis_does),
        cmocka_unit_test(every_text_parses_back),
        cmocka_unit_test(short_decimals_and_their_neighbours_parse_back),
        cmocka_unit_test(plain_decimals_are_rounded_correctly),
        cmocka_unit_test(only_ranges_take_loose_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
