/* Finding, adding and removing items, and the resizing that follows. */
#include "base/mem.h"
#include "base/random.h"
#include "types/table/private.h"

/* Loads, in items for 100 buckets. The load after a resize is drawn from a range, so that segments
 * fall out of step: the table then has one load at every size, and resizes at a steady rate. */
enum { LOAD_MAX = 900, LOAD_RESIZED_MIN = 640, LOAD_RESIZED_MAX = 800, LOAD_MIN = 350 };

enum {
    SPLIT_AT_AVERAGE = 1024, /* items a segment; unsplit ones then hold up to twice as many */
    MERGE_AT_AVERAGE = 256,
    OVERSIZE = 2560,   /* a segment this large forces splits, and is not made by a merge */
    MAX_CATCH_UP = 16, /* splits or merges in one step, of segments that are nearly empty */
};

/* ---- Lookup ---- */

TableArea table_area(const Table *table, uint64_t hash) {
    if (UNLIKELY(table->count == 0)) return (TableArea){0};
    const Segment *segment = table_node(table, table_leaf(table, hash));
    return (TableArea){segment->buckets, segment->bucket_count};
}

TableShortcut table_shortcut(const Table *table) {
    if (table->segments != 1 || !table_node(table, 1)->buckets) return 0;
    const Segment *segment = table_node(table, 1);
    ASSERT(segment->bucket_count <= UINT8_MAX); /* so the buckets lie in a slab */
    return heap_ref(segment->buckets) << 8 | segment->bucket_count;
}

TableArea table_shortcut_area(TableShortcut shortcut) {
    return (TableArea){heap_deref(shortcut >> 8), (uint8_t)shortcut};
}

static size_t area_home(TableArea area, uint64_t hash) {
    return hash_offset(hash) * area.count >> OFFSET_BITS;
}

typedef struct {
    size_t home, index;
    unsigned slots; /* the item is in the lowest; 0 if it was not found */
    void *item;
} Spot;

/* Searches by `key`, or if `key_of` is NULL for `item` itself. */
ALWAYS_INLINE Spot locate(TableArea area, uint64_t hash, Str key, Str (*key_of)(const void *item),
                          const void *item) {
    if (UNLIKELY(!area.buckets)) return (Spot){0};
    size_t home = area_home(area, hash), index = home;
    do {
        const Bucket *bucket = &area.buckets[index];
        EACH_SLOT (slots, bucket_match(bucket, hash_tag(hash))) {
            void *found = bucket_item(bucket, slots);
            if (LIKELY(key_of ? str_equal_short(key_of(found), key) : found == item))
                return (Spot){home, index, slots, found};
        }
        if (!bucket->spilled[hash_lane(hash)]) break;
        index = index + 1 == area.count ? 0 : index + 1;
    } while (index != home);
    return (Spot){0};
}

typedef struct {
    Segment *segment;
    size_t number; /* of the segment */
    size_t home, index;
    unsigned slots;
} Place;

static Place locate_item(const Table *table, uint64_t hash, const void *item) {
    Spot spot = locate(table_area(table, hash), hash, STR(""), NULL, item);
    ASSERT(spot.slots);
    size_t number = table_leaf(table, hash);
    return (Place){table_node(table, number), number, spot.home, spot.index, spot.slots};
}

void *table_find_in(TableArea area, uint64_t hash, Str key, Str (*key_of)(const void *item)) {
    if (!key_of) __builtin_unreachable();
    return locate(area, hash, key, key_of, NULL).item;
}

FLATTEN void *table_find(const Table *table, uint64_t hash, Str key,
                         Str (*key_of)(const void *item)) {
    return table_find_in(table_area(table, hash), hash, key, key_of);
}

bool table_holds(const Table *table, uint64_t hash, const void *item) {
    return locate(table_area(table, hash), hash, STR(""), NULL, item).slots != 0;
}

TablePrefetch table_prefetch_in(TableArea area, uint64_t hash) {
    if (!area.buckets) return (TablePrefetch){0};
    const Bucket *bucket = &area.buckets[area_home(area, hash)];
    cache_load(bucket);
    return (TablePrefetch){bucket, &area.buckets[area.count - 1], hash};
}

TablePrefetch table_prefetch(const Table *table, uint64_t hash) {
    return table_prefetch_in(table_area(table, hash), hash);
}

const void *table_prefetch_step(TablePrefetch *prefetch) {
    const Bucket *bucket = prefetch->bucket;
    unsigned slots = bucket_match(bucket, hash_tag(prefetch->hash));
    prefetch->bucket = NULL;
    if (UNLIKELY(slots & (slots - 1)))
        table_prefetch_item(bucket_item(bucket, slots & (slots - 1)));
    if (slots) return bucket_item(bucket, slots);
    /* The key may lie further on, or be about to. */
    if (bucket != prefetch->last &&
        (bucket->spilled[hash_lane(prefetch->hash)] || !bucket_match(bucket, 0))) {
        prefetch->bucket = bucket + 1;
        cache_load(bucket + 1);
    }
    return NULL;
}

TableGuess table_guess(TablePrefetch prefetch) {
    const Bucket *bucket = prefetch.bucket;
    if (!bucket) return (TableGuess){0};
    unsigned slots = bucket_match(bucket, hash_tag(prefetch.hash));
    bool has_spilled = bucket->spilled[hash_lane(prefetch.hash)] != 0;
    const void *choices[] = {bucket + has_spilled,
                             bucket_item(bucket, slots | 1U << (BUCKET_SLOTS - 1))};
    table_prefetch_item(choices[slots != 0]);
    return (TableGuess){choices[1], slots != 0, has_spilled | ((slots & (slots - 1)) != 0)};
}

void table_prefetch_segment(const Table *table, uint64_t hash) {
    if (table->segments > 0) cache_load_to_write(table_node(table, table_leaf(table, hash)));
}

void table_prefetch_room(const Table *table, uint64_t hash) {
    if (table->segments == 0) return;
    const Segment *segment = table_node(table, table_leaf(table, hash));
    if (!segment->buckets) return;
    size_t home = segment_home(segment, hash_offset(hash));
    cache_load_to_write(&segment->buckets[home]);
    cache_load(&segment->buckets[home + 1]);
    if (segment->deadlines) cache_load_to_write(&segment->deadlines[home]);
}

/* ---- Segments ---- */

static Segment segment_create(size_t items) {
    if (items == 0) return (Segment){.earliest = NO_DEADLINE};
    size_t load = LOAD_RESIZED_MIN + random_below(LOAD_RESIZED_MAX - LOAD_RESIZED_MIN);
    size_t size = heap_block_size((items * 100 + load - 1) / load * sizeof(Bucket));
    return (Segment){.buckets = memset(heap_alloc(size), 0, size),
                     .bucket_count = (uint32_t)(size / sizeof(Bucket)),
                     .earliest = NO_DEADLINE};
}

void segment_free(Segment *segment) {
    if (segment->buckets) heap_free(segment->buckets, segment->bucket_count * sizeof(Bucket));
    if (segment->deadlines) heap_free(segment->deadlines, segment->bucket_count * sizeof(Deadline));
    *segment = (Segment){.earliest = segment->earliest};
}

static void segment_note_deadline(Segment *segment, size_t index, Deadline deadline) {
    if (UNLIKELY(!segment->deadlines)) {
        size_t size = segment->bucket_count * sizeof(Deadline);
        segment->deadlines = memset(heap_alloc(size), 0xff, size);
    }
    segment->deadlines[index] = MIN(segment->deadlines[index], deadline);
    segment->earliest = MIN(segment->earliest, deadline);
}

static size_t spill(Segment *segment, size_t index, uint64_t hash) {
    uint8_t *spilled = &segment->buckets[index].spilled[hash_lane(hash)];
    *spilled += *spilled < UINT8_MAX;
    return segment_next(segment, index);
}

ALWAYS_INLINE void put(Segment *segment, size_t index, unsigned slots, uint64_t hash, void *item,
                       Deadline deadline) {
    Bucket *bucket = &segment->buckets[index];
    bucket->tags[__builtin_ctz(slots)] = hash_tag(hash);
    bucket_set_item(bucket, slots, item);
    segment->count++;
    if (deadline != NO_DEADLINE) segment_note_deadline(segment, index, deadline);
}

/* The items of segments that are being rebuilt. */
typedef struct {
    const TableKind *kind;
    bool timed;
    size_t count;
    TableEntry items[];
} Pile;

static Pile *pile_create(const Table *table, size_t capacity) {
    Pile *pile = mem_alloc(sizeof *pile + capacity * sizeof *pile->items);
    *pile = (Pile){.kind = table->kind};
    return pile;
}

static void pile_add(void *item, void *context) {
    Pile *pile = context;
    pile->items[pile->count++] = (TableEntry){
        item, pile->kind->hash(item), pile->timed ? pile->kind->deadline(item) : NO_DEADLINE};
}

static void pile_take(Pile *pile, Segment *segment) {
    pile->timed = segment->deadlines != NULL;
    segment_visit(segment, pile_add, pile);
    segment_free(segment);
}

/* Deals the items to `segments[0]`, or to `segments[1]` if their hash has `bit`. Frees the pile. */
static void pile_deal(Pile *pile, Segment *segments, uint64_t bit) {
    /* Counting slots is much faster than searching tags that have only just been written. */
    size_t lower_buckets = segments[0].bucket_count;
    uint8_t *taken = mem_zalloc(lower_buckets + (bit ? segments[1].bucket_count : 0));
    for (const TableEntry *loose = pile->items, *end = loose + pile->count; loose < end; loose++) {
        size_t half = (loose->hash & bit) != 0;
        Segment *segment = &segments[half];
        uint8_t *counts = taken + half * lower_buckets;
        size_t index = segment_home(segment, hash_offset(loose->hash));
        while (UNLIKELY(counts[index] == BUCKET_SLOTS)) index = spill(segment, index, loose->hash);
        put(segment, index, 1U << counts[index]++, loose->hash, loose->item, loose->deadline);
    }
    mem_free(taken);
    mem_free(pile);
}

static NOINLINE void resize(Table *table, size_t number, size_t items) {
    Segment *segment = table_node(table, number);
    Pile *pile = pile_create(table, segment->count);
    pile_take(pile, segment);
    *segment = segment_create(items);
    pile_deal(pile, segment, 0);
    table_update_ancestors(table, number);
}

void table_resize_segment(Table *table, size_t number) {
    resize(table, number, table_node(table, number)->count);
}

/* ---- The tree ---- */

static size_t pages_for(size_t segments) { return (2 * segments + PAGE_NODES - 1) / PAGE_NODES; }

/* Adds or drops one segment's nodes. The first page grows by doubling, so that a small table is. */
static void set_segments(Table *table, size_t segments) {
    size_t had = pages_for(table->segments), needs = pages_for(segments);
    if (needs < had) heap_free_pinned(table->pages[needs]);
    if (needs > had) {
        table->pages = heap_realloc_pinned(table->pages, needs * sizeof(Segment *));
        table->pages[had] = had ? heap_alloc_pinned(PAGE_NODES * sizeof(Segment)) : NULL;
    }
    if (needs == 1) {
        size_t nodes = (size_t)2 << node_depth(2 * segments - 1);
        table->pages[0] = heap_realloc_pinned(table->pages[0], nodes * sizeof(Segment));
    }
    table->segments = (uint32_t)segments;
    table->shift = 62 - node_depth(segments);
}

void table_reset(Table *table) {
    for (size_t i = 0; i < pages_for(table->segments); i++) heap_free_pinned(table->pages[i]);
    heap_free_pinned(table->pages);
    *table = (Table){.kind = table->kind};
}

void table_update_ancestors(Table *table, size_t number) {
    for (; number > 1; number /= 2) {
        const Segment *pair = table_node(table, number & ~1UL);
        Segment *parent = table_node(table, number / 2);
        Deadline earliest = MIN(pair[0].earliest, pair[1].earliest);
        if (parent->earliest == earliest) break;
        parent->earliest = earliest;
    }
}

/* Returns how many items it moved. */
static NOINLINE size_t split(Table *table) {
    size_t number = table->segments, count = table_node(table, number)->count, upper = 0;
    Pile *pile = pile_create(table, count);
    pile_take(pile, table_node(table, number));
    uint64_t bit = 1UL << (63 - node_depth(number));
    for (size_t i = 0; i < count; i++) upper += (pile->items[i].hash & bit) != 0;

    set_segments(table, number + 1);
    Segment *halves = table_node(table, 2 * number);
    halves[0] = segment_create(count - upper);
    halves[1] = segment_create(upper);
    pile_deal(pile, halves, bit);
    table_update_ancestors(table, 2 * number);
    return count;
}

bool table_merge_if_sparse(Table *table) {
    size_t number = table->segments - 1UL;
    if (table->segments < 2 || table->count >= number * MERGE_AT_AVERAGE) return false;
    Segment *halves = table_node(table, 2 * number);
    size_t count = halves[0].count + halves[1].count;
    if (count >= OVERSIZE) return false;
    Pile *pile = pile_create(table, count);
    pile_take(pile, &halves[0]);
    pile_take(pile, &halves[1]);

    set_segments(table, number);
    *table_node(table, number) = segment_create(count);
    pile_deal(pile, table_node(table, number), 0);
    table_update_ancestors(table, number);
    return true;
}

/* ---- Changes ---- */

static bool is_full(const Segment *segment) {
    size_t buckets = segment->bucket_count;
    return buckets == 1 ? segment->count == BUCKET_SLOTS
                        : segment->count * 100UL >= buckets * LOAD_MAX;
}

/* The segment must have room. */
ALWAYS_INLINE void insert_into(Table *table, size_t number, uint64_t hash, void *item,
                               Deadline deadline) {
    Segment *segment = table_node(table, number);
    bool is_earliest = deadline < segment->earliest;
    size_t index = segment_home(segment, hash_offset(hash));
    unsigned free_slots;
    while (!(free_slots = bucket_match(&segment->buckets[index], 0)))
        index = spill(segment, index, hash);
    put(segment, index, free_slots, hash, item, deadline);
    if (is_earliest) table_update_ancestors(table, number);
    table->count++;
}

void table_insert(Table *table, uint64_t hash, void *item, Deadline deadline) {
    if (UNLIKELY(table->segments == 0)) {
        set_segments(table, 1);
        *table_node(table, 1) = segment_create(0);
    }
    size_t number = table_leaf(table, hash);
    Segment *segment = table_node(table, number);
    if (UNLIKELY(is_full(segment))) resize(table, number, segment->count + 1);
    insert_into(table, number, hash, item, deadline);

    if (UNLIKELY(segment->count > OVERSIZE)) {
        for (int i = 0; i < MAX_CATCH_UP && split(table) < SPLIT_AT_AVERAGE / MAX_CATCH_UP;) i++;
    } else if (UNLIKELY(table->count > (size_t)table->segments * SPLIT_AT_AVERAGE)) {
        split(table);
    }
}

/* Makes a tree of empty segments, as many as suit `count` items. */
static void plant(Table *table, size_t count) {
    size_t segments = (count - 1) / SPLIT_AT_AVERAGE + 1;
    while (table->segments < segments) set_segments(table, table->segments + 1UL);
    for (size_t number = 1; number < 2 * segments; number++)
        *table_node(table, number) = segment_create(0);
}

/* Makes a tree whose segments are empty, but have counts of the entries that belong in them.
 * Returns the greatest of those. */
static size_t plan_segments(Table *table, const TableEntry *entries, size_t count) {
    plant(table, count);
    size_t most = 0;
    for (size_t i = 0; i < count; i++) {
        size_t share = ++table_node(table, table_leaf(table, entries[i].hash))->count;
        most = MAX(most, share);
    }
    return most;
}

void table_fill(Table *table, const TableEntry *entries, size_t count) {
    enum { FILL_CACHED = 64 * 1024, FILL_AHEAD = 16 };
    ASSERT(table->segments == 0);
    if (count == 0) return;
    /* Entries that crowd into one range of hashes are left to table_insert, which copes. */
    bool is_even = plan_segments(table, entries, count) <= OVERSIZE;
    if (!is_even) table_reset(table);
    for (size_t number = table->segments; number < 2UL * table->segments; number++)
        *table_node(table, number) = segment_create(table_node(table, number)->count);
    for (const TableEntry *entry = entries; entry < entries + count; entry++) {
        if (count > FILL_CACHED && entries + count - entry > FILL_AHEAD)
            table_prefetch_room(table, entry[FILL_AHEAD].hash);
        if (is_even)
            insert_into(table, table_leaf(table, entry->hash), entry->hash, entry->item,
                        entry->deadline);
        else table_insert(table, entry->hash, entry->item, entry->deadline);
    }
}

bool table_reserve_some(Table *table, size_t count, size_t *made) {
    enum { STEP_SEGMENTS = 32 };
    if (*made == 0) {
        if (count == 0 || table->segments > 0) return false;
        plant(table, count);
    }
    for (size_t end = MIN(*made + STEP_SEGMENTS, table->segments); *made < end; ++*made) {
        size_t number = table->segments + *made;
        *table_node(table, number) = segment_create(count >> node_depth(number));
    }
    return *made < table->segments;
}

void table_reserve(Table *table, size_t count) {
    for (size_t made = 0; table_reserve_some(table, count, &made);) continue;
}

static bool is_roomy(const Segment *segment) {
    return segment->count == 0 || segment->count * 100UL < (segment->bucket_count - 1UL) * LOAD_MIN;
}

void table_trim(Table *table) {
    for (size_t number = table->segments; number < 2UL * table->segments; number++)
        if (is_roomy(table_node(table, number))) table_resize_segment(table, number);
    if (table->count == 0 && table->segments > 0) table_reset(table);
    while (table_merge_if_sparse(table)) continue;
}

void table_remove(Table *table, uint64_t hash, const void *item) {
    Place place = locate_item(table, hash, item);
    Segment *segment = place.segment;
    segment->buckets[place.index].tags[__builtin_ctz(place.slots)] = 0;
    for (size_t index = place.home; index != place.index; index = segment_next(segment, index)) {
        uint8_t *spilled = &segment->buckets[index].spilled[hash_lane(hash)];
        *spilled -= *spilled < UINT8_MAX;
    }
    segment->count--;
    table->count--;

    if (UNLIKELY(is_roomy(segment))) resize(table, place.number, segment->count);
    if (UNLIKELY(table->count == 0)) table_reset(table);
    else table_merge_if_sparse(table);
}

void table_replace(Table *table, uint64_t hash, const void *item, void *replacement) {
    Place place = locate_item(table, hash, item);
    bucket_set_item(&place.segment->buckets[place.index], place.slots, replacement);
}

void table_advance_deadline(Table *table, uint64_t hash, const void *item, Deadline deadline) {
    Place place = locate_item(table, hash, item);
    bool is_earliest = deadline < place.segment->earliest;
    segment_note_deadline(place.segment, place.index, deadline);
    if (is_earliest) table_update_ancestors(table, place.number);
}
