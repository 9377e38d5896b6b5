/* SORT's sort, against an insertion sort. */
#include "types/sorting.h"

#include <math.h>

#include "base/random.h"
#include "unit.h"

enum { MAX_COUNT = 150, MAX_LEN = 24 };

static char bytes[MAX_COUNT][MAX_LEN];
static Str texts[MAX_COUNT];
static double numbers[MAX_COUNT];

static int compare(size_t a, size_t b) {
    if (numbers[a] != numbers[b]) return numbers[a] < numbers[b] ? -1 : 1;
    if (!texts[a].ptr || !texts[b].ptr) return (texts[a].ptr != NULL) - (texts[b].ptr != NULL);
    return str_compare(texts[a], texts[b]);
}

static void make_items(size_t count, bool by_number) {
    static const double choices[] = {-INFINITY, -2.5, -1e-320, -0.0, 0, 1e-320, 1, 3, INFINITY};
    size_t shared = random_below(12);
    for (size_t i = 0; i < count; i++) {
        for (size_t at = 0; at < MAX_LEN; at++)
            bytes[i][at] = (char)(at < shared || random_below(4) ? 0 : 0xff);
        texts[i] = (Str){bytes[i], shared + random_below(MAX_LEN - shared)};
        if (!by_number && random_below(10) == 0) texts[i] = (Str){0};
        numbers[i] = by_number ? choices[random_below(COUNT_OF(choices))] : 0;
    }
}

static void play(bool by_number) {
    size_t count = random_below(MAX_COUNT), wanted = random_below(count + 1), order[MAX_COUNT];
    make_items(count, by_number);
    SortEntry entries[2 * MAX_COUNT];
    Sorting sorting = {entries, count, texts, random_below(2)};
    int sign = sorting.is_descending ? -1 : 1;
    for (size_t i = 0, at; i < count; i++) {
        for (at = i; at > 0 && sign * compare(order[at - 1], i) > 0; at--)
            order[at] = order[at - 1];
        order[at] = i;
        entries[i] = (SortEntry){sorting_rank_of(numbers[i]), i};
    }
    if (!by_number) sorting_rank_texts(&sorting);
    sorting_run(&sorting, wanted);
    for (size_t i = 0; i < wanted && i < count; i++) assert_int_equal(entries[i].index, order[i]);
}

static void orders_numbers_and_texts_stably(UNUSED void **state) {
    random_seed(1);
    for (size_t round = 0; round < 2000; round++) play(round % 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(orders_numbers_and_texts_stably)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
