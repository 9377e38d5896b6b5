/* The store through its entries, against an array: with one table a database, and with many. */
#include "store/store.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/buf.h"
#include "base/heap.h"
#include "base/random.h"
#include "event/cron.h"
#include "store/entry.h"
#include "store/flush.h"
#include "store/listing.h"
#include "store/slots.h"
#include "store/store_private.h"
#include "unit.h"

enum { KEYS = 20000, FEW_KEYS = 40, TEXT_MAX = 20000 };

static const Slice one_step = {0};
static Db *db;

static struct {
    Buf value;
    Deadline deadline;
    unsigned listed;
    bool present;
} model[KEYS];

/* Lengths on both sides of each boundary between the forms of a record. */
static const size_t lengths[] = {0,    1,    9,    63,   64,   127,  128,  300,
                                 1024, 1025, 4096, 4097, 8191, 8192, 19000};

/* Valid until the second call after it. The first few keys have every length. */
static Key key_at(size_t index) {
    static char names[2][TEXT_MAX];
    static int turn;
    char *name = names[turn ^= 1];
    size_t len = (size_t)snprintf(name, TEXT_MAX, "%zu.", index);
    size_t padded = index < FEW_KEYS ? MAX(len, lengths[index % COUNT_OF(lengths)]) : len;
    memset(name + len, 'k', padded - len);
    return db_key((Str){name, padded});
}

static size_t index_of(Str key) { return strtoul(key.ptr, NULL, 10); }

static Deadline random_deadline(void) {
    return random_below(2) ? NO_DEADLINE : (Deadline)clock_now_ms() + 3600000 + random_below(9999);
}

static void model_set(size_t index, Str value, Deadline deadline) {
    model[index].present = true;
    model[index].value.len = 0;
    buf_append(&model[index].value, value);
    model[index].deadline = deadline;
}

static void set(size_t index, size_t len, Deadline deadline) {
    static char text[TEXT_MAX];
    memset(text, 'a' + (int)random_below(26), len);
    Entry entry = entry_open(db, key_at(index));
    entry_set_string(&entry, (Str){text, len}, deadline);
    model_set(index, (Str){text, len}, deadline);
}

static void drop(size_t index) {
    Entry entry = entry_open(db, key_at(index));
    if (entry.record) entry_delete(&entry);
    model[index].present = false;
}

static void edit(size_t index, size_t len) {
    if (!model[index].present) model_set(index, STR(""), NO_DEADLINE);
    Buf *value = &model[index].value;
    size_t added = len - MIN(len, value->len);
    if (added > 0) memset(buf_reserve(value, added), 0, added);
    value->len += added;
    Entry entry = entry_open(db, key_at(index));
    char *bytes = entry_edit_string(&entry, len);
    if (len > 0) bytes[len - 1] = value->ptr[len - 1] = '!';
}

static void transfer(size_t from, size_t to, bool moves) {
    if (from == to || !model[from].present) return;
    Entry source = entry_open(db, key_at(from)), target = entry_open(db, key_at(to));
    if (moves) entry_move(&source, &target);
    else entry_copy(source.record, &target);
    model_set(to, buf_str(&model[from].value), model[from].deadline);
    model[from].present = !moves;
}

static void check(size_t index) {
    Key key = key_at(index);
    const Record *record = db_read(db, key);
    assert_int_equal(record != NULL, model[index].present);
    if (!record) return;
    assert_true(str_equal(record_key(record), key.name));
    assert_true(str_equal(record_string(record), buf_str(&model[index].value)));
    assert_int_equal(record_deadline(record), model[index].deadline);
}

static void check_all(void) {
    size_t count = 0, timed = 0;
    for (size_t i = 0; i < KEYS; i++) {
        check(i);
        count += model[i].present;
        timed += model[i].present && model[i].deadline != NO_DEADLINE;
    }
    assert_int_equal(db_size(db), count);
    assert_int_equal(db->keyspace->timed_count, timed);
}

static void change_at_random(size_t index) {
    size_t len = lengths[random_below(COUNT_OF(lengths))] + random_below(2);
    Entry entry = entry_open(db, key_at(index));
    switch (random_below(7)) {
    case 0: drop(index); break;
    case 1: edit(index, len); break;
    case 2: transfer(index, random_below(FEW_KEYS), random_below(2)); break;
    case 3:
        if (entry.record) entry_set_deadline(&entry, model[index].deadline = random_deadline());
        break;
    default: set(index, len, random_deadline());
    }
}

static void records_change_between_all_their_forms(UNUSED void **state) {
    for (int round = 0; round < 10000; round++) {
        size_t index = random_below(FEW_KEYS);
        change_at_random(index);
        check(index);
    }
    check_all();
}

static void a_value_of_like_size_is_written_in_place(UNUSED void **state) {
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        set(FEW_KEYS, lengths[i], NO_DEADLINE);
        const char *before = record_string(db_read(db, key_at(FEW_KEYS))).ptr;
        set(FEW_KEYS, lengths[i], NO_DEADLINE);
        assert_ptr_equal(record_string(db_read(db, key_at(FEW_KEYS))).ptr, before);
    }
}

static void note_key(Str key, UNUSED void *context) { model[index_of(key)].listed++; }

static void note_record(const Record *record, void *context) {
    note_key(record_key(record), context);
}

static void fill(void) {
    for (size_t i = 0; i < KEYS; i++)
        if (random_below(3)) set(i, 5, random_deadline());
}

static void a_scan_spans_the_tables(UNUSED void **state) {
    fill();
    uint64_t cursor = 0;
    while ((cursor = db_scan(db, cursor, SLOT_ANY, 10, note_record, NULL)))
        assert_true(cursor < 1UL << 53);
    for (size_t i = 0; i < KEYS; i++) assert_int_equal(model[i].listed, model[i].present);
}

static void a_listing_gives_the_keys_of_its_first_instant(UNUSED void **state) {
    static bool expected[KEYS];
    fill();
    for (size_t i = 0; i < KEYS; i++) expected[i] = model[i].present && i % 10 == 7;
    Listing *listing = listing_begin(db, STR("*7.*"), note_key, NULL);
    for (int step = 0; !listing_continue(listing, one_step); step++) {
        for (int i = 0; i < (step < 16 ? 3000 : 30); i++) { /* slots make for many steps */
            size_t index = random_below(KEYS);
            if (random_below(2)) drop(index);
            else set(index, 5, NO_DEADLINE);
        }
        if (step == 8) flush_aloud(db, false);
    }
    listing_end(listing);
    for (size_t i = 0; i < KEYS; i++) assert_int_equal(model[i].listed, expected[i]);
}

static void sampling_spans_the_tables(UNUSED void **state) {
    set(100, 1, NO_DEADLINE);
    assert_int_equal(index_of(record_key(db_random(db, one_step))), 100);
    Deadline soon = (Deadline)clock_now_ms() + 3600000;
    for (size_t i = 200; i < 300; i++) set(i, 1, soon + i);
    void *items[TABLE_SAMPLE_MAX];
    assert_int_equal(keyspace_sample(db->keyspace, SAMPLE_SOONEST, items), 1);
    assert_int_equal(index_of(record_key(items[0])), 200);
    assert_true(keyspace_sample(db->keyspace, SAMPLE_TIMED, items) > 0);
    assert_in_range(index_of(record_key(items[0])), 200, 299);
}

enum { HALF = 5000 };

/* As many keys under one tag as in all other slots. */
static void fill_unevenly(void) {
    for (int i = 0; i < 2 * HALF; i++) {
        char name[32];
        int len = snprintf(name, sizeof name, "%s%d", i < HALF ? "{crowd}" : "", i);
        Entry entry = entry_open(db, db_key((Str){name, (size_t)len}));
        entry_set_string(&entry, STR(""), (Deadline)clock_now_ms() + 3600000 + (Deadline)i);
    }
}

static bool is_crowded(const Record *record) { return record_key(record).ptr[0] == '{'; }

static void samples_favour_neither_crowded_nor_lonely_keys(UNUSED void **state) {
    enum { DRAWS = 4000 };
    fill_unevenly();
    for (SampleKind kind = SAMPLE_ANY; kind <= SAMPLE_TIMED; kind++) {
        size_t crowded = 0, total = 0;
        for (int draw = 0; draw < DRAWS; draw++) {
            void *items[TABLE_SAMPLE_MAX];
            size_t count = keyspace_sample(db->keyspace, kind, items);
            for (size_t i = 0; i < count; i++) crowded += is_crowded(items[i]);
            total += count;
        }
        assert_in_range(100 * crowded / total, 43, 55);
    }
    size_t crowded = 0;
    for (int draw = 0; draw < DRAWS; draw++) crowded += is_crowded(db_random(db, one_step));
    assert_in_range(100 * crowded / DRAWS, 45, 55);
}

static void the_soonest_deadline_is_found_among_the_slots(UNUSED void **state) {
    fill_unevenly();
    for (Deadline last = 0; db_size(db) > 0;) {
        void *items[TABLE_SAMPLE_MAX];
        if (keyspace_sample(db->keyspace, SAMPLE_SOONEST, items) == 0) continue;
        assert_true(record_deadline(items[0]) > last);
        last = record_deadline(items[0]);
        entry_delete(&(Entry){db, db_key(record_key(items[0])), items[0]});
    }
}

static void count_crowded(const Record *record, void *count) {
    *(size_t *)count += slot_of(record_key(record)) == slot_of(STR("crowd"));
}

static void a_slot_is_counted_listed_and_emptied(UNUSED void **state) {
    fill_unevenly();
    unsigned slot = slot_of(STR("crowd"));
    size_t count = slots_count_keys(slot), all = 0, some = 0;
    assert_in_range(count, HALF, HALF + 5);
    slots_visit_keys(slot, SIZE_MAX, count_crowded, &all);
    slots_visit_keys(slot, 100, count_crowded, &some);
    assert_int_equal(all, count);
    assert_int_equal(some, 100);
    assert_true(slots_delete_keys(slot, SLICE_ENDLESS));
    assert_int_equal(slots_count_keys(slot), 0);
    assert_int_equal(db_size(db) + count, 2 * HALF);
}

static Loop *loop;

static void cron_deletes_due_keys_and_no_others(UNUSED void **state) {
    fill();
    size_t lasting = db_size(db);
    Deadline soon = (Deadline)clock_now_ms() + 1;
    for (size_t i = 0; i < KEYS; i++) {
        if (model[i].present) continue;
        set(i, 5, soon);
        model[i].present = false;
    }
    for (int64_t give_up = clock_monotonic_us() + 30000000; db_size(db) > lasting;) {
        assert_true(clock_monotonic_us() < give_up);
        cron_tick();
        loop_run_once(loop, LOOP_TIMERS);
    }
    check_all();
}

static int set_up(void **state) {
    random_seed(1);
    if ((size_t)*state == SLOT_COUNT) slots_enable();
    flush_keyspace(db->keyspace);
    db->keyspace = keyspace_create((size_t)*state);
    return 0;
}

static int tear_down(UNUSED void **state) {
    for (size_t i = 0; i < KEYS; i++) buf_free(&model[i].value);
    memset(model, 0, sizeof model);
    flush_aloud(db, false);
    return flush_collect(SLICE_ENDLESS) && heap_used() == 0 ? 0 : -1;
}

// clang-format off
#define TEST(name, tables) {#name "/" #tables, name, set_up, tear_down, (void *)(tables)}
// clang-format on
#define TESTS_WITH(tables)                                                                         \
    TEST(records_change_between_all_their_forms, tables),                                          \
        TEST(a_value_of_like_size_is_written_in_place, tables),                                    \
        TEST(a_scan_spans_the_tables, tables),                                                     \
        TEST(a_listing_gives_the_keys_of_its_first_instant, tables),                               \
        TEST(sampling_spans_the_tables, tables), TEST(cron_deletes_due_keys_and_no_others, tables)

int main(void) {
    hash_init_seeded(1);
    clock_advance();
    loop = loop_create(1);
    cron_init(loop);
    store_register();
    store_start();
    db = db_at(0);
    const struct CMUnitTest tests[] = {
        TESTS_WITH(1),
        /* Last, since there is no way back from slots. */
        TESTS_WITH(SLOT_COUNT),
        TEST(samples_favour_neither_crowded_nor_lonely_keys, SLOT_COUNT),
        TEST(the_soonest_deadline_is_found_among_the_slots, SLOT_COUNT),
        TEST(a_slot_is_counted_listed_and_emptied, SLOT_COUNT),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
