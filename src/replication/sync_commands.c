/* The commands with which a client becomes a replica, and reports as one. */
#include <ctype.h>
#include <inttypes.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/number.h"
#include "base/stats.h"
#include "exec/threads.h"
#include "replication/failover.h"
#include "replication/history_private.h"
#include "replication/replicas_private.h"
#include "replication/replication.h"

enum { HOST_MAX_LEN = 255, FIRST_VALKEY_DIALECT_VERSION = 9 };

static struct { uint64_t full, resumed, not_resumed; } syncs;

/* ---- SYNC and PSYNC ---- */

static bool may_sync(Call *call) {
    const ReplicaWishes *wishes = &replicas_of(call->client)->wishes;
    if (failover_is_under_way())
        return call_refuse(call, "NOMASTERLINK Can't SYNC while failing over");
    if (!history_is_leading() && !(replication_link_is_up() && history_is_resumable()))
        return call_refuse(call, "NOMASTERLINK Can't SYNC while not connected with my master");
    if (!output_is_empty(&call->client->reply.output))
        return call_refuse(call, "ERR SYNC and PSYNC are invalid with pending output");
    if (wishes->is_filtered && !wishes->knows_eof)
        return call_refuse(call, "ERR Filtered replica requires EOF capability");
    return true;
}

static Replica *enlist(const Call *call) {
    Replica *replica = replicas_of(call->client);
    replicas_enlist(replica);
    log_notice("Replica %s:%d asks for synchronization", replica->host, replica->port);
    return replica;
}

static void sync_fully(void) {
    syncs.full++;
    full_sync_request();
}

static void resume(Replica *replica, int64_t offset) {
    HistoryPoint point = history_now();
    if (replica->wishes.knows_new_ids) buf_printf(&replica->notice, "+CONTINUE %s\r\n", point.id);
    else buf_append(&replica->notice, STR("+CONTINUE\r\n"));
    replica->stream = spool_open(history_stream(), (uint64_t)offset);
    replicas_put_online(replica);
    syncs.resumed++;
    log_notice("Partial resynchronization request from %s:%d accepted. Sending %" PRId64
               " bytes of backlog starting from offset %" PRId64 ".",
               replica->host, replica->port, point.offset - offset, offset + 1);
}

/* As in Redis, asking again has no effect and no reply. */
static bool is_fed_already(const Call *call) {
    return call->client->mode & (MODE_REPLICA | MODE_MONITOR);
}

/* SYNC */
static void sync_command(Call *call) {
    if (is_fed_already(call) || !threads_claim_socket(call) || !may_sync(call)) return;
    enlist(call)->is_silent = true;
    sync_fully();
}

/* PSYNC replicationid offset [FAILOVER]. The offset is that of the first byte that it lacks, from
 * 1. */
static void psync(Call *call) {
    int64_t next;
    bool hands_over = call->argc > 3 && str_is(call->argv[3], "failover");
    if (is_fed_already(call) || !threads_claim_socket(call) ||
        !call_parse_integer(call, call->argv[2], &next) ||
        (hands_over && !failover_is_under_way() && !failover_take_over(call)) || !may_sync(call))
        return;
    Replica *replica = enlist(call);
    int64_t offset = MAX(next, 0) - 1;
    if (!str_is(call->argv[1], "?") && !replica->wishes.only_rdb) {
        const char *obstacle = history_check_resumption(call->argv[1], offset);
        if (!obstacle) {
            resume(replica, offset);
            return;
        }
        syncs.not_resumed++;
        log_notice("Partial resynchronization not accepted for replica %s:%d: %s", replica->host,
                   replica->port, obstacle);
    }
    sync_fully();
}

/* ---- REPLCONF ---- */

/* ACK offset [FACK offset]. Nobody can have more than there is. */
static void take_ack(Replica *replica, const Str *words, size_t count) {
    int64_t applied, synced, end = history_now().offset;
    if (replica->state != REPLICA_ONLINE || !number_parse(words[1], &applied)) return;
    replica->applied_offset = MAX(replica->applied_offset, MIN(applied, end));
    if (count >= 4 && str_is(words[2], "fack") && number_parse(words[3], &synced))
        replica->synced_offset = MAX(replica->synced_offset, MIN(synced, end));
    replica->heard_ms = replica->alive_ms = replicas_now_ms();
    replica->is_loading = replica->awaits_ack = false;
    replicas_note_change();
}

/* The rest have replied with an error when they return false. */

static bool set_port(Call *call, Replica *replica, Str value) {
    int64_t port;
    if (!call_parse_integer(call, value, &port)) return false;
    replica->port = (int)port;
    return true;
}

/* The name becomes a part of one of INFO's lines, which Sentinels parse. */
static bool set_host(Call *call, Replica *replica, Str host) {
    if (host.len > HOST_MAX_LEN) {
        reply_error(call->reply,
                    "ERR REPLCONF ip-address provided by replica instance is too long: %zu bytes",
                    host.len);
        return false;
    }
    for (size_t i = 0; i < host.len; i++)
        if (!isgraph((unsigned char)host.ptr[i]) || host.ptr[i] == ',' || host.ptr[i] == '=')
            return call_refuse(call, "ERR REPLCONF ip-address must be an address or a host name");
    mem_free(replica->host);
    replica->host = host.len > 0 ? mem_strdup(host) : NULL;
    return true;
}

static bool add_capability(UNUSED Call *call, Replica *replica, Str name) {
    replica->wishes.knows_eof |= str_is(name, "eof");
    replica->wishes.knows_new_ids |= str_is(name, "psync2");
    return true;
}

static bool parse_switch(Call *call, Str value, bool *is_on) {
    int64_t number;
    if (!call_parse_integer(call, value, &number)) return false;
    if (number != 0 && number != 1)
        return call_refuse(call, "ERR value is out of range, value must between 0 and 1");
    *is_on = number;
    return true;
}

static bool set_only_rdb(Call *call, Replica *replica, Str value) {
    return parse_switch(call, value, &replica->wishes.only_rdb);
}

/* An offer to do without something, which is sent all the same. */
static bool decline_offer(Call *call, UNUSED Replica *replica, Str value) {
    return parse_switch(call, value, &(bool){0});
}

/* A list of the parts that it wants, of which there is only one to choose. */
static bool set_filter(Call *call, Replica *replica, Str parts) {
    if (parts.len > 0 && !str_is(parts, "functions")) {
        reply_error(call->reply, "ERR Unsupported rdb-filter-only option: %.*s", STR_ARG(parts));
        return false;
    }
    replica->wishes.is_filtered = true;
    replica->wishes.wants_functions = parts.len > 0;
    return true;
}

/* Only Valkey, and Shrike, say theirs. */
static bool set_version(Call *call, Replica *replica, Str version) {
    const char *dot = memchr(version.ptr, '.', version.len);
    int64_t major;
    if (!dot || !number_parse((Str){version.ptr, (size_t)(dot - version.ptr)}, &major)) {
        reply_error(call->reply, "ERR Unrecognized version format: %.*s", STR_ARG(version));
        return false;
    }
    replica->wishes.is_valkey = major >= FIRST_VALKEY_DIALECT_VERSION;
    return true;
}

static bool set_option(Call *call, Replica *replica, Str name, Str value) {
    static const struct {
        const char *name;
        bool (*set)(Call *call, Replica *replica, Str value);
    } options[] = {
        {"listening-port", set_port},       {"ip-address", set_host},
        {"capa", add_capability},           {"version", set_version},
        {"rdb-only", set_only_rdb},         {"rdb-filter-only", set_filter},
        {"rdb-no-compress", decline_offer}, {"rdb-no-checksum", decline_offer},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (str_is(name, options[i].name)) return options[i].set(call, replica, value);
    reply_error(call->reply, "ERR Unrecognized REPLCONF option: %.*s", STR_ARG(name));
    return false;
}

/* REPLCONF [option value ...]. ACK and GETACK have no reply, whoever sends them. */
static void replconf(Call *call) {
    if (call->argc % 2 == 0) {
        call_syntax_error(call);
        return;
    }
    Replica *replica = replicas_of(call->client);
    for (size_t i = 1; i < call->argc; i += 2) {
        if (str_is(call->argv[i], "ack")) take_ack(replica, call->argv + i, call->argc - i);
        if (str_is(call->argv[i], "ack") || str_is(call->argv[i], "getack")) return;
        if (call->client->mode & MODE_REPLICA) break; /* too late: its reply ends the link */
        if (!set_option(call, replica, call->argv[i], call->argv[i + 1])) return;
    }
    reply_ok(call->reply);
}

void sync_commands_register(void) {
    enum { SYNCING = CMD_ADMIN | CMD_NOSCRIPT | CMD_NO_ASYNC_LOADING | CMD_NO_MULTI };
    static const CommandRow rows[] = {
        {"psync", psync, -3, SYNCING, 0, "2.8.0", "replicationid offset:int",
         "Makes this connection a replica, which goes on from an offset if it can.", NO_KEYS},
        {"sync", sync_command, 1, SYNCING, 0, "1.0.0", "",
         "Makes this connection a replica, which gets all the data and then every change.",
         NO_KEYS},
        {"replconf", replconf, -1,
         CMD_ADMIN | CMD_NOSCRIPT | CMD_LOADING | CMD_STALE | CMD_ALLOW_BUSY, 0, "3.0.0",
         "[<option value> ...]", "Tells a primary about its replica, and how far that has got.",
         NO_KEYS},
    };
    static const Stat stats[] = {
        {"Stats", "sync_full", .counter = &syncs.full},
        {"Stats", "sync_partial_ok", .counter = &syncs.resumed},
        {"Stats", "sync_partial_err", .counter = &syncs.not_resumed},
    };
    command_register("server", rows, COUNT_OF(rows));
    stats_register(stats, COUNT_OF(stats));
}
