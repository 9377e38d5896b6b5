/* The dictionary, against an array, with each kind of value. */
#include "types/dict.h"

#include "base/heap.h"
#include "base/random.h"
#include "unit.h"

enum { NAMES = 12000, LONGEST = 40 * KIB, FIXED_LEN = 8 };

static const Slice endless = {INT64_MAX};

typedef struct {
    bool present;
    size_t value_len, value_start; /* in `noise` */
    Deadline deadline;
} Row;

static Dict *dict;
static Row model[NAMES], unsaved[NAMES];
static char noise[2 * LONGEST];

/* Either side of where a text changes its layout. */
static const size_t edges[] = {125, 126, 127, 128, 255, 256, 8191, 8192, 8193, LONGEST};

/* It begins with its number, except that the first is empty. It lasts until the next call. */
static Key name_of(uint32_t number) {
    static char bytes[LONGEST];
    size_t len =
        number % 97 == 1 ? edges[number / 97 % COUNT_OF(edges)] : sizeof number + number % 20;
    memcpy(bytes, &number, sizeof number);
    return key_named((Str){bytes, number ? len : 0});
}

static uint32_t number_of(Str name) {
    uint32_t number = name.len ? load_u32(name.ptr) : 0;
    assert_true(number < NAMES && str_equal(name, name_of(number).name));
    return number;
}

static Str value_of(Row row) { return (Str){noise + row.value_start, row.value_len}; }

static Row random_row(void) {
    size_t len = random_below(50) ? random_below(12) : edges[random_below(COUNT_OF(edges))];
    return (Row){true, dict->value_len == DICT_ANY_VALUE ? len : (size_t)dict->value_len,
                 random_below(LONGEST), random_below(2) ? NO_DEADLINE : random_below(1000)};
}

static void assert_matches(Row row, Str value, Deadline deadline) {
    assert_true(row.present);
    assert_true(str_equal(value, value_of(row)));
    assert_int_equal(deadline, row.deadline);
}

static void update(uint32_t number, const Member *member) {
    Row old = model[number], row = random_row();
    Str value = value_of(row);
    if (random_below(4) == 0) { /* with its own value, or the end of that */
        size_t cut = dict->value_len == DICT_ANY_VALUE ? random_below(2) * old.value_len / 2 : 0;
        row = (Row){true, old.value_len - cut, old.value_start + cut, row.deadline};
        value = str_skip(dict_value(dict, member), cut);
    }
    const Member *updated = dict_update(dict, name_of(number).hash, member, value, row.deadline);
    if (row.value_len == old.value_len &&
        (row.deadline == NO_DEADLINE) == (old.deadline == NO_DEADLINE))
        assert_ptr_equal(updated, member);
    assert_ptr_equal(updated, dict_find(dict, name_of(number)));
    model[number] = row;
}

static void change(uint32_t number, bool is_wanted) {
    Key name = name_of(number);
    const Member *member = dict_find(dict, name);
    assert_int_equal(member != NULL, model[number].present);
    if (member) assert_matches(model[number], dict_value(dict, member), member_deadline(member));
    if (member && is_wanted) {
        update(number, member);
    } else if (member) {
        dict_remove(dict, name.hash, member);
        model[number].present = false;
    } else if (is_wanted) {
        model[number] = random_row();
        member = dict_add(dict, name, value_of(model[number]), model[number].deadline);
        assert_ptr_equal(member, dict_find(dict, name));
    }
}

/* Random changes that move the share of present names towards `percent`. */
static void churn(size_t changes, size_t names, uint64_t percent) {
    while (changes--) change((uint32_t)random_below(names), random_below(100) < percent);
}

/* ---- Checks ---- */

static void cross_off(Str name, Str value, Deadline deadline, void *rows) {
    Row *row = (Row *)rows + number_of(name);
    assert_matches(*row, value, deadline);
    row->present = false;
}

static void assert_all_crossed_off(const Row *rows) {
    for (size_t i = 0; i < NAMES; i++) assert_false(rows[i].present);
}

static void cross_off_member(void *member, void *rows) {
    cross_off(member_name(member), dict_value(dict, member), member_deadline(member), rows);
}

static Row *copy_of_model(void) {
    static Row rows[NAMES];
    return memcpy(rows, model, sizeof model);
}

static void check_all(void) {
    Row *rows = copy_of_model();
    dict_visit(dict, cross_off_member, rows);
    assert_all_crossed_off(rows);

    rows = copy_of_model();
    void *items[16];
    size_t total = 0, count;
    for (TableReader reader = {0};
         (count = table_read(&dict->table, &reader, items, COUNT_OF(items))); total += count)
        for (size_t i = 0; i < count; i++) cross_off_member(items[i], rows);
    assert_all_crossed_off(rows);
    assert_int_equal(dict_count(dict), total);
}

static void collect_garbage(void) {
    while (large_has_garbage()) large_collect_step();
}

/* ---- Tests ---- */

static void it_agrees_with_the_model_at_every_size(UNUSED void **state) {
    for (size_t names = 1; names <= NAMES; names *= 10) {
        churn(100 + 3 * names, names, 90);
        check_all();
        churn(100 + 3 * names, names, 5);
        check_all();
    }
}

static void its_memory_is_closely_estimated(UNUSED void **state) {
    churn(3UL * NAMES, NAMES, 80);
    assert_in_range(dict->large.kind->memory(&dict->large), heap_used() * 3 / 4,
                    heap_used() * 5 / 4);
    for (uint32_t number = 0; number < NAMES; number++) change(number, false);
    assert_int_equal(dict->member_bytes, 0);
}

static void expire_in_stages(void) {
    for (Deadline now = 200; now <= 1000; now += 200) {
        while (table_earliest(&dict->table) < now) {
            void *due[TABLE_DUE_MAX];
            for (size_t count = table_find_due(&dict->table, now, due); count-- > 0;) {
                assert_true(member_deadline(due[count]) < now);
                change(number_of(member_name(due[count])), false);
            }
        }
        for (size_t i = 0; i < NAMES; i++)
            assert_true(!model[i].present || model[i].deadline >= now);
        churn(NAMES / 2, NAMES, 90);
    }
}

static void exactly_the_due_members_are_found(UNUSED void **state) {
    churn(NAMES, NAMES, 90);
    expire_in_stages();
}

static bool append_members(const Member *const *members, size_t count, void *context) {
    const Member ***end = context;
    for (size_t i = 0; i < count; i++) *(*end)++ = members[i];
    return true;
}

static void samples_are_distinct_and_fair(UNUSED void **state) {
    enum { COUNT = 2500, EACH = 100 };
    static const Member *members[COUNT];
    for (uint32_t number = 0; number < COUNT; number++) change(number, true);
    dict_sample(dict, 0, false, NULL, NULL);
    for (size_t wanted = COUNT; wanted >= 100; wanted /= 5) {
        unsigned picks[COUNT] = {0}, last_round[COUNT] = {0};
        for (unsigned round = 1; round <= (size_t)COUNT * EACH / wanted; round++) {
            const Member **end = members;
            dict_sample(dict, wanted, false, append_members, &end);
            assert_int_equal(end - members, wanted);
            for (size_t i = 0; i < wanted; i++) {
                uint32_t number = number_of(member_name(members[i]));
                assert_int_not_equal(last_round[number], round);
                last_round[number] = round;
                picks[number]++;
            }
        }
        for (size_t i = 0; i < COUNT; i++) assert_in_range(picks[i], EACH / 2, EACH * 8 / 5);
    }
}

static void prefetching_ends_and_mostly_leads_to_the_members(UNUSED void **state) {
    enum { STEP = 2, COUNT = DICT_PREFETCH_NAMES };
    size_t found = 0;
    for (uint32_t round = 0; round < NAMES / 4; round++) {
        uint32_t numbers[COUNT];
        Str names[COUNT * STEP];
        Key keys[COUNT];
        for (size_t i = 0; i < COUNT; i++) { /* multiples of 20 have short names */
            numbers[i] = 20 * (1 + (uint32_t)random_below(NAMES / 20 - 1));
            keys[i] = key_named(names[i * STEP] = (Str){(char *)&numbers[i], sizeof *numbers});
        }
        Prefetch prefetch = {.large = &dict->large};
        while (dict_prefetch(&prefetch, names, COUNT, STEP)) assert_true(++prefetch.stage < 4);
        dict_prefetch_many(dict, keys, COUNT);
        for (size_t i = 0; i < COUNT; i++) {
            const Member *member = dict_find(dict, keys[i]);
            found += !member || member == prefetch.pointers[i];
        }
        churn(8, NAMES, 100);
    }
    assert_true(found > NAMES * 95 / 100);
}

static void compaction_loses_nothing_while_it_changes(UNUSED void **state) {
    churn(3UL * NAMES, NAMES, 95);
    churn(2UL * NAMES, NAMES, 40);
    assert_true(heap_plan_round(endless));
    while (large_compact_step()) churn(50, NAMES, 40);
    assert_true(heap_end_round(endless));
    check_all();
}

static void a_copy_outlives_its_original(UNUSED void **state) {
    churn(2UL * NAMES, NAMES, 80);
    Large *copy = dict->large.kind->copy(&dict->large);
    large_free(&dict->large);
    collect_garbage();
    dict = CONTAINER_OF(copy, Dict, large);
    check_all();
    churn(NAMES, NAMES, 50);
}

static void loading_equals_adding_however_the_hashes_crowd(UNUSED void **state) {
    for (int crowds = 0; crowds <= 1; crowds++) {
        for (uint32_t number = 0; number < NAMES; number++) change(number, number < 30);
        DictLoad load;
        dict_load_begin(&load, dict, NAMES);
        for (uint32_t number = 30; number < NAMES; number++) {
            Key name = name_of(number);
            if (crowds && name.hash >> 62) continue;
            model[number] = random_row();
            dict_load(&load, name.name, value_of(model[number]), model[number].deadline);
        }
        dict_load_end(&load);
        check_all();
        expire_in_stages();
    }
}

static void begin_save(void) {
    memcpy(unsaved, model, sizeof model);
    dict_save_begin(dict, cross_off, unsaved);
}

static void a_save_gives_the_members_of_its_first_instant(UNUSED void **state) {
    static const struct {
        uint64_t percent_before, percent_during;
    } cases[] = {{0, 50}, {2, 100}, {70, 70}, {100, 0}, {15, 100}, {100, 10}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (uint32_t number = 0; number < NAMES; number++)
            change(number, random_below(100) < cases[i].percent_before);
        begin_save();
        do churn(random_below(NAMES), NAMES, cases[i].percent_during);
        while (dict_save_step(dict));
        assert_all_crossed_off(unsaved);
        check_all();
    }
}

static void a_save_survives_emptying_refilling_and_compaction(UNUSED void **state) {
    churn(2UL * NAMES, NAMES, 100);
    begin_save();
    assert_true(dict_save_step(dict));
    assert_true(heap_plan_round(endless));
    while (large_compact_step()) churn(50, NAMES, 50);
    assert_true(heap_end_round(endless));
    for (uint32_t number = 0; number < NAMES; number++) change(number, false);
    churn(NAMES, NAMES, 100);
    while (dict_save_step(dict)) continue;
    assert_all_crossed_off(unsaved);
}

static void count_bytes(Str name, Str value, UNUSED Deadline deadline, void *bytes) {
    *(size_t *)bytes += name.len + value.len;
}

static void a_step_of_a_save_is_short_however_big_the_members(UNUSED void **state) {
    for (uint32_t number = 1; number < NAMES; number += 97) change(number, true);
    size_t bytes = 0, total = 0;
    dict_save_begin(dict, count_bytes, &bytes);
    for (bool has_more = true; has_more; total += bytes) {
        bytes = 0;
        has_more = dict_save_step(dict);
        assert_true(bytes < 128 * KIB + 2 * LONGEST);
    }
    assert_true(total > 512UL * KIB);
    assert_int_equal(dict_saves_memory(), 0);
}

static void a_cancelled_save_leaves_no_trace(UNUSED void **state) {
    churn(2UL * NAMES, NAMES, 100);
    for (int round = 0; round < 2; round++) {
        begin_save();
        churn(NAMES / 2, NAMES, 80);
        assert_true(dict_save_step(dict));
        dict_save_cancel(dict);
        churn(NAMES / 2, NAMES, 80);
    }
    check_all();
}

static int value_len;

static int set_up(UNUSED void **state) {
    hash_init_seeded(1);
    random_seed(1);
    for (size_t i = 0; i < sizeof noise; i++) noise[i] = (char)random_next();
    memset(model, 0, sizeof model);
    dict = dict_create(value_len);
    return 0;
}

static int tear_down(UNUSED void **state) {
    large_free(&dict->large);
    collect_garbage();
    return heap_used() != 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(it_agrees_with_the_model_at_every_size),
        TEST(its_memory_is_closely_estimated),
        TEST(exactly_the_due_members_are_found),
        TEST(samples_are_distinct_and_fair),
        TEST(prefetching_ends_and_mostly_leads_to_the_members),
        TEST(compaction_loses_nothing_while_it_changes),
        TEST(a_copy_outlives_its_original),
        TEST(loading_equals_adding_however_the_hashes_crowd),
        TEST(a_save_gives_the_members_of_its_first_instant),
        TEST(a_save_survives_emptying_refilling_and_compaction),
        TEST(a_step_of_a_save_is_short_however_big_the_members),
        TEST(a_cancelled_save_leaves_no_trace),
    };
    static const int value_lens[] = {0, FIXED_LEN, DICT_ANY_VALUE};
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(value_lens); i++) {
        value_len = value_lens[i];
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failures;
}
