/* XGROUP: making and removing consumer groups and their consumers. */
#include "commands/families.h"
#include "commands/stream/call.h"
#include "commands/stream/prefetch.h"
#include "exec/help.h"

enum { KEY_ARGUMENT = 2, GROUP_ARGUMENT = 3, LAST_ARGUMENT = 4 };

typedef struct {
    bool makes_stream;
    int64_t entries_read;
} GroupOptions;

static bool parse_options(Call *call, bool may_make_stream, GroupOptions *options) {
    *options = (GroupOptions){.entries_read = ENTRIES_READ_UNKNOWN};
    for (size_t i = LAST_ARGUMENT + 1; i < call->argc; i++) {
        if (may_make_stream && str_is(call->argv[i], "mkstream")) {
            options->makes_stream = true;
        } else if (i + 1 == call->argc || !str_is(call->argv[i], "entriesread")) {
            call_subcommand_error(call);
            return false;
        } else if (!call_parse_at_least(call, call->argv[++i], -1, &options->entries_read,
                                        "ERR value for ENTRIESREAD must be positive or -1")) {
            return false;
        }
    }
    return true;
}

static bool open_stream(Call *call, Edit *edit, bool may_be_missing) {
    if (!call_edit(call, KEY_ARGUMENT, TYPE_STREAM, edit)) return false;
    if (edit->value.large || may_be_missing) return true;
    reply_error(call->reply,
                "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may "
                "want to use the MKSTREAM option to create an empty stream automatically.");
    return false;
}

/* Has replied when it returns NULL. */
static Group *open_group(Call *call, Edit *edit) {
    if (!open_stream(call, edit, false)) return NULL;
    Group *group = group_edit(as_stream(&edit->value), call->argv[GROUP_ARGUMENT]);
    if (!group) call_missing_group(call, call->argv[KEY_ARGUMENT], call->argv[GROUP_ARGUMENT]);
    return group;
}

static bool check_option_count(Call *call, size_t most) {
    bool fits = call->argc <= LAST_ARGUMENT + 1 + most;
    if (!fits) call_subcommand_error(call);
    return fits;
}

static void place(Group *group, const Stream *stream, StreamId id, int64_t entries_read) {
    bool is_excessive = entries_read >= 0 && (uint64_t)entries_read > stream->added;
    group->last_id = id;
    group->entries_read = is_excessive ? (int64_t)stream->added : entries_read;
}

static void commit(Edit *edit, const char *event_name) {
    announce_bookkeeping(edit, event_name);
    edit_finish(edit);
}

/* XGROUP CREATE key group <id | $> [MKSTREAM] [ENTRIESREAD count] */
static void create(Call *call) {
    GroupOptions options;
    Edit edit;
    if (!parse_options(call, true, &options) || !open_stream(call, &edit, options.makes_stream) ||
        !check_option_count(call, 3))
        return;
    Stream *stream = as_stream(&edit.value);
    Str name = call->argv[GROUP_ARGUMENT], start = call->argv[LAST_ARGUMENT];
    StreamId id = stream ? stream->last_id : ID_MIN;
    if (!is_symbol(start, '$') && !call_parse_id(call, start, &id)) return;
    if (stream && group_find(stream, name)) {
        reply_error(call->reply, "BUSYGROUP Consumer Group name already exists");
        return;
    }
    bool is_new = !stream;
    if (is_new) value_promote(&edit.value, &(stream = stream_create())->large);
    place(group_create(stream, name), stream, id, options.entries_read);
    reply_ok(call->reply);
    if (is_new) edit_commit(&edit, "xgroup-create");
    else commit(&edit, "xgroup-create");
}

/* XGROUP SETID key group <id | $> [ENTRIESREAD count] */
static void setid(Call *call) {
    GroupOptions options;
    Edit edit;
    Group *group = parse_options(call, false, &options) ? open_group(call, &edit) : NULL;
    if (!group || !check_option_count(call, 2)) return;
    const Stream *stream = as_stream(&edit.value);
    Str start = call->argv[LAST_ARGUMENT];
    StreamId id = stream->last_id;
    if (!is_symbol(start, '$') && !call_parse_position(call, start, &id)) return;
    place(group, stream, id, options.entries_read);
    reply_ok(call->reply);
    commit(&edit, "xgroup-setid");
}

/* XGROUP DESTROY key group */
static void destroy(Call *call) {
    Edit edit;
    if (!open_stream(call, &edit, false)) return;
    bool existed = group_destroy(as_stream(&edit.value), call->argv[GROUP_ARGUMENT]);
    reply_integer(call->reply, existed);
    if (existed) announce_to_readers(&edit, "xgroup-destroy");
    edit_finish(&edit);
}

/* XGROUP CREATECONSUMER key group consumer */
static void createconsumer(Call *call) {
    Edit edit;
    Group *group = open_group(call, &edit);
    if (!group) return;
    bool is_new = !consumer_edit(group, call->argv[LAST_ARGUMENT]);
    call_own_effects(call);
    if (is_new) consumer_arrive(&edit, group, call->argv[LAST_ARGUMENT]);
    reply_integer(call->reply, is_new);
    edit_finish(&edit);
}

/* XGROUP DELCONSUMER key group consumer */
static void delconsumer(Call *call) {
    Edit edit;
    Group *group = open_group(call, &edit);
    if (!group) return;
    Consumer *consumer = consumer_edit(group, call->argv[LAST_ARGUMENT]);
    reply_integer(call->reply, consumer ? (int64_t)consumer->pending.count : 0);
    if (!consumer) return;
    consumer_delete(as_stream(&edit.value), group, consumer);
    commit(&edit, "xgroup-delconsumer");
}

static const CommandRow rows[] = {
    {"xgroup", NULL, -2, 0, 0, "5.0.0", "", "Manages a stream's consumer groups.", NO_KEYS},
    {"xgroup|create", create, -5, CMD_WRITE | CMD_DENYOOM, ACL_STREAM, "5.0.0",
     "key group <id | $> [MKSTREAM] [ENTRIESREAD entries-read:int]",
     "Makes a group that will read the entries after an id.", KEYS(KEY_AT(2, KEY_RW | KEY_INSERT)),
     PREFETCH(group)},
    {"xgroup|setid", setid, -5, CMD_WRITE, ACL_STREAM, "5.0.0",
     "key group <id | $> [ENTRIESREAD entries-read:int]", "Moves a group to another id.",
     KEYS(KEY_AT(2, KEY_RW | KEY_UPDATE)), PREFETCH(group)},
    {"xgroup|destroy", destroy, 4, CMD_WRITE, ACL_STREAM, "5.0.0", "key group",
     "Removes a group, with its consumers and its list of pending entries.",
     KEYS(KEY_AT(2, KEY_RW | KEY_DELETE)), PREFETCH(group)},
    {"xgroup|createconsumer", createconsumer, 5, CMD_WRITE | CMD_DENYOOM, ACL_STREAM, "6.2.0",
     "key group consumer", "Adds a consumer to a group.", KEYS(KEY_AT(2, KEY_RW | KEY_INSERT)),
     PREFETCH(group)},
    {"xgroup|delconsumer", delconsumer, 5, CMD_WRITE, ACL_STREAM, "5.0.0", "key group consumer",
     "Removes a consumer, whose entries are then no longer pending.",
     KEYS(KEY_AT(2, KEY_RW | KEY_DELETE)), PREFETCH(group)},
    {"xgroup|help", help_command, 2, CMD_LOADING | CMD_STALE, ACL_STREAM, "5.0.0", "",
     "Lists the subcommands.", NO_KEYS},
};

void stream_group_commands_register(void) { command_register("stream", rows, COUNT_OF(rows)); }
