/* Taking over other consumers' pending entries: XCLAIM and XAUTOCLAIM. */
#include "base/number.h"
#include "commands/families.h"
#include "commands/stream/prefetch.h"
#include "commands/stream/restate.h"
#include "exec/client.h"

typedef struct {
    int64_t min_idle_ms, delivered_ms;
    int64_t deliveries; /* negative to count this one */
    bool forces, ids_only;
    Edit edit;
    Group *group;
    Consumer *consumer;
} Claim;

static bool open_group(Claim *claim, Call *call, Entry entry) {
    if (!call_check_type(call, entry.record, TYPE_STREAM)) return false;
    edit_open(&claim->edit, entry, TYPE_STREAM);
    claim->group = call_group(call, &claim->edit);
    call_own_effects(call);
    if (!claim->group) call_missing_stream_or_group(call, call->argv[1], call->argv[2], "");
    return claim->group;
}

typedef enum { CLAIM_PASSED, CLAIM_TAKEN, CLAIM_GONE } Outcome;

/* An entry that has been deleted stops being pending. */
static Outcome claim_one(const Claim *claim, StreamId id) {
    Stream *stream = as_stream(&claim->edit.value);
    if (!stream_find(stream, id, NULL))
        return pending_remove(stream, claim->group, id) ? CLAIM_GONE : CLAIM_PASSED;
    static const Pending forced = {.deliveries = 1};
    const Pending *pending = pending_find(claim->group, id);
    if (!pending && claim->forces) pending = &forced;
    if (!pending || !pending_is_idle(pending, claim->min_idle_ms)) return CLAIM_PASSED;
    int64_t deliveries = claim->deliveries >= 0 ? claim->deliveries
                         : claim->ids_only      ? pending->deliveries
                                                : pending_next_delivery(pending);
    pending_assign(stream, claim->group, id, claim->consumer, claim->delivered_ms, deliveries);
    claim->consumer->active_ms = clock_now_ms();
    return CLAIM_TAKEN;
}

static void restate_claims(const Claim *claim, const IdList *taken, const IdList *gone) {
    restate_delivered(&claim->edit, claim->group, taken);
    restate_acknowledged(&claim->edit, claim->group->name, gone->ids, gone->count);
}

static void reply_ids(Reply *reply, const IdList *list) {
    reply_array(reply, list->count);
    for (size_t i = 0; i < list->count; i++) reply_id(reply, list->ids[i]);
}

static void reply_taken(Reply *reply, const Claim *claim, const IdList *taken) {
    if (claim->ids_only) {
        reply_ids(reply, taken);
        return;
    }
    reply_array(reply, taken->count);
    for (size_t i = 0; i < taken->count; i++) {
        StreamEntry entry;
        bool exists = stream_find(as_stream(&claim->edit.value), taken->ids[i], &entry);
        ASSERT(exists);
        reply_entry(reply, &entry, 0);
    }
}

/* ---- XCLAIM */

static bool parse_number(Call *call, Str text, const char *option, int64_t *number) {
    if (number_parse(text, number)) return true;
    reply_error(call->reply, "ERR Invalid %s option argument for XCLAIM", option);
    return false;
}

static bool take_option(Claim *claim, Call *call, size_t *at, StreamId *last_id) {
    Str word = call->argv[*at];
    if (str_is(word, "force")) return claim->forces = true;
    if (str_is(word, "justid")) return claim->ids_only = true;
    if (*at + 1 < call->argc) {
        Str value = call->argv[++*at];
        if (str_is(word, "lastid")) return call_parse_id(call, value, last_id);
        if (str_is(word, "retrycount"))
            return parse_number(call, value, "RETRYCOUNT", &claim->deliveries);
        if (str_is(word, "time")) return parse_number(call, value, "TIME", &claim->delivered_ms);
        if (str_is(word, "idle")) {
            int64_t idle_ms;
            if (!parse_number(call, value, "IDLE", &idle_ms)) return false;
            claim->delivered_ms = clock_now_ms() - MAX(idle_ms, 0);
            return true;
        }
    }
    reply_error(call->reply, "ERR Unrecognized XCLAIM option '%.*s'", STR_ARG(word));
    return false;
}

/* It claims nothing, and unlike XGROUP SETID, leaves the count of entries read as it is. */
static void move_group_on(Claim *claim, StreamId id) {
    char text[ID_MAX_LEN];
    claim->group->last_id = id;
    announce_bookkeeping(&claim->edit, NULL);
    EFFECT(claim->edit.entry.db, STR("XCLAIM"), claim->edit.entry.key.name, claim->group->name,
           claim->consumer->name, STR("0"), STR("LASTID"), (Str){text, id_format(text, id)});
}

/* Leaves in the list those that it takes. */
static void claim_listed(Claim *claim, Call *call, IdList *list) {
    StreamId last_id = ID_MIN;
    for (size_t at = 5 + list->count; at < call->argc; at++)
        if (!take_option(claim, call, &at, &last_id)) return;
    bool is_ahead = claim->delivered_ms > clock_now_ms() && !(call->client->mode & MODE_REPLAY);
    if (claim->delivered_ms < 0 || is_ahead) claim->delivered_ms = clock_now_ms();
    claim->consumer = consumer_arrive(&claim->edit, claim->group, call->argv[3]);
    if (id_less(claim->group->last_id, last_id)) move_group_on(claim, last_id);

    IdList gone;
    id_list_init(&gone);
    size_t taken = 0;
    for (size_t i = 0; i < list->count; i++) {
        Outcome outcome = claim_one(claim, list->ids[i]);
        if (outcome == CLAIM_TAKEN) list->ids[taken++] = list->ids[i];
        else if (outcome == CLAIM_GONE) id_list_add(&gone, list->ids[i]);
    }
    list->count = taken;
    restate_claims(claim, list, &gone);
    reply_taken(call->reply, claim, list);
    if (taken) announce_to_readers(&claim->edit, NULL); /* they may be idle sooner */
    else if (gone.count) announce_bookkeeping(&claim->edit, NULL);
    id_list_free(&gone);
    edit_finish(&claim->edit);
}

/* XCLAIM key group consumer min-idle-time id ... [option ...] */
static void xclaim(Call *call) {
    Claim claim = {.delivered_ms = -1, .deliveries = -1};
    if (!open_group(&claim, call, entry_open_read(call->db, call_key(call, 1))) ||
        !call_parse_integer_or(call, call->argv[4], &claim.min_idle_ms,
                               "ERR Invalid min-idle-time argument for XCLAIM"))
        return;
    IdList list;
    id_list_init(&list);
    for (StreamId id; 5 + list.count < call->argc && id_parse(call->argv[5 + list.count], &id);)
        id_list_add(&list, id);
    claim_listed(&claim, call, &list);
    id_list_free(&list);
}

/* ---- XAUTOCLAIM */

enum { LOOKS_PER_CLAIM = 10 };

static bool parse_sweep_options(Claim *claim, Call *call, int64_t *count) {
    for (size_t i = 6; i < call->argc; i++) {
        if (str_is(call->argv[i], "justid")) {
            claim->ids_only = true;
        } else if (i + 1 == call->argc || !str_is(call->argv[i], "count")) {
            call_syntax_error(call);
            return false;
        } else if (!number_parse(call->argv[++i], count) || *count < 1 || *count > INT64_MAX / 16) {
            reply_error(call->reply, "ERR COUNT must be > 0");
            return false;
        }
    }
    return true;
}

/* Returns the id at which to go on, or zero at the end. */
static StreamId sweep(const Claim *claim, StreamId id, size_t count, IdList *taken, IdList *gone) {
    const Cow *tree = &claim->group->pending;
    CowCursor cursor;
    const Pending *pending = cow_seek(&cursor, tree, COW_ID(id));
    for (size_t looks = count * LOOKS_PER_CLAIM;
         pending && looks && taken->count + gone->count < count; looks--) {
        id = pending->id;
        Outcome outcome = claim_one(claim, id);
        if (outcome == CLAIM_PASSED) {
            pending = cow_next(&cursor);
            continue;
        }
        id_list_add(outcome == CLAIM_TAKEN ? taken : gone, id);
        pending = id_equal(id, ID_MAX) ? NULL : cow_seek(&cursor, tree, COW_ID(id_after(id)));
    }
    return pending ? pending->id : ID_MIN;
}

/* XAUTOCLAIM key group consumer min-idle-time start [COUNT count] [JUSTID] */
static void xautoclaim(Call *call) {
    Claim claim = {.delivered_ms = clock_now_ms(), .deliveries = -1};
    Entry entry = entry_open_read(call->db, call_key(call, 1));
    StreamId start;
    int64_t count = 100;
    if (!call_parse_integer_or(call, call->argv[4], &claim.min_idle_ms,
                               "ERR Invalid min-idle-time argument for XAUTOCLAIM") ||
        !call_parse_first_id(call, call->argv[5], &start) ||
        !parse_sweep_options(&claim, call, &count) || !open_group(&claim, call, entry))
        return;
    claim.consumer = consumer_arrive(&claim.edit, claim.group, call->argv[3]);
    IdList taken, gone;
    id_list_init(&taken);
    id_list_init(&gone);
    reply_array(call->reply, 3);
    reply_id(call->reply, sweep(&claim, start, (size_t)count, &taken, &gone));
    reply_taken(call->reply, &claim, &taken);
    reply_ids(call->reply, &gone);
    restate_claims(&claim, &taken, &gone);
    if (taken.count || gone.count) announce_bookkeeping(&claim.edit, NULL);
    id_list_free(&taken);
    id_list_free(&gone);
    edit_finish(&claim.edit);
}

static const CommandRow rows[] = {
    {"xclaim", xclaim, -6, CMD_WRITE | CMD_FAST | CMD_UNEVEN, ACL_STREAM, "5.0.0",
     "key group consumer min-idle-time id ... [IDLE ms:int] [TIME unix-time-milliseconds:time] "
     "[RETRYCOUNT count:int] [FORCE] [JUSTID] [LASTID lastid]",
     "Gives a consumer those of some pending entries that have lain idle long enough.",
     KEYS(KEY_AT(1, KEY_RW | KEY_UPDATE)), .tips = "nondeterministic_output", PREFETCH(claim)},
    {"xautoclaim", xautoclaim, -6, CMD_WRITE | CMD_FAST | CMD_UNEVEN, ACL_STREAM, "6.2.0",
     "key group consumer min-idle-time start [COUNT count:int] [JUSTID]",
     "Goes through a group's pending entries, and gives a consumer those that have lain idle.",
     KEYS(KEY_AT(1, KEY_RW | KEY_DELETE)), .tips = "nondeterministic_output", PREFETCH(claim)},
};

void stream_claim_commands_register(void) { command_register("stream", rows, COUNT_OF(rows)); }
