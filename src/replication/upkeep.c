/* Replicas' keep-alives and time-outs, INFO's lines on them, and the wiring of their parts. */
#include "replication/upkeep.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/stats.h"
#include "base/worker.h"
#include "config/config.h"
#include "event/cron.h"
#include "exec/pause.h"
#include "replication/history_private.h"
#include "replication/quorum.h"
#include "replication/replicas_private.h"
#include "replication/timeout.h"

enum { MS_PER_S = 1000 };

static int64_t ping_period_s, backlog_ttl_s;

static bool has_started;
static int64_t seconds_since_ping;
static int64_t needed_ms; /* when the backlog last had a use */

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
    if (++seconds_since_ping < ping_period_s || pause_holds(CMD_WRITE)) return;
    seconds_since_ping = 0;
    history_add_aside(&STR("ping"), 1);
}

static void note_change(void) {
    needed_ms = replicas_now_ms();
    if (!replicas_list()->first) seconds_since_ping = 0;
}

/* A replica keeps its backlog, since it may be promoted. */
static void review_backlog(void) {
    if (replicas_list()->first || !history_is_leading() || !history_stream()) {
        needed_ms = replicas_now_ms();
    } else if (backlog_ttl_s && (replicas_now_ms() - needed_ms) / MS_PER_S >= backlog_ttl_s) {
        history_disown();
        log_notice("Replication backlog freed after %" PRId64
                   " seconds without connected replicas.",
                   backlog_ttl_s);
    }
}

static JobResult each_second(UNUSED Slice slice) {
    CHAIN_EACH (Replica, replica, replicas_list(), listed) keep_alive(replica);
    if (replicas_list()->first) ping_if_due();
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
    CHAIN_EACH (Replica, replica, replicas_list(), listed)
        count += !(replica->client->halt & HALT_CLOSED);
    return count;
}

static void write_lines(Buf *out) {
    quorum_write_count(out);
    size_t count = 0;
    CHAIN_EACH (Replica, replica, replicas_list(), listed) {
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

void upkeep_register(void) {
    static const Setting settings[] = {
        {"repl-ping-replica-period", "repl-ping-slave-period", SETTING_INTEGER,
         .value = &ping_period_s, .initial = "10", .min = 1, .max = INT32_MAX,
         .summary = "Seconds between a primary's pings. Keep it below the replicas' repl-timeout."},
        {"repl-backlog-ttl", .type = SETTING_INTEGER, .value = &backlog_ttl_s, .initial = "3600",
         .max = INT64_MAX,
         .summary =
             "Seconds without a replica after which a primary frees its backlog. 0 is never."},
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
    replicas_register();
    sync_commands_register();
    full_sync_register();
    sending_register();
}

void upkeep_start(Loop *loop) {
    static CronJob job = {.run = each_second, .period_ms = MS_PER_S};
    has_started = true;
    replicas_start(loop);
    replicas_on_change(note_change);
    needed_ms = replicas_now_ms();
    cron_register(&job);
    full_sync_start();
    sending_start(loop);
}

void upkeep_stop(void) {
    if (!has_started) return;
    sending_flush();
    replicas_drop_all();
    full_sync_stop();
    spool_drain_all();
    worker_drain(worker_for_chores());
}
