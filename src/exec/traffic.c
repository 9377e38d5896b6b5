/* The way of a request: readable, receive, gather, serve, send.
 *
 * Clients receive into one shared buffer, and are served together once there is a batch's worth, or
 * before the loop sleeps. Their replies then go straight to their sockets: the write handler is for
 * what a socket would not take. A client with requests left after its turn waits in the backlog for
 * the next pass, and is not read from meanwhile, so that TCP slows its sender.
 *
 * A reply that the log has yet to catch up with is held. The log is written once for many clients,
 * before the loop sleeps at the latest, and their replies are then released.
 *
 * All this holds too where an I/O thread has the socket: see exec/line.h. */
#include "exec/traffic.h"

#include "base/mem.h"
#include "event/news.h"
#include "event/task.h"
#include "exec/batch.h"
#include "exec/checks.h"
#include "exec/client_stats.h"
#include "exec/dispatch.h"
#include "exec/limits.h"
#include "exec/line.h"
#include "exec/threads.h"
#include "exec/tracking/broadcast.h"
#include "store/durable.h"
#include "store/evict.h"

enum {
    ENOUGH_CLIENTS = 32,
    ENOUGH_BYTES = KIB,
    ENOUGH_PUSHED_BYTES = 60 * KIB,
    OUTRUN_BYTES = 4 * RELAY_WINDOW_BYTES,
    ENOUGH_EFFECT_BYTES = 128 * KIB,
    BUFFER_BYTES = ENOUGH_BYTES + CONNECTION_ROOM_BYTES,
};

static struct {
    Loop *loop;
    Chain backlog, stalled, paused, unsent, unpushed, held;
    uint64_t terms_version; /* under which the stalled and the held were last looked at */
} traffic;

/* The clients that will be served together, and what that takes. An interlude has its own. */
typedef struct {
    Batch *batch;
    char *buffer;
    Room room; /* what is left of it */
    size_t count, bytes;
    Client *clients[ENOUGH_CLIENTS];
} Gathering;

static Gathering gathered, interrupted;

static Gathering gathering_create(void) {
    char *buffer = mem_alloc(BUFFER_BYTES);
    return (Gathering){batch_create(), buffer, .room = {buffer, BUFFER_BYTES}};
}

static void gathering_free(Gathering *gathering) {
    batch_free(gathering->batch);
    mem_free(gathering->buffer);
}

void traffic_wake(Client *client, ClientHalt reason) {
    client->halt &= ~(unsigned)reason;
    unsigned halt = client->halt;
    if (reason & HALT_BLOCKED) {
        client_stats_recount(client);
        client_stats_note_activity(client);
        /* Reading may have stopped while it waited. A turn restarts it, which a paused client needs
         * as much as any: it may not read its replies before it has written everything. */
        halt &= ~(unsigned)HALT_OUTPUT;
    }
    if (!halt && !chain_is_linked(&client->runnable))
        chain_append(&traffic.backlog, &client->runnable);
}

void traffic_stall(Client *client) {
    client->halt |= HALT_STALLED;
    client_stats_recount(client);
    chain_append(&traffic.stalled, &client->stalled);
}

void traffic_pause(Client *client) {
    client->halt |= HALT_PAUSED;
    client_stats_recount(client);
    chain_append(&traffic.paused, &client->stalled);
}

static void release_all(Chain *waiting, ClientHalt reason) {
    CHAIN_EACH (Client, client, waiting, stalled) {
        chain_remove(waiting, &client->stalled);
        traffic_wake(client, reason);
    }
}

void traffic_end_stall(void) { release_all(&traffic.stalled, HALT_STALLED); }
void traffic_end_pause(void) { release_all(&traffic.paused, HALT_PAUSED); }

/* ---- Replies ---- */

void traffic_send_soon(Client *client) {
    if (!chain_is_linked(&client->unsent)) chain_append(&traffic.unsent, &client->unsent);
}

void traffic_send_late(Client *client) {
    if (!chain_is_linked(&client->unpushed)) chain_append(&traffic.unpushed, &client->unpushed);
}

/* Nothing slows those who write to this client, and one send a pass may be less than they add. A
 * thread that it has outrun gives it up, lest it be closed for what is the thread's delay. */
static NOINLINE void catch_up(Client *client) {
    size_t size = output_size(&client->reply.output);
    if (size >= ENOUGH_PUSHED_BYTES) traffic_send_soon(client);
    if (size >= OUTRUN_BYTES && client->connection.relay) relay_recall(client->connection.relay);
}

/* Every batch may have a message for every subscriber, and a write to each costs far more than the
 * batch. So their output waits for the end of the pass, unless there is plenty before that. */
void traffic_note_output(Client *client) {
    bool is_pushed_to =
        client->mode & (MODE_SUBSCRIBED | MODE_MONITOR) || chain_is_linked(&client->unpushed);
    if (output_is_empty(&client->reply.output))
        (UNLIKELY(is_pushed_to) ? traffic_send_late : traffic_send_soon)(client);
    else if (UNLIKELY(is_pushed_to)) catch_up(client);
}

static FileHandler on_writable;

static uint64_t output_end(const Client *client) {
    return client->connection.sent_bytes + output_size(&client->reply.output);
}

static size_t cleared_bytes(const Client *client) {
    uint64_t sent = client->connection.sent_bytes;
    return MAX(client->hold.cleared_end, sent) - sent;
}

/* A hold does not grow with later replies, or a steady stream of them would never leave. */
static void hold_output(Client *client) {
    Hold *hold = &client->hold;
    if (chain_is_linked(&hold->link)) return;
    hold->waiting_end = output_end(client);
    hold->made_at = effects_offset();
    chain_append(&traffic.held, &hold->link);
}

static void send_output(Client *client) {
    bool is_held = !durable_lets_go(effects_offset(), client->wrote_at);
    IoResult result = line_send(client, is_held ? cleared_bytes(client) : SIZE_MAX);
    bool waits_for_socket = false;
    if (UNLIKELY(result == IO_BLOCKED)) {
        if (is_held) hold_output(client);
        else client->hold.cleared_end = output_end(client);
        waits_for_socket = cleared_bytes(client) > 0;
    } else if (UNLIKELY(result != IO_DONE || client->halt & HALT_CLOSING)) {
        waits_for_socket = result == IO_DONE && line_has_unsent(client);
        if (!waits_for_socket) client_close(client);
    }
    if (UNLIKELY(waits_for_socket)) {
        if (!line_watch(traffic.loop, client, LOOP_WRITABLE, on_writable)) client_close(client);
    } else if (UNLIKELY(traffic_watched(client) & LOOP_WRITABLE)) {
        line_unwatch(traffic.loop, client, LOOP_WRITABLE);
    }
    if (LIKELY(!(client->halt & HALT_CLOSED))) limits_review_pause(client);
}

static void on_writable(UNUSED Loop *loop, UNUSED int fd, void *context) {
    Client *client = context;
    client_stats_note_activity(client);
    send_output(client);
}

static void send_all(void) {
    while (traffic.unsent.first) {
        Client *client = CONTAINER_OF(traffic.unsent.first, Client, unsent);
        chain_remove(&traffic.unsent, &client->unsent);
        send_output(client);
    }
}

static void push_all(void) {
    while (traffic.unpushed.first) {
        Client *client = CONTAINER_OF(traffic.unpushed.first, Client, unpushed);
        chain_remove(&traffic.unpushed, &client->unpushed);
        send_output(client);
        threads_place(client);
    }
}

/* Gives the log the effects so far, and lets go of what it allows by now. */
static void settle_with_log(void) {
    effects_publish();
    if (traffic.terms_version == durable_terms_version()) return;
    traffic.terms_version = durable_terms_version();
    CHAIN_EACH (Client, client, &traffic.held, hold.link) {
        if (!durable_lets_go(client->hold.made_at, client->wrote_at)) continue;
        chain_remove(&traffic.held, &client->hold.link);
        client->hold.cleared_end = MAX(client->hold.cleared_end, client->hold.waiting_end);
        traffic_send_soon(client);
    }
    send_all();
    traffic_end_stall();
}

/* ---- Requests ---- */

static bool waits_for_others(const Client *client) {
    return client->parking && client->parking->waits_for_others;
}

/* A client that has gone must not take an item that it will never read, nor have a write that it
 * gave up on during a pause run after it, and after its retry. One that still reads is told. */
static void close_if_finished(Client *client) {
    bool has_more = client->halt || chain_is_linked(&client->runnable);
    if (waits_for_others(client)) client_cancel_parking(client);
    else if (has_more && !(client->halt & HALT_PAUSED)) return;
    if ((client->halt & (HALT_PAUSED | HALT_CLOSING)) == HALT_PAUSED)
        reply_error(client_reply(client), "ERR Input ended while clients were paused, so this "
                                          "command and any after it have not been run");
    client_close_after_reply(client);
}

static void end_turn(Client *client) {
    Connection *connection = &client->connection;
    client->preparsed.len = 0;
    if (UNLIKELY(client->halt & HALT_CLOSED)) return;
    if (UNLIKELY(client->halt & HALT_CLOSING)) connection->input.len = 0;
    connection_keep_input(connection);
    client_stats_note_activity(client);
    if (UNLIKELY(client->halt & HALT_YIELDED)) traffic_wake(client, HALT_YIELDED);
    if (UNLIKELY(client->input_ended)) close_if_finished(client);
    if (UNLIKELY(connection->input.len + client->shares[SHARE_COMMANDS] > 0))
        limits_check_input(client);
    threads_place(client);
}

static void serve_gathered(void) {
    if (gathered.count > 0) batch_serve(gathered.batch, gathered.clients, gathered.count);
    for (size_t i = 0; i < gathered.count; i++) end_turn(gathered.clients[i]);
    gathered.count = gathered.bytes = 0;
    gathered.room = (Room){gathered.buffer, BUFFER_BYTES};
    if (UNLIKELY(effects_unpublished_bytes() >= ENOUGH_EFFECT_BYTES)) settle_with_log();
    send_all();
}

static void gather(Client *client) {
    gathered.clients[gathered.count++] = client;
    gathered.bytes += client->connection.input.len;
    if (gathered.count == ENOUGH_CLIENTS || gathered.bytes >= ENOUGH_BYTES) serve_gathered();
}

static void on_readable(Loop *loop, UNUSED int fd, void *context) {
    Client *client = context;
    if (UNLIKELY(chain_is_linked(&client->runnable))) return;
    if (UNLIKELY(client_is_blocked(client)) && !waits_for_others(client) &&
        client->connection.input.len >= CONNECTION_READ_BYTES) {
        line_unwatch(loop, client, LOOP_READABLE); /* until its next turn */
        return;
    }
    client_stats_note_activity(client);
    client->read_events++;
    IoResult result = line_receive(client, &gathered.room);
    if (UNLIKELY(result == IO_FAILED)) client_close(client);
    if (UNLIKELY(result == IO_ENDED)) {
        client->input_ended = true;
        if (waits_for_others(client)) close_if_finished(client);
        line_unwatch(loop, client, LOOP_READABLE);
    }
    gather(client);
}

/* Those that yield again rejoin the backlog, and wait for the next pass. */
static void serve_backlog(void) {
    size_t waiting = 0;
    for (const Link *link = traffic.backlog.first; link; link = link->next) waiting++;
    for (; waiting > 0 && traffic.backlog.first; waiting--) {
        Client *client = CONTAINER_OF(traffic.backlog.first, Client, runnable);
        chain_remove(&traffic.backlog, &client->runnable);
        /* Waiting here spares parsing the request anew for every slice. */
        if (client->needs_room && !checks_busy_refusal() && evict_make_room() == ROOM_UNFINISHED) {
            chain_append(&traffic.backlog, &client->runnable);
            continue;
        }
        client->needs_room = false;
        if (!client->input_ended && !traffic_add(client)) client_close(client);
        gather(client);
        serve_gathered();
    }
}

static void before_sleep(Loop *loop, UNUSED void *context) {
    dispatch_run_sequels();
    relay_call_handlers();
    serve_gathered();
    news_tell((News){NEWS_SLEEP, .holds = true});
    broadcast_send();
    settle_with_log();
    push_all();
    relay_flush();
    client_free_closed();
    if (traffic.backlog.first || dispatch_has_sequels()) loop_stay_awake(loop);
}

/* Before the sockets are read, so that a client whose backlog ends here can be read from again. */
static void after_sleep(UNUSED Loop *loop, UNUSED void *context) {
    news_tell((News){NEWS_SLEEP, .holds = false});
    serve_backlog();
}

bool traffic_add(Client *client) {
    return line_watch(traffic.loop, client, LOOP_READABLE, on_readable);
}

void traffic_lend(Client *client, int thread) {
    line_unwatch(traffic.loop, client, LOOP_READABLE);
    relay_lend(&client->connection, thread);
    relay_watch(client->connection.relay, LOOP_READABLE, on_readable, client);
}

unsigned traffic_watched(const Client *client) {
    return client->halt & HALT_CLOSED ? 0 : line_watched(traffic.loop, client);
}

void traffic_remove(Client *client) {
    line_unwatch(traffic.loop, client, LOOP_READABLE | LOOP_WRITABLE);
    if (chain_is_linked(&client->runnable)) chain_remove(&traffic.backlog, &client->runnable);
    if (chain_is_linked(&client->stalled))
        chain_remove(client->halt & HALT_PAUSED ? &traffic.paused : &traffic.stalled,
                     &client->stalled);
    if (chain_is_linked(&client->hold.link)) chain_remove(&traffic.held, &client->hold.link);
    if (chain_is_linked(&client->unsent)) chain_remove(&traffic.unsent, &client->unsent);
    if (chain_is_linked(&client->unpushed)) chain_remove(&traffic.unpushed, &client->unpushed);
}

/* ---- Interludes ---- */

static bool was_beside(const Client *client, const Client *runner) {
    return client != runner && !(client->halt & HALT_CLOSED);
}

/* The others in the runner's batch leave it, with their input, or they would hear nothing. */
void traffic_begin_interlude(Client *runner, const char *refusal) {
    interrupted = gathered;
    gathered = gathering_create();
    checks_set_busy(refusal);
    clock_hold(true);
    task_postpone(true);
    if (!(runner->halt & HALT_CLOSED)) traffic_remove(runner);
    for (size_t i = 0; i < interrupted.count; i++) {
        Client *client = interrupted.clients[i];
        client->preparsed.len = 0;
        if (!was_beside(client, runner)) continue;
        connection_keep_input(&client->connection);
        client->parser = (RequestParser){0};
        traffic_wake(client, HALT_YIELDED);
    }
}

static void serve_interlude(void) {
    serve_backlog();
    loop_run_once(traffic.loop, LOOP_FILES);
    relay_call_handlers();
    serve_gathered();
    settle_with_log();
    push_all();
    relay_flush();
}

void traffic_interlude_pass(void) { dispatch_aside(serve_interlude); }

/* The interrupted batch still lists the others' requests, and skips them because they are halted.
 */
void traffic_end_interlude(Client *runner) {
    gathering_free(&gathered);
    gathered = interrupted;
    checks_set_busy(NULL);
    clock_hold(false);
    task_postpone(false);
    for (size_t i = 0; i < gathered.count; i++)
        if (was_beside(gathered.clients[i], runner)) gathered.clients[i]->halt |= HALT_YIELDED;
    if (runner->halt & HALT_CLOSED) return;
    if (runner->input_ended || traffic_add(runner)) traffic_send_soon(runner);
    else client_close(runner);
}

/* ---- Start and stop ---- */

void traffic_start(Loop *loop) {
    traffic.loop = loop;
    gathered = gathering_create();
    loop_before_sleep(loop, before_sleep, NULL);
    loop_after_sleep(loop, after_sleep, NULL);
}

void traffic_stop(void) {
    settle_with_log();
    send_all();
    push_all();
    gathering_free(&gathered);
}
