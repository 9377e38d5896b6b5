/* The connection passes from the handshake to the intake, if there is a full sync, and then to the
 * feed. Whichever has it, a failure leads back to waiting, and the cron job tries again. */
#include "replication/uplink.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/words.h"
#include "event/cron.h"
#include "event/news.h"
#include "replication/drift.h"
#include "replication/feed.h"
#include "replication/handshake.h"
#include "replication/intake.h"
#include "replication/replication.h"
#include "replication/timeout.h"

enum { PERIOD_MS = 1000, MAX_HASTY_ATTEMPTS = 4 };

#define SILENCE "it has been silent for longer than repl-timeout"

typedef enum { CLOSED, WAITING, SHAKING, SYNCING, STREAMING, STOPPED } State;

static Loop *event_loop;
static void (*on_change)(void);

static struct Uplink {
    UplinkTerms terms;
    State state;
    int64_t next_attempt_ms;
    size_t hasty_attempts; /* since the cron job last ran */
    bool has_streamed;
    bool may_have_agreed; /* a request to fail over has gone unanswered */
    uint64_t attempts;
    Buf failure; /* the last one, since it last streamed */
} uplink;

/* These outlast a change of primary. Times are by clock_steady_ms, or 0 for never. */
static struct {
    int64_t up_since_ms, down_since_ms, earlier_down_ms;
    uint64_t attempts;
} record;

static int64_t ms_since(int64_t time_ms) { return time_ms ? clock_steady_ms() - time_ms : 0; }

void uplink_end_downtime(void) {
    record.earlier_down_ms += ms_since(record.down_since_ms);
    record.down_since_ms = 0;
}

static void enter(State state) {
    if (uplink.state == STREAMING) record.down_since_ms = clock_steady_ms();
    if ((uplink.state == STREAMING) != (state == STREAMING))
        news_tell((News){NEWS_LINK, .holds = state == STREAMING});
    uplink.state = state;
    if (on_change) on_change();
}

/* An attempt that fails as the last did is no news. */
static void fail(const char *what, const char *cause) {
    bool is_repeat = str_equal(buf_str(&uplink.failure), str_from(cause));
    log_at(is_repeat ? LEVEL_VERBOSE : LEVEL_WARNING, "%s the primary %s:%d: %s", what,
           uplink.terms.host, uplink.terms.port, cause);
    uplink.failure.len = 0;
    buf_append(&uplink.failure, str_from(cause));
    enter(WAITING);
}

static void on_shaken(HandshakeOutcome *outcome);

static void attempt(void) {
    if (intake_is_under_way()) return; /* one that has been cancelled, whose end comes back here */
    uplink.attempts++;
    record.attempts++;
    enter(SHAKING);
    handshake_begin(event_loop, uplink.terms.host, uplink.terms.port, uplink.terms.agreed != NULL,
                    on_shaken);
}

static void attempt_hastily(void) {
    if (uplink.hasty_attempts++ < MAX_HASTY_ATTEMPTS) attempt();
}

/* ---- Streaming ---- */

static void on_feed_ended(FeedEnd end, const char *cause) {
    if (end == FEED_LOST) {
        fail("Lost the link to", cause);
        attempt_hastily();
        return;
    }
    /* The same bytes would come again, and the data may be amiss already. */
    history_disown();
    fail(end == FEED_BROKEN ? "Dropped the broken stream of" : "Stopped following", cause);
    if (end == FEED_BROKEN) return;
    log_warning("This replica keeps the data that it has. REPLICAOF resumes, with a full sync");
    enter(STOPPED);
}

static void begin_streaming(Connection connection) {
    if (!feed_open(event_loop, connection, on_feed_ended)) {
        fail("Lost the link to", "the event loop has no room for it");
        return;
    }
    enter(STREAMING);
    uplink_end_downtime();
    record.up_since_ms = clock_steady_ms();
    uplink.has_streamed = true;
    uplink.failure.len = 0;
    log_notice("Following the primary %s:%d from offset %" PRId64, uplink.terms.host,
               uplink.terms.port, history_now().offset);
}

/* ---- Syncing ---- */

/* The role has changed meanwhile, but perhaps too late to keep the old data. */
static void end_cancelled_sync(Connection *rest) {
    if (rest) {
        connection_close(rest);
        connection_free(rest);
    }
    if (rest && uplink.state == CLOSED) {
        drift_end();
        history_lead();
    }
    if (uplink.state == WAITING) attempt();
}

static void on_synced(const HistoryPoint *point, Connection *rest) {
    if (rest) history_adopt(*point);
    if (uplink.state != SYNCING) {
        end_cancelled_sync(rest);
    } else if (rest) {
        begin_streaming(*rest);
    } else {
        enter(WAITING);
        uplink.next_attempt_ms = clock_steady_ms() + intake_retry_delay_ms();
    }
}

static void begin_sync(const HandshakeOutcome *outcome) {
    log_notice("The primary %s:%d begins a full sync, of %s at offset %" PRId64, uplink.terms.host,
               uplink.terms.port, outcome->point.id, outcome->point.offset);
    enter(SYNCING);
    intake_begin(event_loop, outcome->connection,
                 (IntakeTerms){.point = outcome->point,
                               .is_unbidden = !uplink.terms.is_bidden || uplink.attempts > 1,
                               .done = on_synced});
}

/* ---- Shaking hands ---- */

/* A successor whose answer was lost is a primary by now, and refuses to become one again. To go
 * back then would make two. */
static void report_agreement(const HandshakeOutcome *outcome) {
    void (*agreed)(bool) = uplink.terms.agreed;
    if (outcome->result == HANDSHAKE_FAILED) {
        uplink.may_have_agreed |= outcome->has_asked;
        return;
    }
    uplink.terms.agreed = NULL;
    agreed(outcome->result != HANDSHAKE_REFUSED ||
           (uplink.may_have_agreed && strstr(outcome->cause, "can't be sent to a master")));
}

static void on_shaken(HandshakeOutcome *outcome) {
    if (outcome->result == HANDSHAKE_FULL) {
        begin_sync(outcome);
    } else if (outcome->result == HANDSHAKE_CONTINUED) {
        if (outcome->point.id[0]) history_continue_as(str_from(outcome->point.id));
        begin_streaming(outcome->connection);
    } else {
        fail("Cannot sync with", outcome->cause);
    }
    if (uplink.terms.agreed) report_agreement(outcome);
}

static JobResult each_second(UNUSED Slice slice) {
    uplink.hasty_attempts = 0;
    if (uplink.state == SHAKING && handshake_silence_ms() > replication_timeout_ms()) {
        uplink.may_have_agreed |= handshake_is_connected();
        handshake_cancel();
        fail("Cannot sync with", SILENCE);
    } else if (feed_is_open() && feed_silence_ms() > replication_timeout_ms()) {
        feed_close();
        fail("Lost the link to", SILENCE);
    }
    if (feed_is_open()) feed_each_second();
    else if (uplink.state == WAITING && clock_steady_ms() >= uplink.next_attempt_ms) attempt();
    return JOB_DONE;
}

void uplink_start(Loop *loop, void (*changed)(void)) {
    static CronJob job = {.run = each_second, .period_ms = PERIOD_MS};
    event_loop = loop;
    on_change = changed;
    cron_register(&job);
}

void uplink_open(UplinkTerms terms) {
    uplink = (struct Uplink){.terms = terms, .state = WAITING};
    attempt();
}

void uplink_close(void) {
    bool was_syncing = uplink.state == SYNCING;
    enter(CLOSED);
    buf_free(&uplink.failure);
    uplink = (struct Uplink){0};
    handshake_cancel();
    feed_close();
    if (was_syncing) intake_cancel();
}

/* ---- Reporting ---- */

bool uplink_is_stopped(void) { return uplink.state == STOPPED; }

bool replication_link_is_up(void) { return feed_is_open(); }

int64_t replication_silence_ms(void) {
    if (feed_is_open()) return feed_silence_ms();
    return uplink.has_streamed && !uplink_is_stopped() ? ms_since(record.down_since_ms) : INT64_MAX;
}

const char *uplink_state_name(void) {
    if (uplink.state == SHAKING) return handshake_is_connected() ? "handshake" : "connecting";
    return feed_is_open() ? "connected" : uplink.state == SYNCING ? "sync" : "connect";
}

static void write_number(Buf *out, const char *name, int64_t number) {
    buf_printf(out, "%s:%" PRId64 "\r\n", name, number);
}

/* Redis's second channel is not asked for, so the stream is never buffered during a full sync. */
void uplink_write_info(Buf *out) {
    bool is_up = feed_is_open();
    int64_t offset = history_now().offset, down_ms = ms_since(record.down_since_ms);
    buf_printf(out, "master_link_status:%s\r\n", is_up ? "up" : "down");
    write_number(out, "master_last_io_seconds_ago", is_up ? feed_silence_ms() / 1000 : -1);
    write_number(out, "master_sync_in_progress", uplink.state == SYNCING);
    write_number(out, "slave_read_repl_offset",
                 offset + (is_up ? (int64_t)feed_pending_bytes() : 0));
    write_number(out, "slave_repl_offset", offset);
    write_number(out, "replica_full_sync_buffer_size", 0);
    write_number(out, "replica_full_sync_buffer_peak", 0);
    write_number(out, "master_current_sync_attempts", (int64_t)uplink.attempts);
    write_number(out, "master_total_sync_attempts", (int64_t)record.attempts);
    if (uplink.state == SYNCING) intake_write_progress(out);
    if (is_up) {
        write_number(out, "master_link_up_since_seconds", ms_since(record.up_since_ms) / 1000);
        write_number(out, "master_client_io_thread", 0);
    } else {
        bool was_up = record.down_since_ms || uplink.state == STREAMING;
        write_number(out, "master_link_down_since_seconds", was_up ? down_ms / 1000 : -1);
    }
    if (uplink_is_stopped()) {
        buf_append(out, STR("replica_stopped_by:"));
        words_quote_always(out, buf_str(&uplink.failure));
        buf_append(out, STR("\r\n"));
    }
    write_number(out, "total_disconnect_time_sec", (record.earlier_down_ms + down_ms) / 1000);
}
