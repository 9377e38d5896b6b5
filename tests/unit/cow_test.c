/* Copy-on-write trees, against arrays: several versions that share nodes and change apart. */
#include <stdio.h>

#include "base/heap.h"
#include "base/random.h"
#include "types/cow.h"
#include "types/large.h"
#include "unit.h"

enum { KEYS = 40000, VERSIONS = 3 };

/* It owns its name, so a miscounted reference shows as a leak or as a wrong name. */
typedef struct {
    CowKey key;
    Str name;
    uint64_t value;
} Item;

typedef struct {
    Cow tree;
    uint64_t values[KEYS]; /* 0 where there is no item */
} Version;

static Version versions[VERSIONS];
static char names[KEYS][8];

static void retain(void *item) { cow_name_retain(((Item *)item)->name); }
static void release(void *item) { cow_name_release(((Item *)item)->name); }

static CowKey key_at(const Cow *tree, size_t index) {
    if (tree->kind->is_named) return COW_NAME(str_from(names[index]));
    return (CowKey){.id = {index / 3 << 40, UINT64_MAX / 2 * (index % 3)}};
}

static void expect_item(const Version *version, const Item *item, size_t index) {
    if (index >= KEYS || !version->values[index]) {
        assert_null(item);
        return;
    }
    assert_non_null(item);
    assert_int_equal(item->value, version->values[index]);
    assert_true(str_equal(item->name, str_from(names[index])));
}

/* Out of range if there is none. */
static size_t present_from(const Version *version, size_t index, int direction) {
    while (index < KEYS && !version->values[index]) index += (size_t)direction;
    return index;
}

static void expect_whole(const Version *version) {
    size_t index = present_from(version, 0, 1), count = 0;
    expect_item(version, cow_first(&version->tree), index);
    CowCursor cursor;
    COW_EACH (Item, item, &cursor, &version->tree) {
        expect_item(version, item, index);
        index = present_from(version, index + 1, 1);
        count++;
    }
    assert_int_equal(index, KEYS);
    assert_int_equal(count, version->tree.count);

    index = present_from(version, KEYS - 1, -1);
    expect_item(version, cow_last(&version->tree), index);
    if (count) cow_seek(&cursor, &version->tree, key_at(&version->tree, index));
    while (count--) {
        index = present_from(version, index - 1, -1);
        expect_item(version, cow_previous(&cursor), index);
    }
}

static void put(Version *version, size_t index) {
    CowKey key = key_at(&version->tree, index);
    Item *item = cow_edit(&version->tree, key);
    expect_item(version, item, index);
    if (!item) {
        Str name = cow_name_create(str_from(names[index]));
        item = cow_insert(&version->tree, version->tree.kind->is_named ? COW_NAME(name) : key);
        item->name = name;
    }
    item->value = version->values[index] = random_next() | 1;
}

static void take(Version *version, size_t index) {
    bool was_there = cow_remove(&version->tree, key_at(&version->tree, index), NULL);
    assert_int_equal(was_there, version->values[index] != 0);
    version->values[index] = 0;
}

static void cut_front(Version *version) {
    size_t end = present_from(version, random_below(KEYS), 1), count = 0;
    if (end == KEYS) return;
    for (size_t i = 0; i < end; i++) count += version->values[i] != 0;
    memset(version->values, 0, end * sizeof *version->values);
    cow_remove_before(&version->tree, key_at(&version->tree, end), count);
}

/* Runs up, runs down and scattered keys, few or many. */
static void change(Version *version) {
    size_t index = random_below(KEYS), count = 1 + random_below((size_t)1 << random_below(17));
    size_t stride = (size_t[]){1, KEYS - 1, 7919}[random_below(3)];
    size_t puts_in_16 = (size_t[]){0, 1, 16, 16}[random_below(4)];
    for (; count--; index = (index + stride) % KEYS) {
        (random_below(16) < puts_in_16 ? put : take)(version, index);
        expect_item(version, cow_find(&version->tree, key_at(&version->tree, index)), index);
    }
    CowCursor cursor;
    expect_item(version, cow_seek(&cursor, &version->tree, key_at(&version->tree, index)),
                present_from(version, index, 1));
}

static void compact_all(void) {
    Cow *trees[VERSIONS];
    for (size_t i = 0; i < VERSIONS; i++) trees[i] = &versions[i].tree;
    while (!heap_plan_round(slice_begin())) continue;
    uint8_t stage = 0;
    while (!cow_compact(trees, VERSIONS, &stage, &(int){5})) put(versions, random_below(KEYS));
    while (!heap_end_round(slice_begin())) continue;
}

static void play(bool is_named) {
    const CowKind kind = {sizeof(Item), is_named, retain, release, NULL};
    random_seed(is_named);
    for (size_t i = 1; i < KEYS; i++) snprintf(names[i], sizeof *names, "%05zu", i);
    memset(versions, 0, sizeof versions);
    for (size_t i = 0; i < VERSIONS; i++) versions[i].tree.kind = &kind;

    for (int round = 0; round < 120; round++) {
        Version *version = &versions[random_below(VERSIONS)];
        Version *other = &versions[random_below(VERSIONS)];
        uint64_t roll = random_below(20);
        if (roll == 0) {
            cut_front(version);
        } else if (roll == 1) {
            compact_all();
        } else if (roll < 5 && other != version) {
            cow_clear(&version->tree);
            *version = *other;
            cow_retain(&version->tree);
        } else {
            change(version);
        }
        for (int i = 0; i < 20 && large_has_garbage(); i++) large_collect_step();
        expect_whole(version);
        expect_whole(other);
    }
    for (size_t i = 0; i < VERSIONS; i++) cow_clear(&versions[i].tree);
    while (large_has_garbage()) large_collect_step();
    assert_int_equal(heap_used(), 0);
}

static void versions_keyed_by_id_stay_apart(UNUSED void **state) { play(false); }
static void versions_keyed_by_name_stay_apart(UNUSED void **state) { play(true); }

static void nodes_are_full_after_appends_and_joined_after_removals(UNUSED void **state) {
    enum { COUNT = 32 * 32 * 32 };
    static const CowKind kind = {.item_size = sizeof(CowKey)};
    Cow tree = {.kind = &kind};
    for (size_t i = 0; i < COUNT; i++) cow_insert(&tree, key_at(&tree, i));
    assert_int_equal(cow_node_count(&tree), 32 * 32 + 32 + 1);
    for (size_t i = 0; i < COUNT; i++)
        if (i % 32) cow_remove(&tree, key_at(&tree, i), NULL);
    assert_in_range(cow_node_count(&tree), 32, tree.count / 8);
    for (size_t i = 0; i < COUNT; i += 32) cow_remove(&tree, key_at(&tree, i), NULL);
    assert_int_equal(heap_used(), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(versions_keyed_by_id_stay_apart),
        cmocka_unit_test(versions_keyed_by_name_stay_apart),
        cmocka_unit_test(nodes_are_full_after_appends_and_joined_after_removals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
