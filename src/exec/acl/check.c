/* Judging requests. One that passes costs a bit test, and for each key a comparison with the
 * patterns. Everything about a refusal is kept out of that way. */
#include "exec/acl/check.h"

#include "base/mem.h"
#include "exec/acl/log.h"
#include "exec/extension.h"

typedef struct {
    const Command *command;
    const Str *argv;
    size_t argc;
} Request;

typedef struct {
    DenialKind kind;
    size_t index; /* of the key or channel at fault */
} Ruling;

static Request request_of(const Call *call) {
    return (Request){call->command, call->argv, call->argc};
}

/* A command that only looks at a key's existence or size is content with either access. */
static unsigned access_for(unsigned key_flags) {
    return (key_flags & KEY_ACCESS ? ACCESS_READ : 0) |
           (key_flags & (KEY_UPDATE | KEY_INSERT | KEY_DELETE) ? ACCESS_WRITE : 0);
}

/* Such a request fails by its own error, before it touches any key. */
static COLD bool has_bad_key_count(const Request *request) {
    const KeySpec *specs = request->command->row.keys;
    for (const KeySpec *spec = specs; spec < specs + COMMAND_MAX_KEY_SPECS; spec++) {
        KeyRange keys = command_key_range(spec, request->argv, request->argc);
        if (spec->kind == SPEC_COUNTED && keys.first >= keys.end) return true;
    }
    return false;
}

/* These return the index of the first argument that is forbidden, or 0. */

static COLD size_t forbidden_found_key(const PatternSet *patterns, const Request *request) {
    Places keys = {0};
    command_list_keys(request->command, request->argv, request->argc, &keys);
    size_t index = 0;
    for (size_t i = 0; !index && i < keys.count; i++)
        if (!acl_patterns_match(patterns, request->argv[keys.all[i].index],
                                access_for(keys.all[i].flags)))
            index = keys.all[i].index;
    mem_free(keys.all);
    return index;
}

ALWAYS_INLINE size_t forbidden_key(const PatternSet *patterns, const Request *request) {
    const CommandRow *row = &request->command->row;
    const Str *argv = request->argv;
    if (UNLIKELY(request->command->find_keys)) return forbidden_found_key(patterns, request);
    for (const KeySpec *spec = row->keys; spec < row->keys + COMMAND_MAX_KEY_SPECS && spec->kind;
         spec++) {
        unsigned flags = spec->flags;
        if (UNLIKELY(flags & KEY_NOT_KEY)) continue;
        if (flags & KEY_VARIABLE) flags = row->key_flags(argv, request->argc);
        KeyRange keys = command_key_range(spec, argv, request->argc);
        for (size_t i = keys.first; i < keys.end; i += keys.step)
            if (UNLIKELY(!acl_patterns_match(patterns, argv[i], access_for(flags))))
                return has_bad_key_count(request) ? 0 : i;
    }
    size_t found = UNLIKELY(row->find_key) ? row->find_key(argv, request->argc) : 0;
    if (LIKELY(!found)) return 0;
    const KeySpec *last = row->keys + COMMAND_MAX_KEY_SPECS - 1;
    while (!last->kind) last--;
    return acl_patterns_match(patterns, argv[found], access_for(last->flags)) ? 0 : found;
}

static COLD size_t forbidden_found_channel(const PatternSet *patterns, const Request *request) {
    const Command *command = request->command;
    Places found = {0};
    command->extension->find_channels(command, request->argv, request->argc, &found);
    size_t index = 0;
    for (size_t i = 0; !index && i < found.count; i++)
        if (!acl_patterns_allow_channel(patterns, request->argv[found.all[i].index],
                                        found.all[i].flags & PLACE_PATTERN))
            index = found.all[i].index;
    mem_free(found.all);
    return index;
}

static size_t forbidden_channel(const PatternSet *patterns, const Request *request) {
    ChannelUse use = request->command->row.channels;
    if (use == CHANNELS_ASKED) return forbidden_found_channel(patterns, request);
    for (size_t i = 1; i < (use == CHANNEL_FIRST ? 2 : request->argc); i++)
        if (!acl_patterns_allow_channel(patterns, request->argv[i], use == CHANNEL_PATTERNS))
            return i;
    return 0;
}

ALWAYS_INLINE Ruling judge_by(const Selector *selector, const Request *request) {
    const Command *command = request->command;
    if (UNLIKELY(
            !acl_command_set_allows(&selector->commands, command, request->argv, request->argc)))
        return (Ruling){DENIED_COMMAND, 0};
    size_t index = selector->keys.allows_all ? 0 : forbidden_key(&selector->keys, request);
    if (UNLIKELY(index)) return (Ruling){DENIED_KEY, index};
    index = UNLIKELY(command->row.channels) ? forbidden_channel(&selector->channels, request) : 0;
    return (Ruling){index ? DENIED_CHANNEL : DENIED_NOTHING, index};
}

/* A refusal is that of the selector that came nearest to allowing the request. */
ALWAYS_INLINE Ruling judge(const Rules *rules, const Request *request) {
    Ruling nearest = {DENIED_COMMAND, 0};
    for (size_t i = 0; i < rules->selector_count; i++) {
        Ruling ruling = judge_by(&rules->selectors[i], request);
        if (LIKELY(!ruling.kind)) return ruling;
        if (ruling.kind > nearest.kind ||
            (ruling.kind == nearest.kind && ruling.index > nearest.index))
            nearest = ruling;
    }
    return nearest;
}

/* ---- Refusals ---- */

static const char *noun_for(Ruling ruling) { return ruling.kind == DENIED_KEY ? "key" : "channel"; }

static Str object_of(const Request *request, Ruling ruling) {
    return ruling.index ? request->argv[ruling.index] : str_from(request->command->row.name);
}

static void explain(const User *user, const Request *request, Ruling ruling, Buf *out) {
    bool is_command = ruling.kind == DENIED_COMMAND;
    buf_printf(out, "User %.*s has no permissions to %s the '", STR_ARG(user->name),
               is_command ? "run" : "access");
    buf_append(out, object_of(request, ruling));
    buf_printf(out, "' %s", is_command ? "command" : noun_for(ruling));
}

static COLD bool refuse(const Call *call, Ruling ruling, AclRoute route, Buf *error) {
    static const char *const changes[] = {
        [DENIED_COMMAND] = "execute the command or subcommand",
        [DENIED_KEY] = "touch the specified keys",
        [DENIED_CHANNEL] = "access one of the channels used as arguments",
    };
    const User *user = call->client->user;
    Request request = request_of(call);
    acl_log_add(call->client, ruling.kind, route == ROUTE_SCRIPT, user->name,
                object_of(&request, ruling));
    buf_append(error, route == ROUTE_SCRIPT ? STR("ERR ACL failure in script: ") : STR("NOPERM "));
    if (route == ROUTE_EXEC)
        buf_printf(error,
                   "ACLs rules changed between the moment the transaction was accumulated and the "
                   "EXEC call. This command is no longer allowed for the following reason: no "
                   "permission to %s",
                   changes[ruling.kind]);
    else if (ruling.kind == DENIED_COMMAND) explain(user, &request, ruling, error);
    else buf_printf(error, "No permissions to access a %s", noun_for(ruling));
    return false;
}

static COLD bool reply_refusal(Call *call, Buf *error) {
    reply_error(call->reply, "%s", buf_cstr(error));
    buf_free(error);
    return false;
}

/* ---- Questions ---- */

FLATTEN bool acl_judge_restricted(const Call *call, AclRoute route, Buf *error) {
    Request request = request_of(call);
    Ruling ruling = judge(&call->client->user->rules, &request);
    return LIKELY(!ruling.kind) || refuse(call, ruling, route, error);
}

bool acl_check_restricted(Call *call, AclRoute route) {
    Buf error = {0};
    return acl_judge_restricted(call, route, &error) || reply_refusal(call, &error);
}

bool acl_check_dry_run(const User *user, const Command *command, const Str *argv, size_t argc,
                       Buf *why) {
    Request request = {command, argv, argc};
    Ruling ruling = judge(&user->rules, &request);
    if (ruling.kind && why) explain(user, &request, ruling, why);
    return !ruling.kind;
}

bool acl_would_permit(const Client *client, const Command *command, const Str *argv, size_t argc) {
    return !(client->mode & MODE_RESTRICTED) ||
           acl_check_dry_run(client->user, command, argv, argc, NULL);
}

static size_t first_unmatched(const PatternSet *patterns, const Call *call, KeyRange keys,
                              unsigned access) {
    for (size_t i = keys.first; i < keys.end; i += keys.step)
        if (!acl_patterns_match(patterns, call->argv[i], access)) return i;
    return 0;
}

bool acl_check_keys(Call *call, size_t first, size_t count, unsigned key_flags) {
    if (!(call->client->mode & MODE_RESTRICTED)) return true;
    const Rules *rules = &call->client->user->rules;
    Request request = request_of(call);
    Ruling ruling = {DENIED_KEY, first};
    for (size_t i = 0; i < rules->selector_count; i++) {
        if (judge_by(&rules->selectors[i], &request).kind) continue;
        ruling.index = first_unmatched(&rules->selectors[i].keys, call,
                                       (KeyRange){first, first + count, 1}, access_for(key_flags));
        if (!ruling.index) return true;
    }
    Buf error = {0};
    refuse(call, ruling, ROUTE_DIRECT, &error);
    return reply_refusal(call, &error);
}

typedef bool KeyTest(const PatternSet *keys, Str name, unsigned access);

/* Whether some selector's keys pass the test. If there is a request, it must allow that too. */
static bool may_read(const Client *client, const Request *request, KeyTest *test, Str name) {
    if (!(client->mode & MODE_RESTRICTED)) return true;
    const Rules *rules = &client->user->rules;
    for (size_t i = 0; i < rules->selector_count; i++)
        if (test(&rules->selectors[i].keys, name, ACCESS_READ) &&
            (!request || !judge_by(&rules->selectors[i], request).kind))
            return true;
    return false;
}

bool acl_call_may_read_all(const Call *call) {
    Request request = request_of(call);
    return may_read(call->client, &request, acl_patterns_cover, STR(""));
}

bool acl_may_read_key(const Client *client, Str key) {
    return may_read(client, NULL, acl_patterns_match, key);
}

bool acl_may_read_prefix(const Client *client, Str prefix) {
    return may_read(client, NULL, acl_patterns_cover, prefix);
}
