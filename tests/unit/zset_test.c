/* Sorted sets against a plain model: an array of scores by name, which is sorted to check it. */
#include "types/zset/zset.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/heap.h"
#include "base/random.h"
#include "types/forms.h"
#include "types/set/set.h"
#include "types/zset/algebra.h"
#include "types/zset/private.h"
#include "types/zset/ranking_private.h"
#include "unit.h"

enum { NAMES = 12000, LONG_NAME = 70 };

static Str names[NAMES];
static double model[NAMES]; /* NaN for a name that is not a member */
static ZsetItem sorted[NAMES];
static size_t sorted_count;
static LooseValue loose;
static Value *const zset = &loose.value;

static void set_limits(int64_t entries, int64_t name_len) {
    Forms *limits = (Forms *)forms();
    limits->zset_max_entries = limits->set_max_entries = limits->set_max_integers = entries;
    limits->zset_max_value = limits->set_max_value = name_len;
}

/* Each name ends with its number, but for the first, which is empty. */
static size_t number_of(Str name) {
    size_t number = 0;
    for (size_t i = 0; i < name.len; i++)
        if (name.ptr[i] >= '0' && name.ptr[i] <= '9')
            number = number * 10 + (size_t)(name.ptr[i] - '0');
    return number;
}

static int compare_items(const void *a, const void *b) {
    const ZsetItem *first = a, *second = b;
    return zset_is_before(*second, *first) - zset_is_before(*first, *second);
}

static void sort_model(void) {
    sorted_count = 0;
    for (size_t i = 0; i < NAMES; i++)
        if (!isnan(model[i])) sorted[sorted_count++] = (ZsetItem){names[i], model[i]};
    qsort(sorted, sorted_count, sizeof *sorted, compare_items);
}

static void check_item(ZsetItem item, size_t rank) {
    assert_true(str_equal(item.name, sorted[rank].name) && item.score == sorted[rank].score);
}

/* Returns the number of entries under the node. */
// NOLINTNEXTLINE(misc-no-recursion)
static size_t check_node(Node *node, unsigned level, bool is_root) {
    assert_in_range(node->count, is_root ? 1 + (level > 0) : NODE_MIN, NODE_MAX);
    for (size_t i = node->count; i <= NODE_MAX; i++) assert_true(node->keys[i] == NO_KEY);
    size_t total = level ? 0 : node->count;
    for (size_t i = 0; level && i < node->count; i++) {
        Node *child = as_branch(node)->children[i];
        assert_int_equal(check_node(child, level - 1, false), as_branch(node)->sizes[i]);
        assert_int_equal(node->keys[i], child->keys[child->count - 1]);
        assert_ptr_equal(node_member(node, i), node_member(child, child->count - 1));
        total += as_branch(node)->sizes[i];
    }
    return total;
}

static void check_reading(size_t first, size_t count, unsigned how) {
    ZsetReader reader;
    ZsetItem item;
    zset_read(&reader, zset, first, count, how);
    for (size_t i = 0; i < count; i++) {
        assert_true(zset_next(&reader, &item));
        check_item(item, first + (how & ZSET_BACKWARDS ? count - 1 - i : i));
    }
    assert_false(zset_next(&reader, &item));
}

static void check_rank(size_t rank) {
    ZsetItem item = sorted[rank];
    size_t found = SIZE_MAX;
    assert_true(zset_rank(zset, item.name, &found, &item.score));
    assert_int_equal(found, rank);
    check_item(item, rank);
    if (rank == 0 || sorted[rank - 1].score < item.score)
        assert_int_equal(zset_count_below(zset, item.score, false), rank);
    if (rank + 1 == sorted_count || sorted[rank + 1].score > item.score)
        assert_int_equal(zset_count_below(zset, item.score, true), rank + 1);
    if (sorted[0].score != sorted[sorted_count - 1].score) return;
    assert_int_equal(zset_count_below_name(zset, item.name, false), rank);
    assert_int_equal(zset_count_below_name(zset, item.name, true), rank + 1);
}

static void check_all(void) {
    sort_model();
    assert_int_equal(zset_count(zset), sorted_count);
    assert_int_equal(zset_class.is_empty(zset), sorted_count == 0);
    const LargeZset *large = zset_large(zset);
    if (large && sorted_count)
        assert_int_equal(check_node(large->ranking.root, large->ranking.height, true),
                         sorted_count);
    check_reading(0, sorted_count, 0);
    size_t first = random_below(sorted_count + 1);
    check_reading(first, random_below(sorted_count - first + 1), ZSET_BACKWARDS);
    for (size_t rank = 0; rank < sorted_count; rank++) check_rank(rank);
    static double scores[NAMES];
    size_t count = large ? NAMES : 300;
    for (size_t done = 0, batch; done < count; done += batch) {
        batch = 1 + random_below(MIN(count - done, 70));
        zset_scores(zset, names + done, batch, scores + done);
    }
    for (size_t i = 0; i < count; i++)
        assert_true(isnan(model[i]) ? isnan(scores[i]) : scores[i] == model[i]);
}

/* One of `kinds` small numbers, or if that is 0, any score, of any packed width. */
static double draw_score(unsigned kinds) {
    if (kinds) return (double)random_below(kinds);
    double sign = random_below(2) ? 1 : -1;
    switch (random_below(8)) {
    case 0: return sign * (random_below(2) ? INFINITY : 0);
    case 1: return sign * (ldexp(1, (int)random_below(65)) - (double)random_below(2));
    case 2: return sign * ldexp((double)random_next(), -64);
    default: return sign * (double)(random_next() >> random_below(64));
    }
}

static void add(size_t number, double score, unsigned options) {
    double expected = score;
    ZsetOutcome outcome = zset_decide(model[number], &expected, options);
    assert_int_equal(zset_add(zset, names[number], &score, options), outcome);
    if (outcome == ZSET_ADDED || outcome == ZSET_UPDATED) model[number] = expected;
}

static void churn(size_t steps, size_t universe, unsigned add_percent, unsigned kinds) {
    while (steps--) {
        size_t number = random_below(universe);
        if (random_below(100) < add_percent) {
            add(number, draw_score(kinds), random_below(4) ? 0 : 1U << random_below(5));
            continue;
        }
        assert_int_equal(zset_remove(zset, names[number]), !isnan(model[number]));
        model[number] = NAN;
    }
}

static void remove_some_ranks(void) {
    sort_model();
    size_t count = random_below(random_below(sorted_count + 1) + 1), spare = sorted_count - count;
    size_t first = random_below(2) ? random_below(spare + 1) : random_below(2) * spare;
    zset_remove_ranks(zset, first, count);
    for (size_t i = first; i < first + count; i++) model[number_of(sorted[i].name)] = NAN;
}

static void start_over(void) {
    value_free_loose(&loose);
    while (large_has_garbage()) large_collect_step();
    for (size_t i = 0; i < NAMES; i++) model[i] = NAN;
}

static void it_agrees_with_the_model_in_both_forms(UNUSED void **state) {
    static const size_t universes[] = {3, 40, 128, 300, NAMES};
    static const unsigned kinds[] = {0, 1, 20}, add_percents[] = {95, 50, 5, 70};
    for (size_t round = 0; round < COUNT_OF(universes) * COUNT_OF(kinds); round++) {
        size_t universe = universes[round % COUNT_OF(universes)];
        for (size_t phase = 0; phase < COUNT_OF(add_percents); phase++) {
            churn(2 * universe, universe, add_percents[phase], kinds[round % COUNT_OF(kinds)]);
            check_all();
            remove_some_ranks();
            check_all();
        }
        if (universe <= 128) assert_null(zset->large);
        churn(20 * universe, universe, 0, 0);
        check_all();
        start_over();
    }
}

static void the_packed_form_is_bounded_whatever_the_settings(UNUSED void **state) {
    set_limits(INT64_MAX, INT64_MAX);
    for (size_t i = 0; !zset->large; i++) {
        assert_in_range(zset->packed.len, 0, 64 * KIB);
        add(i, (double)i, 0);
    }
    check_all();
}

static void nodes_stay_well_filled(UNUSED void **state) {
    for (int direction = -1; direction <= 1; direction++) {
        for (size_t i = 0; i < NAMES; i++)
            add(i, direction ? direction * (double)i : (double)random_next(), 0);
        check_all();
        assert_in_range(zset_large(zset)->ranking.bytes, 0, NAMES * (direction ? 15 : 18));
        start_over();
    }
}

static void compact_while_changing(unsigned kinds) {
    assert_true(heap_plan_round(SLICE_ENDLESS));
    while (large_compact_step()) churn(10, NAMES, 50, kinds);
    assert_true(heap_end_round(SLICE_ENDLESS));
}

static void it_can_be_compacted_and_copied(UNUSED void **state) {
    for (unsigned kinds = 0; kinds < 2; kinds++) {
        churn(2UL * NAMES, NAMES, 80, kinds);
        compact_while_changing(kinds);
        check_all();
        Large *original = zset->large;
        zset->large = original->kind->copy(original);
        large_free(original);
        check_all();
        start_over();
    }
}

static void cross_off(Str name, Str value, UNUSED Deadline deadline, void *context) {
    double *unsaved = &((double *)context)[number_of(name)], score;
    memcpy(&score, value.ptr, sizeof score);
    assert_true(score == *unsaved);
    *unsaved = NAN;
}

static void a_save_sees_its_first_instant(UNUSED void **state) {
    static double unsaved[NAMES];
    churn(2UL * NAMES, NAMES, 90, 0);
    memcpy(unsaved, model, sizeof model);
    dict_save_begin(zset_dict(zset), cross_off, unsaved);
    compact_while_changing(0);
    do {
        churn(NAMES / 10, NAMES, 70, 0);
        remove_some_ranks();
    } while (dict_save_step(zset_dict(zset)));
    for (size_t i = 0; i < NAMES; i++) assert_true(isnan(unsaved[i]));
    check_all();
}

/* Makes a source at random, and writes its scores by name. */
static ZsetSource draw_source(LooseValue *home, size_t universe, double *scores) {
    ZsetSource source = {.is_plain = random_below(3) == 0, .weight = 1};
    *home = value_loose();
    for (size_t i = 0, percent = random_below(120); i < NAMES; i++) {
        scores[i] = i >= universe || random_below(100) >= percent ? NAN
                    : source.is_plain                             ? 1
                                                                  : draw_score(50);
        if (isnan(scores[i])) continue;
        if (source.is_plain) set_add(&home->value, &names[i], 1);
        else zset_add(&home->value, names[i], &scores[i], 0);
    }
    source.value = home->value;
    return source;
}

static double combine(const ZsetFormula *formula, double scores[][NAMES], size_t number) {
    double total = NAN;
    for (size_t i = 0; i < formula->source_count; i++) {
        bool is_there = !isnan(scores[i][number]);
        if (formula->operation == ZSET_INTERSECTION && !is_there) return NAN;
        if (formula->operation == ZSET_DIFFERENCE && is_there != (i == 0)) return NAN;
        if (!is_there) continue;
        double score =
            formula->sources[i].weight * (formula->aggregate == ZSET_COUNT ? 1 : scores[i][number]);
        if (formula->aggregate == ZSET_MIN) total = fmin(total, score);
        else if (formula->aggregate == ZSET_MAX) total = fmax(total, score);
        else total = isnan(total) ? score : total + score;
    }
    return total;
}

static void algebra_agrees_with_the_model(UNUSED void **state) {
    enum { MAX_SOURCES = 10 };
    static double scores[MAX_SOURCES][NAMES];
    for (size_t round = 0; round < 150; round++) {
        LooseValue homes[MAX_SOURCES];
        ZsetSource sources[MAX_SOURCES];
        size_t count = 1 + random_below(round % 4 ? 3 : MAX_SOURCES);
        size_t universe = round % 25 == 0 ? NAMES : 1 + random_below(300);
        for (size_t i = 0; i < count; i++) sources[i] = draw_source(&homes[i], universe, scores[i]);
        ZsetFormula formula = {round % 3, ZSET_SUM, sources, count};
        for (size_t i = 0; i < count && formula.operation != ZSET_DIFFERENCE; i++) {
            sources[i].weight = (double)random_below(7) - 3;
            formula.aggregate = (ZsetAggregate)random_below(4);
        }
        for (size_t i = 0; i < NAMES; i++) model[i] = combine(&formula, scores, i);

        ZsetResult result = zset_evaluate(&formula);
        zset_fill(zset, result.items, result.count);
        zset_free_result(&result);
        check_all();
        if (formula.operation == ZSET_INTERSECTION)
            assert_int_equal(zset_count_common(&formula, 40), MIN(sorted_count, 40));
        for (size_t i = 0; i < count; i++) value_free_loose(&homes[i]);
        start_over();
    }
}

static void sorting_orders_any_scores_and_nested_names(UNUSED void **state) {
    static const char zeros[200];
    static ZsetItem items[NAMES];
    for (unsigned kinds = 0; kinds < 3; kinds++) {
        for (size_t i = 0; i < NAMES; i++)
            items[i] = (ZsetItem){i < sizeof zeros ? (Str){zeros, i * 7 % sizeof zeros} : names[i],
                                  draw_score(kinds)};
        memcpy(sorted, items, sizeof items);
        qsort(sorted, NAMES, sizeof *sorted, compare_items);
        zset_sort(items, NAMES);
        for (size_t i = 0; i < NAMES; i++) check_item(items[i], i);
    }
}

static int make_names(UNUSED void **state) {
    static char texts[NAMES][LONG_NAME + 8];
    for (size_t i = 0; i < NAMES; i++) {
        int padding = i < 10 ? 0 : i > 200 && i % 9 == 0 ? LONG_NAME : (int)(i % 20);
        memset(texts[i], i % 3 ? 'n' : '\xff', (size_t)padding);
        names[i] =
            (Str){texts[i], i ? (size_t)(padding + sprintf(texts[i] + padding, "%zu", i)) : 0};
    }
    hash_init_seeded(1);
    loose = value_loose();
    return 0;
}

static int set_up(UNUSED void **state) {
    random_seed(1);
    set_limits(128, 64);
    start_over();
    return 0;
}

static int tear_down(UNUSED void **state) {
    start_over();
    return heap_used() != 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(it_agrees_with_the_model_in_both_forms),
        TEST(the_packed_form_is_bounded_whatever_the_settings),
        TEST(nodes_stay_well_filled),
        TEST(it_can_be_compacted_and_copied),
        TEST(a_save_sees_its_first_instant),
        TEST(algebra_agrees_with_the_model),
        TEST(sorting_orders_any_scores_and_nested_names),
    };
    return cmocka_run_group_tests(tests, make_names, NULL);
}
