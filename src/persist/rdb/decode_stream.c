/* Streams. The numbers in brackets are the versions of the layout that first have a part.
 *
 *   nodes, length, last id, [2] first id, highest deleted id, entries added,
 *   groups: name, last id, [2] entries read, pending entries, consumers, [5] released ids
 *   [4] producers
 *
 * A node is a base id and a listpack: its counts of live and deleted entries, some names, a zero,
 * and the entries. Each of those is flags, its id less the base, its fields, and how many items all
 * that took. The fields are values for the node's names, or else a count and pairs. */
#include "persist/rdb/decode.h"
#include "types/stream/group.h"
#include "types/stream/load.h"

/* A node's entries may share names that Shrike has to repeat: if they are too long for a block, or
 * are not those of its first live entry. So a small node could ask for any amount of memory. */
enum { NODE_MAX_EXPANSION = 512 };

enum { RAW_ID_LEN = 16 };

typedef struct {
    RdbInput *in;
    Stream *stream;
    int version;
    Deadline now;
    Buf shared, own;  /* arrays of Str: an entry's fields, with the node's names or with its own */
    size_t allowance; /* of bytes for repeating names, in this node */
    Buf claims;       /* of Claim: the group's pending entries, by id */
} StreamLoad;

static COLD bool refuse(StreamLoad *load, const char *fault) {
    input_fail(load->in, "%s", fault);
    return false;
}

static bool check(StreamLoad *load, bool condition, const char *fault) {
    return (condition || refuse(load, fault)) && !load->in->has_failed;
}

/* For loops over items that come after their count. */
static bool has_next(StreamLoad *load, uint64_t *left) {
    input_release(load->in);
    return !load->in->has_failed && (*left)-- > 0;
}

static StreamId read_id(RdbInput *in) {
    uint64_t ms = input_length(in);
    return (StreamId){ms, input_length(in)};
}

static StreamId parse_raw_id(StreamLoad *load, Str raw) {
    if (!check(load, raw.len == RAW_ID_LEN, "a stream's id is damaged")) return ID_MIN;
    const uint8_t *bytes = (const uint8_t *)raw.ptr;
    return (StreamId){big_endian(bytes, 8), big_endian(bytes + 8, 8)};
}

static StreamId read_raw_id(StreamLoad *load) {
    return parse_raw_id(load, input_bytes(load->in, RAW_ID_LEN));
}

static int64_t read_time(RdbInput *in, int64_t least) {
    int64_t time_ms = input_int64(in);
    return MAX(time_ms, least);
}

/* It is left room to grow, since one that had wrapped around could not be loaded again. */
static uint64_t read_counter(RdbInput *in) {
    uint64_t count = input_length(in);
    return MIN(count, INT64_MAX);
}

/* ---- Entries ---- */

#define DAMAGED_NODE "a stream's node is damaged"

typedef struct {
    Blob blob;
    StreamId base;
    Str *fields; /* its names, and room for values */
    size_t pairs;
    uint64_t live, deleted; /* entries that are still to come */
    StreamDraft draft;
} Node;

/* Reads a count of pairs, which the node must be able to back, and makes room for them. */
ALWAYS_INLINE Str *begin_fields(StreamLoad *load, Blob *blob, Buf *room, size_t *pairs) {
    *pairs = (size_t)blob_integer(blob);
    if (!check(load, *pairs <= blob->left, DAMAGED_NODE)) *pairs = 0;
    return (Str *)buf_reserve(room, (2 * *pairs + 1) * sizeof(Str));
}

ALWAYS_INLINE bool read_entry(StreamLoad *load, Node *node) {
    Blob *blob = &node->blob;
    size_t items_left = blob->left, pairs = node->pairs, values_len = 0;
    int64_t flags = blob_integer(blob);
    StreamId id = node->base;
    id.ms += (uint64_t)blob_integer(blob);
    id.seq += (uint64_t)blob_integer(blob);

    Str *fields = node->fields;
    bool has_node_names = flags & RDB_ENTRY_SAME_NAMES;
    if (LIKELY(has_node_names)) {
        for (size_t i = 0; i < pairs; i++)
            values_len += (fields[2 * i + 1] = blob_string(blob)).len;
    } else {
        fields = begin_fields(load, blob, &load->own, &pairs);
        for (size_t i = 0; i < 2 * pairs; i++) fields[i] = blob_string(blob);
    }
    size_t items = items_left - blob->left;
    if ((size_t)blob_integer(blob) != items || blob->in->has_failed)
        return refuse(load, DAMAGED_NODE);

    if (UNLIKELY(flags & RDB_ENTRY_DELETED))
        return node->deleted-- > 0 || refuse(load, DAMAGED_NODE);
    if (node->live-- == 0) return refuse(load, DAMAGED_NODE);
    if (!id_less(node->draft.last, id)) return refuse(load, "a stream's entries are out of order");
    if (LIKELY(has_node_names && stream_draft_add(&node->draft, id, fields, pairs, values_len)))
        return true;

    if (!stream_can_hold(fields, pairs)) return refuse(load, "a stream's entry is too large");
    size_t names_len = 0;
    for (size_t i = 0; i < pairs; i++) names_len += fields[2 * i].len;
    if (__builtin_sub_overflow(load->allowance, names_len, &load->allowance))
        return refuse(load, "a stream's node repeats long names too often");
    if (has_node_names && !input_may_grow(load->in, names_len)) return false;
    node->draft = stream_draft_add_any(node->draft, id, fields, pairs, has_node_names);
    return true;
}

static NOINLINE FLATTEN void read_node(StreamLoad *load) {
    DraftRoom room;
    Node node = {.base = parse_raw_id(load, input_string(load->in))};
    node.blob = blob_read(load->in, BLOB_LISTPACK);
    size_t size = RDB_LISTPACK_HEADER_LEN + cursor_left(node.blob.items) + 1;
    node.draft = stream_draft(load->stream, &room, size);
    load->allowance = NODE_MAX_EXPANSION * size;
    node.live = (uint64_t)blob_integer(&node.blob);
    node.deleted = (uint64_t)blob_integer(&node.blob);
    node.fields = begin_fields(load, &node.blob, &load->shared, &node.pairs);
    for (size_t i = 0; i < node.pairs; i++) node.fields[2 * i] = blob_string(&node.blob);
    check(load, blob_integer(&node.blob) == 0, DAMAGED_NODE);

    while (node.blob.left > 0 && read_entry(load, &node)) continue;
    check(load, node.live == 0 && node.deleted == 0, DAMAGED_NODE);
    stream_draft_end(node.draft);
}

static void read_entries(StreamLoad *load) {
    RdbInput *in = load->in;
    Stream *stream = load->stream;
    for (uint64_t nodes = input_length(in); has_next(load, &nodes);) read_node(load);
    check(load, input_length(in) == stream->length, "a stream's length is wrong");
    StreamId last_id = read_id(in);
    check(load, !id_less(last_id, stream->last_id), "a stream has entries after its last id");
    stream->last_id = last_id;
    if (load->version < 2) return;

    read_id(in); /* the first, which the entries have given */
    stream->max_deleted = read_id(in);
    stream->added = read_counter(in);
    check(load, stream->added >= stream->length, "a stream has more entries than were added");
}

/* ---- Groups ---- */

/* A pending entry, which comes before the consumer that it belongs to. */
typedef struct {
    StreamId id;
    int64_t delivered_ms, deliveries;
    const char *owner; /* as in Pending */
    bool is_taken;
} Claim;

static size_t claim_count(const StreamLoad *load) { return load->claims.len / sizeof(Claim); }

static void read_claims(StreamLoad *load) {
    load->claims.len = 0;
    for (uint64_t left = input_length(load->in); has_next(load, &left);) {
        Claim *claim = (Claim *)buf_reserve(&load->claims, sizeof *claim);
        *claim = (Claim){.id = read_raw_id(load)};
        claim->delivered_ms = read_time(load->in, 0);
        claim->deliveries = (int64_t)read_counter(load->in);
        check(load, load->claims.len == 0 || id_less(claim[-1].id, claim->id),
              "a group's pending entries are out of order");
        load->claims.len += sizeof *claim;
    }
}

/* Reads the id of one that has not been taken yet. Returns NULL after a failure. */
static Claim *take_claim(StreamLoad *load) {
    StreamId id = read_raw_id(load);
    Claim *claims = (Claim *)load->claims.ptr;
    size_t low = 0, count = claim_count(load);
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (id_less(claims[middle].id, id)) low = middle + 1;
        else high = middle;
    }
    bool is_pending = low < count && id_equal(claims[low].id, id);
    if (!check(load, is_pending, "a group hands out an entry that is not pending")) return NULL;
    if (!check(load, !claims[low].is_taken, "a group hands out an entry twice")) return NULL;
    claims[low].is_taken = true;
    return &claims[low];
}

static void read_consumer(StreamLoad *load, Group *group) {
    Str name = input_string(load->in);
    if (!check(load, !consumer_edit(group, name), "a consumer is repeated")) return;
    int64_t seen_ms = read_time(load->in, 0);
    int64_t active_ms = load->version >= 3 ? read_time(load->in, NEVER_ACTIVE) : seen_ms;
    Consumer *consumer = consumer_create(group, name, seen_ms);
    consumer->active_ms = active_ms;
    const char *owner = consumer->name.ptr;
    for (uint64_t left = input_length(load->in); has_next(load, &left);) {
        Claim *claim = take_claim(load);
        if (claim) claim->owner = owner;
    }
}

/* They come in the order in which they are to be claimed. */
static void read_released(StreamLoad *load, Group *group) {
    for (uint64_t left = input_length(load->in); has_next(load, &left);) {
        const Claim *claim = take_claim(load);
        if (claim) pending_assign(load->stream, group, claim->id, NULL, 0, claim->deliveries);
    }
}

static void assign_claims(StreamLoad *load, Group *group) {
    const Claim *claims = (const Claim *)load->claims.ptr;
    for (size_t i = 0; i < claim_count(load); i++)
        if (claims[i].owner)
            pending_assign(load->stream, group, claims[i].id,
                           consumer_edit(group, cow_name_at(claims[i].owner)),
                           claims[i].delivered_ms, claims[i].deliveries);
    check(load, group->pending.count == claim_count(load), "a pending entry has no consumer");
}

static void read_group(StreamLoad *load) {
    RdbInput *in = load->in;
    Str name = input_string(in);
    if (!check(load, !group_find(load->stream, name), "a group is repeated")) return;
    Group *group = group_create(load->stream, name);
    group_advance(group, load->stream, read_id(in)); /* which works the count out, if it can */
    if (load->version >= 2) group->entries_read = (int64_t)input_length(in);

    read_claims(load);
    for (uint64_t left = input_length(in); has_next(load, &left);) read_consumer(load, group);
    if (load->version >= 5) read_released(load, group);
    assign_claims(load, group);
}

/* ---- Producers ---- */

static void read_producer(StreamLoad *load, Producers *producers) {
    RdbInput *in = load->in;
    Str producer = input_string(in);
    uint64_t duration_ms = producers->duration_s * UINT64_C(1000);
    uint64_t oldest_ms = load->now - MIN(load->now, duration_ms);
    for (uint64_t left = input_length(in); left > 0 && !in->has_failed; left--) {
        Str name = input_string(in);
        StreamId id = read_id(in);
        if (check(load, !producers_recall(producers, producer, name), "a message is repeated") &&
            id.ms >= oldest_ms)
            producers_remember(producers, producer, name, id);
    }
}

static void read_producers(StreamLoad *load) {
    RdbInput *in = load->in;
    Producers *producers = &load->stream->producers;
    uint64_t duration_s = input_length(in), max_messages = input_length(in);
    if (!check(load,
               duration_s >= 1 && duration_s <= PRODUCERS_MAX_DURATION_S && max_messages >= 1 &&
                   max_messages <= PRODUCERS_MAX_MESSAGES,
               "a stream's limits for producers are out of range"))
        return;
    producers_configure(producers, (uint32_t)duration_s, (uint32_t)max_messages);
    for (uint64_t left = input_length(in); has_next(load, &left);) read_producer(load, producers);

    /* The count also numbers the messages, so it must not fall. */
    uint64_t added = read_counter(in);
    producers->added = MAX(producers->added, added);
    producers->duplicates = read_counter(in);
}

void decode_stream(Decoder *decoder, const Encoding *encoding) {
    StreamLoad load = {&decoder->in, stream_create(), encoding->stream_version,
                       .now = decoder->now};
    value_promote(&decoder->built.value, &load.stream->large);
    read_entries(&load);
    for (uint64_t left = input_length(load.in); has_next(&load, &left);) read_group(&load);
    if (load.version >= 4) read_producers(&load);
    stream_recount(load.stream);
    buf_free(&load.shared);
    buf_free(&load.own);
    buf_free(&load.claims);
}
