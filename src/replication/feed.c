/* The primary's client has a read handler of its own, and so stays out of the way of requests.
 * When its turn ends with commands left, it is behind: it gets a turn in each pass, and its socket
 * is not read, so that what waits is the primary's to hold.
 *
 * Acknowledgements leave as any reply does, once the log has caught up with them. */
#include "replication/feed.h"

#include <errno.h>
#include <stdio.h>

#include "base/headroom.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/number.h"
#include "base/stats.h"
#include "exec/acl/acl.h"
#include "exec/checks.h"
#include "exec/client_stats.h"
#include "exec/crowding.h"
#include "exec/replay.h"
#include "exec/traffic.h"
#include "persist/aof/aof.h"
#include "persist/aof/journal.h"
#include "replication/apply.h"
#include "replication/history.h"
#include "store/durable.h"

enum { TURN_US = 2 * SLICE_US, MAX_UNSENT_BYTES = 64 * KIB, MAX_MARKS = 16 };

/* The history had reached `offset` when the effect stream had reached `effect_offset`. */
typedef struct {
    uint64_t effect_offset;
    int64_t offset;
} Mark;

static struct Feed {
    Loop *loop;
    Client *primary;
    FeedHandler *ended;
    bool is_behind, is_stalled;
    uint64_t terms_version; /* under which it has stalled */
    int64_t heard_ms;
    size_t max_pending_bytes;

    /* The offsets that have been acknowledged, and that the log has yet to sync. */
    Mark marks[MAX_MARKS];
    size_t mark_count;
    int64_t synced_offset;
    int64_t asked_offset; /* the last that the primary has asked for */
} feed;

static uint64_t received_bytes;

void feed_count_input(uint64_t bytes) { received_bytes += bytes; }

bool feed_is_open(void) { return feed.primary && !(feed.primary->halt & HALT_CLOSED); }

void feed_close(void) {
    if (!feed.primary) return;
    client_close(feed.primary);
    apply_end();
    feed = (struct Feed){0};
}

static void end(FeedEnd how, const char *cause) {
    FeedHandler *ended = feed.ended;
    char copy[LOG_MAX_MESSAGE];
    snprintf(copy, sizeof copy, "%s", cause);
    feed_close();
    ended(how, copy);
}

static void on_client_freed(Client *client) {
    if (client == feed.primary) end(FEED_LOST, "it was killed, or could not be written to");
}

/* ---- Acknowledging ---- */

static void review_marks(void) {
    size_t synced = 0;
    for (; synced < feed.mark_count && journal_has_synced(feed.marks[synced].effect_offset);
         synced++)
        feed.synced_offset = feed.marks[synced].offset;
    feed.mark_count -= synced;
    memmove(feed.marks, feed.marks + synced, feed.mark_count * sizeof(Mark));
}

static void acknowledge(void) {
    int64_t offset = history_now().offset;
    if (feed.mark_count == MAX_MARKS) feed.mark_count--;
    feed.marks[feed.mark_count++] = (Mark){effects_offset(), offset};
    review_marks();

    Output *output = &feed.primary->reply.output;
    if (output_size(output) > MAX_UNSENT_BYTES) return;
    char applied[NUMBER_MAX_LEN], synced[NUMBER_MAX_LEN];
    Str argv[] = {STR("REPLCONF"),
                  STR("ACK"),
                  {applied, number_format(applied, offset)},
                  STR("FACK"),
                  {synced, number_format(synced, feed.synced_offset)}};
    feed.primary->wrote_at = 0; /* or a failing log would hold it back */
    request_write(output, argv, aof_is_on() ? 5 : 3);
}

/* A WAITAOF on the primary need not wait for the next second as well. */
static void on_journal_change(void) {
    int64_t before = feed.synced_offset;
    if (!feed_is_open() || before >= feed.asked_offset || effects_in_unit()) return;
    review_marks();
    if (feed.synced_offset > before) acknowledge();
}

/* ---- Turns ---- */

/* Nested passes run amid a script or a load. */
static bool may_apply(void) {
    return !(checks_conditions() & (CONDITION_BUSY | CONDITION_LOADING)) && !replay_is_held();
}

static uint64_t begin_turn(void) {
    clock_advance();
    client_stats_note_activity(feed.primary);
    feed.heard_ms = clock_steady_ms();
    return clock_ticks() + (uint64_t)(clock_ticks_per_us() * TURN_US);
}

/* Returns whether it is ready for more input. */
static bool apply(uint64_t end_ticks) {
    Connection *connection = &feed.primary->connection;
    ApplyOutcome outcome = apply_input(end_ticks);
    if (outcome.result == APPLY_ENDED) return false;
    connection_keep_input(connection);
    feed.is_stalled = outcome.result == APPLY_STALLED;
    feed.is_behind = outcome.result != APPLY_STARVED;
    feed.terms_version = durable_terms_version();
    if (outcome.is_offset_asked) {
        feed.asked_offset = history_now().offset;
        acknowledge();
    }
    if (outcome.cause)
        end(outcome.result == APPLY_BROKEN ? FEED_BROKEN : FEED_DEFEATED, outcome.cause);
    else if (connection->input.len > feed.max_pending_bytes)
        end(FEED_BROKEN, "a command or transaction is larger than half of this machine's memory");
    return feed_is_open() && !feed.is_behind;
}

/* Returns whether more is likely to be waiting. */
static bool receive(uint64_t end_ticks) {
    char buffer[CONNECTION_ROOM_BYTES];
    Connection *connection = &feed.primary->connection;
    size_t had = connection->input.len;
    IoResult result = connection_receive(connection, &(Room){buffer, sizeof buffer});
    int error = errno;
    size_t got = connection->input.len - had;
    received_bytes += got;
    feed.primary->read_events++;
    if (!apply(end_ticks)) return false;
    if (result == IO_ENDED) end(FEED_LOST, "closed by the peer");
    if (result == IO_FAILED) end(FEED_LOST, connection->tls ? "TLS has failed" : strerror(error));
    return result == IO_DONE && got >= CONNECTION_READ_BYTES / 2;
}

static void on_readable(Loop *loop, int fd, UNUSED void *context) {
    if (feed.is_stalled || !may_apply()) {
        feed.is_behind = true;
        loop_unwatch(loop, fd, LOOP_READABLE);
    }
    if (feed.is_behind) return;
    for (uint64_t end_ticks = begin_turn(); receive(end_ticks) && clock_ticks() < end_ticks;)
        continue;
}

static bool is_ready_to_catch_up(void) {
    return feed.is_behind && feed_is_open() && may_apply() &&
           (!feed.is_stalled || feed.terms_version != durable_terms_version());
}

static void before_sleep(Loop *loop, UNUSED void *context) {
    if (is_ready_to_catch_up()) loop_stay_awake(loop);
}

static void after_sleep(Loop *loop, UNUSED void *context) {
    if (!is_ready_to_catch_up() || !apply(begin_turn())) return;
    if (!loop_watch(loop, feed.primary->connection.fd, LOOP_READABLE, on_readable, feed.primary))
        end(FEED_LOST, strerror(errno));
}

/* ---- The link's side ---- */

/* A server that never follows another pays for none of these. */
static void hook_once(Loop *loop) {
    static JournalWatcher watcher = {.changed = on_journal_change};
    if (chain_is_linked(&watcher.link)) return;
    journal_watch(&watcher);
    client_on_reset(on_client_freed);
    loop_before_sleep(loop, before_sleep, NULL);
    loop_after_sleep(loop, after_sleep, NULL);
}

/* It begins behind, since its input may hold commands already. */
bool feed_open(Loop *loop, Connection connection, FeedHandler *ended) {
    hook_once(loop);
    received_bytes += connection.received_bytes;
    Client *primary = client_create(connection);
    if (!primary) return false;
    traffic_remove(primary);
    acl_forget(primary);
    crowding_exempt(primary, true);
    primary->mode = MODE_PRIMARY | MODE_REPLAY;
    primary->authenticated = true;
    primary->db = db_at(MAX(history_now().db, 0));
    feed = (struct Feed){loop,
                         primary,
                         ended,
                         .is_behind = true,
                         .heard_ms = clock_steady_ms(),
                         .max_pending_bytes = headroom_limit() / 2};
    apply_begin(primary);
    acknowledge();
    loop_stay_awake(loop);
    return true;
}

void feed_each_second(void) {
    feed.is_stalled = false; /* the settings may have changed */
    acknowledge();
}

int64_t feed_silence_ms(void) { return feed.is_behind ? 0 : clock_steady_ms() - feed.heard_ms; }

size_t feed_pending_bytes(void) { return feed.primary->connection.input.len; }

void feed_register(void) {
    static const Stat stats[] = {
        {"Stats", "total_net_repl_input_bytes", .counter = &received_bytes},
    };
    stats_register(stats, COUNT_OF(stats));
}
