/* A stream in an RDB file. Each list begins with its length, and a number is the first type that
 * has the part:
 *
 *   stream    block... length last_id first_id max_deleted added group... [26: producers]
 *   block     base_id listpack
 *   group     name last_id entries_read pending... consumer... [27: released_id...]
 *   pending   id delivered_ms deliveries
 *   consumer  name seen_ms [21: active_ms] id...
 *   producers duration_s max_messages producer... added duplicates
 *   producer  name (name id)...
 *
 * Any of those lists may be huge, so the writer goes through them in stages, each of which writes a
 * little and names the next. Compaction may move the trees' nodes between two stages, so the writer
 * remembers its place by keys, and never by cursors. */
#include "persist/rdb/write_stream.h"

#include "base/mem.h"
#include "persist/rdb/listpack_write.h"
#include "persist/rdb/put.h"
#include "types/forms.h"
#include "types/stream/group.h"

enum {
    STAGE_ITEMS = 64,
    STEP_STAGES = 16,
    STEP_BYTES = 32 * KIB,
    LONG_ITEM_BYTES = 128, /* on average, from which a payload's node is compressed */
};

struct StreamWriter {
    RdbOutput *out;
    const Stream *stream;
    Stream *copy; /* the same, if it is the writer's own */
    RdbType type;
    void (*stage)(StreamWriter *writer); /* NULL at the end */
    Str group, member;                   /* the latter names a consumer or a producer */
    StreamId from;                       /* the key of the next item in a tree of ids */
    ListpackDraft listpack;
};

static uint64_t omissions;

uint64_t rdb_omission_count(void) { return omissions; }

/* ---- The type ---- */

/* Whether a reader, here or elsewhere, would come to the same state without being told. */
static bool goes_without_saying(const Producers *producers) {
    return producers_are_stock(producers) &&
           producers->duration_s == forms()->stream_idmp_duration &&
           producers->max_messages == forms()->stream_idmp_maxsize;
}

static RdbType oldest_type(const Stream *stream) {
    if (stream->released) return RDB_TYPE_STREAM_5;
    return goes_without_saying(&stream->producers) ? RDB_TYPE_STREAM_2 : RDB_TYPE_STREAM_4;
}

bool rdb_stream_fits(const Stream *stream, RdbDialect dialect) {
    return dialect == DIALECT_REDIS || oldest_type(stream) == RDB_TYPE_STREAM_2;
}

RdbType rdb_stream_type(const Stream *stream, RdbDialect dialect) {
    if (dialect == DIALECT_REDIS) return oldest_type(stream);
    omissions += !rdb_stream_fits(stream, dialect);
    return RDB_TYPE_STREAM_2;
}

/* ---- Ids and places ---- */

static void put_id(RdbOutput *out, StreamId id) {
    rdb_put_length(out, id.ms);
    rdb_put_length(out, id.seq);
}

static void put_raw_id(RdbOutput *out, StreamId id) {
    rdb_put_word(out, __builtin_bswap64(id.ms));
    rdb_put_word(out, __builtin_bswap64(id.seq));
}

/* Moves a name that is at first zeroed through a tree. Returns the item, or NULL at the end. */
static const void *next_named(const Cow *tree, Str *name) {
    CowCursor cursor;
    const Str *item = cow_seek(&cursor, tree, COW_NAME(*name));
    if (name->ptr) item = cow_next(&cursor);
    *name = item ? *item : (Str){0};
    return item;
}

/* Gives `put` the next few items of a tree of ids, until it returns false or they run out. Returns
 * whether there are more. */
static bool put_some(StreamWriter *writer, const Cow *tree,
                     bool (*put)(StreamWriter *writer, const void *item)) {
    size_t count = 0;
    CowCursor cursor;
    COW_EACH_FROM (StreamId, key, &cursor, tree, COW_ID(writer->from)) {
        if (count++ == STAGE_ITEMS) {
            writer->from = *key;
            return true;
        }
        if (!put(writer, key)) break;
    }
    writer->from = ID_MIN;
    return false;
}

/* ---- Producers ---- */

static void write_producer(StreamWriter *writer);

static const Producer *current_producer(const StreamWriter *writer) {
    return cow_find(&writer->stream->producers.by_name, COW_NAME(writer->member));
}

static bool put_message(StreamWriter *writer, const void *item) {
    const StreamId *queued = item;
    const Message *message =
        cow_find(&current_producer(writer)->messages, (CowKey){.id = {queued->seq, queued->ms}});
    rdb_put_string(writer->out, message->name);
    put_id(writer->out, message->id);
    return true;
}

static void write_messages(StreamWriter *writer) {
    if (!put_some(writer, &current_producer(writer)->queue, put_message))
        writer->stage = write_producer;
}

static void write_producer(StreamWriter *writer) {
    const Producers *producers = &writer->stream->producers;
    const Producer *producer = next_named(&producers->by_name, &writer->member);
    if (producer) {
        rdb_put_string(writer->out, producer->name);
        rdb_put_length(writer->out, producer->queue.count);
    } else {
        rdb_put_length(writer->out, producers->added);
        rdb_put_length(writer->out, producers->duplicates);
    }
    writer->stage = producer ? write_messages : NULL;
}

static void write_producers_head(StreamWriter *writer) {
    const Producers *producers = &writer->stream->producers;
    rdb_put_length(writer->out, producers->duration_s);
    rdb_put_length(writer->out, producers->max_messages);
    rdb_put_length(writer->out, producers->by_name.count);
    writer->stage = write_producer;
}

/* ---- Groups ---- */

static void write_consumer(StreamWriter *writer);
static void write_group(StreamWriter *writer);

static const Group *current_group(const StreamWriter *writer) {
    return group_find(writer->stream, writer->group);
}

static bool put_if_released(StreamWriter *writer, const void *item) {
    const Delivery *delivery = item;
    bool is_released = delivery->rank.ms == 0;
    if (is_released) put_raw_id(writer->out, delivery->id);
    return is_released;
}

static void write_released(StreamWriter *writer) {
    if (!put_some(writer, &current_group(writer)->deliveries, put_if_released))
        writer->stage = write_group;
}

static bool put_owned(StreamWriter *writer, const void *id) {
    put_raw_id(writer->out, *(const StreamId *)id);
    return true;
}

static void write_owned(StreamWriter *writer) {
    const Consumer *consumer =
        cow_find(&current_group(writer)->consumers, COW_NAME(writer->member));
    if (!put_some(writer, &consumer->pending, put_owned)) writer->stage = write_consumer;
}

static void write_consumer(StreamWriter *writer) {
    const Group *group = current_group(writer);
    const Consumer *consumer = next_named(&group->consumers, &writer->member);
    if (consumer) {
        rdb_put_string(writer->out, consumer->name);
        rdb_put_word(writer->out, (uint64_t)consumer->seen_ms);
        if (writer->type >= RDB_TYPE_STREAM_3)
            rdb_put_word(writer->out, (uint64_t)consumer->active_ms);
        rdb_put_length(writer->out, consumer->pending.count);
        writer->stage = write_owned;
    } else if (writer->type >= RDB_TYPE_STREAM_5) {
        rdb_put_length(writer->out, group->released);
        writer->stage = write_released;
    } else {
        writer->stage = write_group;
    }
}

static bool put_pending(StreamWriter *writer, const void *item) {
    const Pending *pending = item;
    put_raw_id(writer->out, pending->id);
    rdb_put_word(writer->out, (uint64_t)pending->delivered_ms);
    rdb_put_length(writer->out, (uint64_t)pending->deliveries);
    return true;
}

static void write_pending(StreamWriter *writer) {
    const Group *group = current_group(writer);
    if (put_some(writer, &group->pending, put_pending)) return;
    rdb_put_length(writer->out, group->consumers.count);
    writer->stage = write_consumer;
}

/* In a type without released entries, they go to a consumer with the empty name, as delivered long
 * ago. So they stay pending, and anyone can claim them. Only the writer's copy is changed. */
static void find_owner_for_released(StreamWriter *writer) {
    if (!writer->copy) writer->stream = writer->copy = stream_copy(writer->stream);
    Group *group = group_edit(writer->copy, writer->group);
    if (!consumer_edit(group, STR(""))) consumer_create(group, STR(""), clock_now_ms());
    for (size_t i = 0; i < STAGE_ITEMS / 4 && group->released; i++) {
        StreamId id = ((const Delivery *)cow_first(&group->deliveries))->id;
        pending_assign(writer->copy, group, id, consumer_edit(group, STR("")), 0,
                       pending_find(group, id)->deliveries);
    }
    if (!group->released) writer->stage = write_pending;
}

static void write_group(StreamWriter *writer) {
    const Group *group = next_named(&writer->stream->groups, &writer->group);
    if (!group) {
        writer->stage = writer->type >= RDB_TYPE_STREAM_4 ? write_producers_head : NULL;
        return;
    }
    rdb_put_string(writer->out, group->name);
    put_id(writer->out, group->last_id);
    rdb_put_length(writer->out, (uint64_t)group->entries_read);
    rdb_put_length(writer->out, group->pending.count);
    bool needs_owner = group->released && writer->type < RDB_TYPE_STREAM_5;
    writer->stage = needs_owner ? find_owner_for_released : write_pending;
}

/* ---- Entries ---- */

static bool have_same_names(StreamEntry a, StreamEntry b) {
    if (a.names == b.names) return true;
    if (a.pairs != b.pairs) return false;
    for (size_t i = 0; i < a.pairs; i++)
        if (!str_equal(packed_take_str(&a.names), packed_take_str(&b.names))) return false;
    return true;
}

/* An entry leaves out its names if they are the first's, and ends with the count of its items. */
static void add_entry(ListpackDraft *listpack, StreamEntry entry, StreamEntry first) {
    size_t count_before = listpack->count;
    bool same_names = have_same_names(entry, first);
    listpack_add_integer(listpack, same_names ? RDB_ENTRY_SAME_NAMES : 0);
    listpack_add_integer(listpack, (int64_t)(entry.id.ms - first.id.ms));
    listpack_add_integer(listpack, (int64_t)(entry.id.seq - first.id.seq));
    if (!same_names) listpack_add_integer(listpack, (int64_t)entry.pairs);
    for (size_t i = 0; i < entry.pairs; i++) {
        if (!same_names) listpack_add_string(listpack, packed_take_str(&entry.names));
        listpack_add_string(listpack, packed_take_str(&entry.values));
    }
    listpack_add_integer(listpack, (int64_t)(listpack->count - count_before));
}

static void put_node(StreamWriter *writer, StreamId base) {
    rdb_put_length(writer->out, sizeof base);
    put_raw_id(writer->out, base);
    Str node = listpack_finish(&writer->listpack);
    bool has_short_items = node.len < writer->listpack.count * LONG_ITEM_BYTES;
    if (writer->out->is_payload && has_short_items) rdb_put_verbatim(writer->out, node);
    else rdb_put_string(writer->out, node);
}

/* The listpack begins with the counts of live and deleted entries, and the first's names. */
static FLATTEN void put_block(StreamWriter *writer, StreamReader *reader) {
    ListpackDraft draft = writer->listpack, *listpack = &draft;
    listpack_begin(listpack);
    listpack_add_integer(listpack, (int64_t)reader->left);
    listpack_add_integer(listpack, 0);
    StreamEntry first = stream_next(reader);
    listpack_add_integer(listpack, (int64_t)first.pairs);
    const char *names = first.names;
    for (size_t i = 0; i < first.pairs; i++) listpack_add_string(listpack, packed_take_str(&names));
    listpack_add_integer(listpack, 0);

    add_entry(listpack, first, first);
    while (reader->left) add_entry(listpack, stream_next(reader), first);
    writer->listpack = draft;
    put_node(writer, first.id);
}

/* Trimming can leave a block with deleted entries alone. One of those stands for them all. */
static void put_spent_block(StreamWriter *writer, StreamId last) {
    enum { FLAGS = RDB_ENTRY_DELETED | RDB_ENTRY_SAME_NAMES };
    static const int64_t items[] = {
        0,     1, 1, 0, 0, /* none live, one deleted, the one name "0", the end of the names */
        FLAGS, 0, 0, 0, 4, /* the base's own id, the value "0", the count of those items */
    };
    listpack_begin(&writer->listpack);
    for (size_t i = 0; i < COUNT_OF(items); i++) listpack_add_integer(&writer->listpack, items[i]);
    put_node(writer, last);
}

static void write_summary(StreamWriter *writer) {
    const Stream *stream = writer->stream;
    rdb_put_length(writer->out, stream->length);
    put_id(writer->out, stream->last_id);
    put_id(writer->out, stream->first_id);
    put_id(writer->out, stream->max_deleted);
    rdb_put_length(writer->out, stream->added);
    rdb_put_length(writer->out, stream->groups.count);
    writer->stage = write_group;
}

/* The tree of blocks has each under its last id. */
static void write_block(StreamWriter *writer) {
    CowCursor cursor;
    const StreamId *last = cow_seek(&cursor, &writer->stream->blocks, COW_ID(writer->from));
    StreamReader reader;
    stream_read(&reader, writer->stream, (IdRange){writer->from, *last}, SIZE_MAX);
    if (reader.left) put_block(writer, &reader);
    else put_spent_block(writer, *last);
    bool has_more = cow_next(&cursor);
    writer->from = has_more ? id_after(*last) : ID_MIN;
    if (!has_more) writer->stage = write_summary;
}

static void write_block_count(StreamWriter *writer) {
    size_t count = writer->stream->blocks.count;
    rdb_put_length(writer->out, count);
    writer->stage = count ? write_block : write_summary;
}

/* ---- The whole ---- */

static StreamWriter writer_for(RdbOutput *out, const Stream *stream, RdbType type) {
    return (StreamWriter){.out = out,
                          .stream = stream,
                          .type = type,
                          .stage = write_block_count,
                          .listpack.keeps_digits = out->is_payload};
}

static void release(StreamWriter *writer) {
    if (writer->copy) large_free(&writer->copy->large);
    buf_free(&writer->listpack.bytes);
}

StreamWriter *rdb_stream_begin(RdbOutput *out, const Stream *stream, RdbType type) {
    Stream *copy = stream_copy(stream);
    StreamWriter *writer = mem_alloc(sizeof *writer);
    *writer = writer_for(out, copy, type);
    writer->copy = copy;
    return writer;
}

bool rdb_stream_step(StreamWriter *writer) {
    size_t end = writer->out->bytes.len + STEP_BYTES;
    for (int i = 0; i < STEP_STAGES && writer->stage && writer->out->bytes.len < end; i++)
        writer->stage(writer);
    return writer->stage != NULL;
}

void rdb_stream_free(StreamWriter *writer) {
    release(writer);
    mem_free(writer);
}

void rdb_stream_write(RdbOutput *out, const Stream *stream, RdbType type) {
    StreamWriter writer = writer_for(out, stream, type);
    while (writer.stage) writer.stage(&writer);
    release(&writer);
}
