/* Finding and reading a stream's entries. A reply begins with its length, so a reader first counts
 * what it will give, a block at a time, and then has no end to look out for. */
#include "types/stream/block.h"

enum { READ_AHEAD_BYTES = 8 * CACHE_LINE };

size_t span_rank(const Span *span, StreamId id) {
    if (id_less(span->last, id)) return span->count;
    if (id_equal(span->last, id)) return span->count - 1U;
    if (!id_less(span->block->base, id)) return 0;
    size_t low = 0;
    for (size_t len = span->count - 1U; len > 1; len -= len / 2)
        low += id_less(span_id(span, low + len / 2), id) ? len / 2 : 0;
    return low + 1;
}

/* How many are at most `id`. */
static size_t rank_after(const Span *span, StreamId id) {
    return id_less(id, span->last) ? span_rank(span, id_after(id)) : span->count;
}

/* The live entries from `first` up to `end`. */
static size_t count_live(const Span *span, size_t first, size_t end) {
    size_t head = span->block->head, count = 0;
    first = MAX(first, head);
    if (first >= end) return 0;
    if (span->live == span->count - head) return end - first;
    for (size_t i = first; i < end; i++) count += span_is_live(span, i);
    return count;
}

void stream_read(StreamReader *reader, const Stream *stream, IdRange range, size_t limit) {
    reader->left = 0;
    reader->direction = 1;
    if (id_less(stream->last_id, range.first)) return;
    const Span *span = reader->span =
        cow_seek(&reader->spans, &stream->blocks, COW_ID(range.first));
    if (!span) return;
    size_t first = span_rank(span, range.first);
    reader->index = (int)MAX(first, span->block->head);

    size_t count = count_live(span, first, rank_after(span, range.last));
    if (count < limit && id_less(span->last, range.last)) {
        CowCursor ahead = reader->spans;
        while (count < limit && id_less(span->last, range.last) && (span = cow_next(&ahead)))
            count += id_less(range.last, span->last)
                         ? count_live(span, 0, rank_after(span, range.last))
                         : span->live;
    }
    reader->left = MIN(count, limit);
}

void stream_read_backward(StreamReader *reader, const Stream *stream, IdRange range, size_t limit) {
    reader->left = 0;
    reader->direction = -1;
    const Span *span = cow_last(&stream->blocks);
    if (!span) return;
    StreamId last = id_less(range.last, span->last) ? range.last : span->last;
    span = reader->span = cow_seek(&reader->spans, &stream->blocks, COW_ID(last));
    size_t end = rank_after(span, last);
    reader->index = (int)end - 1;

    size_t count = count_live(span, span_rank(span, range.first), end);
    if (count < limit) {
        CowCursor ahead = reader->spans;
        while (count < limit && (span = cow_previous(&ahead)) && !id_less(span->last, range.first))
            count += count_live(span, span_rank(span, range.first), span->count);
    }
    reader->left = MIN(count, limit);
}

ALWAYS_INLINE StreamEntry decode(const Span *span, size_t index) {
    const char *at = span_bytes(span, index);
    StreamEntry entry = {.id = block_take_id(span->block, &at)};
    bool own_names = *span_mark(span, index) & MARK_OWN_NAMES;
    entry.names = own_names ? at : block_names(span->block);
    size_t names_size = packed_take_number(&entry.names);
    entry.pairs = packed_take_number(&entry.names);
    entry.values = own_names ? entry.names + names_size : at;
    return entry;
}

static NOINLINE void enter_next_block(StreamReader *reader) {
    bool forward = reader->direction > 0;
    reader->span = forward ? cow_next(&reader->spans) : cow_previous(&reader->spans);
    reader->index = forward ? 0 : reader->span->count - 1;
    for (size_t at = 0; at < READ_AHEAD_BYTES && at < reader->span->size; at += CACHE_LINE) {
        cache_load((char *)reader->span->block + at);
        cache_load((char *)span_mark(reader->span, 0) - at);
    }
}

StreamEntry stream_next(StreamReader *reader) {
    DEBUG_ASSERT(reader->left > 0);
    reader->left--;
    for (;;) {
        if (UNLIKELY((unsigned)reader->index >= reader->span->count)) enter_next_block(reader);
        size_t index = (size_t)reader->index;
        reader->index += reader->direction;
        if (!span_is_live(reader->span, index)) continue;
        cache_load(span_bytes(reader->span, index) +
                   (ptrdiff_t)reader->direction * READ_AHEAD_BYTES);
        return decode(reader->span, index);
    }
}

const Span *span_find(const Stream *stream, StreamId id, size_t *index) {
    CowCursor cursor;
    const Span *span = cow_seek(&cursor, &stream->blocks, COW_ID(id));
    if (!span) return NULL;
    *index = span_rank(span, id);
    return span_is_live(span, *index) && id_equal(span_id(span, *index), id) ? span : NULL;
}

bool stream_find(const Stream *stream, StreamId id, StreamEntry *entry) {
    size_t index;
    const Span *span = span_find(stream, id, &index);
    if (span && entry) *entry = decode(span, index);
    return span;
}

StreamEntry stream_last(const Stream *stream) {
    StreamReader reader;
    stream_read_backward(&reader, stream, ID_ALL, 1);
    ASSERT(reader.left);
    return stream_next(&reader);
}
