/* Each subcommand goes through its arguments twice: to check them, and to apply them. */
#include "sentinel/tuning.h"

#include "base/fields.h"
#include "base/glob.h"
#include "config/access.h"
#include "exec/client.h"
#include "sentinel/aliases.h"
#include "sentinel/contact.h"
#include "sentinel/events.h"
#include "sentinel/hooks.h"
#include "sentinel/options.h"
#include "sentinel/state_file.h"

/* Returns the option at argument `index`, if the next is a value for it. Otherwise it replies. */
static const SentinelOption *check_pair(Call *call, const SentinelOption *rows, size_t index,
                                        const char *subcommand) {
    Str name = call->argv[index];
    const SentinelOption *option = index + 1 < call->argc ? option_find(rows, name, 0) : NULL;
    if (option && option_accepts(option, call->argv[index + 1])) return option;
    if (option)
        reply_error(call->reply, "ERR Invalid argument '%.*s' for SENTINEL %s '%.*s'",
                    FIELD_ARG(option_screen(option, call->argv[index + 1])), subcommand,
                    STR_ARG(name));
    else
        reply_error(call->reply, "ERR Unknown option or number of arguments for SENTINEL %s '%.*s'",
                    subcommand, FIELD_ARG(name));
    return NULL;
}

static void reply_option(Reply *reply, const SentinelOption *option, const void *owner) {
    Buf value = {0};
    option_write(&value, option, owner);
    reply_bulk_text(reply, option->name);
    reply_bulk(reply, buf_str(&value));
    buf_free(&value);
}

/* ---- SENTINEL SET name option value [option value ...] ---- */

static bool is_alias(const Call *call, size_t index) {
    return str_is(call->argv[index], "rename-command") && index + 2 < call->argc;
}

static bool check_alias(Call *call, const Str *names) {
    for (size_t i = 0; i < 2; i++) {
        if (names[i].len > 0 && names[i].len <= OPTION_MAX_TEXT) continue;
        reply_error(call->reply, "ERR Invalid argument '%.*s' for SENTINEL SET 'rename-command'",
                    FIELD_ARG(names[i]));
        return false;
    }
    return true;
}

static bool check_service_option(Call *call, const Sentinel *sentinel, size_t index) {
    const SentinelOption *option = check_pair(call, service_options, index, "SET");
    if (!option || option->type != OPTION_SCRIPT) return option != NULL;
    if (sentinel->denies_script_changes)
        return call_refuse(call, "ERR Reconfiguration of scripts path is denied for security "
                                 "reasons. Check the deny-scripts-reconfig configuration directive "
                                 "in your Sentinel configuration");
    Str path = call->argv[index + 1];
    if (path.len == 0 || hooks_can_run(path)) return true;
    return call_refuse(call, option->offset == offsetof(Service, notification_script)
                                 ? "ERR Notification script seems non existing or non executable"
                                 : "ERR Client reconfiguration script seems non existing or non "
                                   "executable");
}

static void set_service_option(Service *service, Str name, Str value) {
    const SentinelOption *option = option_find(service_options, name, 0);
    option_set(option, service, value);
    if (option->flags & OPTION_LOGS_IN) {
        contact_renew(service->primary);
        REPLICA_EACH (replica, service) contact_renew(replica);
    }
    instance_announce_with(service->primary, LEVEL_WARNING, "+set", "%.*s %.*s", STR_ARG(name),
                           STR_ARG(option_screen(option, value)));
}

static void set_alias(Service *service, const Str *words) {
    aliases_set(service, words[1], words[2]);
    instance_announce_with(service->primary, LEVEL_WARNING, "+set", "%.*s %.*s %.*s",
                           STR_ARG(words[0]), STR_ARG(words[1]), STR_ARG(words[2]));
}

void tuning_set(Call *call, Service *service) {
    for (size_t i = 3; i < call->argc; i += 2 + is_alias(call, i))
        if (!(is_alias(call, i) ? check_alias(call, &call->argv[i + 1])
                                : check_service_option(call, service->sentinel, i)))
            return;
    for (size_t i = 3; i < call->argc; i += 2 + is_alias(call, i)) {
        if (is_alias(call, i)) set_alias(service, &call->argv[i]);
        else set_service_option(service, call->argv[i], call->argv[i + 1]);
    }
    state_file_confirm(call->client);
}

/* ---- SENTINEL CONFIG GET pattern ... | SET name value [name value ...] ---- */

/* The one option that is a setting of the server. */
#define LOGLEVEL "loglevel"

static bool is_asked_for(const Call *call, const char *name) {
    for (size_t i = 3; i < call->argc; i++)
        if (glob_match_nocase(call->argv[i], str_from(name))) return true;
    return false;
}

static bool is_shown(const Call *call, const SentinelOption *option) {
    return !(option->flags & OPTION_ONLY_IN_FILE) && is_asked_for(call, option->name);
}

static void reply_setting(void *reply, Str name, Str value) {
    reply_bulk(reply, name);
    reply_bulk(reply, value);
}

static void get_config(Call *call, const Sentinel *sentinel) {
    for (size_t i = 3; i < call->argc; i++)
        if (!call_check_pattern(call, call->argv[i])) return;
    bool shows_level = is_asked_for(call, LOGLEVEL);
    size_t count = shows_level;
    for (const SentinelOption *option = sentinel_options; option->name; option++)
        count += is_shown(call, option);
    reply_map(call->reply, count);
    for (const SentinelOption *option = sentinel_options; option->name; option++)
        if (is_shown(call, option)) reply_option(call->reply, option, sentinel);
    if (shows_level) config_get(&STR(LOGLEVEL), 1, reply_setting, call->reply);
}

static bool refuse_value(Call *call, Str name, Str value) {
    reply_error(call->reply, "ERR Invalid value '%.*s' to SENTINEL CONFIG SET '%.*s'",
                FIELD_ARG(value), STR_ARG(name));
    return false;
}

/* Without a number for it, a primary's name could be neither dialled nor read back at start. */
static bool needs_resolving(const Sentinel *sentinel) {
    SERVICE_EACH (service, sentinel)
        if (!service->primary->place.ip[0]) return true;
    return false;
}

static bool check_config_pair(Call *call, const Sentinel *sentinel, size_t index) {
    Str name = call->argv[index];
    const SentinelOption *option = option_find(sentinel_options, name, OPTION_ONLY_IN_FILE);
    const char *fault = option || str_is(name, LOGLEVEL) ? NULL : "Invalid";
    for (size_t i = 3; !fault && i < index; i += 2)
        if (str_is(call->argv[i], option ? option->name : LOGLEVEL)) fault = "Duplicate";
    if (fault) {
        reply_error(call->reply, "ERR %s argument '%.*s' to SENTINEL CONFIG SET", fault,
                    FIELD_ARG(name));
        return false;
    }
    if (index + 1 == call->argc) {
        reply_error(call->reply, "ERR Missing argument '%.*s' value", STR_ARG(name));
        return false;
    }
    Str value = call->argv[index + 1];
    if (str_is(name, "resolve-hostnames") && str_is(value, "no") && needs_resolving(sentinel))
        return call_refuse(call, "ERR A master's host name has not been resolved yet");
    return !option || option_accepts(option, value) ||
           refuse_value(call, name, option_screen(option, value));
}

/* The only change that can fail, so it comes first. */
static bool set_level(Call *call) {
    Buf error = {0};
    bool ok = true;
    for (size_t i = 3; i < call->argc; i += 2)
        if (str_is(call->argv[i], LOGLEVEL) && !config_set(&call->argv[i], 1, false, &error))
            ok = refuse_value(call, call->argv[i], call->argv[i + 1]);
    buf_free(&error);
    return ok;
}

static void set_config(Call *call, Sentinel *sentinel) {
    for (size_t i = 3; i < call->argc; i += 2)
        if (!check_config_pair(call, sentinel, i)) return;
    if (!set_level(call)) return;
    for (size_t i = 3; i < call->argc; i += 2) {
        const SentinelOption *option = option_find(sentinel_options, call->argv[i], 0);
        if (!option) continue;
        option_set(option, sentinel, call->argv[i + 1]);
        if (option->flags & OPTION_LOGS_IN)
            CHAIN_EACH (Contact, contact, &sentinel->peer_contacts, listed)
                contact_renew(contact_user(contact));
    }
    state_file_confirm(call->client);
}

void tuning_config(Call *call, Sentinel *sentinel) {
    if (str_is(call->argv[2], "get")) get_config(call, sentinel);
    else if (str_is(call->argv[2], "set") && call->argc > 4) set_config(call, sentinel);
    else
        reply_error(call->reply, "ERR Only SENTINEL CONFIG GET <param> [<param> <param> ...] / SET "
                                 "<param> <value> [<param> <value> ...] are supported.");
}

/* ---- SENTINEL DEBUG [period milliseconds ...] ---- */

void tuning_debug(Call *call, Sentinel *sentinel) {
    const SentinelOption *rows = sentinel_period_options;
    if (call->argc == 2) {
        reply_map(call->reply, sizeof(SentinelPeriods) / sizeof(int64_t));
        for (const SentinelOption *option = rows; option->name; option++)
            reply_option(call->reply, option, &sentinel->periods);
        return;
    }
    for (size_t i = 2; i < call->argc; i += 2)
        if (!check_pair(call, rows, i, "DEBUG")) return;
    for (size_t i = 2; i < call->argc; i += 2)
        option_set(option_find(rows, call->argv[i], 0), &sentinel->periods, call->argv[i + 1]);
    reply_ok(call->reply);
}
