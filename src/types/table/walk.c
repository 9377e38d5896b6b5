/* Going through a table in steps, between which it may change in any way. */
#include "types/table/private.h"

enum { OFFSET_END = 1 << OFFSET_BITS, LOAD_ROOMY = 500 };

static uint64_t first_hash_of(size_t number) { return number << 1 << (63 - node_depth(number)); }

/* Wraps to 0 after the last segment. */
static uint64_t first_hash_after(size_t number) { return first_hash_of(number + 1); }

/* ---- SCAN ----
 * A cursor is a node's number and an offset. It stands for the hashes before that node, and those
 * in it with a lower offset. If the node has been split since, that still holds for its first leaf.
 * If it has been merged, the new segment is scanned from its start. */

typedef struct {
    const Table *table;
    TableVisitor *visit;
    void *context;
    uint64_t from, end;
} Filter;

static void visit_if_offset_fits(void *item, void *context) {
    const Filter *filter = context;
    uint32_t offset = hash_offset(filter->table->kind->hash(item));
    if (offset >= filter->from && offset < filter->end) filter->visit(item, filter->context);
}

/* Visits the items at home in enough buckets from `offset` on, and returns the offset after them.
 */
static uint32_t scan_segment(const Segment *segment, uint32_t offset, size_t *wanted,
                             Filter filter) {
    size_t first = segment_home(segment, offset), end = first, found = 0;
    for (; end < segment->bucket_count && found < *wanted; end++) {
        bucket_prefetch_items(&segment->buckets[end]);
        found += (size_t)MAX(__builtin_popcount(bucket_occupied(&segment->buckets[end])), 1);
    }
    /* Finishing now saves the caller a last call for next to nothing. */
    if (end + 1 >= segment->bucket_count) end = segment->bucket_count;
    *wanted -= MIN(*wanted, MAX(found, 1));
    if (segment->bucket_count == 0) return OFFSET_END;

    filter.from = offset;
    filter.end = ((end << OFFSET_BITS) + segment->bucket_count - 1) / segment->bucket_count;
    for (size_t i = 0, index = first; i < segment->bucket_count; i++) {
        const Bucket *bucket = &segment->buckets[index];
        EACH_SLOT (slots, bucket_occupied(bucket))
            visit_if_offset_fits(bucket_item(bucket, slots), &filter);
        if (first + i + 1 >= end && load_u32(bucket->spilled) == 0) break;
        index = segment_next(segment, index);
    }
    return (uint32_t)filter.end;
}

uint64_t table_scan(const Table *table, uint64_t cursor, size_t count, TableVisitor *visit,
                    void *context) {
    if (table->count == 0) return 0;
    size_t named = MAX(cursor >> OFFSET_BITS, 1), number = table_leaf(table, first_hash_of(named));
    uint32_t offset = number >= named ? hash_offset(cursor) : 0;
    do {
        Filter filter = {.table = table, .visit = visit, .context = context};
        offset = scan_segment(table_node(table, number), offset, &count, filter);
        if (offset < OFFSET_END) break;
        if (first_hash_after(number) == 0) return 0;
        number = table_leaf(table, first_hash_after(number));
        offset = 0;
    } while (count > 0);
    return number << OFFSET_BITS | offset;
}

/* ---- A table that stands still ---- */

size_t table_read(const Table *table, TableReader *reader, void **items, size_t capacity) {
    size_t count = 0;
    for (; reader->segment < table->segments; reader->segment++, reader->bucket = 0) {
        const Segment *segment = table_node(table, table->segments + reader->segment);
        for (; reader->bucket < segment->bucket_count; reader->bucket++) {
            if (count + BUCKET_SLOTS > capacity) return count;
            const Bucket *bucket = &segment->buckets[reader->bucket];
            cache_load(bucket + 8);
            EACH_SLOT (slots, bucket_occupied(bucket)) {
                items[count] = bucket_item(bucket, slots);
                table_prefetch_item(items[count++]);
            }
        }
    }
    return count;
}

/* ---- Whole segments ---- */

/* Returns the segment that covers `*from`, and moves that past it. */
static size_t step(const Table *table, uint64_t *from) {
    size_t number = table_leaf(table, *from);
    *from = first_hash_after(number);
    return number;
}

static void visit_if_not_yet_covered(void *item, void *context) {
    const Filter *filter = context;
    if (filter->table->kind->hash(item) >= filter->from) filter->visit(item, filter->context);
}

bool table_walk(const Table *table, uint64_t *from, TableVisitor *visit, void *context) {
    if (table->count == 0) return false;
    Filter filter = {.table = table, .visit = visit, .context = context, .from = *from};
    size_t number = step(table, from);
    bool was_merged = first_hash_of(number) < filter.from;
    if (was_merged) segment_visit(table_node(table, number), visit_if_not_yet_covered, &filter);
    else segment_visit(table_node(table, number), visit, context);
    return *from != 0;
}

static void relocate_items(Segment *segment, void *(*relocate)(void *item, void *context),
                           void *context) {
    Bucket *end = segment->buckets + segment->bucket_count;
    for (Bucket *bucket = segment->buckets; bucket < end; bucket++) {
        if (bucket + 1 < end)
            EACH_SLOT (slots, bucket_occupied(bucket + 1)) {
                const void *item = bucket_item(bucket + 1, slots);
                if (heap_should_move(item)) table_prefetch_item(item);
            }
        EACH_SLOT (slots, bucket_occupied(bucket)) {
            void *item = bucket_item(bucket, slots);
            if (!heap_should_move(item)) continue;
            bucket_set_item(bucket, slots,
                            relocate ? relocate(item, context) : heap_relocate(item));
        }
    }
}

bool table_compact(Table *table, uint64_t *from, void *(*relocate)(void *item, void *context),
                   void *context) {
    if (table->count == 0) return false;
    if (table_merge_if_sparse(table)) return true;
    size_t number = step(table, from);
    Segment *segment = table_node(table, number);
    if (!segment->buckets) return *from != 0;
    if (segment->count * 100UL < (segment->bucket_count - 1UL) * LOAD_ROOMY)
        table_resize_segment(table, number);
    segment->buckets = heap_relocate(segment->buckets);
    segment->deadlines = heap_relocate(segment->deadlines);
    relocate_items(segment, relocate, context);
    return *from != 0;
}

bool table_dismantle(Table *table, uint64_t *from, TableVisitor *release, void *context) {
    if (table->segments == 0) return false;
    Segment *segment = table_node(table, step(table, from));
    segment_visit(segment, release, context);
    table->count -= segment->count;
    segment_free(segment);
    if (*from == 0) table_reset(table);
    return *from != 0;
}
