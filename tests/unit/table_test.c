/* The hash table, against an array. */
#include <stdlib.h>

#include "base/hash.h"
#include "base/random.h"
#include "types/table/private.h"
#include "unit.h"

enum { KEYS = 60000 };

typedef struct {
    uint64_t key;
    Deadline deadline;
} Item;

static Str item_key(const void *item) { return (Str){item, sizeof(uint64_t)}; }

static uint64_t hash_mask; /* fewer bits make collisions */

static uint64_t item_hash(const void *item) { return hash_bytes(item_key(item)) & hash_mask; }

static Deadline item_deadline(const void *item) { return ((const Item *)item)->deadline; }

static const TableKind kind = {item_hash, item_deadline};

static Table table;
static struct {
    bool present;
    unsigned visits;
    Deadline deadline;
} model[KEYS];

static Item *find(uint64_t key) {
    return table_find(&table, item_hash(&key), item_key(&key), item_key);
}

static void add(uint64_t key, Deadline deadline) {
    Item *item = heap_alloc(sizeof *item);
    *item = (Item){key, deadline};
    table_insert(&table, item_hash(item), item, deadline);
    model[key].present = true;
    model[key].deadline = deadline;
}

static void drop(Item *item) {
    model[item->key].present = false;
    table_remove(&table, item_hash(item), item);
    assert_false(table_holds(&table, item_hash(item), item));
    heap_free(item, sizeof *item);
}

static void set_deadline(Item *item, Deadline deadline) {
    bool is_earlier = deadline < item->deadline;
    model[item->key].deadline = item->deadline = deadline;
    if (is_earlier) table_advance_deadline(&table, item_hash(item), item, deadline);
}

static Deadline random_deadline(void) { return random_below(3) ? NO_DEADLINE : random_below(1000); }

/* Random changes that move the share of present keys towards `percent`. */
static void churn(size_t changes, uint64_t keys, uint64_t percent) {
    while (changes--) {
        uint64_t key = random_below(keys);
        Item *item = find(key);
        assert_int_equal(item != NULL, model[key].present);
        bool wanted = random_below(100) < percent;
        if (item && wanted) set_deadline(item, random_deadline());
        else if (item) drop(item);
        else if (wanted) add(key, random_deadline());
    }
}

static void check_all(void) {
    size_t count = 0;
    for (uint64_t key = 0; key < KEYS; key++) {
        const Item *item = find(key);
        assert_int_equal(item != NULL, model[key].present);
        if (item) assert_true(table_earliest(&table) <= item->deadline);
        count += item != NULL;
    }
    assert_int_equal(table.count, count);
}

static void note_visit(void *item, UNUSED void *context) { model[((Item *)item)->key].visits++; }

static void forget_visits(void) {
    for (size_t key = 0; key < KEYS; key++) {
        model[key].visits = 0;
    }
}

static int set_up(UNUSED void **state) {
    random_seed(1);
    hash_init_seeded(1);
    hash_mask = UINT64_MAX;
    table = (Table){.kind = &kind};
    memset(model, 0, sizeof model);
    return 0;
}

static void free_item(void *item, UNUSED void *context) { heap_free(item, sizeof(Item)); }

static int tear_down(UNUSED void **state) {
    for (uint64_t from = 0; table_dismantle(&table, &from, free_item, NULL);) continue;
    return table.count == 0 && heap_used() == 0 ? 0 : -1;
}

static void it_agrees_with_the_model_at_every_size(UNUSED void **state) {
    for (uint64_t keys = 1; keys <= KEYS; keys *= 3) {
        churn(4 * keys + 200, keys, 90);
        check_all();
        churn(4 * keys + 200, keys, 3);
        check_all();
    }
}

static void it_survives_hashes_that_collide(UNUSED void **state) {
    hash_mask = 0xc000000000000000;
    churn(6000, 3000, 90);
    check_all();
    churn(6000, 3000, 10);
    check_all();
}

static void it_stays_well_filled_while_growing(UNUSED void **state) {
    for (uint64_t key = 0; key < KEYS; key++) {
        add(key, NO_DEADLINE);
        size_t tenths_each = (heap_used() - table.count * sizeof(Item)) * 10 / table.count;
        if (key > 1000) assert_in_range(tenths_each, 64, key > 20000 ? 95 : 130);
    }
}

static int by_hash(const void *a, const void *b) {
    return (item_hash(a) > item_hash(b)) - (item_hash(a) < item_hash(b));
}

static void assert_segments_are_small(void) {
    for (size_t i = table.segments; i < 2UL * table.segments; i++)
        assert_true(table_node(&table, i)->count < 3000);
}

static void keys_may_come_and_go_in_the_order_of_their_hashes(UNUSED void **state) {
    static uint64_t keys[KEYS];
    for (uint64_t key = 0; key < KEYS; key++) keys[key] = key;
    qsort(keys, KEYS, sizeof *keys, by_hash);
    for (size_t i = 0; i < KEYS; i++) {
        add(keys[i], NO_DEADLINE);
        if (i % 500 == 0) assert_segments_are_small();
    }
    for (size_t i = 0; i < KEYS; i++) {
        assert_non_null(table_random(&table));
        drop(find(keys[i]));
        if (i % 500 == 0) assert_segments_are_small();
    }
    assert_int_equal(heap_used(), 0);
}

static void a_scan_of_a_still_table_visits_each_item_once(UNUSED void **state) {
    for (uint64_t keys = 1; keys <= KEYS; keys *= 7) {
        churn(3 * keys, keys, 80);
        forget_visits();
        size_t calls = 0;
        uint64_t cursor = 0;
        do calls++;
        while ((cursor = table_scan(&table, cursor, 10, note_visit, NULL)));
        for (size_t key = 0; key < KEYS; key++)
            assert_int_equal(model[key].visits, model[key].present);
        assert_in_range(calls, table.count / 30, table.count / 8 + 1);
    }
}

/* Lets the table swell and dwindle around the lasting keys from 0 to 999, between steps. */
static void sway(size_t step) {
    bool grows = step / 4 % 2 == 0;
    for (uint64_t key = 1000 + step % 4; key < KEYS / 3; key += 4) {
        Item *item = find(key);
        if (grows && !item) add(key, NO_DEADLINE);
        if (!grows && item) drop(item);
    }
}

static void a_scan_misses_nothing_while_the_table_changes(UNUSED void **state) {
    for (uint64_t key = 0; key < 1000; key++) add(key, NO_DEADLINE);
    for (size_t step = 0, round = 0; round < 6; round++) {
        forget_visits();
        uint64_t cursor = 0;
        do {
            if (random_below(20) == 0) sway(step++);
            cursor = table_scan(&table, cursor, 1 + random_below(100), note_visit, NULL);
        } while (cursor);
        for (size_t key = 0; key < 1000; key++) assert_true(model[key].visits > 0);
    }
}

static void any_cursor_is_safe_and_ends(UNUSED void **state) {
    churn(9000, 9000, 90);
    for (int i = 0; i < 100; i++) {
        uint64_t cursor =
            table_scan(&table, random_next() >> random_below(64), 5, note_visit, NULL);
        assert_true(cursor < 1UL << 53);
        assert_int_equal(table_scan(&table, cursor, SIZE_MAX, note_visit, NULL), 0);
    }
}

static void a_walk_visits_lasting_items_exactly_once(UNUSED void **state) {
    for (uint64_t key = 0; key < 1000; key++) add(key, NO_DEADLINE);
    for (size_t step = 0, round = 0; round < 20; round++) {
        forget_visits();
        uint64_t from = 0;
        do sway(step++);
        while (table_walk(&table, &from, note_visit, NULL));
        for (size_t key = 0; key < KEYS; key++) assert_in_range(model[key].visits, key < 1000, 1);
    }
}

static void exactly_the_due_items_are_found(UNUSED void **state) {
    for (Deadline now = 0; now <= 1000; now += 50) {
        churn(KEYS / 4, KEYS, 80);
        while (table_earliest(&table) < now) {
            void *due[TABLE_DUE_MAX];
            for (size_t count = table_find_due(&table, now, due); count--;) {
                assert_true(item_deadline(due[count]) < now);
                drop(due[count]);
            }
        }
        for (size_t key = 0; key < KEYS; key++)
            if (model[key].present) assert_true(model[key].deadline >= now);
    }
}

static void samples_find_every_timed_item_and_the_soonest_first(UNUSED void **state) {
    for (SampleKind sample = SAMPLE_TIMED; sample <= SAMPLE_SOONEST; sample++) {
        churn(20000, 10000, 80);
        for (Deadline last = 0; table_earliest(&table) != NO_DEADLINE;) {
            void *items[TABLE_SAMPLE_MAX];
            for (size_t count = table_sample(&table, sample, items); count--;) {
                assert_in_range(item_deadline(items[count]), last, 1000);
                if (sample == SAMPLE_SOONEST) last = item_deadline(items[count]);
                drop(items[count]);
            }
        }
        for (size_t key = 0; key < KEYS; key++)
            if (model[key].present) assert_int_equal(model[key].deadline, NO_DEADLINE);
    }
}

static void random_items_are_about_equally_likely(UNUSED void **state) {
    enum { COUNT = 3000, EACH = 200 };
    assert_null(table_random(&table));
    for (uint64_t key = 0; key < COUNT; key++) add(key, NO_DEADLINE);
    for (int i = 0; i < COUNT * EACH; i++) note_visit(table_random(&table), NULL);
    for (size_t key = 0; key < COUNT; key++)
        assert_in_range(model[key].visits, EACH / 2, EACH * 3 / 2);
}

static void compaction_loses_nothing_while_the_table_changes(UNUSED void **state) {
    churn(3 * KEYS, KEYS, 95);
    churn(3 * KEYS, KEYS, 45);
    size_t before = heap_used();
    assert_true(heap_plan_round(SLICE_ENDLESS));
    for (uint64_t from = 0; table_compact(&table, &from, NULL, NULL);) churn(20, KEYS, 45);
    assert_true(heap_end_round(SLICE_ENDLESS));
    assert_true(heap_used() < before);
    check_all();
}

static void prefetching_leads_to_the_item(UNUSED void **state) {
    size_t found = 0;
    for (uint64_t key = 0; key < KEYS; key++) add(key, NO_DEADLINE);
    for (uint64_t key = 0; key < KEYS; key++) {
        TablePrefetch prefetch = table_prefetch(&table, item_hash(&key));
        const void *item = NULL;
        while (prefetch.bucket) item = table_prefetch_step(&prefetch);
        found += item == find(key);
    }
    assert_true(found > KEYS * 95 / 100);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(it_agrees_with_the_model_at_every_size),
        TEST(it_survives_hashes_that_collide),
        TEST(it_stays_well_filled_while_growing),
        TEST(keys_may_come_and_go_in_the_order_of_their_hashes),
        TEST(a_scan_of_a_still_table_visits_each_item_once),
        TEST(a_scan_misses_nothing_while_the_table_changes),
        TEST(any_cursor_is_safe_and_ends),
        TEST(a_walk_visits_lasting_items_exactly_once),
        TEST(exactly_the_due_items_are_found),
        TEST(samples_find_every_timed_item_and_the_soonest_first),
        TEST(random_items_are_about_equally_likely),
        TEST(compaction_loses_nothing_while_the_table_changes),
        TEST(prefetching_leads_to_the_item),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
