/* The search for a repeated key. */
#include "persist/rdb/repeats.h"

#include "base/number.h"
#include "unit.h"

enum { KEYS = 50000 };

/* Whether one more key repeats any of the numbers below KEYS in database 0. */
static bool is_repeat(uint64_t db, Str name) {
    Repeats *repeats = repeats_create();
    for (int64_t i = 0; i < KEYS; i++) {
        char digits[NUMBER_MAX_LEN];
        repeats_add(repeats, 0, (Str){digits, number_format(digits, i)});
    }
    repeats_add(repeats, db, name);
    bool is_found = false;
    for (size_t part = 0; part < REPEATS_PARTS; part++) is_found |= repeats_found_in(repeats, part);
    repeats_free(repeats);
    return is_found;
}

static void only_the_same_name_in_the_same_database_is_a_repeat(UNUSED void **state) {
    assert_true(is_repeat(0, STR("0")));
    assert_true(is_repeat(0, STR("49999")));
    assert_false(is_repeat(0, STR("50000")));
    assert_false(is_repeat(0, STR("")));
    assert_false(is_repeat(1, STR("0")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_same_name_in_the_same_database_is_a_repeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
