/* The top-K structure, against exact counts. */
#include "types/topk.h"

#include "base/mem.h"
#include "base/number.h"
#include "base/random.h"
#include "unit.h"

enum { NAMES = 5000 };

static void add_numbered(TopK *top, size_t number, uint64_t weight) {
    char name[NUMBER_MAX_LEN];
    topk_add(top, key_named((Str){name, number_format_unsigned(name, number)}), weight);
}

/* Each listed weight is at most `slack` short of the truth, and no name above that is missing. */
static void check_against(const TopK *top, const uint64_t *truth, uint64_t slack) {
    static uint64_t listed[NAMES];
    memset(listed, 0, sizeof listed);
    size_t count;
    TopItem *items = topk_list(top, &count);
    for (size_t i = 0; i < count; i++) {
        int64_t number = 0;
        assert_true(number_parse(items[i].head, &number));
        assert_int_equal(listed[number], 0);
        assert_true(i == 0 || items[i].weight <= items[i - 1].weight);
        listed[number] = items[i].weight;
    }
    for (size_t i = 0; i < NAMES; i++) assert_in_range(truth[i], listed[i], listed[i] + slack);
    mem_free(items);
}

static void run_stream(size_t capacity, size_t names) {
    static uint64_t truth[NAMES];
    memset(truth, 0, sizeof truth);
    TopK *top = topk_create(capacity);
    uint64_t total = 0;
    for (size_t round = 1; round <= 40000; round++) {
        /* Skewed, and the favourites change halfway. */
        size_t number = random_below(1 + random_below(1 + random_below(1 + random_below(names))));
        if (round > 20000) number = names - 1 - number;
        uint64_t weight = random_below(100) ? random_below(50) : random_below(5000);
        add_numbered(top, number, weight);
        truth[number] += weight;
        total += weight;
        if (round % 5000 == 0) check_against(top, truth, names > capacity ? total / capacity : 0);
    }
    assert_int_equal(topk_total(top), total);
    topk_free(top);
}

static void weights_are_exact_while_all_names_fit(UNUSED void **state) {
    run_stream(1, 1);
    run_stream(100, 100);
}

static void errors_are_bounded_when_they_do_not(UNUSED void **state) {
    for (size_t capacity = 1; capacity < 1000; capacity = 3 * capacity + 1)
        run_stream(capacity, NAMES);
}

static void long_names_are_cut_and_told_apart(UNUSED void **state) {
    static char name[64 * KIB];
    size_t before = mem_used(), count;
    TopK *top = topk_create(8);
    for (int i = 1; i <= 100; i++) {
        name[sizeof name - 1] = (char)i;
        topk_add(top, key_named((Str){name, sizeof name}), 1);
    }
    topk_add(top, key_named(STR("")), 1000);
    assert_true(mem_used() - before < 8 * 2 * TOPK_NAME_BYTES);
    TopItem *items = topk_list(top, &count);
    assert_int_equal(count, 8);
    assert_int_equal(items[0].name_len, 0);
    assert_int_equal(items[1].name_len, sizeof name);
    assert_int_equal(items[1].head.len, TOPK_NAME_BYTES);
    assert_int_equal(items[1].weight, 1);
    mem_free(items);
    topk_free(top);
    assert_int_equal(mem_used(), before);
}

static void halving_lets_the_past_fade(UNUSED void **state) {
    static const uint64_t truth[NAMES] = {[1] = 50, [2] = 60};
    TopK *top = topk_create(2);
    add_numbered(top, 0, 1);
    add_numbered(top, 1, 100);
    topk_halve(top);
    add_numbered(top, 2, 60);
    check_against(top, truth, 0);
    assert_int_equal(topk_total(top), 110);
    topk_free(top);
}

int main(void) {
    random_seed(1);
    hash_init_seeded(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_are_exact_while_all_names_fit),
        cmocka_unit_test(errors_are_bounded_when_they_do_not),
        cmocka_unit_test(long_names_are_cut_and_told_apart),
        cmocka_unit_test(halving_lets_the_past_fade),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
