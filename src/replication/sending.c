/* Sending to replicas. Each has a little text of its own, then perhaps an RDB, and then the stream.
 * The last two go to its socket straight from their spools: once for each loop pass, and from a
 * write handler for what the socket would not take. */
#include <inttypes.h>

#include "base/log.h"
#include "base/stats.h"
#include "exec/limits.h"
#include "replication/history_private.h"
#include "replication/replicas_private.h"
#include "store/durable.h"

enum {
    TURN_BYTES = MIB,             /* by which a replica may catch up in one pass */
    DISK_QUEUE_BYTES = 256 * MIB, /* that may wait for the disk for more than a moment */
    DISK_QUEUE_SECONDS = 1,
};

static uint64_t sent_bytes;

static struct {
    Loop *loop;
    bool wants_offsets, has_warned;
} sending;

/* The stream may be sent up to `cleared_end`, and up to `waiting_end` once the log has the effects
 * up to `made_at`. */
static struct { uint64_t cleared_end, waiting_end, made_at; } hold;

/* ---- The log ---- */

/* A hold does not grow with later effects, or a steady flow of them would never leave. */
static void review_hold(void) {
    uint64_t end = spool_end(history_stream()), now = effects_offset();
    if (durable_lets_go(now, now)) hold.cleared_end = end;
    else if (durable_lets_go(hold.made_at, hold.made_at)) hold.cleared_end = hold.waiting_end;
    else return;
    hold.waiting_end = end;
    hold.made_at = now;
}

/* The offsets of the next stream may have nothing to do with those of the last. */
static void drop_all(void) {
    replicas_drop_all();
    hold.cleared_end = hold.waiting_end = hold.made_at = 0;
}

/* ---- Limits ---- */

/* The stream goes to the disk well before any replica would be closed for its memory. */
static uint64_t spill_threshold(void) {
    OutputLimit limit = limits_of_replicas();
    uint64_t soft = limit.soft_bytes ? (uint64_t)limit.soft_bytes : UINT64_MAX;
    uint64_t half_hard = limit.hard_bytes ? (uint64_t)limit.hard_bytes / 2 : UINT64_MAX;
    return replicas_spool_limit() ? MAX(MIN(soft, half_hard), history_backlog_size()) : UINT64_MAX;
}

static bool stays_over(Replica *replica, uint64_t bytes, uint64_t limit, int64_t seconds) {
    if (bytes <= limit) replica->over_limit_ms = 0;
    else if (!replica->over_limit_ms) replica->over_limit_ms = replicas_now_ms();
    return bytes > limit && (replicas_now_ms() - replica->over_limit_ms) / 1000 > seconds;
}

/* Why it is too far behind, or NULL. What the backlog holds anyway is never too much. */
static const char *check_lag(Replica *replica) {
    uint64_t lag = spool_unread(&replica->stream), threshold = spill_threshold();
    if (lag <= history_backlog_size()) lag = 0;
    uint64_t in_memory = lag ? MIN(lag, spool_memory(history_stream())) : 0;
    if (lag && threshold != UINT64_MAX && !spool_write_error(history_stream())) {
        if (lag > threshold + replicas_spool_limit())
            return "it is behind by over repl-spool-max-size";
        return stays_over(replica, in_memory, threshold + DISK_QUEUE_BYTES, DISK_QUEUE_SECONDS)
                   ? "it is behind, and the disk is too slow to spool for it"
                   : NULL;
    }
    OutputLimit limit = limits_of_replicas();
    uint64_t soft = limit.soft_bytes ? (uint64_t)limit.soft_bytes : UINT64_MAX;
    bool is_over = stays_over(replica, in_memory, soft, limit.soft_seconds) ||
                   (limit.hard_bytes && in_memory >= (uint64_t)limit.hard_bytes);
    return is_over ? "it is behind by over client-output-buffer-limit" : NULL;
}

static void warn_of_disk(void) {
    int error = spool_write_error(history_stream());
    if (error && !sending.has_warned)
        log_warning("Cannot spool the stream for a replica that is behind: %s", strerror(error));
    sending.has_warned = error != 0;
}

/* ---- One replica ---- */

/* These return IO_DONE when there is nothing more to send for now. */
static IoResult send_bytes(Replica *replica, Str bytes, size_t *sent) {
    IoResult result = connection_send_bytes(&replica->client->connection, bytes, sent);
    sent_bytes += *sent;
    if (*sent && replica->state != REPLICA_ONLINE) replica->alive_ms = replicas_now_ms();
    return result;
}

static IoResult send_notice(Replica *replica) {
    Buf *notice = &replica->notice;
    if (notice->len == 0) return IO_DONE;
    size_t sent;
    IoResult result = send_bytes(replica, buf_str(notice), &sent);
    notice->len -= sent;
    memmove(notice->ptr, notice->ptr + sent, notice->len);
    return result;
}

static IoResult send_spooled(Replica *replica, SpoolReader *reader, uint64_t end, uint64_t budget) {
    for (uint64_t start = reader->position; reader->position < end;) {
        if (reader->position - start >= budget) return IO_BLOCKED;
        Str bytes = str_head(spool_peek(reader), end - reader->position);
        if (bytes.len == 0) return spool_read_error(reader) ? IO_ENDED : IO_DONE;
        size_t sent;
        IoResult result = send_bytes(replica, bytes, &sent);
        spool_skip(reader, sent);
        if (result != IO_DONE) return result;
    }
    return IO_DONE;
}

static IoResult send_rdb(Replica *replica) {
    SpoolReader *rdb = &replica->rdb;
    IoResult result = send_spooled(replica, rdb, spool_end(rdb->spool), TURN_BYTES);
    full_sync_end_if_sent(replica);
    return result;
}

/* Its turn grows with what is new, or a busy pass would outrun it. */
static IoResult send_stream(Replica *replica) {
    uint64_t news = hold.cleared_end - MIN(replica->offered_end, hold.cleared_end);
    uint64_t budget = TURN_BYTES + (replica->offered_end ? news : 0);
    replica->offered_end = hold.cleared_end;
    return send_spooled(replica, &replica->stream, hold.cleared_end, budget);
}

static IoResult send_due(Replica *replica) {
    bool rdb_is_due = replica->state == REPLICA_SYNCING && full_sync_may_send(replica);
    IoResult result = send_notice(replica);
    if (result == IO_DONE && rdb_is_due) result = send_rdb(replica);
    if (result == IO_DONE && replica->state == REPLICA_ONLINE && replica->stream.spool &&
        !replica->awaits_ack)
        result = send_stream(replica);
    return result;
}

static FileHandler on_writable;

static void serve(Replica *replica) {
    Client *client = replica->client;
    bool was_blocked = replica->is_blocked;
    IoResult result = send_due(replica);
    if (client->halt & HALT_CLOSED) return;
    replica->is_blocked = result == IO_BLOCKED;
    int fd = client->connection.fd;
    if (result == IO_DONE) {
        if (was_blocked) loop_unwatch(sending.loop, fd, LOOP_WRITABLE);
    } else if (result != IO_BLOCKED ||
               !loop_watch(sending.loop, fd, LOOP_WRITABLE, on_writable, client)) {
        replicas_drop(replica, result == IO_ENDED ? "its spool cannot be read" : NULL);
    }
}

static void on_writable(UNUSED Loop *loop, UNUSED int fd, void *client) {
    serve(((Client *)client)->replica);
}

/* ---- All of them ---- */

void replicas_ask_for_offsets(void) {
    sending.wants_offsets = true;
    if (sending.loop) loop_stay_awake(sending.loop);
}

void sending_flush(void) {
    if (sending.wants_offsets && replicas_list()->first)
        history_add_aside((Str[]){STR("REPLCONF"), STR("GETACK"), STR("*")}, 3);
    sending.wants_offsets = false;
    if (history_settle()) {
        spool_set_limits(history_stream(),
                         (SpoolLimits){history_backlog_size(), spill_threshold()});
        review_hold();
        warn_of_disk();
    }
    CHAIN_EACH (Replica, replica, replicas_list(), listed) {
        if (replica->client->halt & HALT_CLOSED) continue;
        if (!(loop_watched(sending.loop, replica->client->connection.fd) & LOOP_WRITABLE))
            serve(replica);
        const char *excess = check_lag(replica);
        if (!excess) continue;
        limits_count_output_closure();
        replicas_drop(replica, excess);
    }
    full_sync_review_walk();
}

static void before_sleep(UNUSED Loop *loop, UNUSED void *context) { sending_flush(); }

void sending_register(void) {
    static const Stat stats[] = {{"Stats", "total_net_repl_output_bytes", .counter = &sent_bytes}};
    stats_register(stats, COUNT_OF(stats));
    history_on_break(drop_all);
}

void sending_start(Loop *loop) {
    sending.loop = loop;
    loop_before_sleep(loop, before_sleep, NULL);
}
