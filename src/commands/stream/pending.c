/* A group's pending entries: listing, acknowledging and releasing them. */
#include "base/number.h"
#include "commands/families.h"
#include "commands/stream/call.h"
#include "commands/stream/prefetch.h"

/* XACK key group id ... */
static void xack(Call *call) {
    Edit edit;
    if (!call_edit_counted(call, 1, &edit)) return;
    Group *group = call_group(call, &edit);
    IdList list;
    if (!call_parse_id_list(call, call->argv + 3, group ? call->argc - 3 : 0, &list)) return;
    int64_t acknowledged = 0;
    for (size_t i = 0; i < list.count; i++)
        acknowledged += pending_remove(as_stream(&edit.value), group, list.ids[i]);
    id_list_free(&list);
    reply_integer(call->reply, acknowledged);
    if (acknowledged) announce_bookkeeping(&edit, NULL);
    edit_finish(&edit);
}

/* ---- XNACK */

typedef struct {
    enum { NACK_SILENT, NACK_FAIL, NACK_FATAL } mode;
    int64_t deliveries; /* -1 to go by the mode */
    bool forces;
    const Str *ids;
    size_t count;
} Release;

static bool take_release_option(Release *release, Call *call, size_t *at) {
    Str word = call->argv[*at];
    bool has_value = *at + 1 < call->argc;
    if (str_is(word, "force")) return release->forces = true;
    if (has_value && str_is(word, "retrycount"))
        return call_parse_at_least(call, call->argv[++*at], 0, &release->deliveries,
                                   "ERR Invalid RETRYCOUNT value, must be >= 0");
    int64_t count;
    if (!has_value || !str_is(word, "ids")) {
        reply_error(call->reply, "ERR Unrecognized XNACK option '%.*s'", STR_ARG(word));
    } else if (!number_parse(call->argv[++*at], &count) || count < 1) {
        reply_error(call->reply, "ERR numids must be a positive integer");
    } else if ((size_t)count >= call->argc - *at) {
        reply_error(call->reply, "ERR number of IDs doesn't match numids");
    } else {
        release->ids = call->argv + *at + 1;
        release->count = (size_t)count;
        *at += release->count;
        return true;
    }
    return false;
}

static bool parse_release(Release *release, Call *call) {
    Str mode = call->argv[3];
    *release = (Release){.deliveries = -1};
    if (str_is(mode, "fail")) {
        release->mode = NACK_FAIL;
    } else if (str_is(mode, "fatal")) {
        release->mode = NACK_FATAL;
    } else if (!str_is(mode, "silent")) {
        reply_error(call->reply, "ERR mode must be SILENT, FAIL, or FATAL");
        return false;
    }
    for (size_t at = 4; at < call->argc; at++)
        if (!take_release_option(release, call, &at)) return false;
    if (!release->ids) reply_error(call->reply, "ERR syntax error, expected IDS keyword");
    return release->ids;
}

static int64_t deliveries_after(const Release *release, int64_t before) {
    if (release->deliveries >= 0) return release->deliveries;
    if (release->mode == NACK_FATAL) return INT64_MAX;
    return release->mode == NACK_SILENT && before > 0 ? before - 1 : before;
}

/* XNACK key group <SILENT | FAIL | FATAL> IDS count id ... [RETRYCOUNT count] [FORCE] */
static void xnack(Call *call) {
    Edit edit;
    if (!call_edit(call, 1, TYPE_STREAM, &edit)) return;
    Group *group = call_group(call, &edit);
    if (!group) {
        call_missing_stream_or_group(call, call->argv[1], call->argv[2], "");
        return;
    }
    Release release;
    IdList list;
    if (!parse_release(&release, call) ||
        !call_parse_id_list(call, release.ids, release.count, &list))
        return;
    int64_t released = 0;
    for (const StreamId *id = list.ids; id < list.ids + list.count; id++) {
        const Pending *pending = pending_find(group, *id);
        if (!pending && !(release.forces && stream_find(as_stream(&edit.value), *id, NULL)))
            continue;
        pending_assign(as_stream(&edit.value), group, *id, NULL, 0,
                       deliveries_after(&release, pending ? pending->deliveries : 0));
        released++;
    }
    id_list_free(&list);
    reply_integer(call->reply, released);
    if (released) announce_to_readers(&edit, NULL);
    edit_finish(&edit);
}

/* ---- XPENDING */

typedef struct {
    IdRange range;
    int64_t min_idle_ms, limit;
    const Str *consumer;
} Query;

static bool parse_query(Query *query, Call *call) {
    *query = (Query){0};
    bool fits = call->argc >= 6 && call->argc <= 9, by_idle = fits && str_is(call->argv[3], "idle");
    if (by_idle && !call_parse_integer(call, call->argv[4], &query->min_idle_ms)) return false;
    size_t first = by_idle ? 5 : 3;
    if (!fits || first + 3 > call->argc) {
        call_syntax_error(call);
        return false;
    }
    if (first + 3 < call->argc) query->consumer = &call->argv[first + 3];
    return call_parse_integer(call, call->argv[first + 2], &query->limit) &&
           call_parse_id_range(call, call->argv[first], call->argv[first + 1], &query->range);
}

static void reply_summary(Reply *reply, const Group *group) {
    reply_array(reply, 4);
    reply_integer(reply, (int64_t)group->pending.count);
    if (!group->pending.count) {
        reply_null(reply);
        reply_null(reply);
        reply_null_array(reply);
        return;
    }
    reply_id(reply, ((const Pending *)cow_first(&group->pending))->id);
    reply_id(reply, ((const Pending *)cow_last(&group->pending))->id);
    size_t busy = 0;
    CowCursor cursor;
    COW_EACH (Consumer, consumer, &cursor, &group->consumers) busy += consumer->pending.count > 0;
    reply_array(reply, busy);
    COW_EACH (Consumer, consumer, &cursor, &group->consumers) {
        if (!consumer->pending.count) continue;
        reply_array(reply, 2);
        reply_bulk(reply, consumer->name);
        reply_bulk_integer(reply, (int64_t)consumer->pending.count);
    }
}

static void reply_pending(Reply *reply, const Pending *pending) {
    reply_array(reply, 4);
    reply_id(reply, pending->id);
    reply_bulk(reply, pending_owner(pending));
    reply_integer(reply, pending->owner ? pending_idle_ms(pending) : -1);
    reply_integer(reply, pending->deliveries);
}

/* Counts the matches, and writes them if there is a `reply`. `ids` is the group's or a consumer's.
 */
static size_t list_matches(Reply *reply, const Group *group, const Cow *ids, const Query *query) {
    int64_t count = 0;
    CowCursor cursor;
    COW_EACH_FROM (StreamId, id, &cursor, ids, COW_ID(query->range.first)) {
        if (count >= query->limit || id_less(query->range.last, *id)) break;
        if (reply || query->min_idle_ms > 0) {
            const Pending *pending =
                query->consumer ? pending_find(group, *id) : (const Pending *)id;
            if (!pending_is_idle(pending, query->min_idle_ms)) continue;
            if (reply) reply_pending(reply, pending);
        }
        count++;
    }
    return (size_t)count;
}

static void reply_matches(Reply *reply, const Group *group, const Query *query) {
    const Cow *ids = &group->pending;
    if (query->consumer) {
        const Consumer *consumer = cow_find(&group->consumers, COW_NAME(*query->consumer));
        ids = consumer ? &consumer->pending : NULL;
    }
    size_t count = ids ? list_matches(NULL, group, ids, query) : 0;
    reply_array(reply, count);
    if (count) list_matches(reply, group, ids, query);
}

/* XPENDING key group [[IDLE min-idle-time] start end count [consumer]] */
static void xpending(Call *call) {
    bool wants_summary = call->argc == 3;
    Query query;
    Value value;
    if (!(wants_summary || parse_query(&query, call)) || !call_read(call, 1, TYPE_STREAM, &value))
        return;
    const Group *group = value.large ? group_find(as_stream(&value), call->argv[2]) : NULL;
    if (!group) call_missing_stream_or_group(call, call->argv[1], call->argv[2], "");
    else if (wants_summary) reply_summary(call->reply, group);
    else reply_matches(call->reply, group, &query);
}

static const CommandRow rows[] = {
    {"xack", xack, -4, CMD_WRITE | CMD_FAST, ACL_STREAM, "5.0.0", "key group id ...",
     "Acknowledges entries, which are then no longer pending in the group.",
     KEYS(KEY_AT(1, KEY_RW | KEY_UPDATE)), PREFETCH(pending)},
    {"xnack", xnack, -7, CMD_WRITE | CMD_FAST, ACL_STREAM, "8.8.0",
     "key group <SILENT | FAIL | FATAL> IDS numids:int id ... [RETRYCOUNT count:int] [FORCE]",
     "Gives pending entries up, so that any consumer can claim them at once.",
     KEYS(KEY_AT(1, KEY_RW | KEY_UPDATE)), PREFETCH(pending)},
    {"xpending", xpending, -3, CMD_READONLY, ACL_STREAM, "5.0.0",
     "key group [[IDLE min-idle-time:int] start end count:int [consumer]]",
     "Sums up or lists the entries that a group has read and not acknowledged.",
     KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)), .tips = "nondeterministic_output"},
};

void stream_pending_commands_register(void) { command_register("stream", rows, COUNT_OF(rows)); }
