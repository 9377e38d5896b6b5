/* Bytes may arrive during another session's wait, while the tool still holds a response. So they
 * gather in one buffer, and join the input only when this session is next read. */
#include "tools/session.h"

#include "base/mem.h"
#include "net/wire.h"
#include "resp/request.h"

struct Session {
    Target target;
    Buf name;
    Wire *wire; /* NULL once it is lost */
    int64_t timeout_ms;
    SessionState state;
    Buf error;
    Output dropped; /* what is written after the loss */

    Buf arrived, kept;
    Str input; /* the end of `kept` */
    ResponseParser parser;
    bool was_open;
    Address peer;
};

/* ---- Events */

static void on_opened(Wire *wire) {
    Session *session = wire->context;
    session->was_open = true;
    session->peer = address_of_peer(wire->connection.fd);
}

static void on_received(Wire *wire) {
    Session *session = wire->context;
    buf_append(&session->arrived, wire->connection.input);
    wire->connection.input.len = 0;
}

static bool fail(Session *session, SessionState state, const char *text) {
    session->state = state;
    session->error.len = 0;
    buf_append(&session->error, str_from(text));
    return false;
}

static void on_lost(Wire *wire, const char *cause) {
    Session *session = wire->context;
    session->wire = NULL;
    bool was_closed = strcmp(cause, WIRE_CLOSED_BY_PEER) == 0;
    fail(session, SESSION_LOST, was_closed ? "Server closed the connection" : cause);
    if (session->was_open && wire->connection.received_bytes == 0)
        buf_append(&session->error, str_from(target_guess_mismatch(&session->target)));
}

/* ---- Waiting */

static uint64_t bytes_moved(const Session *session) {
    if (!session->wire) return 0;
    return session->wire->connection.sent_bytes + session->wire->connection.received_bytes;
}

/* `is_done` must also hold once the session is lost. */
static bool await(Session *session, bool (*is_done)(void *session)) {
    if (session->wire) session->state = SESSION_FINE;
    for (;;) {
        session_flush(session);
        uint64_t before = bytes_moved(session);
        if (tool_wait(is_done, session, session->timeout_ms)) return true;
        if (tool_is_interrupted()) return fail(session, SESSION_INTERRUPTED, "Interrupted");
        if (bytes_moved(session) == before) return fail(session, SESSION_TIMED_OUT, "Timed out");
    }
}

bool session_has_news(const Session *session) { return session->arrived.len > 0 || !session->wire; }

static bool has_news(void *session) { return session_has_news(session); }

static bool has_dialled(void *context) {
    const Session *session = context;
    return session->was_open || !session->wire;
}

/* ---- Opening and closing */

Session *session_connect(const Target *target, Buf *error) {
    static const WireHandlers handlers = {on_opened, on_received, .lost = on_lost};
    Session *session = mem_alloc(sizeof *session);
    *session = (Session){*target, .timeout_ms = tool_timeout_ms(target->connect_seconds)};
    target_write_name(target, &session->name);
    buf_cstr(&session->name);
    session->wire = wire_dial(tool_loop(), target_endpoint(&session->target), &handlers, session);
    if (await(session, has_dialled) && session->was_open) {
        session->timeout_ms = TOOL_FOREVER;
        return session;
    }
    const char *cause = session_error(session);
    buf_printf(error, "Could not connect to %s: %s%s", session_name(session), cause,
               strstr(cause, " mismatch") ? ". See --sni and --tls-any-name in --help" : "");
    session_close(session);
    return NULL;
}

static Output *output_of(Session *session) {
    if (session->wire) return &session->wire->output;
    output_clear(&session->dropped);
    return &session->dropped;
}

/* Every reply is read, so that the session is in step even after a refusal. */
bool session_greet(Session *session, Buf *error) {
    const char *steps[TARGET_GREETING_MAX];
    size_t count = target_write_greeting(&session->target, output_of(session), steps);
    int64_t usual_timeout_ms = session->timeout_ms;
    session->timeout_ms = tool_timeout_ms(session->target.connect_seconds);
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        const Response *reply = session_next(session);
        if (reply && reply->type != RESPONSE_ERROR) continue;
        Str cause = reply ? reply->text : str_from(session_error(session));
        if (ok) buf_printf(error, "%s failed: %.*s", steps[i], STR_ARG(cause));
        ok = false;
        if (!reply) break;
    }
    session->timeout_ms = usual_timeout_ms;
    return ok;
}

Session *session_open(const Target *target, Buf *error) {
    Session *session = session_connect(target, error);
    if (!session || session_greet(session, error)) return session;
    session_close(session);
    return NULL;
}

void session_close(Session *session) {
    if (!session) return;
    if (session->wire) wire_close(session->wire);
    output_clear(&session->dropped);
    response_parser_free(&session->parser);
    buf_free(&session->name);
    buf_free(&session->error);
    buf_free(&session->arrived);
    buf_free(&session->kept);
    mem_free(session);
}

const Target *session_target(const Session *session) { return &session->target; }

const char *session_name(const Session *session) { return session->name.ptr; }

const Address *session_peer(const Session *session) { return &session->peer; }

void session_set_timeout(Session *session, int64_t timeout_ms) { session->timeout_ms = timeout_ms; }

SessionState session_state(const Session *session) { return session->state; }

const char *session_error(const Session *session) { return buf_cstr((Buf *)&session->error); }

/* ---- Raw bytes */

void session_write(Session *session, Str bytes) { output_write(output_of(session), bytes); }

void session_flush(Session *session) {
    if (session->wire && !output_is_empty(&session->wire->output)) wire_flush(session->wire);
}

size_t session_unsent_bytes(const Session *session) {
    return session->wire ? output_size(&session->wire->output) : 0;
}

/* What has been used is dropped once it outweighs the rest, so each byte moves about once. */
Str *session_input(Session *session) {
    Buf *kept = &session->kept;
    size_t unused = session->input.len;
    if (session->arrived.len > 0) {
        if (kept->len > 2 * unused) {
            memmove(kept->ptr, kept->ptr + kept->len - unused, unused);
            kept->len = unused;
        }
        buf_append(kept, buf_str(&session->arrived));
        unused += session->arrived.len;
        session->arrived.len = 0;
    }
    session->input = str_skip(buf_str(kept), kept->len - unused);
    return &session->input;
}

bool session_receive(Session *session) {
    if (!await(session, has_news) || session->arrived.len == 0) return false;
    session_input(session);
    return true;
}

/* ---- Commands */

void session_send(Session *session, const Str *argv, size_t argc) {
    request_write(output_of(session), argv, argc);
}

const Response *session_poll(Session *session) {
    const Response *response;
    ResponseResult result = response_parse(&session->parser, session_input(session), &response);
    if (result == RESPONSE_MALFORMED) {
        if (session->wire) wire_close(session->wire);
        session->wire = NULL;
        session->input.len = 0;
        fail(session, SESSION_LOST, "Protocol error: the server's reply is not RESP");
    }
    return result == RESPONSE_READY ? response : NULL;
}

const Response *session_next(Session *session) {
    const Response *response;
    while (!(response = session_poll(session)))
        if (!session_receive(session)) return NULL;
    return response;
}

const Response *session_call(Session *session, const Str *argv, size_t argc) {
    session_send(session, argv, argc);
    const Response *response;
    do response = session_next(session);
    while (response && response->type == RESPONSE_PUSH);
    return response;
}
