/* The table's layout, shared by its source files.
 *
 * The top bits of a hash choose a segment, and the low bits a bucket in it. A bucket is one cache
 * line: ten 1-byte tags and ten 5-byte references. A full bucket spills into the next.
 *
 * Segments are the leaves of a complete binary tree over the range of hashes, numbered as in a
 * binary heap: with m segments, nodes m to 2m - 1. The table grows by splitting node m and shrinks
 * by undoing that, which is linear hashing. Its usual fault, that unsplit leaves hold twice as
 * much, is harmless here, because each segment is resized on its own, in small steps, to stay 60 to
 * 90% full. That also copes with keys that come or go in the order of their hashes, as after a
 * SCAN.
 *
 * The tree's inner nodes keep the earliest deadline below them, and a segment with deadlines keeps
 * one for each bucket. All of these are lower bounds: they are lowered at once, and raised only
 * when a search finds them to be too low. */
#pragma once

#include "base/heap.h"
#include "types/table/table.h"

#if defined(__SSE2__) && !defined(SHRIKE_PORTABLE)
#include <emmintrin.h>
#define TABLE_USES_SSE2
#endif

enum {
    BUCKET_SLOTS = 10,
    ALL_SLOTS = (1 << BUCKET_SLOTS) - 1,
    REF_BYTES = 5,
    SPILL_LANES = 4,
    OFFSET_BITS = 16,
    PAGE_NODES = 1024,
};

typedef struct Bucket {
    uint8_t tags[BUCKET_SLOTS]; /* 0 in a free slot */
    /* How many items passed this bucket and lie in later ones, counted apart for four kinds of
     * hash so that most misses stop here. A count that reaches its maximum stays there. */
    uint8_t spilled[SPILL_LANES];
    uint8_t refs[BUCKET_SLOTS * REF_BYTES];
} Bucket;

_Static_assert(sizeof(Bucket) == CACHE_LINE, "a bucket is one cache line");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "references are loaded as words");

/* An inner node uses only `earliest`. */
typedef struct Segment {
    Bucket *buckets; /* NULL while it is empty */
    uint32_t bucket_count, count;
    Deadline *deadlines; /* of the buckets, or NULL */
    Deadline earliest;
} Segment;

static inline uint32_t hash_offset(uint64_t hash) { return (uint16_t)hash; }
static inline uint8_t hash_tag(uint64_t hash) { return MAX((uint8_t)(hash >> OFFSET_BITS), 1); }
static inline unsigned hash_lane(uint64_t hash) { return (hash >> 24) % SPILL_LANES; }

static inline Segment *table_node(const Table *table, size_t number) {
    return &table->pages[number / PAGE_NODES][number % PAGE_NODES];
}

static inline unsigned node_depth(size_t number) { return 63 - (unsigned)__builtin_clzl(number); }

/* The number of the segment that covers `hash`. */
static inline size_t table_leaf(const Table *table, uint64_t hash) {
    size_t deep = (hash >> 1 | 1UL << 63) >> table->shift;
    return deep >> (deep >= 2 * (size_t)table->segments);
}

static inline size_t segment_home(const Segment *segment, uint32_t offset) {
    return (size_t)offset * segment->bucket_count >> OFFSET_BITS;
}

static inline size_t segment_next(const Segment *segment, size_t index) {
    return index + 1 == segment->bucket_count ? 0 : index + 1;
}

/* A bit for each slot with that tag. */
static inline unsigned bucket_match(const Bucket *bucket, uint8_t tag) {
#ifdef TABLE_USES_SSE2
    __m128i equal =
        _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)bucket), _mm_set1_epi8((char)tag));
    return (unsigned)_mm_movemask_epi8(equal) & ALL_SLOTS;
#else
    typedef uint8_t Bytes __attribute__((vector_size(16)));
    static const Bytes bits = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2};
    Bytes tags;
    memcpy(&tags, bucket, sizeof tags);
    Bytes found = (Bytes)(tags == tag) & bits;
    uint64_t ones = 0x0101010101010101; /* multiplying by it sums a word's bytes in the top one */
    return load_u64(&found) * ones >> 56 | load_u64((char *)&found + 8) * ones >> 56 << 8;
#endif
}

static inline unsigned bucket_occupied(const Bucket *bucket) {
    return bucket_match(bucket, 0) ^ ALL_SLOTS;
}

/* The item in the lowest of `slots`. The load ends with the reference, to stay in the line. */
static inline void *bucket_item(const Bucket *bucket, unsigned slots) {
    size_t end = offsetof(Bucket, refs) + (size_t)(__builtin_ctz(slots) + 1) * REF_BYTES;
    return heap_deref(load_u64((const char *)bucket + end - 8) >> (64 - 8 * REF_BYTES));
}

static inline void bucket_set_item(Bucket *bucket, unsigned slots, const void *item) {
    HeapRef ref = heap_ref(item);
    memcpy(bucket->refs + (size_t)__builtin_ctz(slots) * REF_BYTES, &ref, REF_BYTES);
}

/* The body sees `slots` with the current slot as its lowest bit. */
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is declared here
#define EACH_SLOT(slots, mask) for (unsigned slots = (mask); slots; (slots) &= (slots)-1)

static inline void bucket_prefetch_items(const Bucket *bucket) {
    EACH_SLOT (slots, bucket_occupied(bucket)) table_prefetch_item(bucket_item(bucket, slots));
}

/* Visits a segment's items, loading those of later buckets meanwhile. */
ALWAYS_INLINE void segment_visit(const Segment *segment, TableVisitor *visit, void *context) {
    enum { AHEAD = 3 };
    for (size_t i = 0; i < segment->bucket_count + AHEAD; i++) {
        if (i < segment->bucket_count) bucket_prefetch_items(&segment->buckets[i]);
        if (i < AHEAD) continue;
        const Bucket *bucket = &segment->buckets[i - AHEAD];
        EACH_SLOT (slots, bucket_occupied(bucket)) visit(bucket_item(bucket, slots), context);
    }
}

void segment_free(Segment *segment);

/* Rebuilds a segment at the usual load. */
void table_resize_segment(Table *table, size_t number);
/* Merges the last two segments if the table has too many. Returns whether it did. */
bool table_merge_if_sparse(Table *table);
/* Frees the tree, once the segments are freed. */
void table_reset(Table *table);

/* Makes the inner nodes above a segment agree with its `earliest`. */
void table_update_ancestors(Table *table, size_t number);
