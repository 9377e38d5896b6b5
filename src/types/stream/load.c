/* The seldom steps of drafting a block: its first entry, odd ones, and its end. */
#include "types/stream/load.h"

static size_t count_of(StreamDraft draft) {
    return (size_t)((uint16_t *)(draft.room + 1) - draft.mark);
}

NOINLINE void stream_draft_end(StreamDraft draft) {
    Stream *stream = draft.stream;
    size_t count = count_of(draft), used = (size_t)(draft.at - (char *)draft.room);
    if (count == 0) return;
    size_t size = sizeof(Block) + used + count * sizeof(uint16_t);
    Block *block = block_allocate(stream, &size);
    *block = (Block){.refs = 1,
                     .used = (uint32_t)used,
                     .listpack_bytes = (uint32_t)draft.listpack_bytes,
                     .base = draft.base};
    memcpy(block->bytes, draft.room, used);
    Span *span = cow_insert(&stream->blocks, COW_ID(draft.last));
    *span = (Span){draft.last, block, (uint32_t)size, (uint16_t)count, (uint16_t)count};
    memcpy(span_mark(span, count - 1), draft.mark, count * sizeof(uint16_t));

    if (stream->length == 0) stream->first_id = draft.base;
    stream->last_id = draft.last;
    stream->length += count;
    stream->added += count;
}

NOINLINE StreamDraft stream_draft_add_any(StreamDraft draft, StreamId id, const Str *fields,
                                          size_t pairs, bool has_node_names) {
    size_t text_len = 0;
    for (size_t i = 0; i < 2 * pairs; i++) text_len += fields[i].len;
    if (!stream_draft_fits(&draft, 2 * pairs, text_len)) {
        stream_draft_end(draft);
        draft = stream_draft(draft.stream, draft.room, draft.listpack_bytes);
    }
    if (!stream_draft_fits(&draft, 2 * pairs, text_len)) {
        stream_append(draft.stream, id, fields, pairs);
        draft.last = id;
        return draft;
    }
    bool is_first = count_of(draft) == 0;
    if (is_first) {
        draft.base = id;
        draft.has_node_names = has_node_names;
    }
    const char *first_names = (const char *)draft.room + FIRST_ID_BYTES;
    stream_draft_put(&draft, id, fields, pairs,
                     is_first || !block_names_match(first_names, fields, pairs));
    return draft;
}
