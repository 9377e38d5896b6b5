/* The role is chosen at once, so that the rest of a Sentinel's transaction sees it and writes it to
 * the config file. It is assumed only between units of effects, since the history must not turn in
 * the middle of one. */
#include "replication/role.h"

#include <ctype.h>

#include "base/log.h"
#include "base/number.h"
#include "base/stats.h"
#include "base/words.h"
#include "config/value.h"
#include "event/news.h"
#include "exec/checks.h"
#include "exec/client.h"
#include "exec/dispatch.h"
#include "replication/drift.h"
#include "replication/history.h"
#include "replication/replicas.h"
#include "replication/replication.h"
#include "replication/uplink.h"
#include "store/evict.h"
#include "store/expire.h"

enum { MAX_HOST_LEN = 255, MAX_WATCHERS = 4 };

typedef struct {
    char host[MAX_HOST_LEN + 1]; /* empty for a primary */
    int port;
    void (*agreed)(bool has_agreed);
} Role;

static Role chosen, assumed;
static bool has_started, is_left_to_cluster;
static const char *lock_error;
static void (*watchers[MAX_WATCHERS])(void);
static size_t watcher_count;

static bool is_read_only, serves_stale_data, ignores_maxmemory, is_announced;
static int64_t priority;

bool replication_is_replica(void) { return chosen.host[0]; }

int64_t replication_offset(void) { return history_now().offset; }

void replication_leave_to_cluster(void) { is_left_to_cluster = true; }

bool role_is_left_to_cluster(void) { return is_left_to_cluster; }

void replication_lock_role(const char *error) { lock_error = error; }

void replication_on_role_change(void (*changed)(void)) {
    ASSERT(watcher_count < MAX_WATCHERS);
    watchers[watcher_count++] = changed;
}

/* ---- Assuming a role ---- */

static void review_conditions(void) {
    bool follows = assumed.host[0];
    checks_set_condition(CONDITION_REPLICA, has_started ? follows : replication_is_replica());
    checks_set_condition(CONDITION_READ_ONLY, follows && is_read_only);
    checks_set_condition(CONDITION_STALE,
                         follows && !serves_stale_data && !replication_link_is_up());
    expire_leave_to_primary(follows);
    evict_leave_to_primary(follows && ignores_maxmemory);
    drift_allow(!is_read_only || !ignores_maxmemory);
}

/* They are closed too, so that their libraries look for the primary again. */
static void unblock_clients(unsigned command_flags) {
    CHAIN_EACH (Client, client, client_list(), listed) {
        Parking *parking = client->parking;
        if (!parking || !parking->interrupt || ~client->last_command->row.flags & command_flags)
            continue;
        parking->interrupt(parking, ROLE_UNBLOCKED_ERROR);
        client_close_after_reply(client);
    }
}

static void assume(bool is_bidden) {
    bool followed = assumed.host[0], follows = replication_is_replica();
    uplink_close();
    assumed = chosen;
    log_set_role(follows ? 'S' : 'M');
    review_conditions();
    if (follows) {
        log_notice("This server is now a replica of %s:%d", assumed.host, assumed.port);
        unblock_clients(0);
        if (!followed) {
            history_follow();
            drift_begin();
        }
        uplink_open((UplinkTerms){assumed.host, assumed.port, is_bidden, assumed.agreed});
    } else if (followed) {
        log_notice("This server is now a primary");
        uplink_end_downtime();
        drift_end();
        history_lead();
    }
    if (follows || followed)
        news_tell((News){NEWS_ROLE, follows, .number = assumed.port, .subject = assumed.host});
    for (size_t i = 0; i < watcher_count && followed != follows; i++) watchers[i]();
}

/* A cluster also chooses by itself, as when the primary has come back under another address. */
static void assume_chosen(void) { assume(!is_left_to_cluster); }

static void choose(Str host, int port, void (*agreed)(bool has_agreed)) {
    static Sequel sequel = {.run = assume_chosen};
    chosen = (Role){.port = port, .agreed = agreed};
    memcpy(chosen.host, host.ptr, MIN(host.len, MAX_HOST_LEN));
    if (!has_started) {
        log_set_role(replication_is_replica() ? 'S' : 'M');
        review_conditions();
    } else if (effects_in_unit() || checks_busy_refusal() || chain_is_linked(&sequel.link)) {
        dispatch_add_sequel(&sequel);
    } else {
        assume_chosen();
    }
}

static bool is_following(Str host, int port) {
    return replication_is_replica() && str_is(host, chosen.host) && port == chosen.port &&
           !uplink_is_stopped();
}

void replication_follow(const char *host, int port) {
    if (!is_following(str_from(host), port)) choose(str_from(host), port, NULL);
}

void replication_follow_successor(const char *host, int port, void (*done)(bool has_agreed)) {
    choose(str_from(host), port, done);
}

void replication_lead(void) {
    if (replication_is_replica()) choose(STR(""), 0, NULL);
}

void replication_disown_data(void) {
    if (replication_is_replica()) drift_note();
    else history_disown();
}

void role_start(Loop *loop) {
    has_started = true;
    uplink_start(loop, review_conditions);
    if (replication_is_replica()) assume(false);
}

/* ---- Commands ---- */

static bool says_no_one(const Str *words) {
    return str_is(words[0], "no") && str_is(words[1], "one");
}

/* Returns NULL, or what is wrong. The host is shown in INFO, so it must be a plain word. */
static const char *parse_address(const Str *words, int *port) {
    int64_t number;
    if (!number_parse(words[1], &number) || number < 0 || number > UINT16_MAX)
        return "Invalid master port";
    *port = (int)number;
    size_t len = 0;
    while (len < words[0].len && isgraph((uint8_t)words[0].ptr[len])) len++;
    return len > 0 && len == words[0].len && len <= MAX_HOST_LEN ? NULL : "Invalid master host";
}

/* REPLICAOF <host port | NO ONE> */
static void replicaof(Call *call) {
    int port;
    const char *fault;
    if (is_left_to_cluster) {
        reply_error(call->reply, "ERR REPLICAOF not allowed in cluster mode.");
    } else if (lock_error) {
        reply_error(call->reply, "%s", lock_error);
    } else if (says_no_one(call->argv + 1)) {
        replication_lead();
        reply_ok(call->reply);
    } else if ((fault = parse_address(call->argv + 1, &port))) {
        reply_error(call->reply, "ERR %s", fault);
    } else if (is_following(call->argv[1], port)) {
        reply_status(call->reply, "OK Already connected to specified master");
    } else {
        choose(call->argv[1], port, NULL);
        reply_ok(call->reply);
    }
}

static void reply_replicas(Reply *reply) {
    size_t count = 0;
    CHAIN_EACH (Replica, replica, replicas_list(), listed)
        count += replica->state == REPLICA_ONLINE;
    reply_array(reply, count);
    CHAIN_EACH (Replica, replica, replicas_list(), listed) {
        if (replica->state != REPLICA_ONLINE) continue;
        reply_array(reply, 3);
        reply_bulk_text(reply, replica->host);
        reply_bulk_integer(reply, replica->port);
        reply_bulk_integer(reply, replica->applied_offset);
    }
}

static const char *role_name(void) { return replication_is_replica() ? "slave" : "master"; }

/* ROLE */
static void role(Call *call) {
    Reply *reply = call->reply;
    reply_array(reply, replication_is_replica() ? 5 : 3);
    reply_bulk_text(reply, role_name());
    if (replication_is_replica()) {
        reply_bulk_text(reply, chosen.host);
        reply_integer(reply, chosen.port);
        reply_bulk_text(reply, uplink_state_name());
        reply_integer(reply, replication_link_is_up() ? replication_offset() : -1);
    } else {
        reply_integer(reply, replication_offset());
        reply_replicas(reply);
    }
}

static void write_info(Buf *out) {
    buf_printf(out, "role:%s\r\n", role_name());
    if (!replication_is_replica()) return;
    buf_printf(out, "master_host:%s\r\nmaster_port:%d\r\n", chosen.host, chosen.port);
    uplink_write_info(out);
    buf_printf(out, "slave_priority:%d\r\nslave_read_only:%d\r\nreplica_announced:%d\r\n",
               (int)priority, is_read_only, is_announced);
}

/* ---- Settings ---- */

static bool parse_primary(const Str *words, size_t count, Buf *error) {
    if (count != 0 && count != 2) return value_refuse(error, "wrong number of arguments");
    if (count == 0 || says_no_one(words)) {
        replication_lead();
        return true;
    }
    int port;
    const char *fault = parse_address(words, &port);
    if (fault) return value_refuse(error, "%s", fault);
    choose(words[0], port, NULL);
    return true;
}

static void format_primary(Buf *out) {
    if (!replication_is_replica() || is_left_to_cluster) return;
    words_quote(out, str_from(chosen.host));
    buf_printf(out, " %d", chosen.port);
}

/* A client that waits to pop would take what the primary sends. */
static void adopt_read_only(void) {
    review_conditions();
    if (checks_conditions() & CONDITION_READ_ONLY) unblock_clients(CMD_WRITE);
}

static const Setting settings[] = {
    {"replicaof", .alias = "slaveof", .type = SETTING_CUSTOM, .initial = "",
     .flags = SETTING_IMMUTABLE | SETTING_WORDS, .parse = parse_primary, .format = format_primary,
     .said_if_empty = "no one",
     .summary = "The host and port of the primary that this server follows. REPLICAOF changes it."},
    {"replica-read-only", .alias = "slave-read-only", .type = SETTING_BOOL, .value = &is_read_only,
     .initial = "yes", .adopt = adopt_read_only,
     .summary = "A replica refuses its clients' writes. Otherwise they stay on it alone."},
    {"replica-serve-stale-data", .alias = "slave-serve-stale-data", .type = SETTING_BOOL,
     .value = &serves_stale_data, .initial = "yes", .adopt = review_conditions,
     .summary =
         "A replica answers while its link is down. Otherwise most commands get MASTERDOWN."},
    {"replica-ignore-maxmemory", .alias = "slave-ignore-maxmemory", .type = SETTING_BOOL,
     .value = &ignores_maxmemory, .initial = "yes", .adopt = review_conditions,
     .summary = "A replica leaves eviction to its primary."},
    {"replica-priority", .alias = "slave-priority", .type = SETTING_INTEGER, .value = &priority,
     .initial = "100", .max = INT32_MAX,
     .summary = "Sentinels promote the replica with the lowest, but never one with 0."},
    {"replica-announced", .type = SETTING_BOOL, .value = &is_announced, .initial = "yes",
     .summary = "Sentinels name this replica to clients. They may promote it in any case."},
};

enum { REPLICAOF_FLAGS = CMD_ADMIN | CMD_NOSCRIPT | CMD_STALE | CMD_NO_ASYNC_LOADING };

static const CommandRow rows[] = {
    {"replicaof", replicaof, 3, REPLICAOF_FLAGS, 0, "5.0.0", "<host port:int | NO ONE>",
     "Makes the server a replica of another, or a primary.", NO_KEYS},
    {"slaveof", replicaof, 3, REPLICAOF_FLAGS, 0, "1.0.0", "<host port:int | NO ONE>",
     "The older name of REPLICAOF.", NO_KEYS},
    {"role", role, 1, CMD_NOSCRIPT | CMD_LOADING | CMD_STALE | CMD_FAST, ACL_ADMIN | ACL_DANGEROUS,
     "2.8.12", "", "Returns the server's role and offset, with its primary or its replicas.",
     NO_KEYS},
};

void role_register(void) {
    static const Stat stats[] = {{"Replication", "role", .lines = write_info}};
    config_register(settings, COUNT_OF(settings));
    command_register("server", rows, COUNT_OF(rows));
    stats_register(stats, COUNT_OF(stats));
}
