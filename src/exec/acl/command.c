/* The ACL command. */
#include "exec/acl/command.h"

#include "base/random.h"
#include "exec/acl/absent.h"
#include "exec/acl/check.h"
#include "exec/acl/file.h"
#include "exec/acl/log.h"
#include "exec/help.h"

enum { DEFAULT_LOG_ENTRIES = 10, DEFAULT_PASSWORD_BITS = 256, MAX_PASSWORD_BITS = 4096 };

/* Replies with the text from `start` on, and empties it. */
static void reply_and_clear(Reply *reply, Buf *text, size_t start) {
    reply_bulk(reply, str_skip(buf_str(text), MIN(start, text->len)));
    text->len = 0;
}

static bool check_one_option(Call *call) {
    if (call->argc > 3) call_subcommand_error(call);
    return call->argc <= 3;
}

/* ---- Changing users ---- */

static void reply_rule_error(Reply *reply, RuleError *error) {
    Buf text = {0};
    acl_rules_explain(error, &text);
    reply_error(reply, "ERR %s", buf_cstr(&text));
    buf_free(&text);
}

/* ACL SETUSER username [rule ...] */
static void setuser(Call *call) {
    Str name = call->argv[2];
    if (name.len == 0 || !acl_is_one_word(name)) {
        reply_error(call->reply, "ERR " ACL_USERNAME_ERROR);
        return;
    }
    const User *user = acl_find_user(name);
    Rules rules = user ? acl_rules_copy(&user->rules) : acl_rules_closed();
    RuleError error;
    if (acl_rules_apply(&rules, call->argv + 3, call->argc - 3, &error)) {
        reply_ok(call->reply);
        acl_users_set(name, rules);
    } else {
        reply_rule_error(call->reply, &error);
        acl_rules_free(&rules);
    }
}

/* ACL DELUSER username ... */
static void deluser(Call *call) {
    for (size_t i = 2; i < call->argc; i++) {
        if (acl_find_user(call->argv[i]) != acl_default_user()) continue;
        reply_error(call->reply, "ERR The 'default' user cannot be removed");
        return;
    }
    int64_t count = 0;
    for (size_t i = 2; i < call->argc; i++) {
        User *user = acl_find_user(call->argv[i]);
        if (user) acl_users_delete(user);
        count += user != NULL;
    }
    reply_integer(call->reply, count);
}

static bool check_file(Call *call) {
    return acl_file_is_set() ||
           call_refuse(call,
                       "ERR This Redis instance is not configured to use an ACL file. You may "
                       "want to specify users via the ACL SETUSER command and then issue a "
                       "CONFIG REWRITE (assuming you have a Redis configuration file set) in "
                       "order to store users in the Redis configuration.");
}

/* ACL LOAD */
static void load(Call *call) {
    if (!check_file(call)) return;
    Buf error = {0};
    if (acl_file_load(&error)) reply_ok(call->reply);
    else
        reply_error(call->reply,
                    "ERR %s. WARNING: ACL errors detected, no change to the previously active ACL "
                    "rules was performed",
                    buf_cstr(&error));
    buf_free(&error);
}

/* ACL SAVE */
static void save(Call *call) {
    if (check_file(call)) acl_file_save(call);
}

/* ---- Describing users ---- */

enum { SELECTOR_FIELDS = 3 };

static void reply_selector_fields(Reply *reply, const Selector *selector, Buf *text) {
    reply_bulk_text(reply, "commands");
    acl_command_set_describe(&selector->commands, text);
    reply_and_clear(reply, text, 1);
    reply_bulk_text(reply, "keys");
    acl_patterns_describe(&selector->keys, '~', false, text);
    reply_and_clear(reply, text, 1);
    reply_bulk_text(reply, "channels");
    acl_patterns_describe(&selector->channels, '&', false, text);
    reply_and_clear(reply, text, 1);
}

static void reply_rules(Reply *reply, const Rules *rules) {
    const char *flags[RULES_MAX_FLAGS];
    size_t flag_count = acl_rules_flags(rules, flags);
    reply_map(reply, 3 + SELECTOR_FIELDS);
    reply_bulk_text(reply, "flags");
    reply_set(reply, flag_count);
    for (size_t i = 0; i < flag_count; i++) reply_bulk_text(reply, flags[i]);

    Buf text = {0};
    reply_bulk_text(reply, "passwords");
    reply_array(reply, rules->passwords.count);
    for (size_t i = 0; i < rules->passwords.count; i++) {
        acl_password_write_hex(&text, rules->passwords.all[i].bytes, PASSWORD_DIGEST_BYTES);
        reply_and_clear(reply, &text, 0);
    }

    reply_selector_fields(reply, rules->selectors, &text);
    reply_bulk_text(reply, "selectors");
    reply_array(reply, rules->selector_count - 1);
    for (size_t i = 1; i < rules->selector_count; i++) {
        reply_map(reply, SELECTOR_FIELDS);
        reply_selector_fields(reply, &rules->selectors[i], &text);
    }
    buf_free(&text);
}

/* ACL GETUSER username */
static void getuser(Call *call) {
    const User *user = acl_find_user(call->argv[2]);
    if (user) reply_rules(call->reply, &user->rules);
    else reply_null(call->reply);
}

/* ACL LIST */
static void list(Call *call) {
    Buf text = {0};
    reply_array(call->reply, acl_users()->count);
    for (size_t i = 0; i < acl_users()->count; i++) {
        acl_file_write_user(&text, acl_users()->all[i], false);
        reply_and_clear(call->reply, &text, 0);
    }
    buf_free(&text);
}

/* ACL USERS */
static void users(Call *call) {
    reply_array(call->reply, acl_users()->count);
    for (size_t i = 0; i < acl_users()->count; i++)
        reply_bulk(call->reply, acl_users()->all[i]->name);
}

/* ACL WHOAMI */
static void whoami(Call *call) { reply_bulk(call->reply, call->client->user->name); }

/* ACL DRYRUN username command [arg ...] */
static void dryrun(Call *call) {
    const User *user = acl_find_user(call->argv[2]);
    const Str *argv = call->argv + 3;
    size_t argc = call->argc - 3;
    const Command *command = command_resolve(argv, argc);
    Buf why = {0};
    if (!user) reply_error(call->reply, "ERR User '%.*s' not found", STR_ARG(call->argv[2]));
    else if (!command) reply_error(call->reply, "ERR Command '%.*s' not found", STR_ARG(argv[0]));
    else if (!command_accepts(command, argc))
        reply_error(call->reply, CALL_ARITY_ERROR, command->row.name);
    else if (acl_check_dry_run(user, command, argv, argc, &why)) reply_ok(call->reply);
    else reply_bulk(call->reply, buf_str(&why));
    buf_free(&why);
}

/* ---- The rest ---- */

static void reply_categories(Reply *reply) {
    size_t count = 0;
    while (acl_category_name(count)) count++;
    reply_array(reply, count);
    for (size_t bit = 0; bit < count; bit++) reply_bulk_text(reply, acl_category_name(bit));
}

static void reply_members(Reply *reply, uint64_t category) {
    size_t count = 0;
    for (size_t id = 0; command_with_id(id); id++)
        count += (command_with_id(id)->row.categories & category) != 0;
    reply_array(reply, count);
    for (size_t id = 0; command_with_id(id); id++)
        if (command_with_id(id)->row.categories & category)
            reply_bulk_text(reply, command_with_id(id)->row.name);
}

/* ACL CAT [category] */
static void cat(Call *call) {
    if (!check_one_option(call)) return;
    Str name = call->argv[call->argc - 1];
    uint64_t category = acl_category_named(name);
    if (call->argc == 2) reply_categories(call->reply);
    else if (category || acl_is_absent_category(name)) reply_members(call->reply, category);
    else reply_error(call->reply, "ERR Unknown category '%.*s'", STR_ARG(str_head(name, 128)));
}

/* ACL GENPASS [bits] */
static void genpass(Call *call) {
    int64_t bits = DEFAULT_PASSWORD_BITS;
    if (!check_one_option(call)) return;
    if (call->argc == 3 && !call_parse_integer(call, call->argv[2], &bits)) return;
    if (bits < 1 || bits > MAX_PASSWORD_BITS) {
        reply_error(call->reply,
                    "ERR ACL GENPASS argument must be the number of bits for the output password, "
                    "a positive number up to %d",
                    MAX_PASSWORD_BITS);
        return;
    }
    uint8_t bytes[MAX_PASSWORD_BITS / 8];
    size_t byte_count = ((size_t)bits + 7) / 8;
    random_secret(bytes, byte_count);
    Buf hex = {0};
    acl_password_write_hex(&hex, bytes, byte_count);
    reply_bulk(call->reply, str_head(buf_str(&hex), ((size_t)bits + 3) / 4));
    buf_free(&hex);
}

/* ACL LOG [count | RESET] */
static void show_log(Call *call) {
    int64_t count = DEFAULT_LOG_ENTRIES;
    if (!check_one_option(call)) return;
    if (call->argc == 3 && str_is(call->argv[2], "reset")) {
        acl_log_clear();
        reply_ok(call->reply);
    } else if (call->argc == 2 || call_parse_integer(call, call->argv[2], &count)) {
        acl_log_reply(call->reply, (size_t)MAX(count, 0));
    }
}

enum { FOR_ALL = CMD_NOSCRIPT | CMD_LOADING | CMD_STALE, FOR_OPERATORS = FOR_ALL | CMD_ADMIN };

#define ON_ALL_NODES .tips = "request_policy:all_nodes response_policy:all_succeeded"

static const CommandRow rows[] = {
    {"acl", NULL, -2, 0, 0, "6.0.0", "", "Defines users, and what each may do.", NO_KEYS},
    {"acl|cat", cat, -2, FOR_ALL, 0, "6.0.0", "[category]",
     "Names the categories, or the commands in one.", NO_KEYS},
    {"acl|deluser", deluser, -3, FOR_OPERATORS, 0, "6.0.0", "username ...",
     "Deletes users, and closes their connections.", NO_KEYS, ON_ALL_NODES},
    {"acl|dryrun", dryrun, -4, FOR_OPERATORS, 0, "7.0.0", "username command [arg ...]",
     "Answers OK if the user could send this request, and otherwise says why not.", NO_KEYS},
    {"acl|genpass", genpass, -2, FOR_ALL, 0, "6.0.0", "[bits:int]",
     "Draws a password in hexadecimal, of 256 bits unless told otherwise.", NO_KEYS},
    {"acl|getuser", getuser, 3, FOR_OPERATORS, 0, "6.0.0", "username",
     "Gives one user's rules, field by field.", NO_KEYS},
    {"acl|list", list, 2, FOR_OPERATORS, 0, "6.0.0", "",
     "Gives each user as a line of an ACL file.", NO_KEYS},
    {"acl|load", load, 2, FOR_OPERATORS, 0, "6.0.0", "",
     "Replaces all users with the ACL file's, unless it has an error.", NO_KEYS},
    {"acl|log", show_log, -2, FOR_OPERATORS, 0, "6.0.0", "[count:int | RESET]",
     "Gives the latest refusals and failed logins, or forgets them.", NO_KEYS},
    {"acl|save", save, 2, FOR_OPERATORS, 0, "6.0.0", "", "Writes all users to the ACL file.",
     NO_KEYS, ON_ALL_NODES},
    {"acl|setuser", setuser, -3, FOR_OPERATORS, 0, "6.0.0", "username [rule ...]",
     "Applies all of the rules to a user, which may be new, or none of them.", NO_KEYS,
     ON_ALL_NODES},
    {"acl|users", users, 2, FOR_OPERATORS, 0, "6.0.0", "", "Names the users.", NO_KEYS},
    {"acl|whoami", whoami, 2, FOR_ALL, 0, "6.0.0", "", "Names this connection's user.", NO_KEYS},
    {"acl|help", help_command, 2, CMD_LOADING | CMD_STALE, 0, "6.0.0", "", "Lists the subcommands.",
     NO_KEYS},
};

void acl_command_register(void) { command_register("server", rows, COUNT_OF(rows)); }
