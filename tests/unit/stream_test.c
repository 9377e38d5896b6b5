/* Streams, against arrays. A copy, which is what a save reads, must stay as it was taken. */
#include "base/hash.h"
#include "base/heap.h"
#include "base/random.h"
#include "types/forms.h"
#include "types/stream/group.h"
#include "types/stream/prefetch.h"
#include "unit.h"

enum {
    ENTRIES = 6000,
    GROUPS = 2,
    CONSUMERS = 3,
    RELEASED = CONSUMERS,
    PRODUCERS = 3,
    WINDOW = 40
};

typedef struct {
    bool is_pending;
    size_t owner;
    int64_t time;
    uint64_t order;
} Claim;

/* Entry number n has the id and the fields that id_at and fields_at give. */
typedef struct {
    Stream *stream;
    size_t end;
    bool is_live[ENTRIES];
    Claim claims[GROUPS][ENTRIES];
    size_t read[GROUPS];
    size_t sent[PRODUCERS];
} Model;

static Model live, saved;
static char noise[40000];
static const Str names[] = {{"", 0}, {"a", 1}, {"ab", 2}};

static StreamId id_at(size_t n) {
    return (StreamId){(1 + n / 5) * (1 + n / 5) * 977, n % 5 << n % 5 * 15};
}
static size_t number_of(StreamId id) {
    size_t low = 0;
    for (size_t step = 8192; step; step /= 2)
        if (!id_less(id, id_at(low + step))) low += step;
    assert_true(id_equal(id_at(low), id));
    return low;
}

static size_t fields_at(size_t n, Str fields[6]) {
    size_t pairs = n % 11 ? 2 : 1 + n % 3;
    for (size_t i = 0; i < pairs; i++) {
        fields[2 * i] = n % 7 ? names[i] : (Str){noise + n, i * n % 150};
        fields[2 * i + 1] = (Str){noise + n + i, n % 499 ? n * (i + 1) % 41 : n * 5};
    }
    return pairs;
}

static void expect_entry(StreamEntry entry, size_t n) {
    Str fields[6] = {0};
    assert_true(id_equal(entry.id, id_at(n)));
    assert_int_equal(entry.pairs, fields_at(n, fields));
    for (size_t i = 0; i < entry.pairs; i++) {
        assert_true(str_equal(packed_take_str(&entry.names), fields[2 * i]));
        assert_true(str_equal(packed_take_str(&entry.values), fields[2 * i + 1]));
    }
}

static void expect_range(const Model *model, size_t first, size_t last, size_t limit,
                         bool backward) {
    IdRange range = {id_at(first), id_at(last)};
    if (random_below(2)) range = (IdRange){id_before(range.first), id_after(range.last)};
    StreamReader reader;
    (backward ? stream_read_backward : stream_read)(&reader, model->stream, range, limit);
    for (size_t i = first; i <= last && limit; i++) {
        size_t n = backward ? first + last - i : i;
        if (!model->is_live[n]) continue;
        assert_true(reader.left > 0);
        expect_entry(stream_next(&reader), n);
        limit--;
    }
    assert_int_equal(reader.left, 0);
}

static size_t length_of(const Model *model) {
    size_t length = 0;
    for (size_t n = 0; n < model->end; n++) length += model->is_live[n];
    return length;
}

static void expect_entries(const Model *model) {
    size_t first = 0, n = random_below(ENTRIES);
    while (first < model->end && !model->is_live[first]) first++;
    assert_int_equal(model->stream->length, length_of(model));
    assert_true(id_equal(model->stream->first_id, first < model->end ? id_at(first) : ID_MIN));
    expect_range(model, 0, ENTRIES - 1, SIZE_MAX, random_below(2));
    for (int i = 0; i < 6; i++)
        expect_range(model, random_below(model->end + 1), random_below(model->end + 1),
                     random_below(300), i % 2);
    assert_int_equal(stream_find(model->stream, id_at(n), NULL), model->is_live[n]);
    Prefetch prefetch = {.large = &model->stream->large};
    StreamNeeds needs = {.entries = true, .group = &STR("g"), .pending = true};
    while (stream_prefetch(&prefetch, needs, id_at(n))) assert_true(++prefetch.stage < 20);
}

/* ---- Groups ---- */

static bool comes_before(const Claim *a, const Claim *b) {
    if ((a->owner == RELEASED) != (b->owner == RELEASED)) return a->owner == RELEASED;
    return a->time != b->time ? a->time < b->time : a->order < b->order;
}

static void expect_group(const Model *model, size_t index) {
    const Group *group = group_find(model->stream, names[index]);
    const Claim *claims = model->claims[index], *previous = NULL;
    size_t owned[CONSUMERS + 1] = {0}, count = 0;
    for (size_t n = 0; n < model->end; n++) {
        const Pending *pending = pending_find(group, id_at(n));
        assert_int_equal(pending != NULL, claims[n].is_pending);
        if (!pending) continue;
        assert_int_equal(pending->delivered_ms, claims[n].time);
        assert_int_equal(pending->deliveries, claims[n].order);
        assert_true(claims[n].owner == RELEASED
                        ? !pending->owner
                        : str_equal(pending_owner(pending), names[claims[n].owner]));
        owned[claims[n].owner]++;
        count++;
    }
    assert_int_equal(group->pending.count, count);
    assert_int_equal(group->deliveries.count, count);
    assert_int_equal(group->released, owned[RELEASED]);
    CowCursor cursor;
    COW_EACH (Delivery, delivery, &cursor, &group->deliveries) {
        const Claim *claim = &claims[number_of(delivery->id)];
        assert_true(claim->is_pending && (!previous || comes_before(previous, claim)));
        previous = claim;
    }
    for (size_t i = 0; i < CONSUMERS; i++) {
        const Consumer *consumer = cow_find(&group->consumers, COW_NAME(names[i]));
        assert_int_equal(consumer->pending.count, owned[i]);
        COW_EACH (StreamId, id, &cursor, &consumer->pending)
            assert_int_equal(claims[number_of(*id)].owner, i);
    }
}

static void change_group(Model *model) {
    static uint64_t order;
    size_t index = random_below(GROUPS), owner = random_below(CONSUMERS + 1);
    Group *group = group_edit(model->stream, names[index]);
    Consumer *consumer = owner == RELEASED ? NULL : consumer_edit(group, names[owner]);
    Claim *claims = model->claims[index];
    if (consumer && random_below(10) == 0) {
        consumer_delete(model->stream, group, consumer);
        consumer_create(group, names[owner], 0);
        for (size_t n = 0; n < model->end; n++) claims[n].is_pending &= claims[n].owner != owner;
        return;
    }
    bool acknowledges = random_below(2);
    size_t n = random_below(model->end + 1), end = MIN(n + 400, model->end);
    for (; n < end; n += 1 + random_below(2)) {
        if (acknowledges)
            assert_int_equal(pending_remove(model->stream, group, id_at(n)), claims[n].is_pending);
        claims[n] = (Claim){!acknowledges, owner, consumer ? (int64_t)random_below(4) : 0, ++order};
        if (!acknowledges)
            pending_assign(model->stream, group, id_at(n), consumer, claims[n].time,
                           (int64_t)order);
    }
    group->last_id = id_at(model->read[index] = end);
}

/* ---- Producers ---- */

/* Each producer's messages are its first entries, named by their text. */
static Str message_at(size_t n) { return (Str){noise + n, 16}; }

static void send_messages(Model *model) {
    size_t producer = random_below(PRODUCERS);
    for (size_t count = random_below(30); count--; model->sent[producer]++)
        producers_remember(&model->stream->producers, names[producer],
                           message_at(model->sent[producer]), id_at(model->sent[producer]));
}

static void expect_producers(const Model *model) {
    size_t remembered = 0;
    for (size_t i = 0; i < PRODUCERS; i++) {
        size_t sent = model->sent[i];
        remembered += MIN(sent, WINDOW);
        for (size_t n = sent - MIN(sent, WINDOW + 2); n < sent + 2; n++) {
            const StreamId *id =
                producers_recall(&model->stream->producers, names[i], message_at(n));
            assert_true(n < sent && n + WINDOW >= sent ? id && id_equal(*id, id_at(n)) : !id);
        }
    }
    assert_int_equal(model->stream->producers.remembered, remembered);
}

/* ---- Entries ---- */

static void append(Model *model) {
    for (size_t count = random_below(200); count-- && model->end < ENTRIES - 1; model->end++) {
        Str fields[6];
        stream_append(model->stream, id_at(model->end), fields, fields_at(model->end, fields));
        model->is_live[model->end] = true;
    }
}

static void delete_some(Model *model) {
    size_t stride = 1 + random_below(3), n = random_below(2) ? model->end : random_below(ENTRIES);
    for (size_t count = random_below(150); count-- && n < ENTRIES; n -= stride) {
        assert_int_equal(stream_delete(model->stream, id_at(n)), model->is_live[n]);
        model->is_live[n] = false;
    }
}

/* The ids of the deleted entries at the end are used again. */
static void rewind_ids(Model *model) {
    while (model->end && !model->is_live[model->end - 1]) {
        model->end--;
        for (size_t i = 0; i < GROUPS; i++) {
            pending_remove(model->stream, group_edit(model->stream, names[i]), id_at(model->end));
            model->claims[i][model->end].is_pending = false;
        }
    }
    stream_set_last_id(model->stream, model->end ? id_at(model->end - 1) : ID_MIN);
}

static bool is_needed(const Model *model, size_t n) {
    for (size_t i = 0; i < GROUPS; i++)
        if (model->claims[i][n].is_pending || n > model->read[i]) return true;
    return false;
}

static void trim(Model *model) {
    size_t length = length_of(model), edge = random_below(model->end / 2 + 1);
    Trim how = {.kind = random_below(2) ? TRIM_TO_LENGTH : TRIM_TO_ID,
                .max_length = length - random_below(length / 3 + 1),
                .min_id = id_at(edge),
                .refs = (RefPolicy)random_below(3)};
    how.is_approximate = how.refs == REFS_KEEP && random_below(2);
    how.limit = how.is_approximate ? random_below(2) * 250 : 0;
    uint64_t deleted = stream_trim(model->stream, &how);
    if (how.limit) assert_true(deleted <= how.limit);
    for (size_t n = 0; n < model->end && (deleted || !how.is_approximate); n++) {
        if (how.kind == TRIM_TO_LENGTH ? length <= how.max_length : n >= edge) break;
        if (!model->is_live[n] || (how.refs == REFS_ACKED && is_needed(model, n))) continue;
        for (size_t i = 0; how.refs == REFS_DELETE && i < GROUPS; i++)
            model->claims[i][n].is_pending = false;
        model->is_live[n] = false;
        length--;
        deleted--;
    }
    assert_int_equal(deleted, 0);
}

/* ---- The whole ---- */

static void expect_model(const Model *model) {
    expect_entries(model);
    expect_group(model, random_below(GROUPS));
    expect_producers(model);
}

static void compact(Model *model) {
    while (!heap_plan_round(slice_begin())) continue;
    while (large_compact_step())
        if (random_below(20) == 0) change_group(model);
    while (!heap_end_round(slice_begin())) continue;
}

static void save(Model *model) {
    Model *other = model == &live ? &saved : &live;
    if (other->stream) large_free(&other->stream->large);
    *other = *model;
    other->stream = stream_copy(model->stream);
}

static void collect(void) {
    while (large_has_garbage()) large_collect_step();
}

static void play(int64_t block_entries, int64_t block_bytes) {
    ((Forms *)forms())->stream_node_max_entries = block_entries;
    ((Forms *)forms())->stream_node_max_bytes = block_bytes;
    live = (Model){.stream = stream_create()};
    saved.stream = NULL;
    producers_configure(&live.stream->producers, 1, WINDOW);
    for (size_t i = 0; i < GROUPS; i++) {
        Group *group = group_create(live.stream, names[i]);
        group->last_id = id_at(0);
        for (size_t j = 0; j < CONSUMERS; j++) consumer_create(group, names[j], 0);
    }
    save(&live);
    static void (*const actions[])(Model *) = {
        append,       append,       append,        append, append,  delete_some, rewind_ids,
        change_group, change_group, send_messages, trim,   compact, save};
    for (int round = 0; round < 300; round++) {
        actions[random_below(COUNT_OF(actions))](random_below(8) ? &live : &saved);
        if (large_has_garbage()) large_collect_step();
        expect_model(&live);
        expect_model(&saved);
    }
    large_free(&live.stream->large);
    large_free(&saved.stream->large);
    collect();
    assert_int_equal(heap_used(), 0);
}

static void streams_and_their_copies_agree_with_the_model(UNUSED void **state) {
    static const int64_t limits[][2] = {{100, 4096}, {1, 0}, {3, 4096}, {0, 0}, {0, 200}};
    for (size_t i = 0; i < COUNT_OF(limits); i++) play(limits[i][0], limits[i][1]);
}

static void messages_expire_oldest_first_and_in_steps(UNUSED void **state) {
    Stream *stream = stream_create();
    Producers *producers = &stream->producers;
    producers_configure(producers, 2, 1000);
    uint64_t start = (uint64_t)clock_now_ms();
    for (size_t n = 0; n < 600; n++)
        producers_remember(producers, names[n / 200], message_at(n), (StreamId){start + n, 0});
    assert_int_equal(producers_next_deadline(producers), start + 2000);
    producers_expire(producers, start + 2000, 1000);
    assert_int_equal(producers->remembered, 600);
    producers_expire(producers, start + 2300, 100);
    assert_int_equal(producers->remembered, 500);
    producers_expire(producers, start + 2300, 1000);
    assert_int_equal(producers->by_name.count, 2);
    assert_null(producers_recall(producers, names[1], message_at(299)));
    assert_non_null(producers_recall(producers, names[1], message_at(300)));
    producers_expire(producers, start + 9000, 1000);
    assert_int_equal(producers_next_deadline(producers), NO_DEADLINE);
    large_free(&stream->large);
    collect();
    assert_int_equal(heap_used(), 0);
}

static void no_step_frees_much_of_a_long_stream(UNUSED void **state) {
    ((Forms *)forms())->stream_node_max_entries = 1;
    Stream *stream = stream_create();
    Group *group = group_create(stream, names[0]);
    Consumer *consumer = consumer_create(group, names[0], 0);
    for (size_t n = 0; n < 100000; n++) {
        stream_append(stream, id_at(n), names, 1);
        pending_assign(stream, group, id_at(n), consumer, 0, 1);
    }
    size_t full = heap_used();
    assert_in_range(stream->large.kind->memory(&stream->large), full / 10 * 9, full);
    assert_int_equal(stream_trim(stream, &(Trim){TRIM_TO_LENGTH, .max_length = 1}), 99999);
    large_free(&stream->large);
    for (size_t before = full; large_has_garbage(); large_collect_step()) {
        assert_true(heap_used() + full / 100 > before);
        before = heap_used();
    }
    assert_int_equal(heap_used(), 0);
}

int main(void) {
    hash_init_seeded(1);
    random_seed(1);
    clock_advance();
    for (size_t i = 0; i < sizeof noise; i++) noise[i] = (char)random_next();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_and_their_copies_agree_with_the_model),
        cmocka_unit_test(messages_expire_oldest_first_and_in_steps),
        cmocka_unit_test(no_step_frees_much_of_a_long_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
