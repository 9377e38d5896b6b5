/* Adding entries in bulk, as a dump is read. A block is drafted on the stack and then allocated at
 * its final size. It ends where the dump's node does, as it would in Redis. */
#pragma once

#include "types/stream/block.h"

/* Entries are written from its start, and their marks from its end. */
typedef struct {
    uint16_t words[(BLOCK_MAX_BYTES - sizeof(Block)) / sizeof(uint16_t)];
} DraftRoom;

/* Its functions are inline, and let no pointer to it out, so that it can stay in registers. */
typedef struct {
    Stream *stream;
    DraftRoom *room;
    size_t listpack_bytes; /* of the node */
    char *at;
    uint16_t *mark;      /* the latest */
    StreamId base, last; /* the next entry must be above the latter */
    bool has_node_names; /* in its first entry */
} StreamDraft;

ALWAYS_INLINE StreamDraft stream_draft(Stream *stream, DraftRoom *room, size_t listpack_bytes) {
    return (StreamDraft){stream,
                         room,
                         listpack_bytes,
                         (char *)room,
                         (uint16_t *)(room + 1),
                         .last = stream->last_id};
}

/* Adds what has been drafted to the stream. */
void stream_draft_end(StreamDraft draft);

/* `fields` holds names and values in turn, and must pass stream_can_hold. */
StreamDraft stream_draft_add_any(StreamDraft draft, StreamId id, const Str *fields, size_t pairs,
                                 bool has_node_names);

/* Whether there is room for an entry with so many strings, of this length in all. */
ALWAYS_INLINE bool stream_draft_fits(const StreamDraft *draft, size_t strings, size_t text_len) {
    enum { FRAME = 4 * PACKED_NUMBER_MAX + sizeof(uint16_t), LENGTH = 2 };
    return FRAME + strings * LENGTH + text_len <= (size_t)((char *)draft->mark - draft->at);
}

ALWAYS_INLINE void stream_draft_put(StreamDraft *draft, StreamId id, const Str *fields,
                                    size_t pairs, bool own_names) {
    size_t offset = (size_t)(draft->at - (char *)draft->room);
    *--draft->mark = (uint16_t)(offset | (own_names ? MARK_OWN_NAMES : 0));
    draft->at = block_put_entry(draft->at, draft->base, id, fields, pairs, own_names);
    draft->last = id;
}

/* The quick way for an entry that has the node's names, and values of `values_len` bytes in all.
 * Returns false if it must go by stream_draft_add_any. */
ALWAYS_INLINE bool stream_draft_add(StreamDraft *draft, StreamId id, const Str *fields,
                                    size_t pairs, size_t values_len) {
    if (UNLIKELY(!draft->has_node_names || !stream_draft_fits(draft, pairs, values_len)))
        return false;
    stream_draft_put(draft, id, fields, pairs, false);
    return true;
}
