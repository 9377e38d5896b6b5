/* COMMAND, with which clients read the command table. */
#include "exec/introspection.h"

#include "base/glob.h"
#include "base/mem.h"
#include "exec/acl/command_set.h"
#include "exec/command_walk.h"
#include "exec/describe.h"
#include "exec/extension.h"
#include "exec/help.h"

static bool is_shown(const Command *command) {
    return command && !(command->extension && command->extension->is_internal);
}

static const Command *find_shown(Str full_name) {
    const Command *command = command_find_by_full_name(full_name);
    return is_shown(command) ? command : NULL;
}

static size_t count_shown(void) {
    size_t count = 0;
    for (const Command *each = command_first(); each; each = each->next) count += is_shown(each);
    return count;
}

/* COMMAND COUNT */
static void count(Call *call) { reply_integer(call->reply, (int64_t)count_shown()); }

/* COMMAND, and COMMAND INFO [name ...] */
static void info(Call *call) {
    if (call->argc <= 2) {
        reply_array(call->reply, count_shown());
        for (const Command *each = command_first(); each; each = each->next)
            if (is_shown(each)) describe_info(call->reply, each);
        return;
    }
    reply_array(call->reply, call->argc - 2);
    for (size_t i = 2; i < call->argc; i++) {
        const Command *command = find_shown(call->argv[i]);
        if (command) describe_info(call->reply, command);
        else reply_null(call->reply);
    }
}

/* COMMAND DOCS [name ...] */
static void docs(Call *call) {
    if (call->argc == 2) {
        reply_map(call->reply, count_shown());
        for (const Command *each = command_first(); each; each = each->next)
            if (is_shown(each)) describe_docs(call->reply, each);
        return;
    }
    size_t known = 0;
    for (size_t i = 2; i < call->argc; i++) known += find_shown(call->argv[i]) != NULL;
    reply_map(call->reply, known);
    for (size_t i = 2; i < call->argc; i++) {
        const Command *command = find_shown(call->argv[i]);
        if (command) describe_docs(call->reply, command);
    }
}

/* ---- COMMAND LIST */

typedef bool Filter(const Command *command, Str argument);

static bool is_any(UNUSED const Command *command, UNUSED Str nothing) { return true; }

static bool is_from_module(const Command *command, Str module) {
    return command->extension && str_is(module, command->extension->module);
}

static bool is_in_category(const Command *command, Str category) {
    return command->row.categories & acl_category_named(category);
}

static bool is_named_like(const Command *command, Str pattern) {
    return glob_match_nocase(pattern, str_from(command->row.name));
}

static void reply_names(Reply *reply, Filter *filter, Str argument) {
    size_t matches = 0;
    for (const Command *each = command_first(); each; each = command_following(each))
        matches += is_shown(each) && filter(each, argument);
    reply_array(reply, matches);
    for (const Command *each = command_first(); each; each = command_following(each))
        if (is_shown(each) && filter(each, argument)) reply_bulk_text(reply, each->row.name);
}

/* COMMAND LIST [FILTERBY <MODULE name | ACLCAT category | PATTERN pattern>] */
static void list(Call *call) {
    const Str *argv = call->argv;
    Str kind = call->argc == 5 && str_is(argv[2], "filterby") ? argv[3] : STR("");
    if (call->argc == 2) reply_names(call->reply, is_any, STR(""));
    else if (str_is(kind, "module")) reply_names(call->reply, is_from_module, argv[4]);
    else if (str_is(kind, "aclcat")) reply_names(call->reply, is_in_category, argv[4]);
    else if (!str_is(kind, "pattern")) call_syntax_error(call);
    else if (call_check_pattern(call, argv[4])) reply_names(call->reply, is_named_like, argv[4]);
}

/* ---- COMMAND GETKEYS */

/* Returns NULL or the error. */
static const char *find_keys(const Command *command, const Str *argv, size_t argc, Places *keys) {
    if (!is_shown(command)) return "Invalid command specified";
    const KeySpec *specs = command->row.keys;
    if (!specs[0].kind || specs[0].flags & KEY_NOT_KEY) return "The command has no key arguments";
    if (!command_accepts(command, argc)) return "Invalid number of arguments specified for command";
    bool is_valid = command_list_keys(command, argv, argc, keys);
    if (command->extension && keys->count == 0)
        is_valid = command->row.flags & CMD_NO_MANDATORY_KEYS;
    return is_valid ? NULL : "Invalid arguments specified for command";
}

static void reply_keys(Call *call, bool with_flags) {
    const Str *argv = call->argv + 2;
    size_t argc = call->argc - 2;
    Places keys = {0};
    const char *error = find_keys(command_resolve(argv, argc), argv, argc, &keys);
    if (error) reply_error(call->reply, "ERR %s", error);
    else reply_array(call->reply, keys.count);
    for (size_t i = 0; !error && i < keys.count; i++) {
        if (with_flags) reply_array(call->reply, 2);
        reply_bulk(call->reply, argv[keys.all[i].index]);
        if (with_flags) describe_key_flags(call->reply, keys.all[i].flags);
    }
    mem_free(keys.all);
}

/* COMMAND GETKEYS command [arg ...] */
static void getkeys(Call *call) { reply_keys(call, false); }

/* COMMAND GETKEYSANDFLAGS command [arg ...] */
static void getkeysandflags(Call *call) { reply_keys(call, true); }

enum { ANY_TIME = CMD_LOADING | CMD_STALE };

#define UNORDERED "nondeterministic_output_order"

static const CommandRow rows[] = {
    {"command", info, -1, ANY_TIME, ACL_CONNECTION, "2.8.13", "",
     "Gives the arity, flags and key positions of every command.", NO_KEYS, .tips = UNORDERED},
    {"command|count", count, 2, ANY_TIME, ACL_CONNECTION, "2.8.13", "",
     "Counts the commands, leaving out subcommands.", NO_KEYS},
    {"command|info", info, -2, ANY_TIME, ACL_CONNECTION, "2.8.13", "[command-name ...]",
     "Gives the arity, flags and key positions of the named commands, or of all.", NO_KEYS,
     .tips = UNORDERED},
    {"command|docs", docs, -2, ANY_TIME, ACL_CONNECTION, "7.0.0", "[command-name ...]",
     "Gives the summary and arguments of the named commands, or of all.", NO_KEYS,
     .tips = UNORDERED},
    {"command|list", list, -2, ANY_TIME, ACL_CONNECTION, "7.0.0",
     "[FILTERBY <MODULE module-name | ACLCAT category | PATTERN pattern:pattern>]",
     "Names the commands and subcommands.", NO_KEYS, .tips = UNORDERED},
    {"command|getkeys", getkeys, -3, ANY_TIME, ACL_CONNECTION, "2.8.13", "command [arg ...]",
     "Picks out the keys of a request, without running it.", NO_KEYS},
    {"command|getkeysandflags", getkeysandflags, -3, ANY_TIME, ACL_CONNECTION, "7.0.0",
     "command [arg ...]", "Picks out the keys of a request, and says what it would do to each.",
     NO_KEYS},
    {"command|help", help_command, 2, ANY_TIME, ACL_CONNECTION, "5.0.0", "",
     "Lists the subcommands.", NO_KEYS},
};

void introspection_register(void) { command_register("server", rows, COUNT_OF(rows)); }
