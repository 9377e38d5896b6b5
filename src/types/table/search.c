/* Finding items without their keys: at random, or by deadline. */
#include "base/random.h"
#include "types/table/private.h"

static const Segment *random_segment(const Table *table) {
    return table_node(table, table_leaf(table, random_next()));
}

/* ---- One item at random ----
 * A ticket is a random number that names a slot. Tickets are drawn well before they are used, so
 * that while one table is drawn from again and again, its buckets and items are loaded in time. */

enum { TICKETS = 32, LOAD_LOWEST_USUAL = 60 /* percent */ };

static struct {
    uint64_t tickets[TICKETS];
    size_t next;
} lottery;

/* Returns NULL for a blank. Each segment is treated as having as many slots as its share of the
 * hashes would usually need at most, so that an item's chance does not depend on its load. */
ALWAYS_INLINE const Bucket *ticket_bucket(const Table *table, uint64_t ticket, unsigned *slot) {
    size_t number = table_leaf(table, ticket);
    const Segment *segment = table_node(table, number);
    uint64_t slots = (uint64_t)segment->bucket_count * BUCKET_SLOTS;
    uint64_t usual = (table->count >> node_depth(number)) * 100 / LOAD_LOWEST_USUAL;
    uint64_t index = (uint32_t)ticket * (number == 1 ? slots : MAX(slots, usual)) >> 32;
    *slot = index % BUCKET_SLOTS;
    return index < slots ? &segment->buckets[index / BUCKET_SLOTS] : NULL;
}

static uint64_t take_ticket(const Table *table) {
    size_t next = lottery.next++ % TICKETS;
    uint64_t ticket = lottery.tickets[next];
    unsigned slot;
    lottery.tickets[next] = random_next();
    cache_load(ticket_bucket(table, lottery.tickets[next], &slot));
    const Bucket *bucket =
        ticket_bucket(table, lottery.tickets[(next + TICKETS / 2) % TICKETS], &slot);
    if (bucket) table_prefetch_item(bucket_item(bucket, 1U << slot));
    return ticket ? ticket : random_next(); /* the first ones were never drawn */
}

void *table_random(const Table *table) {
    while (table->count > 0) {
        unsigned slot;
        uint64_t ticket = table->segments > 1 ? take_ticket(table) : random_next();
        const Bucket *bucket = ticket_bucket(table, ticket, &slot);
        if (bucket && bucket->tags[slot]) return bucket_item(bucket, 1U << slot);
    }
    return NULL;
}

/* ---- Samples and deadlines ---- */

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
    for (size_t left = segment->bucket_count; segment->deadlines[index] >= before;) {
        index = segment_next(segment, index);
        if (--left > 0) continue;
        tighten_segment(table, number); /* table_find_due has left its bound too low */
        return 0;
    }

    Deadline bound = segment->deadlines[index];
    bucket_prefetch_items(&segment->buckets[index]);
    size_t count = sift_bucket(table, segment, index, before, false, items);
    if (bound == segment->earliest && bound != segment->deadlines[index])
        tighten_segment(table, number);
    return count;
}

/* Neighbouring buckets are as good as any, and far cheaper to load. */
static size_t sample_any(const Table *table, void **items) {
    const Segment *segment = random_segment(table);
    size_t buckets = MIN(segment->bucket_count, TABLE_SAMPLE_MAX / BUCKET_SLOTS), count = 0;
    size_t index = random_below(segment->bucket_count);

    for (; buckets > 0; buckets--, index = segment_next(segment, index)) {
        const Bucket *bucket = &segment->buckets[index];
        for (unsigned slot = 0; slot < BUCKET_SLOTS; slot++) {
            items[count] = bucket_item(bucket, 1U << slot);
            count += bucket->tags[slot] != 0;
        }
    }
    for (size_t i = 0; i < count; i++) cache_load(items[i]);
    return count;
}

size_t table_sample(Table *table, SampleKind kind, void *items[TABLE_SAMPLE_MAX]) {
    if (table->count == 0) return 0;
    return kind == SAMPLE_ANY ? sample_any(table, items)
                              : sample_timed(table, kind == SAMPLE_SOONEST, items);
}

size_t table_find_due(Table *table, Deadline now, void *items[TABLE_DUE_MAX]) {
    if (table_earliest(table) >= now) return 0;
    size_t number = find_timed_segment(table, true);
    Segment *segment = table_node(table, number);

    /* In three passes, so that the cache misses of each overlap. */
    size_t due[TABLE_DUE_MAX / BUCKET_SLOTS], due_count = 0, count = 0;
    for (size_t i = 0; i < segment->bucket_count && due_count < COUNT_OF(due); i++) {
        if (segment->deadlines[i] >= now) continue;
        cache_load(&segment->buckets[i]);
        due[due_count++] = i;
    }
    for (size_t i = 0; i < due_count; i++) bucket_prefetch_items(&segment->buckets[due[i]]);
    for (size_t i = 0; i < due_count; i++)
        count += sift_bucket(table, segment, due[i], now, true, items + count);

    /* A segment with more to give keeps its turn, while it is in the cache. */
    if (due_count < COUNT_OF(due)) tighten_segment(table, number);
    return count;
}
