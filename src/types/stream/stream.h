/* A stream: a log of entries in the order of their ids, with its consumer groups (group.h)
 * and its memory of idempotent producers (producers.h). It is always a Large, even when
 * empty.
 *
 * Every part lies in a copy-on-write tree, so stream_copy takes constant time and a later change
 * copies only the few nodes and the block that it touches. That is also how a stream is saved while
 * it is being changed: the saver takes a copy, reads it at its leisure with the ordinary functions,
 * seeking afresh in each step, and gives it to large_free. */
#pragma once

#include "types/packed.h"
#include "types/stream/producers.h"
#include "types/value.h"

typedef struct {
    Large large;
    Cow blocks;
    size_t block_bytes;
    uint64_t length;
    uint64_t added;       /* entries, ever */
    StreamId first_id;    /* of the first entry, or zero */
    StreamId last_id;     /* new ids must be above it */
    StreamId max_deleted; /* trimming does not count */
    Cow groups;           /* of Group */
    uint64_t released;    /* pending entries without a consumer, in all groups */
    Producers producers;
    uint8_t compact_stage;
    bool counts_for_producers, counts_for_released; /* in the census */
} Stream;

extern const ValueClass stream_class;

Stream *stream_create(void);
Stream *stream_copy(const Stream *stream);

/* How many streams exist, and how many of them use what older formats cannot hold. */
typedef struct {
    size_t all, with_producers, with_released;
} StreamCensus;

StreamCensus stream_census(void);
/* Call after a change to `released` or `producers`. */
void stream_recount(Stream *stream);

/* ---- Reading ---- */

/* packed_take_str yields each name from `names`, and each value from `values`. */
typedef struct {
    StreamId id;
    size_t pairs;
    const char *names, *values;
} StreamEntry;

/* It lasts until the stream's entries next change. */
typedef struct {
    size_t left; /* how many entries it has still to give */
    int direction;
    int index; /* in the block, of the next candidate */
    const struct Span *span;
    CowCursor spans;
} StreamReader;

/* Prepare to read at most `limit` entries, from the start of the range or from its end. */
void stream_read(StreamReader *reader, const Stream *stream, IdRange range, size_t limit);
void stream_read_backward(StreamReader *reader, const Stream *stream, IdRange range, size_t limit);
/* There must be one left. */
StreamEntry stream_next(StreamReader *reader);

/* Returns whether the entry exists. `entry` may be NULL. */
bool stream_find(const Stream *stream, StreamId id, StreamEntry *entry);
/* The stream must not be empty. */
StreamEntry stream_last(const Stream *stream);

/* ---- Changing ---- */

/* In these, `fields` holds names and values in turn. */
bool stream_can_hold(const Str *fields, size_t pairs);
/* `id` must be above `last_id`. */
void stream_append(Stream *stream, StreamId id, const Str *fields, size_t pairs);

/* Returns whether the entry existed. Groups keep it pending. */
bool stream_delete(Stream *stream, StreamId id);

/* `id` must not be below that of the last entry. */
void stream_set_last_id(Stream *stream, StreamId id);

/* What deleting does about the groups' references to an entry. */
typedef enum {
    REFS_KEEP,
    REFS_DELETE,
    REFS_ACKED, /* spare the entry unless every group has read and acknowledged it */
} RefPolicy;

/* Entries go, oldest first, while there are more than `max_length`, or they are below `min_id`. */
typedef struct {
    enum { TRIM_NONE, TRIM_TO_LENGTH, TRIM_TO_ID } kind;
    uint64_t max_length;
    StreamId min_id;
    bool is_approximate; /* it may stop short, at the edge of a block */
    uint64_t limit;      /* it stops before a block that could take it past this many, unless 0 */
    RefPolicy refs;
} Trim;

/* Returns how many entries it deleted. */
uint64_t stream_trim(Stream *stream, const Trim *trim);
