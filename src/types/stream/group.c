/* Consumer groups, their consumers and their pending entries. */
#include "types/stream/group.h"

static void retain_consumer(void *item) {
    Consumer *consumer = item;
    cow_name_retain(consumer->name);
    cow_retain(&consumer->pending);
}

static void release_consumer(void *item) {
    Consumer *consumer = item;
    cow_name_release(consumer->name);
    cow_clear(&consumer->pending);
}

static bool compact_consumer(void *item, int *budget) {
    Cow *tree = &((Consumer *)item)->pending;
    return cow_compact(&tree, 1, &(uint8_t){0}, budget);
}

#define TREES_OF(group)                                                                            \
    { &(group)->consumers, &(group)->pending, &(group)->deliveries }

static void retain_group(void *item) {
    Group *group = item;
    Cow *trees[] = TREES_OF(group);
    cow_name_retain(group->name);
    for (size_t i = 0; i < COUNT_OF(trees); i++) cow_retain(trees[i]);
}

static void release_group(void *item) {
    Group *group = item;
    Cow *trees[] = TREES_OF(group);
    cow_name_release(group->name);
    for (size_t i = 0; i < COUNT_OF(trees); i++) cow_clear(trees[i]);
}

static bool compact_group(void *item, int *budget) {
    Group *group = item;
    Cow *trees[] = TREES_OF(group);
    return cow_compact(trees, COUNT_OF(trees), &group->compact_stage, budget);
}

const CowKind group_kind = {sizeof(Group), true, retain_group, release_group, compact_group};
static const CowKind consumer_kind = {sizeof(Consumer), true, retain_consumer, release_consumer,
                                      compact_consumer};
static const CowKind pending_kind = {.item_size = sizeof(Pending)};
static const CowKind delivery_kind = {.item_size = sizeof(Delivery)};
static const CowKind id_kind = {.item_size = sizeof(StreamId)};

/* ---- Groups ---- */

Group *group_create(Stream *stream, Str name) {
    name = cow_name_create(name);
    Group *group = cow_insert(&stream->groups, COW_NAME(name));
    *group = (Group){.name = name,
                     .entries_read = ENTRIES_READ_UNKNOWN,
                     .consumers.kind = &consumer_kind,
                     .pending.kind = &pending_kind,
                     .deliveries.kind = &delivery_kind};
    return group;
}

bool group_destroy(Stream *stream, Str name) {
    const Group *group = group_find(stream, name);
    if (group) stream->released -= group->released;
    stream_recount(stream);
    return cow_remove(&stream->groups, COW_NAME(name), NULL);
}

/* How many entries were ever added up to `id`. That is known only at the ends of the stream. */
static int64_t entries_up_to(const Stream *stream, StreamId id) {
    if (!stream->added) return 0;
    if (!stream->length && !id_less(stream->last_id, id)) return (int64_t)stream->added;
    if (!id_is_zero(id) && id_less(id, stream->max_deleted)) return ENTRIES_READ_UNKNOWN;
    if (id_equal(id, stream->last_id)) return (int64_t)stream->added;
    if (id_less(stream->first_id, id) || !id_less(stream->max_deleted, stream->first_id))
        return ENTRIES_READ_UNKNOWN;
    return (int64_t)(stream->added - stream->length + id_equal(id, stream->first_id));
}

/* Whether the group's count of entries read is known, and no deletion lies ahead to spoil it. */
static bool keeps_count(const Group *group, const Stream *stream) {
    return group->entries_read != ENTRIES_READ_UNKNOWN &&
           (id_is_zero(stream->max_deleted) || id_less(stream->max_deleted, group->last_id));
}

void group_advance(Group *group, const Stream *stream, StreamId id) {
    if (keeps_count(group, stream) && !id_less(group->last_id, stream->first_id))
        group->entries_read = (int64_t)((uint64_t)group->entries_read + 1);
    else group->entries_read = entries_up_to(stream, id);
    group->last_id = id;
}

bool group_lag(const Group *group, const Stream *stream, int64_t *lag) {
    if (!stream->length || (id_less(group->last_id, stream->first_id) &&
                            id_less(stream->max_deleted, stream->first_id))) {
        *lag = (int64_t)stream->length;
        return true;
    }
    int64_t read =
        keeps_count(group, stream) ? group->entries_read : entries_up_to(stream, group->last_id);
    *lag = (int64_t)(stream->added - (uint64_t)read);
    return read != ENTRIES_READ_UNKNOWN;
}

static bool groups_need(const Stream *stream, StreamId id) {
    CowCursor cursor;
    COW_EACH (Group, group, &cursor, &stream->groups)
        if (id_less(group->last_id, id) || pending_find(group, id)) return true;
    return false;
}

static void groups_forget(Stream *stream, StreamId id) {
    CowCursor cursor;
    COW_EACH (Group, group, &cursor, &stream->groups) {
        if (!pending_find(group, id)) continue;
        Str name = group->name;
        pending_remove(stream, group_edit(stream, name), id);
        cow_seek(&cursor, &stream->groups, COW_NAME(name)); /* editing may have copied the path */
    }
}

bool groups_let_go(Stream *stream, RefPolicy refs, StreamId id) {
    if (refs == REFS_DELETE) groups_forget(stream, id);
    return refs != REFS_ACKED || !groups_need(stream, id);
}

StreamId groups_least_read(const Stream *stream) {
    StreamId least = ID_MAX;
    CowCursor cursor;
    COW_EACH (Group, group, &cursor, &stream->groups)
        if (id_less(group->last_id, least)) least = group->last_id;
    return least;
}

size_t groups_memory(const Stream *stream) {
    enum { MAX_SAMPLES = 32 };
    size_t bytes = 0, samples = 0;
    CowCursor cursor;
    COW_EACH (Group, group, &cursor, &stream->groups) {
        bytes += sizeof *group + group->name.len + group->name_bytes +
                 group->consumers.count * (sizeof(Consumer) + COW_NAME_OVERHEAD) +
                 group->pending.count * (sizeof(Pending) + sizeof(Delivery) + sizeof(StreamId));
        if (++samples == MAX_SAMPLES) return bytes / samples * stream->groups.count;
    }
    return bytes;
}

/* ---- Consumers ---- */

Consumer *consumer_create(Group *group, Str name, int64_t now_ms) {
    name = cow_name_create(name);
    Consumer *consumer = cow_insert(&group->consumers, COW_NAME(name));
    *consumer = (Consumer){name, {.kind = &id_kind}, now_ms, NEVER_ACTIVE};
    group->name_bytes += name.len;
    return consumer;
}

void consumer_delete(Stream *stream, Group *group, Consumer *consumer) {
    if (consumer->pending.count == group->pending.count) {
        cow_clear(&group->pending);
        cow_clear(&group->deliveries);
    } else {
        for (const StreamId *id; (id = cow_first(&consumer->pending));)
            pending_remove(stream, group, *id);
    }
    group->name_bytes -= consumer->name.len;
    cow_remove(&group->consumers, COW_NAME(consumer->name), NULL);
}

/* ---- Pending entries ---- */

static void count_released(Stream *stream, Group *group, int change) {
    stream->released += (uint64_t)change;
    group->released += (uint64_t)change;
    stream_recount(stream);
}

static void disown(Stream *stream, Group *group, const Pending *pending) {
    if (!pending->owner) count_released(stream, group, -1);
    else
        cow_remove(&consumer_edit(group, pending_owner(pending))->pending, COW_ID(pending->id),
                   NULL);
}

void pending_assign(Stream *stream, Group *group, StreamId id, Consumer *consumer,
                    int64_t delivered_ms, int64_t deliveries) {
    const char *owner = consumer ? consumer->name.ptr : NULL;
    Pending *pending = cow_edit(&group->pending, COW_ID(id));
    bool changes_hands = !pending || pending->owner != owner;
    if (pending) {
        cow_remove(&group->deliveries, pending_rank(pending), NULL);
        if (changes_hands) disown(stream, group, pending);
    } else {
        pending = cow_insert(&group->pending, COW_ID(id));
    }
    *pending = (Pending){id, delivered_ms, group->serial++, deliveries, owner};
    ((Delivery *)cow_insert(&group->deliveries, pending_rank(pending)))->id = id;
    if (!changes_hands) return;
    if (consumer) cow_insert(&consumer->pending, COW_ID(id));
    else count_released(stream, group, 1);
}

bool pending_remove(Stream *stream, Group *group, StreamId id) {
    Pending pending;
    if (!cow_remove(&group->pending, COW_ID(id), &pending)) return false;
    cow_remove(&group->deliveries, pending_rank(&pending), NULL);
    disown(stream, group, &pending);
    return true;
}
