/* Deleting a stream's entries: by trimming, by id, and on acknowledgement. */
#include "base/number.h"
#include "commands/families.h"
#include "commands/stream/prefetch.h"
#include "commands/stream/restate.h"
#include "commands/stream/trim.h"

/* XTRIM key <MAXLEN | MINID> [= | ~] threshold [LIMIT count] [policy] */
static void xtrim(Call *call) {
    TrimOptions options = {0};
    for (size_t at = 2; at < call->argc; at++) {
        OptionResult result = trim_take_option(&options, call, &at);
        if (result == OPTION_OTHER) call_syntax_error(call);
        if (result != OPTION_TAKEN) return;
    }
    Edit edit;
    if (!trim_finish_options(&options, call, true) || !call_edit(call, 1, TYPE_STREAM, &edit))
        return;
    uint64_t deleted = edit.value.large ? stream_trim(as_stream(&edit.value), &options.trim) : 0;
    reply_integer(call->reply, (int64_t)deleted);
    if (deleted) announce_deletion(&edit, "xtrim");
    if (deleted && call_own_effects(call)) restate_xtrim(&edit, options.trim.refs);
    edit_finish(&edit);
}

/* XDEL key id ... */
static void xdel(Call *call) {
    Edit edit;
    if (!call_edit(call, 1, TYPE_STREAM, &edit)) return;
    Stream *stream = as_stream(&edit.value);
    IdList list;
    if (!call_parse_id_list(call, call->argv + 2, stream ? call->argc - 2 : 0, &list)) return;
    int64_t deleted = 0;
    for (size_t i = 0; i < list.count; i++) deleted += stream_delete(stream, list.ids[i]);
    id_list_free(&list);
    reply_integer(call->reply, deleted);
    if (deleted) announce_deletion(&edit, "xdel");
    edit_finish(&edit);
}

/* ---- With a policy, and an answer for each id */

typedef struct {
    RefPolicy refs;
    const Str *ids;
    size_t count;
} Deletion;

enum { FATE_MISSING = -1, FATE_DELETED = 1, FATE_SPARED = 2 };

static bool take_ids(Deletion *deletion, Call *call, size_t *at) {
    int64_t count;
    if (!number_parse(call->argv[++*at], &count) || count < 1) {
        reply_error(call->reply, "ERR Number of IDs must be a positive integer");
        return false;
    }
    if ((size_t)count >= call->argc - *at) {
        reply_error(call->reply, "ERR The `numids` parameter must match the number of arguments");
        return false;
    }
    deletion->ids = call->argv + *at + 1;
    deletion->count = (size_t)count;
    *at += deletion->count;
    return true;
}

static bool parse_deletion(Deletion *deletion, Call *call, size_t at) {
    *deletion = (Deletion){0};
    for (bool has_refs = false; at < call->argc; at++) {
        if (at + 1 < call->argc && str_is(call->argv[at], "ids")) {
            if (!take_ids(deletion, call, &at)) return false;
        } else if (!has_refs && ref_policy_parse(call->argv[at], &deletion->refs)) {
            has_refs = true;
        } else {
            call_syntax_error(call);
            return false;
        }
    }
    return true;
}

static void reply_all_missing(Reply *reply, size_t count) {
    reply_array(reply, count);
    while (count--) reply_integer(reply, FATE_MISSING);
}

/* What has become of the ids, which is logged as XACK and XDEL. */
typedef struct {
    IdList acknowledged, deleted;
    bool drops_references;
} Outcome;

/* Logs what DELREF is about to do. */
static void note_references(const Edit *edit, StreamId id, Outcome *outcome) {
    CowCursor cursor;
    COW_EACH (Group, group, &cursor, &as_stream(&edit->value)->groups) {
        if (!pending_find(group, id)) continue;
        restate_acknowledged(edit, group->name, &id, 1);
        outcome->drops_references = true;
    }
}

/* With a group, only what it has pending counts, and counts even if it is gone already. */
static int delete_one(Edit *edit, Group *group, RefPolicy refs, StreamId id, Outcome *outcome) {
    Stream *stream = as_stream(&edit->value);
    if (group && !pending_remove(stream, group, id)) return FATE_MISSING;
    if (group) id_list_add(&outcome->acknowledged, id);
    if (refs == REFS_DELETE) note_references(edit, id, outcome);
    if (!groups_let_go(stream, refs, id)) return FATE_SPARED;
    if (!stream_delete(stream, id)) return group ? FATE_DELETED : FATE_MISSING;
    id_list_add(&outcome->deleted, id);
    return FATE_DELETED;
}

static void delete_each(Call *call, Edit *edit, Group *group, const Deletion *deletion) {
    IdList list;
    if (!call_parse_id_list(call, deletion->ids, deletion->count, &list)) return;
    call_own_effects(call);
    Outcome outcome;
    outcome.drops_references = false;
    id_list_init(&outcome.acknowledged);
    id_list_init(&outcome.deleted);
    reply_array(call->reply, list.count);
    for (size_t i = 0; i < list.count; i++)
        reply_integer(call->reply, delete_one(edit, group, deletion->refs, list.ids[i], &outcome));
    id_list_free(&list);
    restate_acknowledged(edit, call->argv[2], outcome.acknowledged.ids, outcome.acknowledged.count);
    restate_deleted(edit, &outcome.deleted);
    if (outcome.deleted.count) announce_deletion(edit, "xdel");
    else if (outcome.acknowledged.count || outcome.drops_references)
        announce_bookkeeping(edit, NULL);
    id_list_free(&outcome.acknowledged);
    id_list_free(&outcome.deleted);
    edit_finish(edit);
}

/* XDELEX key [policy] IDS count id ... */
static void xdelex(Call *call) {
    Edit edit;
    Deletion deletion;
    if (!call_edit(call, 1, TYPE_STREAM, &edit) || !parse_deletion(&deletion, call, 2)) return;
    if (edit.value.large) delete_each(call, &edit, NULL, &deletion);
    else reply_all_missing(call->reply, deletion.count);
}

/* XACKDEL key group [policy] IDS count id ... */
static void xackdel(Call *call) {
    Edit edit;
    Deletion deletion;
    if (!call_edit_counted(call, 1, &edit) || !parse_deletion(&deletion, call, 3)) return;
    Group *group = call_group(call, &edit);
    if (group) delete_each(call, &edit, group, &deletion);
    else reply_all_missing(call->reply, deletion.count);
}

#define SHORTENED_KEY KEYS(KEY_AT(1, KEY_RW | KEY_DELETE))

static const CommandRow rows[] = {
    {"xtrim", xtrim, -4, CMD_WRITE, ACL_STREAM, "5.0.0", "key " TRIM_SYNTAX " " REFS_SYNTAX,
     "Deletes a stream's oldest entries, down to a length or up to an id.", SHORTENED_KEY,
     .tips = "nondeterministic_output", PREFETCH(end)},
    {"xdel", xdel, -3, CMD_WRITE | CMD_FAST, ACL_STREAM, "5.0.0", "key id ...",
     "Deletes entries from a stream.", SHORTENED_KEY, PREFETCH(entry)},
    {"xdelex", xdelex, -5, CMD_WRITE | CMD_FAST | CMD_UNEVEN, ACL_STREAM, "8.2.0",
     "key " REFS_SYNTAX " IDS numids:int id ...",
     "Deletes entries, with a say in what becomes of groups' references to them.", SHORTENED_KEY},
    {"xackdel", xackdel, -6, CMD_WRITE | CMD_FAST | CMD_UNEVEN, ACL_STREAM, "8.2.0",
     "key group " REFS_SYNTAX " IDS numids:int id ...",
     "Acknowledges pending entries, and deletes them as XDELEX does.",
     KEYS(KEY_AT(1, KEY_RW | KEY_UPDATE | KEY_DELETE)), PREFETCH(pending)},
};

void stream_delete_commands_register(void) { command_register("stream", rows, COUNT_OF(rows)); }
