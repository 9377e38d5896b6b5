/* The id of a stream entry: a time, and a number among the entries of that time. */
#pragma once

#include "base/core.h"

typedef struct {
    uint64_t ms, seq;
} StreamId;

#define ID_MIN ((StreamId){0, 0})
#define ID_MAX ((StreamId){UINT64_MAX, UINT64_MAX})

/* Both ends are part of it. */
typedef struct {
    StreamId first, last;
} IdRange;

#define ID_ALL ((IdRange){ID_MIN, ID_MAX})

static inline bool id_equal(StreamId a, StreamId b) { return a.ms == b.ms && a.seq == b.seq; }
static inline bool id_is_zero(StreamId id) { return id_equal(id, ID_MIN); }

static inline bool id_less(StreamId a, StreamId b) {
    return ((__uint128_t)a.ms << 64 | a.seq) < ((__uint128_t)b.ms << 64 | b.seq);
}

/* These wrap around at the ends. */
static inline StreamId id_after(StreamId id) {
    return (StreamId){id.ms + (id.seq == UINT64_MAX), id.seq + 1};
}

/* The id for an entry that is added at `now_ms`. */
static inline StreamId id_following(StreamId last, int64_t now_ms) {
    return (uint64_t)now_ms > last.ms ? (StreamId){(uint64_t)now_ms, 0} : id_after(last);
}

static inline StreamId id_before(StreamId id) { return (StreamId){id.ms - !id.seq, id.seq - 1}; }
