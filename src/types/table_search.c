/* Finding items without their keys: at random, or by deadline. */
#include "base/random.h"
#include "types/table_private.h"

/* NULL if the chosen segment is empty. */
static const Bucket *random_bucket(const Table *table) {
    uint64_t hash = random_next();
    const Segment *segment = table_node(table, table_leaf(table, hash));
    return segment->buckets ? &segment->buckets[segment_home(segment, hash_offset(hash))] : NULL;
}

void *table_random(const Table *table) {
    while (table->count > 0) {
        const Bucket *bucket = random_bucket(table);
        uint64_t slot = random_below(BUCKET_SLOTS);
        if (bucket && bucket->tags[slot]) return bucket_item(bucket, 1U << slot);
    }
    return NULL;
}

Deadline table_earliest(const Table *table) {
    return table->count ? table_node(table, 1)->earliest : NO_DEADLINE;
}

/* Descends to the segment with the earliest bound, or to a random one among those that have one. */
static size_t find_timed_segment(const Table *table, bool earliest) {
    size_t number = 1;
    for (uint64_t coins = random_next(); number < table->segments; coins >>= 1) {
        const Segment *pair = table_node(table, 2 * number);
        bool has_choice = !earliest && MAX(pair[0].earliest, pair[1].earliest) != NO_DEADLINE;
        number = 2 * number + (has_choice ? coins & 1 : pair[1].earliest < pair[0].earliest);
    }
    return number;
}

static void tighten_segment(Table *table, size_t number) {
    Segment *segment = table_node(table, number);
    Deadline earliest = NO_DEADLINE;
    for (size_t i = 0; i < segment->bucket_count; i++)
        earliest = MIN(earliest, segment->deadlines[i]);
    segment->earliest = earliest;
    table_update_ancestors(table, number);
}

/* Writes a bucket's items whose deadline is before `before`, and returns how many. The bucket's
 * bound becomes exact, leaving those items out if they are `leaving`. */
static size_t sift_bucket(const Table *table, Segment *segment, size_t index, Deadline before,
                          bool leaving, void **items) {
    const Bucket *bucket = &segment->buckets[index];
    Deadline earliest = NO_DEADLINE;
    size_t count = 0;
    EACH_SLOT (slots, bucket_occupied(bucket)) {
        void *item = bucket_item(bucket, slots);
        Deadline deadline = table->kind->deadline(item);
        if (deadline < before) items[count++] = item;
        if (deadline >= before || !leaving) earliest = MIN(earliest, deadline);
    }
    segment->deadlines[index] = earliest;
    return count;
}

static size_t sample_timed(Table *table, bool soonest, void **items) {
    if (table_earliest(table) == NO_DEADLINE) return 0;
    size_t number = find_timed_segment(table, soonest);
    Segment *segment = table_node(table, number);
    Deadline before = soonest ? segment->earliest + 1 : NO_DEADLINE;
    size_t index = random_below(segment->bucket_count);
    while (segment->deadlines[index] >= before) index = segment_next(segment, index);

    Deadline bound = segment->deadlines[index];
    bucket_prefetch_items(&segment->buckets[index]);
    size_t count = sift_bucket(table, segment, index, before, false, items);
    if (bound == segment->earliest && bound != segment->deadlines[index])
        tighten_segment(table, number);
    return count;
}

size_t table_sample(Table *table, SampleKind kind, void *items[TABLE_SAMPLE_MAX]) {
    if (kind != SAMPLE_ANY) return sample_timed(table, kind == SAMPLE_SOONEST, items);
    const Bucket *bucket = table->count ? random_bucket(table) : NULL;
    size_t count = 0;
    if (bucket)
        EACH_SLOT (slots, bucket_occupied(bucket)) {
            items[count] = bucket_item(bucket, slots);
            __builtin_prefetch(items[count++]);
        }
    return count;
}

size_t table_find_due(Table *table, Deadline now, void *items[TABLE_DUE_MAX]) {
    if (table_earliest(table) >= now) return 0;
    size_t number = find_timed_segment(table, true);
    Segment *segment = table_node(table, number);

    /* In three passes, so that the cache misses of each overlap. */
    size_t due[TABLE_DUE_MAX / BUCKET_SLOTS], due_count = 0, count = 0;
    for (size_t i = 0; i < segment->bucket_count && due_count < COUNT_OF(due); i++) {
        if (segment->deadlines[i] >= now) continue;
        __builtin_prefetch(&segment->buckets[i]);
        due[due_count++] = i;
    }
    for (size_t i = 0; i < due_count; i++) bucket_prefetch_items(&segment->buckets[due[i]]);
    for (size_t i = 0; i < due_count; i++)
        count += sift_bucket(table, segment, due[i], now, true, items + count);

    /* A segment with more to give keeps its turn, while it is in the cache. */
    if (due_count < COUNT_OF(due)) tighten_segment(table, number);
    return count;
}
