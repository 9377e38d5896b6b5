/* Sets of every form, against arrays of flags. */
#include <stdio.h>
#include <stdlib.h>

#include "base/heap.h"
#include "base/number.h"
#include "base/random.h"
#include "types/forms.h"
#include "types/set/algebra.h"
#include "unit.h"

/* The members there are: rising integers of every width, and then other strings. */
enum { INTEGERS = 1000, MEMBERS = 4000, LONGEST = 200, MOST_SETS = 20 };

static char texts[MEMBERS][LONGEST];
static Str members[MEMBERS];
static Dict *numbers; /* from a member to its index */

typedef struct {
    bool has[MEMBERS];
    size_t count;
} Model;

typedef struct {
    size_t first, count;
} Range;

static const Range short_integers = {300, 400}, integers = {0, INTEGERS}, strings = {INTEGERS, 150},
                   mixed = {INTEGERS - 60, 120}, everything = {0, MEMBERS};

static int64_t integer_at(size_t index) {
    int64_t distance = (int64_t)index - INTEGERS / 2;
    if (index == 0 || index == INTEGERS - 1) return index ? INT64_MAX : INT64_MIN;
    /* The wider ones equal narrower ones in their low bits. */
    if (llabs(distance) <= 200) return distance;
    return distance * (llabs(distance) <= 350 ? 1L << 16 : 1L << 32);
}

static size_t index_of(Str member) {
    const Member *found = dict_find(numbers, key_named(member));
    assert_non_null(found);
    return load_u64(dict_value(numbers, found).ptr);
}

static void model_set(Model *model, size_t index, bool has) {
    model->count += (size_t)has - model->has[index];
    model->has[index] = has;
}

static void set_limits(int64_t integer_count, int64_t string_count, int64_t string_len) {
    Forms *limits = (Forms *)forms();
    limits->set_max_integers = integer_count;
    limits->set_max_entries = string_count;
    limits->set_max_value = string_len;
}

static void draw_limits(void) {
    static const int64_t choices[] = {0, 1, 5, 40, 128, 512, 2000};
    set_limits(choices[random_below(COUNT_OF(choices))], choices[random_below(COUNT_OF(choices))],
               choices[random_below(COUNT_OF(choices))]);
    if (random_below(2)) set_limits(512, 128, 64);
}

static Range draw_range(void) {
    const Range choices[] = {short_integers, integers, strings, mixed, everything};
    return choices[random_below(COUNT_OF(choices))];
}

/* ---- What a visitor was given ---- */

static struct { size_t indexes[MEMBERS], count; } seen;

static bool note(const Str *batch, size_t count, UNUSED void *context) {
    assert_in_range(count, 1, MIN(SET_BATCH, MEMBERS - seen.count));
    for (size_t i = 0; i < count; i++) seen.indexes[seen.count++] = index_of(batch[i]);
    return true;
}

/* Each was in the model, and is taken out of it. */
static void cross_off_seen(Model *model, size_t count) {
    assert_int_equal(seen.count, count);
    for (size_t i = 0; i < count; i++) {
        assert_true(model->has[seen.indexes[i]]);
        model_set(model, seen.indexes[i], false);
    }
    seen.count = 0;
}

static void assert_seen(Model model, bool is_sorted) {
    for (size_t i = 1; is_sorted && i < seen.count; i++)
        assert_true(seen.indexes[i - 1] < seen.indexes[i]);
    cross_off_seen(&model, model.count);
}

static bool has_form(const Value *set, const char *form) {
    return strcmp(set_class.encoding(set), form) == 0;
}

static void check(const Value *set, const Model *model) {
    assert_int_equal(set_count(set), model->count);
    assert_int_equal(set_class.is_empty(set), model->count == 0);
    if (has_form(set, "intset")) assert_true(model->count <= (size_t)forms()->set_max_integers);
    if (has_form(set, "listpack")) assert_true(model->count <= (size_t)forms()->set_max_entries);
    set_visit(set, note, NULL);
    assert_seen(*model, has_form(set, "intset"));
}

/* ---- Changes ---- */

static void change(Value *set, Model *model, Range range, size_t count, bool adds) {
    Str batch[MEMBERS];
    size_t before = model->count;
    for (size_t i = 0; i < count; i++) {
        size_t index = range.first + random_below(range.count);
        batch[i] = members[index];
        model_set(model, index, adds);
    }
    if (adds && count > 0 && random_below(2)) set_expect(set, batch[0], count);
    if (adds) assert_int_equal(set_add(set, batch, count), model->count - before);
    else assert_int_equal(set_remove(set, batch, count), before - model->count);
}

static void probe(const Value *set, const Model *model, Range range) {
    Str batch[SET_BATCH];
    size_t count = random_below(SET_BATCH + 1);
    uint32_t expected = 0;
    for (size_t i = 0; i < count; i++) {
        size_t index = range.first + random_below(range.count);
        batch[i] = members[index];
        assert_int_equal(set_contains(set, batch[i]), model->has[index]);
        expected |= (uint32_t)model->has[index] << i;
    }
    assert_int_equal(set_contains_many(set, batch, count), expected);
}

static void pick(Value *set, Model *model) {
    Model left = *model;
    size_t count = random_below(model->count + 1) >> random_below(6);
    set_sample(set, count, false, note, NULL);
    cross_off_seen(&left, count);
    if (model->count > 0) {
        set_sample(set, 50, true, note, NULL);
        assert_int_equal(seen.count, 50);
        while (seen.count > 0) assert_true(model->has[seen.indexes[--seen.count]]);
    }
    set_pop(set, count, note, NULL);
    cross_off_seen(model, count);
}

/* ---- Tests ---- */

static void it_agrees_with_the_model_in_every_form(UNUSED void **state) {
    for (int round = 0; round < 200; round++) {
        draw_limits();
        LooseValue set = value_loose();
        Model model = {0};
        Range range = draw_range();
        for (size_t step = 0, most = 2UL << random_below(7); step < 60; step++) {
            if (random_below(30) == 0) range = draw_range();
            if (random_below(10) == 0) pick(&set.value, &model);
            else change(&set.value, &model, range, random_below(most), random_below(3));
            probe(&set.value, &model, random_below(4) ? range : everything);
            check(&set.value, &model);
        }
        for (uint64_t cursor = 0; (cursor = set_scan(&set.value, cursor, 50, note, NULL));)
            continue;
        assert_seen(model, false);
        value_free_loose(&set);
    }
}

static void small_sets_of_strings_keep_their_order(UNUSED void **state) {
    static const size_t added[] = {502, 501, INTEGERS + 9, 400, INTEGERS, INTEGERS + 8};
    static const size_t expected[] = {501, 502, 400, INTEGERS, INTEGERS + 8};
    LooseValue set = value_loose();
    for (size_t i = 0; i < COUNT_OF(added); i++) set_add(&set.value, &members[added[i]], 1);
    set_remove(&set.value, &members[INTEGERS + 9], 1);
    set_visit(&set.value, note, NULL);
    assert_int_equal(seen.count, COUNT_OF(expected));
    assert_memory_equal(seen.indexes, expected, sizeof expected);
    value_free_loose(&set);
}

static void random_members_are_equally_likely(UNUSED void **state) {
    enum { COUNT = 40, WANTED = 4, EACH = 400 };
    for (int form = 0; form < 3; form++) {
        set_limits(form == 0 ? COUNT : 0, form == 1 ? COUNT : 0, 64);
        LooseValue set = value_loose();
        set_expect(&set.value, members[0], COUNT);
        set_add(&set.value, members, COUNT);
        for (int way = 0; way < 3; way++) {
            unsigned picks[COUNT] = {0};
            for (int round = 0; round < COUNT * EACH / WANTED; round++) {
                if (way == 2) set_pop(&set.value, WANTED, note, NULL);
                else set_sample(&set.value, WANTED, way == 1, note, NULL);
                for (; seen.count > 0; seen.count--) {
                    picks[seen.indexes[seen.count - 1]]++;
                    set_add(&set.value, &members[seen.indexes[seen.count - 1]], 1);
                }
            }
            for (size_t i = 0; i < COUNT; i++)
                assert_in_range(picks[i], EACH * 3 / 4, EACH * 5 / 4);
        }
        value_free_loose(&set);
    }
}

static Model combine_models(SetOperation operation, const Model *const *models, size_t count) {
    Model result = *models[0];
    for (size_t i = 1; i < count; i++)
        for (size_t index = 0; index < MEMBERS; index++) {
            bool has = models[i]->has[index];
            if (has != (operation == SET_INTERSECTION))
                model_set(&result, index, operation == SET_UNION);
        }
    return result;
}

static bool stop_at_once(UNUSED const Str *batch, UNUSED size_t count, void *calls) {
    ++*(int *)calls;
    return false;
}

/* The operands may repeat a set. */
static void check_operation(SetOperation operation, const LooseValue *sets, const Model *models,
                            size_t count) {
    Value operands[3][MOST_SETS];
    const Model *operand_models[MOST_SETS] = {models};
    bool is_sorted = true;
    for (size_t i = 0; i < count; i++) {
        size_t chosen = random_below(20) ? i : random_below(count);
        operands[0][i] = operands[1][i] = operands[2][i] = sets[chosen].value;
        operand_models[i] = &models[chosen];
        is_sorted &= has_form(&sets[chosen].value, "intset");
    }
    Model expected = combine_models(operation, operand_models, count);
    set_combine(operation, operands[0], count, note, NULL);
    assert_seen(expected, is_sorted);

    int calls = 0;
    set_combine(operation, operands[1], count, stop_at_once, &calls);
    assert_int_equal(calls, expected.count > 0);

    LooseValue result = value_loose();
    set_combine_into(operation, operands[2], count, &result.value);
    check(&result.value, &expected);
    value_free_loose(&result);
}

static void algebra_agrees_with_the_model(UNUSED void **state) {
    static Model models[MOST_SETS];
    LooseValue sets[MOST_SETS];
    for (int round = 0; round < 500; round++) {
        draw_limits();
        memset(models, 0, sizeof models);
        size_t count = 1 + random_below(random_below(4) ? 3 : MOST_SETS);
        Range usual = draw_range();
        for (size_t i = 0; i < count; i++) {
            sets[i] = value_loose();
            Range range = random_below(5) ? usual : draw_range();
            change(&sets[i].value, &models[i], range,
                   random_below(range.count) >> random_below(random_below(3) ? 2 : 9), true);
        }
        for (SetOperation operation = SET_INTERSECTION; operation <= SET_DIFFERENCE; operation++)
            check_operation(operation, sets, models, count);
        for (size_t i = 0; i < count; i++) value_free_loose(&sets[i]);
    }
}

static int set_up(UNUSED void **state) {
    static const char *const odd[] = {"", "-0", "01", "+1", "1 ", "9223372036854775808", "a", "ab"};
    hash_init_seeded(1);
    random_seed(1);
    set_limits(512, 128, 64);
    seen.count = 0;
    numbers = dict_create(sizeof(size_t));
    for (size_t i = 0; i < MEMBERS; i++) {
        size_t len = i < INTEGERS ? number_format(texts[i], integer_at(i))
                                  : (size_t)snprintf(texts[i], LONGEST, "m%0*zu",
                                                     i % 100 == 99 ? 150 : 1, i);
        members[i] =
            i - INTEGERS < COUNT_OF(odd) ? str_from(odd[i - INTEGERS]) : (Str){texts[i], len};
        dict_add(numbers, key_named(members[i]), (Str){(char *)&i, sizeof i}, NO_DEADLINE);
    }
    return 0;
}

static int tear_down(UNUSED void **state) {
    large_free(&numbers->large);
    while (large_has_garbage()) large_collect_step();
    return heap_used() != 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(it_agrees_with_the_model_in_every_form),
        TEST(small_sets_of_strings_keep_their_order),
        TEST(random_members_are_equally_likely),
        TEST(algebra_agrees_with_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
