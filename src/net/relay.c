/* The near end of a relay. The two ends share only parcels and a count, and neither ever waits for
 * the other. Each direction is bounded as a socket's buffers are: the thread reads no further until
 * the executor has received its last input, and holds at most a window of output.
 *
 * News is only noted as it comes. Handlers are called afterwards, from a list, so that one of them
 * may run a nested pass.
 *
 * A recall must hold up neither direction for long, since a client may wait for one before it
 * attends to the other. So the socket is asked for only at a moment when nothing is on its way, and
 * stays if input comes before the answer does. */
#include "net/relay.h"

#include "base/chain.h"
#include "base/mem.h"

enum { CACHE_LINE_BYTES = 64 };

typedef struct {
    IoThread *thread;
    Outbox orders;
    ThreadFigures figures;
} Lane;

typedef enum { STAYING, RECALLED, ASKED_FOR, RETURNED } Stage;

struct Relay {
    Connection *connection; /* NULL once it is closed */
    Lane *lane;
    FileHandler *on_readable, *on_writable; /* NULL if not watched */
    void *context;

    const Message *input; /* yet to be received, or NULL */
    bool owns_input;      /* as a copy; otherwise it lies in a parcel */
    bool awaits_confirmation, is_confirmed, is_trimmed, is_broken;
    Stage stage;
    uint64_t window_end; /* the connection's sent_bytes may reach this, and perhaps more by now */
    uint64_t called_in_round;
    Link ready, borrowing;

    char apart[CACHE_LINE_BYTES]; /* so that the ends share no line */
    Socket socket;
};

static struct {
    Loop *loop;
    InputNoter *note;
    void (*returned)(Connection *connection, bool ok);
    Lane lanes[RELAY_MAX_THREADS];
    int count;
    size_t closing_count;
    Chain ready;
    uint64_t round;
    Chain borrowing; /* those whose input lies in one of the `opened` parcels */
    Letter *opened;
    Mailbox news;
} relays;

static Message *order(Relay *relay, MessageKind kind, size_t len) {
    return outbox_add(&relay->lane->orders, (Message){&relay->socket, kind, .len = (uint32_t)len});
}

/* For what may happen after relay_flush, in a later hook of the same pass. */
static void order_soon(Relay *relay, MessageKind kind) {
    order(relay, kind, 0);
    loop_stay_awake(relays.loop);
}

static bool is_readable(const Relay *relay) {
    return relay->on_readable && (relay->input || relay->is_broken);
}

static bool is_writable(const Relay *relay) {
    return relay->on_writable && (relay->is_confirmed || relay->is_broken);
}

/* No order but ORDER_CLOSE may follow ORDER_RETURN, since the relay may be freed by then. */
static bool takes_orders(const Relay *relay) { return relay->stage < ASKED_FOR; }

static void ask_for_confirmation(Relay *relay) {
    if (relay->awaits_confirmation || !takes_orders(relay)) return;
    relay->awaits_confirmation = true;
    order_soon(relay, ORDER_CONFIRM);
}

static COLD void pursue_recall(Relay *relay) {
    if (relay->input) {
        if (relay->stage != RETURNED) return;
        relay->stage = RECALLED;
        if (relay->on_writable) ask_for_confirmation(relay);
    } else if (relay_has_unsent(relay) && !relay->is_broken) {
        ask_for_confirmation(relay);
    } else if (relay->stage == RECALLED) {
        relay->stage = ASKED_FOR;
        order_soon(relay, ORDER_RETURN);
    }
}

/* Keeps it in the ready list for just as long as a handler is due, or it can be taken back. */
static void review(Relay *relay) {
    bool is_due = is_readable(relay) || is_writable(relay) || relay->stage == RETURNED;
    if (is_due == chain_is_linked(&relay->ready)) return;
    if (is_due) chain_append(&relays.ready, &relay->ready);
    else chain_remove(&relays.ready, &relay->ready);
}

static void drop_input(Relay *relay) {
    if (UNLIKELY(relay->owns_input)) mem_free((Message *)relay->input);
    else if (relay->input) chain_remove(&relays.borrowing, &relay->borrowing);
    relay->input = NULL;
    relay->owns_input = false;
}

/* The connection has no more to do with it. */
static void detach(Relay *relay) {
    drop_input(relay);
    if (chain_is_linked(&relay->ready)) chain_remove(&relays.ready, &relay->ready);
    connection_set_relayed_bytes(relay->connection, 0);
    relay->connection = NULL;
    relay->lane->figures.connections--;
}

/* ---- News ---- */

static void hear(const Message *news) {
    Relay *relay = CONTAINER_OF(news->socket, Relay, socket);
    if (UNLIKELY(!relay->connection)) {
        if (news->kind != NEWS_CLOSED) return;
        relays.closing_count--;
        mem_free(relay);
        return;
    }
    if (LIKELY(news->kind == NEWS_INPUT)) {
        relay->input = news;
        chain_append(&relays.borrowing, &relay->borrowing);
    } else if (news->kind == NEWS_CONFIRMED) {
        relay->awaits_confirmation = false;
        relay->is_confirmed = relay->on_writable;
    } else if (news->kind == NEWS_HOLDING) {
        connection_set_relayed_bytes(
            relay->connection,
            atomic_load_explicit(&relay->socket.held_bytes, memory_order_relaxed));
    } else if (news->kind == NEWS_BROKEN) {
        relay->is_broken = true;
    } else {
        relay->stage = RETURNED;
    }
    if (UNLIKELY(relay->stage != STAYING)) pursue_recall(relay);
    review(relay);
}

static void on_news(UNUSED Loop *loop, UNUSED int fd, UNUSED void *context) {
    for (Letter *letter = mailbox_take(&relays.news), *next; letter; letter = next) {
        const Parcel *parcel = CONTAINER_OF(letter, Parcel, letter);
        const Message *news = parcel->first;
        for (size_t i = 0; i < parcel->count; i++, news = message_next(news)) hear(news);
        next = letter->next;
        letter->next = relays.opened;
        relays.opened = letter;
    }
}

/* Input that nobody has wanted yet outlasts its parcel as a copy, without the notes. */
static void discard_opened(void) {
    CHAIN_EACH (Relay, relay, &relays.borrowing, borrowing) {
        size_t size = sizeof(Message) + relay->input->len;
        Message *copy = memcpy(mem_alloc(size), relay->input, size);
        copy->notes_len = 0;
        drop_input(relay);
        relay->input = copy;
        relay->owns_input = true;
    }
    for (Letter *next; relays.opened; relays.opened = next) {
        next = relays.opened->next;
        mem_free(relays.opened);
    }
}

/* ---- Each loop pass ---- */

static bool watch_again(const Relay *relay, int fd, LoopEvent event, FileHandler *handler) {
    return !handler || loop_watch(relays.loop, fd, event, handler, relay->context);
}

static COLD void take_back(Relay *relay) {
    Connection *connection = relay->connection;
    detach(relay);
    connection_take_back(connection);
    bool ok = !relay->is_broken &&
              watch_again(relay, connection->fd, LOOP_READABLE, relay->on_readable) &&
              watch_again(relay, connection->fd, LOOP_WRITABLE, relay->on_writable);
    mem_free(relay);
    relays.returned(connection, ok);
}

/* A handler may free the relay, so it gets one call, and any other that is due in the next pass. */
static void call_handler(Relay *relay) {
    if (UNLIKELY(is_writable(relay))) {
        relay->is_confirmed = false;
        review(relay);
        relay->on_writable(relays.loop, relay->connection->fd, relay->context);
    } else if (LIKELY(is_readable(relay))) {
        relay->on_readable(relays.loop, relay->connection->fd, relay->context);
    } else {
        take_back(relay);
    }
}

void relay_call_handlers(void) {
    relays.round++;
    for (Relay *relay; (relay = CHAIN_ITEM(relays.ready.first, Relay, ready)) &&
                       relay->called_in_round != relays.round;) {
        relay->called_in_round = relays.round;
        chain_remove(&relays.ready, &relay->ready);
        chain_append(&relays.ready, &relay->ready);
        call_handler(relay);
    }
}

void relay_flush(void) {
    if (LIKELY(relays.count == 0)) return;
    for (int i = 0; i < relays.count; i++) outbox_post(&relays.lanes[i].orders);
    discard_opened();
    if (relays.ready.first) loop_stay_awake(relays.loop);
}

/* ---- One connection ---- */

void relay_lend(Connection *connection, int thread) {
    Relay *relay = mem_alloc(sizeof *relay);
    *relay = (Relay){.connection = connection,
                     .lane = &relays.lanes[thread - 1],
                     .socket.sent_bytes = connection->sent_bytes,
                     .socket.connection = connection_lend(connection, relay)};
    relay->lane->figures.connections++;
    order_soon(relay, ORDER_ADOPT);
}

void relay_recall(Relay *relay) {
    if (relay->stage != STAYING) return;
    relay->stage = RECALLED;
    pursue_recall(relay);
}

int relay_thread(const Relay *relay) { return (int)(relay->lane - relays.lanes) + 1; }

void relay_watch(Relay *relay, LoopEvent event, FileHandler *handler, void *context) {
    *(event == LOOP_READABLE ? &relay->on_readable : &relay->on_writable) = handler;
    relay->context = context;
    if (event == LOOP_WRITABLE) ask_for_confirmation(relay);
    review(relay);
    loop_stay_awake(relays.loop);
}

void relay_unwatch(Relay *relay, unsigned events) {
    if (events & LOOP_READABLE) relay->on_readable = NULL;
    if (events & LOOP_WRITABLE) relay->on_writable = NULL;
    review(relay);
}

unsigned relay_watched(const Relay *relay) {
    return (relay->on_readable ? LOOP_READABLE : 0) | (relay->on_writable ? LOOP_WRITABLE : 0);
}

IoResult relay_receive(Relay *relay, Room *room, Str *notes) {
    const Message *input = relay->input;
    if (UNLIKELY(!input)) return IO_FAILED;
    IoResult result = input->result;
    *notes = relay->connection->input.len == 0 ? message_notes(input) : (Str){0};
    connection_add_input(relay->connection, room, message_bytes(input));
    drop_input(relay);
    review(relay);
    relay->is_trimmed = false;
    relay->lane->figures.reads++;
    if (LIKELY(result == IO_DONE && takes_orders(relay))) order(relay, ORDER_READ, 0);
    if (UNLIKELY(relay->stage != STAYING)) pursue_recall(relay);
    return result;
}

static uint64_t taken_by_socket(const Relay *relay) {
    return atomic_load_explicit(&relay->socket.sent_bytes, memory_order_relaxed);
}

/* The thread's count is a cache miss, so it is read only when the last reading does not suffice. */
static size_t fit_to_window(Relay *relay, size_t len) {
    if (UNLIKELY(relay->stage != STAYING) && !(relay->input && takes_orders(relay))) return 0;
    uint64_t sent = relay->connection->sent_bytes;
    if (UNLIKELY(sent + len > relay->window_end))
        relay->window_end = taken_by_socket(relay) + RELAY_WINDOW_BYTES;
    return MIN(len, relay->window_end - sent);
}

IoResult relay_send(Relay *relay, Output *output, size_t most_bytes) {
    if (UNLIKELY(relay->is_broken)) return IO_FAILED;
    size_t len = fit_to_window(relay, MIN(output_size(output), most_bytes));
    if (LIKELY(len > 0)) {
        output_take(output, (char *)message_bytes(order(relay, ORDER_SEND, len)).ptr, len);
        connection_count_output(relay->connection, len);
        relay->is_trimmed = false;
        relay->lane->figures.writes++;
    }
    return output_is_empty(output) ? IO_DONE : IO_BLOCKED;
}

bool relay_has_unsent(const Relay *relay) {
    return relay->connection->sent_bytes > taken_by_socket(relay);
}

void relay_trim(Relay *relay) {
    if (relay->connection->tls && !relay->is_trimmed && takes_orders(relay))
        order_soon(relay, ORDER_TRIM);
    relay->is_trimmed = true;
}

void relay_close(Relay *relay) {
    Connection *connection = relay->connection;
    order_soon(relay, ORDER_CLOSE);
    relays.closing_count++;
    detach(relay);
    connection->relay = NULL;
    connection->tls = NULL;
    connection->fd = -1;
}

/* ---- Threads ---- */

void relay_start(Loop *loop, InputNoter *note, void (*returned)(Connection *connection, bool ok)) {
    relays.loop = loop;
    relays.note = note;
    relays.returned = returned;
}

bool relay_add_thread(void) {
    ASSERT(relays.count < RELAY_MAX_THREADS);
    if (relays.count == 0 && !mailbox_open(&relays.news, relays.loop, on_news, NULL)) return false;
    IoThread *thread = io_thread_start(relays.count + 1, &relays.news, relays.note);
    if (thread)
        relays.lanes[relays.count++] = (Lane){thread, .orders.to = io_thread_mailbox(thread)};
    else if (relays.count == 0) mailbox_close(&relays.news, relays.loop);
    return thread;
}

int relay_thread_count(void) { return relays.count; }

size_t relay_closing_count(void) { return relays.closing_count; }

ThreadFigures relay_figures(int thread) {
    const Lane *lane = &relays.lanes[thread - 1];
    ThreadFigures figures = lane->figures;
    figures.busy_ticks = io_thread_busy_ticks(lane->thread);
    return figures;
}

void relay_reset_figures(void) {
    for (int i = 0; i < relays.count; i++)
        relays.lanes[i].figures.reads = relays.lanes[i].figures.writes = 0;
}

void relay_stop(void) {
    if (relays.count == 0) return;
    for (int i = 0; i < relays.count; i++)
        outbox_add(&relays.lanes[i].orders, (Message){.kind = ORDER_STOP});
    relay_flush();
    for (int i = 0; i < relays.count; i++) io_thread_finish(relays.lanes[i].thread);
    on_news(relays.loop, -1, NULL);
    discard_opened();
    mailbox_close(&relays.news, relays.loop);
}
