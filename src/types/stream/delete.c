/* Deleting a stream's entries, singly and by trimming. */
#include "types/stream/block.h"
#include "types/stream/group.h"

/* Opens a block for changes to its directory. */
static Span *edit_span(Stream *stream, StreamId last) {
    Span *span = cow_edit(&stream->blocks, COW_ID(last));
    if (UNLIKELY(span->block->refs > 1)) span_resize(stream, span, span->size);
    return span;
}

static void remove_span(Stream *stream, const Span *span) {
    stream->length -= span->live;
    stream->block_bytes -= span->size;
    cow_remove(&stream->blocks, COW_ID(span->last), NULL);
}

static void mark_deleted(Stream *stream, Span *span, size_t index) {
    *span_mark(span, index) |= MARK_DELETED;
    span->live--;
    stream->length--;
    Block *block = span->block;
    while (block->head < span->count && !span_is_live(span, block->head)) block->head++;
}

static void find_first_id(Stream *stream) {
    CowCursor cursor;
    const Span *span = cow_first(&stream->blocks);
    if (span && !span->live) span = cow_seek(&cursor, &stream->blocks, COW_ID(ID_MIN));
    while (span && !span->live) span = cow_next(&cursor);
    stream->first_id = span ? span_id(span, span->block->head) : ID_MIN;
}

bool stream_delete(Stream *stream, StreamId id) {
    size_t index;
    const Span *span = span_find(stream, id, &index);
    if (!span) return false;
    if (span->live == 1) remove_span(stream, span);
    else mark_deleted(stream, edit_span(stream, span->last), index);
    if (id_equal(id, stream->first_id)) find_first_id(stream);
    if (id_less(stream->max_deleted, id)) stream->max_deleted = id;
    return true;
}

/* Deleted entries above the new id are forgotten, since their ids may now be used again. */
void stream_set_last_id(Stream *stream, StreamId id) {
    stream->last_id = id;
    const Span *last;
    while ((last = cow_last(&stream->blocks)) && id_less(id, last->last) && !last->live)
        remove_span(stream, last);
    if (!last || !id_less(id, last->last)) return;

    Span span;
    cow_remove(&stream->blocks, COW_ID(edit_span(stream, last->last)->last), &span);
    size_t kept = span_rank(&span, id_after(id));
    span.block->used = *span_mark(&span, kept) & MARK_OFFSET;
    span.count = (uint16_t)kept;
    span.last = span_id(&span, kept - 1);
    *(Span *)cow_insert(&stream->blocks, COW_ID(span.last)) = span;
}

/* ---- Trimming ---- */

static bool wants_entry(const Trim *trim, uint64_t length, StreamId id) {
    return trim->kind == TRIM_TO_LENGTH ? length > trim->max_length : id_less(id, trim->min_id);
}

static bool wants_block(const Trim *trim, uint64_t length, const Span *span) {
    return wants_entry(trim, length + !!span->live - span->live, span->last);
}

static bool is_within_limit(const Trim *trim, uint64_t deleted, const Span *span) {
    return !trim->limit || deleted + span->live <= trim->limit;
}

/* Looks only at the index, and leaves the blocks to be freed in steps. */
static void trim_blocks(Stream *stream, const Trim *trim) {
    const Span *span = cow_first(&stream->blocks);
    if (!span || !wants_block(trim, stream->length, span)) return;

    CowCursor cursor;
    uint64_t length = stream->length;
    size_t count = 0;
    for (span = cow_seek(&cursor, &stream->blocks, COW_ID(ID_MIN));
         span && wants_block(trim, stream->length, span) &&
         is_within_limit(trim, length - stream->length, span);
         span = cow_next(&cursor)) {
        stream->length -= span->live;
        stream->block_bytes -= span->size;
        count++;
    }
    if (span) cow_remove_before(&stream->blocks, COW_ID(span->last), count);
    else cow_clear(&stream->blocks);
}

/* Returns whether trimming should go on to the next block. */
static bool trim_within(Stream *stream, const Trim *trim, const Span *span) {
    bool wanted_whole = wants_block(trim, stream->length, span);
    Span *edited = NULL;
    for (size_t i = span->block->head; i < span->count; i++) {
        if (!span_is_live(span, i)) continue;
        StreamId id = span_id(span, i);
        if (!wants_entry(trim, stream->length, id)) break;
        if (!groups_let_go(stream, trim->refs, id)) continue;
        if (wanted_whole && span->live == 1) {
            remove_span(stream, span);
            return true;
        }
        if (!edited) span = edited = edit_span(stream, span->last);
        mark_deleted(stream, edited, i);
    }
    if (wanted_whole && !span->live) remove_span(stream, span);
    return wanted_whole;
}

static void trim_entries(Stream *stream, const Trim *trim) {
    uint64_t length = stream->length;
    StreamId reach = trim->refs == REFS_ACKED ? groups_least_read(stream) : ID_MAX;
    CowCursor cursor;
    const Span *span = cow_first(&stream->blocks);
    while (span && is_within_limit(trim, length - stream->length, span)) {
        StreamId last = span->last;
        if (!trim_within(stream, trim, span) || !id_less(last, reach)) return;
        span = cow_seek(&cursor, &stream->blocks, COW_ID(id_after(last)));
    }
}

uint64_t stream_trim(Stream *stream, const Trim *trim) {
    uint64_t length = stream->length;
    if (trim->kind == TRIM_TO_LENGTH && length <= trim->max_length) return 0;
    bool by_blocks = trim->refs == REFS_KEEP;
    if (by_blocks || (!stream->groups.count && !trim->limit)) trim_blocks(stream, trim);
    if (!by_blocks || !trim->is_approximate) trim_entries(stream, trim);
    if (stream->length != length) find_first_id(stream);
    return length - stream->length;
}
