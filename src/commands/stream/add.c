/* Adding to a stream: XADD, and the commands that set what it goes by.
 *
 * No command makes a stream forget one message, so their expiry is not logged, and a replay
 * remembers more than was remembered at the time. It must therefore never decide what is a
 * duplicate: a new message is logged as a plain XADD and an XIDMPRECORD, which overrules it. */
#include "base/number.h"
#include "commands/families.h"
#include "commands/stream/prefetch.h"
#include "commands/stream/restate.h"
#include "commands/stream/trim.h"
#include "exec/client.h"

typedef struct {
    TrimOptions trimming;
    bool must_exist;
    enum { ID_AUTOMATIC, ID_TIME_GIVEN, ID_GIVEN } id_kind;
    StreamId id;
    Str producer; /* empty unless the message is idempotent */
    Str message;  /* empty if it goes by its content */
    const Str *fields;
    size_t pairs;
} AddRequest;

static bool is_replay(const Call *call) { return call->client->mode & MODE_REPLAY; }

static OptionResult take_producer(AddRequest *request, Call *call, size_t *at) {
    bool is_named = str_is(call->argv[*at], "idmp");
    if (!(is_named || str_is(call->argv[*at], "idmpauto")) || *at + 1 + is_named >= call->argc)
        return OPTION_OTHER;
    const char *fault = NULL;
    if (request->producer.len) fault = "IDMP/IDMPAUTO specified multiple times";
    else if (!(request->producer = call->argv[++*at]).len)
        fault = is_named ? "IDMP requires a non-empty producer ID"
                         : "IDMPAUTO requires a non-empty producer ID";
    else if (is_named && !(request->message = call->argv[++*at]).len)
        fault = "IDMP requires a non-empty idempotent ID";
    if (fault) reply_error(call->reply, "ERR syntax error, %s", fault);
    return fault ? OPTION_REFUSED : OPTION_TAKEN;
}

static bool parse_new_id(AddRequest *request, Call *call, Str text) {
    bool is_open = text.len > 2 && str_equal(str_skip(text, text.len - 2), STR("-*")) &&
                   !memchr(text.ptr, '-', text.len - 2);
    request->id_kind = is_open ? ID_TIME_GIVEN : ID_GIVEN;
    if (!call_parse_id(call, is_open ? str_head(text, text.len - 2) : text, &request->id))
        return false;
    return !request->producer.len || is_replay(call) ||
           call_refuse(call,
                       "ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs");
}

static bool parse_request(AddRequest *request, Call *call) {
    size_t at = 2;
    for (; at < call->argc && !is_symbol(call->argv[at], '*'); at++) {
        OptionResult result = trim_take_option(&request->trimming, call, &at);
        if (result == OPTION_OTHER) result = take_producer(request, call, &at);
        if (result == OPTION_REFUSED) return false;
        if (result == OPTION_TAKEN) continue;
        if (str_is(call->argv[at], "nomkstream")) request->must_exist = true;
        else if (parse_new_id(request, call, call->argv[at])) break;
        else return false;
    }
    if (!trim_finish_options(&request->trimming, call, false)) return false;
    if (at + 3 > call->argc || (call->argc - at) % 2 == 0) {
        call_arity_error(call);
        return false;
    }
    request->fields = call->argv + at + 1;
    request->pairs = (call->argc - at) / 2;
    if (request->id_kind != ID_GIVEN || !id_is_zero(request->id)) return true;
    reply_error(call->reply, "ERR The ID specified in XADD must be greater than 0-0");
    return false;
}

/* Settles the new entry's id, or returns why there can be no such entry. */
static const char *choose_id(AddRequest *request, StreamId last) {
    if (id_equal(last, ID_MAX))
        return "The stream has exhausted the last possible ID, unable to add more items";
    if (request->id_kind == ID_AUTOMATIC) {
        request->id = id_following(last, clock_now_ms());
    } else if (request->id_kind == ID_TIME_GIVEN && request->id.ms == last.ms) {
        request->id.seq = last.seq + 1;
    }
    if (!id_less(last, request->id))
        return "The ID specified in XADD is equal or smaller than the target stream top item";
    return stream_can_hold(request->fields, request->pairs) ? NULL
                                                            : "Elements are too large to be stored";
}

/* ---- Effects */

static void restate_entry(const Edit *edit, const AddRequest *request, bool with_trim) {
    const Stream *stream = as_stream(&edit->value);
    RefPolicy refs = request->trimming.trim.refs;
    size_t trim_words = with_trim ? restate_trim_words(stream, refs) : 0;
    effects_begin(edit->entry.db, 3 + trim_words + 2 * request->pairs);
    effects_word(STR("XADD"));
    effects_word(edit->entry.key.name);
    if (with_trim) restate_trim(stream, refs);
    restate_id(request->id);
    for (size_t i = 0; i < 2 * request->pairs; i++) effects_word(request->fields[i]);
}

static void restate_limits(const Edit *edit) {
    const Producers *producers = &as_stream(&edit->value)->producers;
    char duration[NUMBER_MAX_LEN], size[NUMBER_MAX_LEN];
    EFFECT(edit->entry.db, STR("XCFGSET"), edit->entry.key.name, STR("IDMP-DURATION"),
           (Str){duration, number_format(duration, producers->duration_s)}, STR("IDMP-MAXSIZE"),
           (Str){size, number_format(size, producers->max_messages)});
}

/* The limits came from settings, which a replay may not share, so the first message brings them. */
static void remember(Edit *edit, Str producer, Str message, StreamId id) {
    Producers *producers = &as_stream(&edit->value)->producers;
    char text[ID_MAX_LEN];
    if (producers->added == 0) restate_limits(edit);
    producers_forget_through(producers, producer, message);
    producers_remember(producers, producer, message, id);
    stream_recount(as_stream(&edit->value));
    EFFECT(edit->entry.db, STR("XIDMPRECORD"), edit->entry.key.name, producer, message,
           (Str){text, id_format(text, id)});
}

/* ---- XADD */

static void add(Call *call, Edit *edit, AddRequest *request) {
    Stream *stream = as_stream(&edit->value);
    const char *fault = choose_id(request, stream ? stream->last_id : ID_MIN);
    if (fault) {
        reply_error(call->reply, "ERR %s", fault);
        return;
    }
    if (!stream) value_promote(&edit->value, &(stream = stream_create())->large);
    stream_append(stream, request->id, request->fields, request->pairs);
    bool is_logged = call_own_effects(call), is_idempotent = request->producer.len;
    if (is_idempotent) { /* before a trim can take the entry */
        restate_entry(edit, request, false);
        remember(edit, request->producer, request->message, request->id);
    }
    reply_id(call->reply, request->id);
    edit_announce(edit, (Event){EVENT_STREAM, .name = "xadd"});
    bool trims = request->trimming.trim.kind && stream_trim(stream, &request->trimming.trim);
    if (trims) announce_deletion(edit, "xtrim");
    if (is_logged && !is_idempotent) restate_entry(edit, request, trims);
    else if (is_logged && trims) restate_xtrim(edit, request->trimming.trim.refs);
    edit_finish(edit);
}

/* The effect has the lowest id, so that it adds nothing where the message is forgotten. */
static void count_duplicate(Call *call, Edit *edit, const AddRequest *request, StreamId earlier) {
    as_stream(&edit->value)->producers.duplicates++;
    stream_recount(as_stream(&edit->value));
    reply_id(call->reply, earlier);
    announce_bookkeeping(edit, NULL);
    if (call_own_effects(call))
        EFFECT(call->db, STR("XADD"), call->argv[1], STR("IDMP"), request->producer,
               request->message, STR("0-1"), STR(""), STR(""));
}

static void add_once(Call *call, Edit *edit, AddRequest request) {
    MessageDigest digest;
    if (!request.message.len) {
        digest = producers_digest(request.fields, request.pairs);
        request.message = (Str){digest.bytes, sizeof digest.bytes};
    }
    Stream *stream = as_stream(&edit->value);
    const StreamId *earlier =
        stream ? producers_recall(&stream->producers, request.producer, request.message) : NULL;
    if (stream &&
        is_replay(call)) { /* Redis logs a new message with its id, and a duplicate with * */
        bool is_new = request.id_kind == ID_GIVEN && id_less(stream->last_id, request.id);
        earlier = is_new ? NULL : &stream->last_id;
    }
    if (earlier) count_duplicate(call, edit, &request, *earlier);
    else add(call, edit, &request);
}

/* XADD key [option ...] <* | id> field value ... */
static void xadd(Call *call) {
    AddRequest request = {0};
    Edit edit;
    if (!parse_request(&request, call) || !call_edit(call, 1, TYPE_STREAM, &edit)) return;
    if (request.must_exist && !edit.value.large) reply_null(call->reply);
    else if (request.producer.len) add_once(call, &edit, request);
    else add(call, &edit, &request);
}

/* Has replied when it returns NULL. */
static Stream *edit_existing(Call *call, Edit *edit) {
    if (!call_edit(call, 1, TYPE_STREAM, edit)) return NULL;
    if (!edit->value.large) reply_error(call->reply, "ERR no such key");
    return as_stream(&edit->value);
}

/* ---- XSETID */

typedef struct {
    StreamId last_id, max_deleted;
    int64_t added; /* -1 to leave it */
} History;

static bool parse_history(Call *call, History *history) {
    *history = (History){.added = -1};
    if (!call_parse_id(call, call->argv[2], &history->last_id)) return false;
    for (size_t i = 3; i < call->argc; i += 2) {
        bool has_value = i + 1 < call->argc;
        if (has_value && str_is(call->argv[i], "entriesadded")) {
            if (!call_parse_at_least(call, call->argv[i + 1], 0, &history->added,
                                     "ERR entries_added must be positive"))
                return false;
        } else if (has_value && str_is(call->argv[i], "maxdeletedid")) {
            if (!call_parse_id(call, call->argv[i + 1], &history->max_deleted)) return false;
            if (!id_less(history->last_id, history->max_deleted)) continue;
            reply_error(call->reply, "ERR The ID specified in XSETID is smaller than the provided "
                                     "max_deleted_entry_id");
            return false;
        } else {
            call_syntax_error(call);
            return false;
        }
    }
    return true;
}

static const char *contradiction(const History *history, const Stream *stream) {
    if (id_less(history->last_id, stream->max_deleted))
        return "The ID specified in XSETID is smaller than current max_deleted_entry_id";
    if (stream->length && id_less(history->last_id, stream_last(stream).id))
        return "The ID specified in XSETID is smaller than the target stream top item";
    if (history->added >= 0 && (uint64_t)history->added < stream->length)
        return "The entries_added specified in XSETID is smaller than the target stream length";
    return NULL;
}

/* XSETID key id [ENTRIESADDED count] [MAXDELETEDID id] */
static void xsetid(Call *call) {
    History history;
    Edit edit;
    Stream *stream = parse_history(call, &history) ? edit_existing(call, &edit) : NULL;
    if (!stream) return;
    const char *fault = contradiction(&history, stream);
    if (fault) {
        reply_error(call->reply, "ERR %s", fault);
        return;
    }
    stream_set_last_id(stream, history.last_id);
    if (history.added >= 0) stream->added = (uint64_t)history.added;
    if (!id_is_zero(history.max_deleted)) stream->max_deleted = history.max_deleted;
    reply_ok(call->reply);
    announce_bookkeeping(&edit, "xsetid");
    edit_finish(&edit);
}

/* ---- Idempotence */

typedef struct {
    const char *name, *unit;
    int64_t most, value; /* 0 until it is given */
} Limit;

static bool parse_limit(Call *call, Str text, Limit *limit) {
    if (limit->value) {
        reply_error(call->reply, "ERR %s specified multiple times", limit->name);
        return false;
    }
    if (!call_parse_integer(call, text, &limit->value)) return false;
    if (limit->value >= 1 && limit->value <= limit->most) return true;
    reply_error(call->reply, "ERR %s must be between 1 and %d %s", limit->name, (int)limit->most,
                limit->unit);
    return false;
}

/* XCFGSET key [IDMP-DURATION seconds] [IDMP-MAXSIZE count] */
static void xcfgset(Call *call) {
    Edit edit;
    Stream *stream = edit_existing(call, &edit);
    if (!stream) return;
    Limit duration = {"IDMP-DURATION", "seconds", PRODUCERS_MAX_DURATION_S, 0},
          size = {"IDMP-MAXSIZE", "entries", PRODUCERS_MAX_MESSAGES, 0};
    for (size_t i = 2; i < call->argc; i += 2) {
        Limit *limit = str_is(call->argv[i], duration.name) ? &duration : &size;
        if (i + 1 == call->argc || !str_is(call->argv[i], limit->name)) {
            call_syntax_error(call);
            return;
        }
        if (!parse_limit(call, call->argv[i + 1], limit)) return;
    }
    if (call->argc == 2) {
        reply_error(call->reply, "ERR At least one parameter must be specified");
        return;
    }
    Producers *producers = &stream->producers;
    producers_configure(producers,
                        duration.value ? (uint32_t)duration.value : producers->duration_s,
                        size.value ? (uint32_t)size.value : producers->max_messages);
    stream_recount(stream);
    reply_ok(call->reply);
    announce_bookkeeping(&edit, NULL);
    if (call_own_effects(call)) restate_limits(&edit);
    edit_finish(&edit);
}

/* XIDMPRECORD key producer message id */
static void xidmprecord(Call *call) {
    Str producer = call->argv[2], message = call->argv[3];
    StreamId id;
    if (!call_parse_id(call, call->argv[4], &id)) return;
    if (!producer.len || !message.len) {
        reply_error(call->reply, "ERR %s ID must be non-empty",
                    producer.len ? "idempotent" : "producer");
        return;
    }
    Edit edit;
    Stream *stream = edit_existing(call, &edit);
    if (!stream) return;
    const StreamId *earlier = producers_recall(&stream->producers, producer, message);
    if (is_replay(call)) earlier = NULL;
    if (!stream_find(stream, id, NULL)) {
        reply_error(call->reply, "ERR No such message in stream");
    } else if (earlier && !id_equal(*earlier, id)) {
        reply_error(call->reply,
                    "ERR IID already exists for this producer with a different stream ID");
    } else {
        if (!earlier) {
            call_own_effects(call);
            remember(&edit, producer, message, id);
            announce_bookkeeping(&edit, NULL);
        }
        reply_ok(call->reply);
        edit_finish(&edit);
    }
}

#define UPDATED_KEY KEYS(KEY_AT(1, KEY_RW | KEY_UPDATE))

static const CommandRow rows[] = {
    {"xadd", xadd, -5, CMD_WRITE | CMD_DENYOOM | CMD_FAST, ACL_STREAM, "5.0.0",
     "key [NOMKSTREAM] " REFS_SYNTAX " [IDMPAUTO pid | IDMP pid iid] [" TRIM_SYNTAX "] <* | id> "
     "<field value> ...",
     "Appends an entry to a stream, and may trim it.", UPDATED_KEY,
     .tips = "nondeterministic_output", PREFETCH(end)},
    {"xsetid", xsetid, -3, CMD_WRITE | CMD_DENYOOM | CMD_FAST, ACL_STREAM, "5.0.0",
     "key last-id [ENTRIESADDED entries-added:int] [MAXDELETEDID max-deleted-id]",
     "Sets the id that a stream's next entry must exceed, and its record of past entries.",
     UPDATED_KEY, PREFETCH(end)},
    {"xcfgset", xcfgset, -2, CMD_WRITE | CMD_FAST | CMD_UNEVEN, ACL_STREAM, "8.6.0",
     "key [IDMP-DURATION seconds:int] [IDMP-MAXSIZE count:int]",
     "Sets how much a stream remembers of idempotent producers. A change makes it forget all.",
     UPDATED_KEY, PREFETCH(head)},
    {"xidmprecord", xidmprecord, 5, CMD_WRITE | CMD_DENYOOM | CMD_FAST, ACL_STREAM, "8.6.2",
     "key pid iid stream-id", "Remembers an existing entry as an idempotent producer's message.",
     UPDATED_KEY},
};

void stream_add_commands_register(void) { command_register("stream", rows, COUNT_OF(rows)); }
