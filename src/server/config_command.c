/* The CONFIG command. */
#include "server/config_command.h"

#include <errno.h>

#include "base/log.h"
#include "base/stats.h"
#include "config/access.h"
#include "config/load.h"
#include "config/registry.h"
#include "event/news.h"
#include "exec/client.h"
#include "exec/help.h"
#include "net/address.h"
#include "server/loading.h"

static void count_setting(void *count, UNUSED Str name, UNUSED Str value) { ++*(size_t *)count; }

static void reply_setting(void *reply, Str name, Str value) {
    reply_bulk(reply, name);
    reply_bulk(reply, value);
}

/* CONFIG GET pattern [pattern ...] */
static void get(Call *call) {
    const Str *patterns = call->argv + 2;
    size_t count = call->argc - 2;
    for (size_t i = 0; i < count; i++)
        if (!call_check_pattern(call, patterns[i])) return;
    size_t matches = 0;
    config_get(patterns, count, count_setting, &matches);
    reply_map(call->reply, matches);
    config_get(patterns, count, reply_setting, call->reply);
}

static bool would_upset_load(const Call *call) {
    for (size_t i = 2; i < call->argc; i += 2) {
        const SettingEntry *entry = registry_find(call->argv[i]);
        if (entry && entry->row->flags & SETTING_AFTER_LOADING) return loading_is_under_way();
    }
    return false;
}

/* CONFIG SET name value [name value ...] */
static void set(Call *call) {
    if (call->argc % 2) {
        call_syntax_error(call);
        return;
    }
    if (would_upset_load(call)) {
        reply_error(call->reply, "LOADING Redis is loading the dataset in memory");
        return;
    }
    Address peer = address_of_peer(call->client->connection.fd);
    Buf error = {0};
    size_t count = call->argc / 2 - 1;
    if (config_set(call->argv + 2, count, address_is_local(&peer), &error)) {
        news_tell((News){NEWS_CONFIG_SET, .number = (int)count, .subject = call->argv + 2});
        reply_ok(call->reply);
    } else {
        reply_error(call->reply, "ERR %s", buf_cstr(&error));
    }
    buf_free(&error);
}

static void rewrite(Call *call) {
    if (!*config_file_path()) {
        reply_error(call->reply, "ERR The server is running without a config file");
    } else if (config_rewrite()) {
        log_notice("CONFIG REWRITE has updated %s", config_file_path());
        reply_ok(call->reply);
    } else {
        const char *cause = strerror(errno);
        log_warning("CONFIG REWRITE cannot replace %s: %s", config_file_path(), cause);
        reply_error(call->reply, "ERR Rewriting config file: %s", cause);
    }
}

static void resetstat(Call *call) {
    stats_reset();
    reply_ok(call->reply);
}

enum { FOR_OPERATORS = CMD_ADMIN | CMD_NOSCRIPT | CMD_LOADING | CMD_STALE };
#define ON_EVERY_NODE .tips = "request_policy:all_nodes response_policy:all_succeeded"

static const CommandRow rows[] = {
    {"config", NULL, -2, 0, 0, "2.0.0", "", "Reads and changes the server's settings.", NO_KEYS},
    {"config|get", get, -3, FOR_OPERATORS, 0, "2.0.0", "parameter ...",
     "Returns the settings whose names match any of the patterns.", NO_KEYS},
    {"config|set", set, -4, FOR_OPERATORS, 0, "2.0.0", "<parameter value> ...",
     "Changes all of the given settings, or none.", NO_KEYS, ON_EVERY_NODE},
    {"config|rewrite", rewrite, 2, FOR_OPERATORS, 0, "2.8.0", "",
     "Updates the config file to give the settings in force.", NO_KEYS, ON_EVERY_NODE},
    {"config|resetstat", resetstat, 2, FOR_OPERATORS, 0, "2.0.0", "",
     "Zeroes the counters that INFO shows.", NO_KEYS, ON_EVERY_NODE},
    {"config|help", help_command, 2, CMD_LOADING | CMD_STALE, 0, "5.0.0", "",
     "Lists the subcommands.", NO_KEYS},
};

void config_command_register(void) { command_register("server", rows, COUNT_OF(rows)); }
