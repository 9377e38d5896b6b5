/* A stream as a whole: its making, copying, compacting and freeing. */
#include "base/heap.h"
#include "types/stream/block.h"
#include "types/stream/group.h"

enum { COMPACT_STEP = 32 }; /* blocks and nodes */

static void retain_span(void *item) { ((Span *)item)->block->refs++; }

static void release_span(void *item) {
    Span *span = item;
    if (--span->block->refs == 0) heap_free(span->block, span->size);
}

static bool compact_span(void *item, UNUSED int *budget) {
    Span *span = item;
    if (heap_should_move(span->block) && span->block->refs == 1)
        span->block = heap_relocate(span->block);
    return true;
}

const CowKind span_kind = {sizeof(Span), false, retain_span, release_span, compact_span};

#define TREES_OF(stream)                                                                           \
    {                                                                                              \
        &(stream)->blocks, &(stream)->groups, &(stream)->producers.by_name,                        \
            &(stream)->producers.by_age                                                            \
    }

static StreamCensus census;

StreamCensus stream_census(void) { return census; }

static void count(const Stream *stream, int sign) {
    census.all += (size_t)sign;
    census.with_producers += (size_t)(sign * stream->counts_for_producers);
    census.with_released += (size_t)(sign * stream->counts_for_released);
}

void stream_recount(Stream *stream) {
    count(stream, -1);
    stream->counts_for_producers = !producers_are_stock(&stream->producers);
    stream->counts_for_released = stream->released > 0;
    count(stream, +1);
}

/* The trees go on in steps of their own. */
static bool dismantle(Large *large, UNUSED uint64_t *cursor) {
    Cow *trees[] = TREES_OF((Stream *)large);
    for (size_t i = 0; i < COUNT_OF(trees); i++) cow_clear(trees[i]);
    count((Stream *)large, -1);
    heap_free_pinned(large);
    return false;
}

static bool compact(Large *large, UNUSED uint64_t *cursor) {
    Stream *stream = (Stream *)large;
    Cow *trees[] = TREES_OF(stream);
    int budget = COMPACT_STEP;
    return !cow_compact(trees, COUNT_OF(trees), &stream->compact_stage, &budget);
}

static Large *copy(const Large *large) { return &stream_copy((const Stream *)large)->large; }

static size_t memory(const Large *large) {
    const Stream *stream = (const Stream *)large;
    return sizeof *stream + stream->block_bytes + stream->blocks.count * sizeof(Span) +
           groups_memory(stream) + producers_memory(&stream->producers);
}

static const LargeKind stream_kind = {dismantle, compact, copy, .memory = memory};

Stream *stream_create(void) {
    Stream *stream = large_create(&stream_kind, sizeof *stream);
    stream->blocks.kind = &span_kind;
    stream->groups.kind = &group_kind;
    producers_init(&stream->producers);
    count(stream, +1);
    stream_recount(stream);
    return stream;
}

Stream *stream_copy(const Stream *stream) {
    Stream *twin = large_create(&stream_kind, sizeof *twin);
    Large header = twin->large;
    *twin = *stream;
    twin->large = header;
    Cow *trees[] = TREES_OF(twin);
    for (size_t i = 0; i < COUNT_OF(trees); i++) cow_retain(trees[i]);
    count(twin, +1);
    return twin;
}

static bool is_empty(const Value *value) { return !value->large; }

static const char *encoding(UNUSED const Value *value) { return "stream"; }

static Deadline next_deadline(const Value *value) {
    const Stream *stream = (const Stream *)value->large;
    return stream ? producers_next_deadline(&stream->producers) : NO_DEADLINE;
}

/* Nobody is told: what expires is no part of the data. */
static void expire(Value *value, Deadline now, UNUSED ValueExpiring *expiring,
                   UNUSED void *context) {
    producers_expire(&((Stream *)value->large)->producers, now, VALUE_EXPIRE_STEP);
}

const ValueClass stream_class = {is_empty, encoding, next_deadline, expire};
