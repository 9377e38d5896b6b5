/* A stream's consumer groups. A group has read up to some id, and keeps the entries that it has
 * handed out but not seen acknowledged in three orders: by id, by time of delivery, and by id for
 * each consumer. Read the trees directly, and change them through the functions here. */
#pragma once

#include "types/stream/stream.h"

enum { ENTRIES_READ_UNKNOWN = -1, NEVER_ACTIVE = -1 };

typedef struct {
    Str name;
    Cow pending; /* of StreamId */
    int64_t seen_ms, active_ms;
} Consumer;

typedef struct {
    StreamId id;
    int64_t delivered_ms; /* 0 if it has been released */
    uint64_t serial;
    int64_t deliveries;
    const char *owner; /* see pending_owner; NULL if it has been released */
} Pending;

/* Released entries come first. Entries of one time are in the order in which they got it. */
typedef struct {
    StreamId rank;
    StreamId id;
} Delivery;

typedef struct {
    Str name;
    StreamId last_id;
    int64_t entries_read; /* of all that were ever added */
    Cow consumers;        /* of Consumer */
    Cow pending;          /* of Pending */
    Cow deliveries;       /* of Delivery */
    uint64_t serial, released;
    size_t name_bytes; /* of its consumers */
    uint8_t compact_stage;
} Group;

extern const CowKind group_kind;

/* The name of its consumer, or the empty name. */
static inline Str pending_owner(const Pending *pending) {
    return pending->owner ? cow_name_at(pending->owner) : STR("");
}

/* ---- Groups ---- */

static inline const Group *group_find(const Stream *stream, Str name) {
    return cow_find(&stream->groups, COW_NAME(name));
}

static inline Group *group_edit(Stream *stream, Str name) {
    return cow_edit(&stream->groups, COW_NAME(name));
}

/* The name must be new. */
Group *group_create(Stream *stream, Str name);
/* Returns whether it existed. */
bool group_destroy(Stream *stream, Str name);

/* Moves the group on to the next entry that it has not read. */
void group_advance(Group *group, const Stream *stream, StreamId id);
/* How many entries it has yet to read. Returns false if deletions make that unknown. */
bool group_lag(const Group *group, const Stream *stream, int64_t *lag);

/* Does what the policy asks before an entry is deleted, and returns whether it may be. */
bool groups_let_go(Stream *stream, RefPolicy refs, StreamId id);
/* The id that all groups have read up to. */
StreamId groups_least_read(const Stream *stream);
/* An estimate, in constant time. */
size_t groups_memory(const Stream *stream);

/* ---- Consumers ---- */

static inline Consumer *consumer_edit(Group *group, Str name) {
    return cow_edit(&group->consumers, COW_NAME(name));
}

/* The name must be new. */
Consumer *consumer_create(Group *group, Str name, int64_t now_ms);
/* Its pending entries go with it, one by one. */
void consumer_delete(Stream *stream, Group *group, Consumer *consumer);

/* ---- Pending entries ---- */

static inline const Pending *pending_find(const Group *group, StreamId id) {
    return cow_find(&group->pending, COW_ID(id));
}

/* The key of its Delivery. */
static inline CowKey pending_rank(const Pending *pending) {
    return (CowKey){
        .id = {pending->owner ? (uint64_t)pending->delivered_ms + 1 : 0, pending->serial}};
}

/* Makes an id pending, whether or not it was. Without a consumer it is released: free for any. */
void pending_assign(Stream *stream, Group *group, StreamId id, Consumer *consumer,
                    int64_t delivered_ms, int64_t deliveries);
/* Returns whether it was pending. */
bool pending_remove(Stream *stream, Group *group, StreamId id);
