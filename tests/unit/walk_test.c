/* The point-in-time walk and its holds, against a copy of the data of the starting instant. */
#include "store/walk.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/heap.h"
#include "base/random.h"
#include "event/cron.h"
#include "store/flush.h"
#include "store/hold.h"
#include "store/slots.h"
#include "store/store.h"
#include "store/store_private.h"
#include "unit.h"

enum { DBS = 3, KEYS = 6000, LONG_KEYS = 12, LONG_MAX_BYTES = 400 * KIB };

typedef struct {
    bool is_present;
    Deadline deadline;
    Buf value;

    unsigned handed_over;
    Hold hold;
    Buf read;
    Link reading;
} Expected;

static Expected expected[DBS][KEYS];
static Chain reading;
static Loop *loop;

/* ---- Changing the data ---- */

static Entry open_key(int db, size_t index) {
    static char names[2][32];
    static int turn;
    char *name = names[turn ^= 1];
    return entry_open(db_at(db), db_key((Str){name, (size_t)snprintf(name, 32, "%zu.", index)}));
}

static int random_db(void) { return (int)random_below(DBS); }

/* Half the changes go to the few keys that may be long. */
static size_t random_index(void) { return random_below(random_below(2) ? KEYS : LONG_KEYS); }

static size_t random_len(size_t index) {
    return random_below(index < LONG_KEYS ? LONG_MAX_BYTES : 200);
}

static Deadline random_deadline(void) {
    return random_below(4) ? NO_DEADLINE : (Deadline)clock_now_ms() + 1 + random_below(40);
}

static void set(Entry *entry, size_t len, Deadline deadline) {
    static char text[2 * LONG_MAX_BYTES];
    memset(text, 'a' + (int)random_below(26), len);
    entry_set_string(entry, (Str){text, len}, deadline);
}

static void scribble(Entry *entry, size_t start) {
    size_t count = random_below(MIN(start, 9000) + 1);
    memset(entry_edit_range(entry, start, start + count) + start, (int)random_below(256), count);
}

static void transfer(Entry *from, bool moves) {
    Entry to = open_key(random_db(), random_index());
    if (!from->record || from->record == to.record) return;
    if (moves) entry_move(from, &to);
    else entry_copy(from->record, &to);
}

static void change_a_key(void) {
    size_t index = random_index();
    Entry entry = open_key(random_db(), index);
    size_t len = entry.record ? record_string(entry.record).len : 0;
    switch (random_below(12)) {
    case 0:
        if (entry.record) entry_delete(&entry);
        break;
    case 1:
        if (entry.record) entry_set_deadline(&entry, random_deadline());
        break;
    case 2: transfer(&entry, random_below(4)); break;
    case 3: set(&entry, len, entry_deadline(&entry)); break;
    case 4: set(&entry, random_len(index), random_deadline()); break;
    case 5: memset(entry_edit_string(&entry, len), '#', len); break;
    default: scribble(&entry, random_len(index));
    }
}

static void fill(int db, size_t count, bool is_timed) {
    for (size_t i = 0; i < count; i++) {
        Entry entry = open_key(db, i);
        set(&entry, random_len(i), is_timed ? random_deadline() : NO_DEADLINE);
    }
}

/* Expiry, compaction and freeing. */
static void run_cron(void) {
    cron_tick();
    loop_run_once(loop, LOOP_TIMERS);
}

static void change_at_random(void) {
    for (size_t left = random_below(30); left > 0; left--) change_a_key();
    switch (random_below(150)) {
    case 0: flush_aloud(db_at(random_db()), false); break;
    case 1: fill(random_db(), KEYS, true); break;
    case 2:
    case 3: db_swap(db_at(random_db()), db_at(random_db())); break;
    default:
        if (random_below(4) == 0) run_cron(); /* a debug build compacts everything each time */
    }
}

/* ---- The walker ---- */

static Expected *expected_for(const Record *record, int db) {
    return &expected[db][strtoul(record_key(record).ptr, NULL, 10)];
}

static void remember(void *record, void *db) {
    Expected *copy = expected_for(record, db_index(db));
    copy->is_present = true;
    copy->deadline = record_deadline(record);
    buf_append(&copy->value, record_string(record));
}

static void take(const Record *record, WalkedDb *db) {
    Expected *copy = expected_for(record, db->number);
    copy->handed_over++;
    assert_int_equal(record_deadline(record), copy->deadline);
    if (hold_is_possible(record)) {
        hold_begin(&copy->hold, record);
        chain_append(&reading, &copy->reading);
    } else {
        buf_append(&copy->read, record_string(record));
    }
}

static bool take_and_maybe_pause(const Record *record, WalkedDb *db) {
    take(record, db);
    return random_below(60) > 0;
}

static void read_a_part(void) {
    Expected *copy = CHAIN_ITEM(reading.first, Expected, reading);
    if (!copy) return;
    chain_remove(&reading, &copy->reading);
    if (hold_read(&copy->hold, &copy->read)) chain_append(&reading, &copy->reading);
    else hold_end(&copy->hold);
}

static void begin(void) {
    size_t total = 0;
    for (int i = 0; i < DBS; i++) {
        Db *db = db_at(i);
        for (KeyspacePosition at = {0}; keyspace_walk(db->keyspace, &at, remember, db);) continue;
        total += db_size(db);
    }
    walk_begin(&(Walker){take_and_maybe_pause, take});
    assert_int_equal(walk_total(), total);
}

static void finish(void) {
    while (walk_step() || reading.first) read_a_part();
    walk_end();
    assert_int_equal(walk_memory(), 0);
    for (int db = 0; db < DBS; db++)
        for (Expected *copy = expected[db]; copy < expected[db] + KEYS; copy++) {
            assert_int_equal(copy->handed_over, copy->is_present);
            assert_true(str_equal(buf_str(&copy->read), buf_str(&copy->value)));
            buf_free(&copy->read);
            buf_free(&copy->value);
        }
    memset(expected, 0, sizeof expected);
}

/* ---- Tests ---- */

static void it_hands_over_the_records_of_its_first_instant(UNUSED void **state) {
    for (int round = 0; round < 3; round++) {
        for (int db = 0; db < DBS; db++) fill(db, random_below(KEYS), true);
        begin();
        while (walk_step() || reading.first) {
            change_at_random();
            if (random_below(2)) read_a_part();
        }
        finish();
    }
}

static void an_empty_store_has_nothing_to_hand_over(UNUSED void **state) {
    begin();
    fill(0, 100, false);
    assert_false(walk_step());
    finish();
}

static void a_flushed_keyspace_is_kept_until_it_is_walked(UNUSED void **state) {
    fill(0, KEYS, false);
    size_t bytes = heap_used();
    fill(1, KEYS, false);
    begin();
    flush_aloud(db_at(0), false);
    assert_true(flush_collect(SLICE_ENDLESS));
    assert_true(walk_memory() >= bytes);
    for (int i = 0; i < 10000 && walk_memory() > bytes / 10 * 11; i++) run_cron();
    assert_in_range(walk_memory(), bytes / 10 * 8, bytes / 10 * 11);

    while (walk_handed_over() < KEYS) walk_step();
    assert_true(flush_has_garbage());
    finish();
}

static void only_the_changed_pieces_of_a_string_are_copied(UNUSED void **state) {
    Entry entry = open_key(0, 0);
    set(&entry, LONG_MAX_BYTES, NO_DEADLINE);
    begin();
    entry_edit_range(&entry, 100000, 100001)[100000] = '!';
    entry_edit_range(&entry, LONG_MAX_BYTES, MIB)[LONG_MAX_BYTES] = '!';
    assert_in_range(walk_memory(), 4 * KIB, 5 * KIB);
    entry_delete(&entry);
    assert_true(walk_memory() > MIB);
    finish();
}

static int set_up(void **state) {
    random_seed(1);
    if ((size_t)*state == SLOT_COUNT) slots_enable();
    for (int i = 0; i < DBS; i++) {
        flush_keyspace(db_at(i)->keyspace);
        db_at(i)->keyspace = keyspace_create((size_t)*state);
    }
    return flush_collect(SLICE_ENDLESS) ? 0 : -1;
}

static int tear_down(UNUSED void **state) {
    for (int i = 0; i < DBS; i++) flush_aloud(db_at(i), false);
    return flush_collect(SLICE_ENDLESS) && heap_used() == 0 ? 0 : -1;
}

// clang-format off
#define TEST(name, tables) {#name "/" #tables, name, set_up, tear_down, (void *)(tables)}
// clang-format on

int main(void) {
    hash_init_seeded(1);
    clock_advance();
    loop = loop_create(1);
    cron_init(loop);
    store_register();
    store_start();
    const struct CMUnitTest tests[] = {
        TEST(it_hands_over_the_records_of_its_first_instant, 1),
        TEST(an_empty_store_has_nothing_to_hand_over, 1),
        TEST(a_flushed_keyspace_is_kept_until_it_is_walked, 1),
        TEST(only_the_changed_pieces_of_a_string_are_copied, 1),
        /* Last, since there is no way back from slots. */
        TEST(it_hands_over_the_records_of_its_first_instant, SLOT_COUNT),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
