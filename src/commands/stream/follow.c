/* Following streams, alone or in a group: XREAD and XREADGROUP.
 *
 * The reply begins with the number of streams that have something to give. Reading for a group
 * changes it, and a key may be named twice, so with several keys the reply is drafted. */
#include "base/mem.h"
#include "base/number.h"
#include "commands/families.h"
#include "commands/stream/restate.h"
#include "exec/acl/acl.h"
#include "exec/blocking.h"
#include "exec/draft.h"

typedef struct {
    Call *call;
    bool in_group, has_group, no_ack, blocks;
    Str group, consumer;
    size_t limit;
    int64_t timeout_ms;
    int64_t min_idle_ms; /* -1 without CLAIM */
    size_t first_key, key_count;
    IdList *after; /* for each key; in a group, ID_MAX asks for what is new */

    Reply *reply;
    size_t served;    /* streams in the reply */
    int64_t retry_ms; /* until a pending entry can be claimed, or 0 */
} Follow;

/* ---- Arguments */

static bool check_in_group(const Follow *follow, const char *option) {
    if (!follow->in_group)
        reply_error(follow->call->reply,
                    "ERR The %s option is only supported by XREADGROUP. You called XREAD instead.",
                    option);
    return follow->in_group;
}

static bool parse_claim(Follow *follow, Str text) {
    Call *call = follow->call;
    if (!check_in_group(follow, "CLAIM") ||
        !call_parse_integer_or(call, text, &follow->min_idle_ms,
                               "ERR min-idle-time is not an integer or out of range"))
        return false;
    if (follow->min_idle_ms < 0)
        reply_error(call->reply, "ERR min-idle-time must be a positive integer");
    return follow->min_idle_ms >= 0;
}

static bool take_option(Follow *follow, size_t *at) {
    Call *call = follow->call;
    Str word = call->argv[*at];
    size_t left = call->argc - *at - 1;
    if (left >= 2 && str_is(word, "group")) {
        follow->has_group = true;
        follow->group = call->argv[++*at];
        follow->consumer = call->argv[++*at];
        return check_in_group(follow, "GROUP");
    }
    if (left && str_is(word, "count")) {
        int64_t count;
        if (!call_parse_integer(call, call->argv[++*at], &count)) return false;
        follow->limit = count > 0 ? (size_t)count : SIZE_MAX;
        return true;
    }
    if (left && str_is(word, "block"))
        return follow->blocks =
                   blocking_parse_milliseconds(call, call->argv[++*at], &follow->timeout_ms);
    if (left && str_is(word, "claim")) return parse_claim(follow, call->argv[++*at]);
    if (str_is(word, "noack")) return follow->no_ack = check_in_group(follow, "NOACK");
    call_syntax_error(call);
    return false;
}

static bool parse_options(Follow *follow) {
    Call *call = follow->call;
    size_t at = 1;
    for (; at < call->argc && (at + 1 == call->argc || !str_is(call->argv[at], "streams")); at++)
        if (!take_option(follow, &at)) return false;
    if (at == call->argc) {
        call_syntax_error(call);
    } else if ((call->argc - at) % 2 == 0) {
        reply_error(
            call->reply,
            "ERR Unbalanced '%s' list of streams: for each stream key an %s must be specified.",
            call->command->row.name, follow->in_group ? "ID or '>'" : "ID, '+', or '$'");
    } else if (follow->in_group && !follow->has_group) {
        reply_error(call->reply, "ERR Missing GROUP option for XREADGROUP");
    } else {
        follow->first_key = at + 1;
        follow->key_count = (call->argc - at) / 2;
        /* The row is misled by a group or consumer that is called STREAMS. */
        return !follow->in_group ||
               acl_check_keys(call, follow->first_key, follow->key_count, KEY_ACCESS);
    }
    return false;
}

static bool parse_lone_start(Call *call, const Stream *stream, Str text, StreamId *after) {
    if (is_symbol(text, '>')) {
        reply_error(call->reply, "ERR The > ID can be specified only when calling XREADGROUP using "
                                 "the GROUP <group> <consumer> option.");
        return false;
    }
    if (is_symbol(text, '$')) *after = stream ? stream->last_id : ID_MIN;
    else if (!is_symbol(text, '+')) return call_parse_id(call, text, after);
    else *after = stream && stream->length ? id_before(stream_last(stream).id) : ID_MIN;
    return true;
}

static bool parse_group_start(Call *call, Str text, StreamId *after) {
    if (is_symbol(text, '$') || is_symbol(text, '+')) {
        reply_error(
            call->reply,
            "ERR The %c ID is meaningless in the context of XREADGROUP: you want to read the "
            "history of this consumer by specifying a proper ID, or use the > ID to get new "
            "messages. The %c ID would just return an empty result set.",
            *text.ptr, *text.ptr);
        return false;
    }
    *after = ID_MAX;
    return is_symbol(text, '>') || call_parse_id(call, text, after);
}

static bool parse_starts(Follow *follow) {
    Call *call = follow->call;
    for (size_t key = follow->first_key; key < follow->first_key + follow->key_count; key++) {
        Value value;
        if (!call_read(call, key, TYPE_STREAM, &value)) return false;
        const Stream *stream = as_stream(&value);
        if (follow->in_group && !(stream && group_find(stream, follow->group))) {
            call_missing_stream_or_group(call, call->argv[key], follow->group,
                                         " in XREADGROUP with GROUP option");
            return false;
        }
        Str text = call->argv[key + follow->key_count];
        StreamId after;
        if (follow->in_group ? !parse_group_start(call, text, &after)
                             : !parse_lone_start(call, stream, text, &after))
            return false;
        id_list_add(follow->after, after);
    }
    return true;
}

/* ---- Serving one stream */

static void reply_stream_count(Reply *reply, size_t count) {
    if (reply->resp3) reply_map(reply, count);
    else reply_array(reply, count);
}

/* An array of entries must follow. */
static void begin_stream(Follow *follow, size_t key) {
    if (follow->key_count == 1) reply_stream_count(follow->reply, 1);
    if (!follow->reply->resp3) reply_array(follow->reply, 2);
    reply_bulk(follow->reply, follow->call->argv[key]);
    follow->served++;
}

static void read_after(StreamReader *reader, const Stream *stream, StreamId id, size_t limit) {
    reader->left = 0;
    if (stream && id_less(id, stream->last_id))
        stream_read(reader, stream, (IdRange){id_after(id), ID_MAX}, limit);
}

static void serve_alone(Follow *follow, size_t key, StreamId after) {
    Value value = record_value(db_read(follow->call->db, call_key(follow->call, key)));
    StreamReader reader;
    read_after(&reader, as_stream(&value), after, follow->limit);
    if (!reader.left) return;
    begin_stream(follow, key);
    reply_entries(follow->reply, &reader);
}

typedef struct {
    size_t key;
    Stream *stream;
    Group *group;
    Consumer *consumer;
    IdList again;     /* the pending entries to deliver once more */
    IdList delivered; /* those that are now the consumer's, if effects are wanted */
    size_t read;      /* how many entries the group has moved on by */
    bool has_changed;
} Share;

static void find_own(const Follow *follow, Share *share, StreamId after) {
    CowCursor cursor;
    COW_EACH_FROM (StreamId, id, &cursor, &share->consumer->pending, COW_ID(id_after(after))) {
        if (share->again.count == follow->limit) break;
        id_list_add(&share->again, *id);
    }
}

/* Entries that have been deleted are passed over, and stay pending. */
static void find_idle(Follow *follow, Share *share) {
    CowCursor cursor;
    COW_EACH (Delivery, delivery, &cursor, &share->group->deliveries) {
        if (share->again.count == follow->limit) break;
        const Pending *pending = pending_find(share->group, delivery->id);
        int64_t wait_ms = follow->min_idle_ms - pending_idle_ms(pending);
        if (wait_ms > 0) {
            if (!follow->retry_ms || wait_ms < follow->retry_ms) follow->retry_ms = wait_ms;
            break;
        }
        if (stream_find(share->stream, delivery->id, NULL))
            id_list_add(&share->again, delivery->id);
    }
}

static void hand_over(Share *share, StreamId id, int64_t deliveries) {
    pending_assign(share->stream, share->group, id, share->consumer, clock_now_ms(), deliveries);
    share->has_changed = true;
    if (effects_are_wanted()) id_list_add(&share->delivered, id);
}

static void deliver_again(Reply *reply, Share *share, StreamId id, bool with_past) {
    StreamEntry entry;
    if (!stream_find(share->stream, id, &entry)) {
        reply_array(reply, 2);
        reply_id(reply, id);
        reply_null_array(reply);
        return;
    }
    const Pending *pending = pending_find(share->group, id);
    reply_entry(reply, &entry, with_past ? 2 : 0);
    if (with_past) {
        reply_integer(reply, pending_idle_ms(pending));
        reply_integer(reply, pending->deliveries);
    }
    hand_over(share, id, pending_next_delivery(pending));
}

static void deliver_new(const Follow *follow, Share *share, StreamEntry entry, bool with_past) {
    reply_entry(follow->reply, &entry, with_past ? 2 : 0);
    if (with_past) {
        reply_integer(follow->reply, 0);
        reply_integer(follow->reply, 0);
    }
    group_advance(share->group, share->stream, entry.id);
    share->read++;
    if (!follow->no_ack) hand_over(share, entry.id, 1);
}

static void serve_share(Follow *follow, Share *share, StreamId after) {
    bool wants_new = id_equal(after, ID_MAX), claims = wants_new && follow->min_idle_ms >= 0;
    if (claims) find_idle(follow, share);
    if (!wants_new) {
        find_own(follow, share, after);
        follow->min_idle_ms = -1; /* as in Redis, CLAIM does not reach the keys after this one */
    }
    StreamReader reader;
    read_after(&reader, share->stream, wants_new ? share->group->last_id : ID_MAX,
               follow->limit - share->again.count);
    size_t count = share->again.count + reader.left;
    if (wants_new && count == 0) return;
    if (wants_new && (share->again.count || !follow->no_ack))
        share->consumer->active_ms = clock_now_ms();

    begin_stream(follow, share->key);
    reply_array(follow->reply, count);
    for (size_t i = 0; i < share->again.count; i++)
        deliver_again(follow->reply, share, share->again.ids[i], claims);
    while (reader.left) deliver_new(follow, share, stream_next(&reader), claims);
}

/* XGROUP SETID would cut a count of entries read down to those ever added. In the rare group whose
 * count is higher, the reading itself is replayed. */
static void restate_position(const Edit *edit, const Share *share) {
    const Group *group = share->group;
    char id[ID_MAX_LEN], number[NUMBER_MAX_LEN];
    if (group->entries_read == ENTRIES_READ_UNKNOWN ||
        (uint64_t)group->entries_read <= share->stream->added)
        EFFECT(edit->entry.db, STR("XGROUP"), STR("SETID"), edit->entry.key.name, group->name,
               (Str){id, id_format(id, group->last_id)}, STR("ENTRIESREAD"),
               (Str){number, number_format(number, group->entries_read)});
    else
        EFFECT(edit->entry.db, STR("XREADGROUP"), STR("GROUP"), group->name, share->consumer->name,
               STR("COUNT"), (Str){number, number_format(number, (int64_t)share->read)},
               STR("NOACK"), STR("STREAMS"), edit->entry.key.name, STR(">"));
}

static void serve_group(Follow *follow, size_t key, StreamId after) {
    Call *call = follow->call;
    Edit edit;
    edit_open(&edit, entry_open_read(call->db, call_key(call, key)), TYPE_STREAM);
    Share share;
    share.key = key;
    share.stream = as_stream(&edit.value);
    share.group = group_edit(as_stream(&edit.value), follow->group);
    share.consumer = consumer_arrive(&edit, share.group, follow->consumer);
    share.read = 0;
    share.has_changed = false;
    id_list_init(&share.again);
    id_list_init(&share.delivered);
    serve_share(follow, &share, after);
    if (share.read || share.has_changed) announce_bookkeeping(&edit, NULL);
    if (call_own_effects(call)) {
        restate_delivered(&edit, share.group, &share.delivered);
        if (share.read) restate_position(&edit, &share);
    }
    id_list_free(&share.again);
    id_list_free(&share.delivered);
    edit_finish(&edit);
}

/* ---- The whole command */

/* A key may be named any number of times, so it stops once nobody will get the reply. */
static void serve_all(Follow *follow) {
    for (size_t i = 0; i < follow->key_count; i++) {
        (follow->in_group ? serve_group : serve_alone)(follow, follow->first_key + i,
                                                       follow->after->ids[i]);
        if (follow->reply->output.broken) break;
    }
}

static void serve_drafted(Follow *follow) {
    Draft draft;
    draft_begin(&draft, follow->call);
    follow->reply = &draft.reply;
    serve_all(follow);
    follow->reply = follow->call->reply;
    if (follow->served) {
        reply_stream_count(follow->reply, follow->served);
        reply_splice(follow->reply, &draft.reply);
    }
    draft_discard(&draft);
}

/* Each "$" is replaced by the id that it stands for now, or it would never be behind. */
static bool wait_for_entries(const Follow *follow) {
    Call *call = follow->call;
    Str *argv = mem_alloc(call->argc * sizeof *argv + follow->key_count * ID_MAX_LEN);
    memcpy(argv, call->argv, call->argc * sizeof *argv);
    char *text = (char *)(argv + call->argc);
    Str *starts = argv + follow->first_key + follow->key_count;
    for (size_t i = 0; i < follow->key_count; i++, text += ID_MAX_LEN)
        if (is_symbol(starts[i], '$'))
            starts[i] = (Str){text, id_format(text, follow->after->ids[i])};
    bool waits = blocking_wait(call, (Wait){follow->first_key, follow->key_count, TYPE_STREAM,
                                            follow->timeout_ms, .wakes_on_loss = follow->in_group,
                                            .argv = argv, .retry_ms = follow->retry_ms});
    mem_free(argv);
    return waits;
}

static void follow_streams(Call *call, bool in_group) {
    IdList after;
    id_list_init(&after);
    Follow follow = {call,
                     in_group,
                     .limit = SIZE_MAX,
                     .min_idle_ms = -1,
                     .after = &after,
                     .reply = call->reply};
    if (parse_options(&follow) && parse_starts(&follow)) {
        if (follow.key_count == 1) serve_all(&follow);
        else serve_drafted(&follow);
        if (!follow.served && !(follow.blocks && wait_for_entries(&follow)))
            reply_null_array(call->reply);
    }
    id_list_free(&after);
}

/* XREAD [COUNT count] [BLOCK milliseconds] STREAMS key ... id ... */
static void xread(Call *call) { follow_streams(call, false); }

/* XREADGROUP GROUP group consumer [option ...] STREAMS key ... id ... */
static void xreadgroup(Call *call) { follow_streams(call, true); }

static const CommandRow rows[] = {
    {"xread", xread, -4, CMD_READONLY | CMD_BLOCKING, ACL_STREAM, "5.0.0",
     "[COUNT count:int] [BLOCK milliseconds:int] STREAMS key ... id ...",
     "Returns the entries after an id in each of some streams, and may wait for them.",
     KEYS(KEY_HALF_AFTER("STREAMS", 1, KEY_RO | KEY_ACCESS))},
    {"xreadgroup", xreadgroup, -7, CMD_WRITE | CMD_BLOCKING, ACL_STREAM, "5.0.0",
     "GROUP group consumer [COUNT count:int] [BLOCK milliseconds:int] [CLAIM min-idle-time:int] "
     "[NOACK] STREAMS key ... id ...",
     "Hands a consumer entries that its group has not read, or those it has pending, and may wait.",
     KEYS(KEY_HALF_AFTER("STREAMS", 4, KEY_RO | KEY_ACCESS))},
};

void stream_follow_commands_register(void) { command_register("stream", rows, COUNT_OF(rows)); }
