/* XINFO: the state of a stream, its groups and their consumers. */
#include "commands/families.h"
#include "commands/stream/call.h"
#include "commands/stream/prefetch.h"
#include "exec/help.h"

static void number_field(Reply *reply, const char *name, int64_t number) {
    reply_bulk_text(reply, name);
    reply_integer(reply, number);
}

static void count_field(Reply *reply, const char *name, uint64_t count) {
    number_field(reply, name, (int64_t)count);
}

static void optional_field(Reply *reply, const char *name, bool is_known, int64_t number) {
    reply_bulk_text(reply, name);
    if (is_known) reply_integer(reply, number);
    else reply_null(reply);
}

static void id_field(Reply *reply, const char *name, StreamId id) {
    reply_bulk_text(reply, name);
    reply_id(reply, id);
}

/* Begins a field whose value is an array. */
static void array_field(Reply *reply, const char *name, size_t count) {
    reply_bulk_text(reply, name);
    reply_array(reply, count);
}

static void begin_named_map(Reply *reply, Str name, size_t more_fields) {
    reply_map(reply, 1 + more_fields);
    reply_bulk_text(reply, "name");
    reply_bulk(reply, name);
}

enum { PROGRESS_FIELDS = 3, COMMON_FIELDS = 13 };

static void progress_fields(Reply *reply, const Stream *stream, const Group *group) {
    id_field(reply, "last-delivered-id", group->last_id);
    optional_field(reply, "entries-read", group->entries_read != ENTRIES_READ_UNKNOWN,
                   group->entries_read);
    int64_t lag;
    bool is_known = group_lag(group, stream, &lag);
    optional_field(reply, "lag", is_known, lag);
}

static void common_fields(Reply *reply, const Stream *stream) {
    count_field(reply, "length", stream->length);
    count_field(reply, "radix-tree-keys", stream->blocks.count);
    count_field(reply, "radix-tree-nodes", cow_node_count(&stream->blocks));
    id_field(reply, "last-generated-id", stream->last_id);
    id_field(reply, "max-deleted-entry-id", stream->max_deleted);
    count_field(reply, "entries-added", stream->added);
    id_field(reply, "recorded-first-entry-id", stream->first_id);
    const Producers *producers = &stream->producers;
    count_field(reply, "idmp-duration", producers->duration_s);
    count_field(reply, "idmp-maxsize", producers->max_messages);
    count_field(reply, "pids-tracked", producers->by_name.count);
    count_field(reply, "iids-tracked", producers->remembered);
    count_field(reply, "iids-added", producers->added);
    count_field(reply, "iids-duplicates", producers->duplicates);
}

/* ---- XINFO STREAM */

static void edge_field(Reply *reply, const char *name, const Stream *stream, bool is_last) {
    reply_bulk_text(reply, name);
    StreamReader reader;
    (is_last ? stream_read_backward : stream_read)(&reader, stream, ID_ALL, 1);
    if (reader.left) {
        StreamEntry entry = stream_next(&reader);
        reply_entry(reply, &entry, 0);
    } else {
        reply_null(reply);
    }
}

static void describe_briefly(Reply *reply, const Stream *stream) {
    reply_map(reply, COMMON_FIELDS + 3);
    common_fields(reply, stream);
    count_field(reply, "groups", stream->groups.count);
    edge_field(reply, "first-entry", stream, false);
    edge_field(reply, "last-entry", stream, true);
}

/* `ids` is the group's tree, whose entries are given with their owners, or a consumer's. */
static void pending_field(Reply *reply, const Group *group, const Cow *ids, size_t limit) {
    bool with_owner = ids == &group->pending;
    array_field(reply, "pending", MIN(ids->count, limit));
    CowCursor cursor;
    COW_EACH (StreamId, id, &cursor, ids) {
        if (limit-- == 0) break;
        const Pending *pending = with_owner ? (const Pending *)id : pending_find(group, *id);
        reply_array(reply, 3 + with_owner);
        reply_id(reply, *id);
        if (with_owner) reply_bulk(reply, pending_owner(pending));
        reply_integer(reply, pending->delivered_ms);
        reply_integer(reply, pending->deliveries);
    }
}

static void describe_group(Reply *reply, const Stream *stream, const Group *group, size_t limit) {
    begin_named_map(reply, group->name, PROGRESS_FIELDS + 4);
    progress_fields(reply, stream, group);
    count_field(reply, "pel-count", group->pending.count);
    count_field(reply, "nacked-count", group->released);
    pending_field(reply, group, &group->pending, limit);
    array_field(reply, "consumers", group->consumers.count);
    CowCursor cursor;
    COW_EACH (Consumer, consumer, &cursor, &group->consumers) {
        begin_named_map(reply, consumer->name, 4);
        number_field(reply, "seen-time", consumer->seen_ms);
        number_field(reply, "active-time", consumer->active_ms);
        count_field(reply, "pel-count", consumer->pending.count);
        pending_field(reply, group, &consumer->pending, limit);
    }
}

static void describe_fully(Reply *reply, const Stream *stream, size_t limit) {
    reply_map(reply, COMMON_FIELDS + 2);
    common_fields(reply, stream);
    reply_bulk_text(reply, "entries");
    StreamReader reader;
    stream_read(&reader, stream, ID_ALL, limit);
    reply_entries(reply, &reader);
    array_field(reply, "groups", stream->groups.count);
    CowCursor cursor;
    COW_EACH (Group, group, &cursor, &stream->groups) describe_group(reply, stream, group, limit);
}

/* Has replied when it returns NULL. */
static const Stream *read_existing(Call *call) {
    Value value;
    if (!call_read(call, 2, TYPE_STREAM, &value)) return NULL;
    if (!value.large) reply_error(call->reply, "ERR no such key");
    return as_stream(&value);
}

/* XINFO STREAM key [FULL [COUNT count]] */
static void info_stream(Call *call) {
    enum { DEFAULT_COUNT = 10 };
    const Stream *stream = read_existing(call);
    if (!stream) return;
    bool has_count = call->argc == 6 && str_is(call->argv[4], "count");
    int64_t count = DEFAULT_COUNT;
    if (call->argc == 3) describe_briefly(call->reply, stream);
    else if (!str_is(call->argv[3], "full") || !(call->argc == 4 || has_count))
        call_subcommand_error(call);
    else if (!has_count || call_parse_integer(call, call->argv[5], &count))
        describe_fully(call->reply, stream,
                       count < 0 ? DEFAULT_COUNT
                       : count   ? (size_t)count
                                 : SIZE_MAX);
}

/* ---- Groups and consumers */

/* XINFO GROUPS key */
static void info_groups(Call *call) {
    const Stream *stream = read_existing(call);
    if (!stream) return;
    reply_array(call->reply, stream->groups.count);
    CowCursor cursor;
    COW_EACH (Group, group, &cursor, &stream->groups) {
        begin_named_map(call->reply, group->name, 2 + PROGRESS_FIELDS);
        count_field(call->reply, "consumers", group->consumers.count);
        count_field(call->reply, "pending", group->pending.count);
        progress_fields(call->reply, stream, group);
    }
}

/* XINFO CONSUMERS key group */
static void info_consumers(Call *call) {
    const Stream *stream = read_existing(call);
    if (!stream) return;
    const Group *group = group_find(stream, call->argv[3]);
    if (!group) {
        call_missing_group(call, call->argv[2], call->argv[3]);
        return;
    }
    int64_t now = clock_now_ms();
    reply_array(call->reply, group->consumers.count);
    CowCursor cursor;
    COW_EACH (Consumer, consumer, &cursor, &group->consumers) {
        begin_named_map(call->reply, consumer->name, 3);
        count_field(call->reply, "pending", consumer->pending.count);
        number_field(call->reply, "idle", MAX(now - consumer->seen_ms, 0));
        number_field(call->reply, "inactive",
                     consumer->active_ms == NEVER_ACTIVE ? -1 : MAX(now - consumer->active_ms, 0));
    }
}

#define INSPECTED_KEY KEYS(KEY_AT(2, KEY_RO | KEY_ACCESS))

static const CommandRow rows[] = {
    {"xinfo", NULL, -2, 0, 0, "5.0.0", "", "Inspects a stream.", NO_KEYS},
    {"xinfo|stream", info_stream, -3, CMD_READONLY, ACL_STREAM, "5.0.0",
     "key [FULL [COUNT count:int]]",
     "Describes a stream, and with FULL its groups, consumers and pending entries.", INSPECTED_KEY},
    {"xinfo|groups", info_groups, 3, CMD_READONLY, ACL_STREAM, "5.0.0", "key",
     "Lists a stream's groups, and how far each has read.", INSPECTED_KEY},
    {"xinfo|consumers", info_consumers, 4, CMD_READONLY, ACL_STREAM, "5.0.0", "key group",
     "Lists a group's consumers, and how long each has been idle.", INSPECTED_KEY,
     .tips = "nondeterministic_output", PREFETCH(group)},
    {"xinfo|help", help_command, 2, CMD_LOADING | CMD_STALE, ACL_STREAM, "5.0.0", "",
     "Lists the subcommands.", NO_KEYS},
};

void stream_info_commands_register(void) { command_register("stream", rows, COUNT_OF(rows)); }
