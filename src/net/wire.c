/* A send that fails is left for the write handler to find, so that `lost` comes only from the loop.
 * A wire that is closed by one of its own handlers is freed when that returns. */
#include "net/wire.h"

#include "base/mem.h"

enum { SENDS_PER_FLUSH = 16 };

typedef struct {
    Wire wire;
    Loop *loop;
    Dial *dial;
    TimerId timer; /* that reports a descriptor which the loop has refused */
    bool is_in_handler, is_closed;
} State;

static State *state_of(Wire *wire) { return CONTAINER_OF(wire, State, wire); }

static void destroy(State *state) {
    connection_free(&state->wire.connection);
    output_clear(&state->wire.output);
    mem_free(state);
}

static void hang_up(State *state) {
    if (state->dial) dial_cancel(state->dial);
    if (state->timer) loop_delete_timer(state->loop, state->timer);
    state->dial = NULL;
    state->timer = 0;
    state->is_closed = true;
    if (!wire_is_open(&state->wire)) return;
    loop_unwatch(state->loop, state->wire.connection.fd, LOOP_READABLE | LOOP_WRITABLE);
    connection_close(&state->wire.connection);
}

static void lose(State *state, const char *cause) {
    hang_up(state);
    state->is_in_handler = true;
    state->wire.handlers->lost(&state->wire, cause);
    destroy(state);
}

/* ---- Events ---- */

static FileHandler on_readable, on_writable;

static int64_t report_refusal(UNUSED Loop *loop, void *context) {
    State *state = context;
    if (state->is_in_handler) return 1;
    state->timer = 0;
    lose(state, "the event loop has no room for it");
    return TIMER_DONE;
}

static void watch_if(State *state, bool is_wanted, LoopEvent event, FileHandler *handler) {
    int fd = state->wire.connection.fd;
    if (!is_wanted) loop_unwatch(state->loop, fd, event);
    else if (!loop_watch(state->loop, fd, event, handler, state) && !state->timer)
        state->timer = loop_add_timer(state->loop, 0, report_refusal, state, NULL);
}

static void watch(State *state) {
    watch_if(state, true, LOOP_READABLE, on_readable);
    watch_if(state, !output_is_empty(&state->wire.output), LOOP_WRITABLE, on_writable);
}

/* Returns whether the wire is still there. */
static bool tell(State *state, void (*handler)(Wire *wire)) {
    state->is_in_handler = true;
    if (handler) handler(&state->wire);
    state->is_in_handler = false;
    if (state->is_closed) {
        destroy(state);
        return false;
    }
    connection_keep_input(&state->wire.connection);
    watch(state);
    return true;
}

/* A handler may run nested passes, in which its own wire keeps quiet. */
static bool is_nested(State *state) {
    if (state->is_in_handler)
        loop_unwatch(state->loop, state->wire.connection.fd, LOOP_READABLE | LOOP_WRITABLE);
    return state->is_in_handler;
}

static void on_readable(UNUSED Loop *loop, UNUSED int fd, void *context) {
    State *state = context;
    if (is_nested(state)) return;
    char buffer[CONNECTION_ROOM_BYTES];
    Connection *connection = &state->wire.connection;
    size_t had = connection->input.len;
    IoResult result = connection_receive(connection, &(Room){buffer, sizeof buffer});
    int error = errno;
    if (!tell(state, connection->input.len > had ? state->wire.handlers->received : NULL)) return;
    if (result == IO_ENDED) lose(state, WIRE_CLOSED_BY_PEER);
    else if (result == IO_FAILED) lose(state, connection->tls ? "TLS has failed" : strerror(error));
}

static IoResult send_output(Wire *wire) {
    for (int sends = 1;; sends++) {
        uint64_t before = wire->connection.sent_bytes;
        IoResult result = connection_send(&wire->connection, &wire->output, SIZE_MAX);
        if (result != IO_BLOCKED || wire->connection.sent_bytes == before ||
            sends == SENDS_PER_FLUSH)
            return result;
    }
}

static void on_writable(UNUSED Loop *loop, UNUSED int fd, void *context) {
    State *state = context;
    if (is_nested(state)) return;
    IoResult result = send_output(&state->wire);
    if (result == IO_DONE) tell(state, state->wire.handlers->drained);
    else if (result != IO_BLOCKED) lose(state, strerror(errno));
}

static void on_dialled(const Connection *connection, const char *cause, void *context) {
    State *state = context;
    state->dial = NULL;
    if (!connection) {
        lose(state, cause);
        return;
    }
    state->wire.connection = *connection;
    tell(state, state->wire.handlers->opened);
}

/* ---- The owner's side ---- */

static State *create(Loop *loop, Connection connection, const WireHandlers *handlers,
                     void *context) {
    State *state = mem_alloc(sizeof *state);
    *state = (State){{connection, .handlers = handlers, .context = context}, .loop = loop};
    return state;
}

Wire *wire_dial(Loop *loop, Endpoint to, const WireHandlers *handlers, void *context) {
    State *state = create(loop, (Connection){.fd = -1}, handlers, context);
    state->dial = dial_begin(loop, to, on_dialled, state);
    return &state->wire;
}

Wire *wire_adopt(Loop *loop, Connection connection, const WireHandlers *handlers, void *context) {
    State *state = create(loop, connection, handlers, context);
    loop_make_room(loop, connection.fd);
    watch(state);
    return &state->wire;
}

/* While it waits for the socket, another attempt would only cost a system call. */
void wire_flush(Wire *wire) {
    State *state = state_of(wire);
    if (!wire_is_open(wire) || loop_watched(state->loop, wire->connection.fd) & LOOP_WRITABLE)
        return;
    if (send_output(wire) != IO_DONE) watch(state);
}

void wire_close(Wire *wire) {
    State *state = state_of(wire);
    hang_up(state);
    if (!state->is_in_handler) destroy(state);
}

Connection wire_release(Wire *wire) {
    loop_unwatch(state_of(wire)->loop, wire->connection.fd, LOOP_READABLE | LOOP_WRITABLE);
    connection_keep_input(&wire->connection);
    Connection connection = wire->connection;
    wire->connection = (Connection){.fd = -1};
    wire_close(wire);
    return connection;
}
