/* The list of replicas, their keep-alives and time-outs, and INFO's lines on them. */
#include <inttypes.h>
#include <netinet/tcp.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/stats.h"
#include "base/worker.h"
#include "config/config.h"
#include "event/cron.h"
#include "event/news.h"
#include "exec/client_stats.h"
#include "exec/crowding.h"
#include "exec/dispatch.h"
#include "exec/pause.h"
#include "net/address.h"
#include "replication/history_private.h"
#include "replication/quorum.h"
#include "replication/replicas_private.h"
#include "replication/replication.h"

enum { MS_PER_S = 1000, MAX_LISTENERS = 4 };

static int64_t ping_period_s, backlog_ttl_s;
static bool allows_nagle;

static struct {
    Loop *loop;
    Chain listed;
    void (*listeners[MAX_LISTENERS])(void);
    size_t listener_count;
    int64_t seconds_since_ping;
    int64_t needed_ms; /* when the backlog last had a use */
} replicas;

Chain *replicas_list(void) { return &replicas.listed; }

/* ---- News ---- */

/* Outside a command, the sequel runs before the loop next sleeps, which may be too late for this
 * time. */
static void add_sequel(Sequel *sequel) {
    dispatch_add_sequel(sequel);
    if (replicas.loop && !dispatch_current_client()) loop_stay_awake(replicas.loop);
}

void replicas_on_change(void (*changed)(void)) {
    ASSERT(replicas.listener_count < MAX_LISTENERS);
    replicas.listeners[replicas.listener_count++] = changed;
}

static void tell_listeners(void) {
    for (size_t i = 0; i < replicas.listener_count; i++) replicas.listeners[i]();
}

void replicas_note_change(void) {
    static Sequel sequel = {.run = tell_listeners};
    add_sequel(&sequel);
}

/* ---- Coming and going ---- */

Replica *replicas_of(Client *client) {
    if (!client->replica) {
        client->replica = mem_alloc(sizeof(Replica));
        *client->replica = (Replica){.client = client, .synced_offset = -1};
    }
    return client->replica;
}

/* A reply would be taken for a part of the stream. */
static bool refuse_reply(Output *output, UNUSED size_t extra) {
    Client *client = CONTAINER_OF(output, Client, reply.output);
    if (client->replica) replicas_drop(client->replica, "it has sent a command that has a reply");
    return false;
}

void replicas_enlist(Replica *replica) {
    Client *client = replica->client;
    if (!replica->host) {
        Address peer = address_of_peer(client->connection.fd);
        char host[ADDRESS_HOST_BYTES];
        address_format_host(&peer, host);
        replica->host = mem_strdup(*host ? str_from(host) : STR("?"));
    }
    if (allows_nagle)
        setsockopt(client->connection.fd, IPPROTO_TCP, TCP_NODELAY, &(int){0}, sizeof(int));
    client->mode |= MODE_REPLICA;
    client_stats_recount(client);
    client->reply.output.may_grow = refuse_reply;
    crowding_exempt(client, true);
    replica->state = REPLICA_WAITING;
    replica->heard_ms = replica->alive_ms = replicas_now_ms();
    if (!replicas.listed.first) replicas.seconds_since_ping = 0;
    chain_append(&replicas.listed, &replica->listed);
    replicas_note_change();
}

void replicas_put_online(Replica *replica) {
    replica->state = REPLICA_ONLINE;
    news_tell((News){NEWS_REPLICA, .holds = true});
    replica->heard_ms = replica->alive_ms = replicas_now_ms();
    replicas_note_change();
}

void replicas_drop(Replica *replica, const char *cause) {
    if (!chain_is_linked(&replica->listed)) return;
    if (cause) log_warning("Disconnecting replica %s:%d: %s", replica->host, replica->port, cause);
    else log_notice("Connection with replica %s:%d lost.", replica->host, replica->port);
    chain_remove(&replicas.listed, &replica->listed);
    if (replica->state == REPLICA_ONLINE) news_tell((News){NEWS_REPLICA, .holds = false});
    full_sync_leave(replica);
    spool_close(&replica->stream);
    client_close(replica->client);
    replicas.needed_ms = replicas_now_ms();
    replicas_note_change();
}

void replicas_drop_all(void) {
    CHAIN_EACH (Replica, replica, &replicas.listed, listed) replicas_drop(replica, NULL);
}

static void forget(Client *client) {
    Replica *replica = client->replica;
    if (!replica) return;
    replicas_drop(replica, NULL);
    buf_free(&replica->notice);
    mem_free(replica->host);
    mem_free(replica);
    client->replica = NULL;
}

/* ---- Each second ---- */

/* Any bytes show that it is there: one that is loading sends bare newlines. */
static void keep_alive(Replica *replica) {
    uint64_t received = replica->client->connection.received_bytes;
    bool is_online = replica->state == REPLICA_ONLINE;
    if (is_online && received != replica->received_bytes) replica->alive_ms = replicas_now_ms();
    replica->received_bytes = received;

    bool is_judged = is_online ? !replica->is_silent : replica->is_blocked;
    if (is_judged && replicas_now_ms() - replica->alive_ms > replication_timeout_ms())
        replicas_drop(replica, is_online ? "it has timed out" : "its full sync has timed out");
    else if (!is_online && !replica->is_receiving && replica->notice.len == 0)
        buf_append_char(&replica->notice, '\n');
}

/* During a pause the offset stands still, so that a replica can come level with it. */
static void ping_if_due(void) {
    if (++replicas.seconds_since_ping < ping_period_s || pause_holds(CMD_WRITE)) return;
    replicas.seconds_since_ping = 0;
    history_add_aside(&STR("ping"), 1);
}

/* A replica keeps its backlog, since it may be promoted. */
static void review_backlog(void) {
    if (replicas.listed.first || !history_is_leading() || !history_stream()) {
        replicas.needed_ms = replicas_now_ms();
    } else if (backlog_ttl_s &&
               (replicas_now_ms() - replicas.needed_ms) / MS_PER_S >= backlog_ttl_s) {
        history_disown();
        log_notice("Replication backlog freed after %" PRId64
                   " seconds without connected replicas.",
                   backlog_ttl_s);
    }
}

static JobResult each_second(UNUSED Slice slice) {
    CHAIN_EACH (Replica, replica, &replicas.listed, listed) keep_alive(replica);
    if (replicas.listed.first) ping_if_due();
    review_backlog();
    return JOB_DONE;
}

/* ---- INFO ---- */

static const char *state_name(const Replica *replica) {
    if (replica->state == REPLICA_ONLINE) return "online";
    bool is_made = replica->state == REPLICA_SYNCING && !full_sync_is_walking(replica);
    return is_made ? "send_bulk" : "wait_bgsave";
}

/* One that another part of the server has closed stays listed until the end of the pass. */
static uint64_t count_open(void) {
    uint64_t count = 0;
    CHAIN_EACH (Replica, replica, &replicas.listed, listed)
        count += !(replica->client->halt & HALT_CLOSED);
    return count;
}

static void write_lines(Buf *out) {
    quorum_write_count(out);
    size_t count = 0;
    CHAIN_EACH (Replica, replica, &replicas.listed, listed) {
        if (replica->client->halt & HALT_CLOSED) continue;
        int64_t lag_ms =
            replica->state == REPLICA_ONLINE ? replicas_now_ms() - replica->heard_ms : 0;
        buf_printf(out, "slave%zu:ip=%s,port=%d,state=%s,offset=%" PRId64 ",lag=%" PRId64 "\r\n",
                   count++, replica->host, replica->port, state_name(replica),
                   replica->applied_offset, lag_ms / MS_PER_S);
    }
}

static uint64_t stream_memory(void) {
    return history_stream() ? spool_memory(history_stream()) : 0;
}

static uint64_t backlog_memory(void) {
    return MIN(stream_memory(), history_backlog_size() + SPOOL_BLOCK_BYTES);
}

static uint64_t total_memory(void) { return stream_memory() + full_sync_memory(); }

static uint64_t replicas_memory(void) { return total_memory() - backlog_memory(); }

static uint64_t disk_bytes(void) {
    return (history_stream() ? spool_disk_bytes(history_stream()) : 0) + full_sync_disk_bytes();
}

/* ---- The whole ---- */

void replicas_register(void) {
    static const Setting settings[] = {
        {"repl-ping-replica-period", "repl-ping-slave-period", SETTING_INTEGER,
         .value = &ping_period_s, .initial = "10", .min = 1, .max = INT32_MAX,
         .summary = "Seconds between a primary's pings. Keep it below the replicas' repl-timeout."},
        {"repl-backlog-ttl", .type = SETTING_INTEGER, .value = &backlog_ttl_s, .initial = "3600",
         .max = INT64_MAX,
         .summary =
             "Seconds without a replica after which a primary frees its backlog. 0 is never."},
        {"repl-disable-tcp-nodelay", .type = SETTING_BOOL, .value = &allows_nagle, .initial = "no",
         .summary = "Lets TCP gather small writes to new replicas, for fewer and later packets."},
    };
    static const Stat stats[] = {
        {"Replication", "connected_slaves", .gauge = count_open},
        {"Replication", "replicas", .lines = write_lines},
        {"Memory", "mem_replication_backlog", .gauge = backlog_memory},
        {"Memory", "mem_total_replication_buffers", .gauge = total_memory},
        {"Memory", "mem_clients_slaves", .gauge = replicas_memory},
        {"Persistence", "repl_spool_size", .gauge = disk_bytes},
    };
    config_register(settings, COUNT_OF(settings));
    stats_register(stats, COUNT_OF(stats));
    client_on_reset(forget);
    sync_commands_register();
    full_sync_register();
    sending_register();
}

void replicas_start(Loop *loop) {
    static CronJob job = {.run = each_second, .period_ms = MS_PER_S};
    replicas.loop = loop;
    replicas.needed_ms = replicas_now_ms();
    cron_register(&job);
    full_sync_start();
    sending_start(loop);
}

void replicas_stop(void) {
    if (!replicas.loop) return;
    sending_flush();
    replicas_drop_all();
    full_sync_stop();
    spool_drain_all();
    worker_drain(worker_for_chores());
}
