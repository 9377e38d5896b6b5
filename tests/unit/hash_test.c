/* Hashes in both forms, against an array. */
#include <stdio.h>

#include "base/heap.h"
#include "base/random.h"
#include "types/forms.h"
#include "types/hash/hash.h"
#include "unit.h"

enum { NAMES_MAX = 3000, TEXT_MAX = 70000, HOUR_MS = 3600 * 1000 };

/* A value is a stretch of `noise`. */
typedef struct {
    bool present;
    Str value;
    Deadline deadline;
    uint64_t arrival;
} Expected;

static char noise[2 * TEXT_MAX];
static Expected model[NAMES_MAX];
static size_t name_count, longest_text;
static uint64_t arrivals;
static LooseValue loose;
static Value *const hash = &loose.value;

static Deadline now(void) { return (Deadline)clock_now_ms(); }

static bool is_live(const Expected *field) { return field->present && field->deadline >= now(); }

static size_t model_count(bool with_due) {
    size_t count = 0;
    for (size_t i = 0; i < name_count; i++)
        count += with_due ? model[i].present : is_live(&model[i]);
    return count;
}

/* The first is empty, and a few are long. */
static Str name_of(size_t id) {
    static char texts[NAMES_MAX][320];
    char *text = texts[id];
    int width = id % 50 == 7 ? (int)MIN(longest_text, 300) : (int)(id % 12);
    return (Str){text, id ? (size_t)snprintf(text, sizeof texts[id], "%0*zu", width, id) : 0};
}

static size_t id_of(Str name) {
    size_t id = 0;
    for (size_t i = 0; i < name.len; i++) id = id * 10 + (size_t)(name.ptr[i] - '0');
    assert_true(id < name_count && str_equal(name, name_of(id)));
    return id;
}

static void assert_field(const HashField *field, const Expected *expected) {
    assert_true(expected->present && str_equal(field->value, expected->value));
    assert_int_equal(field->deadline, expected->deadline);
}

static void begin(size_t names, int64_t max_entries, int64_t max_value, size_t longest) {
    Forms *settings = (Forms *)forms();
    settings->hash_max_entries = max_entries;
    settings->hash_max_value = max_value;
    memset(model, 0, sizeof model);
    name_count = names;
    longest_text = longest;
    loose = value_loose();
}

static void end(void) {
    value_free_loose(&loose);
    while (large_has_garbage()) large_collect_step();
    assert_int_equal(heap_used(), 0);
}

/* ---- Changes */

static void put(size_t id, Str value, Deadline deadline) {
    HashSlot slot;
    assert_int_equal(hash_find(hash, name_of(id), &slot), is_live(&model[id]));
    hash_put(hash, &slot, value, deadline);
    model[id] = (Expected){true, value, deadline, slot.exists ? model[id].arrival : ++arrivals};
}

static Str random_value(void) {
    size_t len = random_below(random_below(100) ? MIN(longest_text, 20) + 1 : longest_text + 1);
    return (Str){noise + random_below(TEXT_MAX), len};
}

/* Only a large hash may be left with a field that is due. */
static Deadline random_deadline(void) {
    if (random_below(3)) return NO_DEADLINE;
    if (hash->large && random_below(4) == 0) return now() - 1 - random_below(HOUR_MS);
    return random_below(20) ? now() + random_below(HOUR_MS) : HASH_DEADLINE_MAX;
}

static void change_something(bool timed) {
    size_t id = random_below(name_count);
    Deadline deadline = timed ? random_deadline() : NO_DEADLINE;
    HashSlot slot;
    bool exists = hash_find(hash, name_of(id), &slot);
    assert_int_equal(exists, is_live(&model[id]));
    if (exists) assert_field(&slot.field, &model[id]);
    uint64_t roll = random_below(4);
    if (!exists || roll < 2) {
        put(id, random_value(), deadline);
    } else if (roll == 2) {
        hash_set_deadline(hash, &slot, deadline);
        model[id].deadline = deadline;
    } else {
        hash_remove(hash, &slot);
        model[id].present = false;
    }
}

static void forget(const Str *names, size_t count, void *before) {
    assert_true(count > 0 && (!hash->large || count <= VALUE_EXPIRE_STEP));
    for (size_t i = 0; i < count; i++) {
        Expected *field = &model[id_of(names[i])];
        assert_true(field->present && field->deadline < *(Deadline *)before);
        field->present = false;
    }
}

static void expire_before(Deadline before) {
    while (hash_class.next_deadline(hash) < before)
        hash_class.expire(hash, before, forget, &before);
    for (size_t i = 0; i < name_count; i++)
        assert_true(!model[i].present || model[i].deadline >= before);
}

/* ---- Checks */

typedef struct {
    const Expected *expected;
    unsigned visits[NAMES_MAX];
    size_t total;
    bool in_order;
    uint64_t last_arrival;
} Tally;

static void tally_field(const HashField *field, void *context) {
    Tally *tally = context;
    size_t id = id_of(field->name);
    assert_field(field, &tally->expected[id]);
    if (tally->in_order) assert_true(tally->expected[id].arrival > tally->last_arrival);
    tally->last_arrival = tally->expected[id].arrival;
    tally->visits[id]++;
    tally->total++;
}

static void check_contents(const Value *value) {
    assert_int_equal(hash_count(value), model_count(true));
    assert_int_equal(hash_count_live(value, SIZE_MAX), model_count(false));
    assert_int_equal(hash_count_live(value, 3), MIN(model_count(false), 3));
    assert_int_equal(hash_class.is_empty(value), model_count(true) == 0);

    Tally whole = {model, .in_order = !value->large}, scanned = {.expected = model};
    hash_visit(value, tally_field, &whole);
    for (uint64_t cursor = 0; (cursor = hash_scan(value, cursor, 30, tally_field, &scanned));) {
    }
    bool is_timed = false;
    for (size_t i = 0; i < name_count; i++) {
        is_timed |= model[i].present && model[i].deadline != NO_DEADLINE;
        assert_int_equal(whole.visits[i], is_live(&model[i]));
        assert_int_equal(scanned.visits[i] > 0, is_live(&model[i]));
        if (model[i].present) assert_true(hash_class.next_deadline(value) <= model[i].deadline);
    }
    assert_int_equal(hash_class.next_deadline(value) != NO_DEADLINE, is_timed);
}

static bool take_field(const HashField *field, void *tally) {
    tally_field(field, tally);
    return true;
}

static void check_sample(bool repeats) {
    size_t live = model_count(false), count = random_below(repeats && live ? 2 * live : live + 1);
    Tally tally = {.expected = model};
    hash_sample(hash, count, repeats, take_field, &tally);
    assert_int_equal(tally.total, count);
    for (size_t i = 0; i < name_count; i++)
        assert_in_range(tally.visits[i], 0, !is_live(&model[i]) ? 0 : repeats ? count : 1);
}

static void check_copy(void) {
    Value copy = {.large = hash->large->kind->copy(hash->large)};
    check_contents(&copy);
    large_free(copy.large);
}

static void tally_saved(Str name, Str value, Deadline deadline, void *tally) {
    tally_field(&(HashField){name, value, deadline}, tally);
}

static void check_save_under_change(void) {
    static Expected before[NAMES_MAX];
    memcpy(before, model, sizeof model);
    Tally saved = {.expected = before};
    Dict *dict = CONTAINER_OF(hash->large, Dict, large);
    dict_save_begin(dict, tally_saved, &saved);
    do {
        for (int i = 0; i < 200; i++) change_something(true);
        expire_before(now());
        large_compact_step();
    } while (dict_save_step(dict));
    for (size_t i = 0; i < name_count; i++) assert_int_equal(saved.visits[i], before[i].present);
}

static void churn(size_t names, int64_t max_entries, int64_t max_value, size_t longest) {
    enum { ROUNDS = 24 };
    begin(names, max_entries, max_value, longest);
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i <= names / 3; i++) change_something(round >= ROUNDS / 3);
        check_contents(hash);
        check_sample(false);
        check_sample(true);
        if (round % 4 == 3) expire_before(now() + random_below(HOUR_MS));
        if (round % 8 != 6 || !hash->large) continue;
        check_copy();
        check_save_under_change();
    }
    check_contents(hash);
    end();
}

/* ---- Tests */

static void a_packed_hash_follows_the_model(UNUSED void **state) {
    for (int run = 0; run < 20; run++) {
        churn(1 + random_below(30), 512, 64, 64);
        churn(1 + random_below(100), 512, 1000, 1000);
    }
    churn(512, 512, 64, 64);
    churn(NAMES_MAX, INT64_MAX, INT64_MAX, 60000);
}

static void a_hash_follows_the_model_as_it_grows_large(UNUSED void **state) {
    for (int run = 0; run < 10; run++) {
        churn(40, (int64_t)random_below(30), 64, 64);
        churn(40, 512, 64, 200);
    }
    churn(NAMES_MAX, 512, 64, 64);
    churn(NAMES_MAX, INT64_MAX, INT64_MAX, TEXT_MAX);
}

static void the_form_changes_exactly_at_the_limits(UNUSED void **state) {
    begin(10, 3, 8, 8);
    for (size_t id = 0; id < 3; id++) put(id, (Str){noise, 8}, NO_DEADLINE);
    put(2, STR("again"), NO_DEADLINE);
    assert_string_equal(hash_class.encoding(hash), "listpack");
    put(2, STR("timed"), HASH_DEADLINE_MAX);
    assert_string_equal(hash_class.encoding(hash), "listpackex");
    put(3, STR(""), NO_DEADLINE);
    assert_string_equal(hash_class.encoding(hash), "hashtable");
    check_contents(hash);
    end();

    for (size_t len = UINT16_MAX; len <= UINT16_MAX + 1; len++) {
        begin(10, 3, INT64_MAX, 8);
        put(1, (Str){noise, len}, NO_DEADLINE);
        assert_int_equal(hash->large != NULL, len > UINT16_MAX);
        check_contents(hash);
        end();
    }
}

static void the_one_live_field_is_found_among_the_due(UNUSED void **state) {
    begin(NAMES_MAX, 0, 64, 64);
    for (size_t id = 0; id < NAMES_MAX; id++) put(id, STR("v"), id == 77 ? now() : now() - 1);
    for (size_t count = 1; count <= 5; count += 4) {
        Tally tally = {.expected = model};
        hash_sample(hash, count, count > 1, take_field, &tally);
        assert_int_equal(tally.visits[77], count);
    }
    check_contents(hash);
    end();
}

static void every_field_is_about_as_likely(UNUSED void **state) {
    enum { FIELDS = 20, DRAWS = 4000, EACH = 5 };
    for (int variant = 0; variant < 6; variant++) {
        bool repeats = variant % 2, large = variant >= 2, has_due = variant >= 4;
        begin(2 * FIELDS, large ? 0 : 512, 64, 64);
        for (size_t id = 0; id < FIELDS; id++) put(id, STR("v"), NO_DEADLINE);
        for (size_t id = FIELDS; has_due && id < name_count; id++) put(id, STR("v"), 1);
        Tally tally = {.expected = model};
        for (int i = 0; i < DRAWS; i++) hash_sample(hash, EACH, repeats, take_field, &tally);
        for (size_t id = 0; id < FIELDS; id++) assert_in_range(tally.visits[id], 800, 1200);
        end();
    }
}

static void repeats_are_independent_beside_due_fields(UNUSED void **state) {
    enum { FIELDS = 400, ROUNDS = 200 };
    begin(FIELDS, 0, 64, 64);
    for (size_t id = 0; id < FIELDS; id++) put(id, STR("v"), id % 2 ? NO_DEADLINE : 1);
    size_t twins = 0;
    for (int i = 0; i < ROUNDS; i++) {
        Tally tally = {.expected = model};
        hash_sample(hash, 2, true, take_field, &tally);
        for (size_t id = 0; id < FIELDS; id++) twins += tally.visits[id] == 2;
    }
    assert_in_range(twins, 0, 8); /* one is to be expected */
    end();
}

static bool take_three(UNUSED const HashField *field, void *count) { return ++*(int *)count < 3; }

static void a_sample_ends_when_no_more_is_wanted(UNUSED void **state) {
    for (int variant = 0; variant < 4; variant++) {
        begin(20, variant % 2 ? 0 : 512, 64, 64);
        for (size_t id = 0; id < 20; id++) put(id, STR("v"), variant < 2 || id ? NO_DEADLINE : 1);
        int count = 0;
        hash_sample(hash, SIZE_MAX / 4, true, take_three, &count);
        assert_int_equal(count, 3);
        end();
    }
}

int main(void) {
    hash_init_seeded(1);
    random_seed(1);
    clock_advance();
    for (size_t i = 0; i < sizeof noise; i++) noise[i] = (char)random_next();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_packed_hash_follows_the_model),
        cmocka_unit_test(a_hash_follows_the_model_as_it_grows_large),
        cmocka_unit_test(the_form_changes_exactly_at_the_limits),
        cmocka_unit_test(the_one_live_field_is_found_among_the_due),
        cmocka_unit_test(every_field_is_about_as_likely),
        cmocka_unit_test(repeats_are_independent_beside_due_fields),
        cmocka_unit_test(a_sample_ends_when_no_more_is_wanted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
