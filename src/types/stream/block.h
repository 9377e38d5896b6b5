/* The blocks that hold a stream's entries. Private to the stream's files.
 *
 * Entries are appended at the front of a block, and a directory of their offsets grows down from
 * its end, so that a block can be bisected and read in either direction. An entry is
 *
 *     id, relative to the block's first | [size of names, pairs, names] | values
 *
 * and leaves out its names if they are those of the block's first entry. Deleting one only marks it
 * in the directory. A block is freed when it has no entry left, unless trimming by id has emptied
 * it and stopped short of its last id. Redis keeps that node too. */
#pragma once

#include "types/stream/stream.h"

enum {
    MARK_DELETED = 1 << 15,
    MARK_OWN_NAMES = 1 << 14,
    MARK_OFFSET = MARK_OWN_NAMES - 1,
};

/* Whatever the settings say, only a block of one entry is larger, so any other is cheap to copy. */
enum { BLOCK_MAX_BYTES = MARK_OFFSET };

typedef struct {
    uint32_t refs;
    uint32_t used;
    uint32_t listpack_bytes; /* what Redis would take for these entries */
    uint32_t head;           /* the first entry that is not deleted */
    StreamId base;
    char bytes[];
} Block;

/* A block, as the index has it. */
typedef struct Span {
    StreamId last; /* deleted or not */
    Block *block;
    uint32_t size;
    uint16_t count, live;
} Span;

extern const CowKind span_kind;

static inline uint16_t *span_mark(const Span *span, size_t index) {
    return (uint16_t *)((char *)span->block + span->size) - 1 - index;
}

static inline bool span_is_live(const Span *span, size_t index) {
    return !(*span_mark(span, index) & MARK_DELETED);
}

static inline const char *span_bytes(const Span *span, size_t index) {
    return span->block->bytes + (*span_mark(span, index) & MARK_OFFSET);
}

ALWAYS_INLINE StreamId block_take_id(const Block *block, const char **at) {
    uint64_t later_ms = packed_take_number(at), seq = packed_take_number(at);
    return (StreamId){block->base.ms + later_ms, later_ms ? seq : block->base.seq + seq};
}

/* `fields` holds names and values in turn. Returns the entry's end. */
ALWAYS_INLINE char *block_put_entry(char *at, StreamId base, StreamId id, const Str *fields,
                                    size_t pairs, bool own_names) {
    uint64_t later_ms = id.ms - base.ms;
    at = packed_put_number(packed_put_number(at, later_ms), later_ms ? id.seq : id.seq - base.seq);
    if (UNLIKELY(own_names)) {
        size_t names_size = 0;
        for (size_t i = 0; i < pairs; i++) names_size += packed_str_size(fields[2 * i]);
        at = packed_put_number(packed_put_number(at, names_size), pairs);
        for (size_t i = 0; i < pairs; i++) at = packed_put_str(at, fields[2 * i]);
    }
    for (size_t i = 0; i < pairs; i++) at = packed_put_str(at, fields[2 * i + 1]);
    return at;
}

ALWAYS_INLINE StreamId span_id(const Span *span, size_t index) {
    const char *at = span_bytes(span, index);
    return block_take_id(span->block, &at);
}

/* The first entry's id always takes two bytes, since it is the base. */
enum { FIRST_ID_BYTES = 2 };

static inline const char *block_names(const Block *block) { return block->bytes + FIRST_ID_BYTES; }

/* Whether an entry has those names. */
bool block_names_match(const char *names, const Str *fields, size_t pairs);

/* How many of the block's entries, deleted or not, are below `id`. */
size_t span_rank(const Span *span, StreamId id);

/* Finds a live entry, and returns its block or NULL. */
const Span *span_find(const Stream *stream, StreamId id, size_t *index);

/* `size` is rounded up to what the heap gives. */
Block *block_allocate(Stream *stream, size_t *size);

/* Gives a span that is open for editing a block of its own, of at least `size` bytes. */
void span_resize(Stream *stream, Span *span, size_t size);
