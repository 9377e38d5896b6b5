/* The course of a session. The script runs under a hook that sees each line, and where it stops,
 * that hook serves the client until it is told to go on. */
#include "script/debugger/debugger.h"

#include "base/fields.h"
#include "base/mem.h"
#include "exec/threads.h"
#include "exec/traffic.h"
#include "script/debugger/commands.h"
#include "script/debugger/depict.h"
#include "script/debugger/fork.h"
#include "store/durable.h"

enum {
    DEFAULT_MAX_LEN = 256,
    SHOWN_ARGUMENTS = 10,
    LINES_PER_CHECK = 256,
    DEFAULT_PATIENCE_MS = 5000,
};

static struct {
    Session *session; /* NULL between sessions */
    Reply *reply;     /* the call's own */
    bool is_child;
    bool is_deserted; /* the client has gone, and the script runs on so as to stay atomic */
    int64_t last_request_us;
    unsigned lines_run;
} state;

void debugger_choose_mode(Call *call) {
    Client *client = call->client;
    Str word = call->argv[2];
    unsigned mode = str_is(word, "yes")    ? MODE_DEBUG_FORKED
                    : str_is(word, "sync") ? MODE_DEBUG_SYNC
                                           : 0;
    if (call->atomic || !output_is_empty(&client->reply.output)) {
        reply_error(call->reply, "ERR SCRIPT DEBUG must be called outside a pipeline");
    } else if (!mode && !str_is(word, "no")) {
        reply_error(call->reply, "ERR Use SCRIPT DEBUG YES/SYNC/NO");
    } else {
        client->mode = (client->mode & ~(unsigned)(MODE_DEBUG_FORKED | MODE_DEBUG_SYNC)) | mode;
        reply_ok(call->reply);
    }
}

/* ---- What the script does ---- */

static void on_breakpoint(void) { state.session->stop_reason = "redis.breakpoint() called"; }

static void on_debug(lua_State *lua) {
    Session *session = state.session;
    if (!console_admits_line(&session->console)) return;
    Buf line = {0};
    buf_printf(&line, "<debug> line %d: ", session->current_line);
    for (int i = 1; i <= lua_gettop(lua) && line.len < DEBUGGER_LONGEST_LINE; i++) {
        if (i > 1) buf_append(&line, STR(", "));
        depict_value(&line, DEBUGGER_LONGEST_LINE, lua, i);
    }
    console_add(&session->console, &line);
}

static void on_command(const Str *argv, size_t argc, Str values) {
    Session *session = state.session;
    if (!session->shows_commands || !console_admits_line(&session->console)) return;
    Buf line = {0};
    buf_append(&line, STR("<redis>"));
    for (size_t i = 0; i < MIN(argc, SHOWN_ARGUMENTS); i++) {
        buf_append_char(&line, ' ');
        buf_append(&line, str_head(argv[i], DEBUGGER_LONGEST_LINE / SHOWN_ARGUMENTS));
    }
    if (argc > SHOWN_ARGUMENTS) buf_printf(&line, " ... (%zu more)", argc - SHOWN_ARGUMENTS);
    console_add(&session->console, &line);

    if (values.ptr[0] == CAPTURED_ERROR) {
        buf_append(&line, STR("<error> "));
        buf_append(&line, capture_take(&values).text);
    } else {
        buf_append(&line, STR("<reply> "));
        depict_reply(&line, session->max_len, values, run_current()->resp3);
    }
    console_add(&session->console, &line);
}

/* ---- Stopping ---- */

/* The server itself answers others -BUSY in time, as it does for any slow script. */
static bool keeps_waiting(void) {
    if (state.is_child) return !fork_is_orphan();
    run_attend();
    return !run_is_stopped();
}

static void lose_client(Session *session) {
    if (state.is_child) fork_exit(session->console.client);
    state.is_deserted = true;
    session->is_stopped = session->shows_commands = false;
}

static void serve_request(Session *session, lua_State *lua) {
    Console *console = &session->console;
    console_answer(console);
    ConsoleResult result = console_send(console) ? console_receive(console) : CONSOLE_GONE;
    state.last_request_us = clock_monotonic_us();
    if (result == CONSOLE_REQUEST) debugger_obey(session, lua);
    else if (result == CONSOLE_GARBLED) run_stop("ERR protocol error");
    else lose_client(session);
}

static void stop(Session *session, lua_State *lua, const char *reason) {
    console_say(&session->console, "* Stopped at %d, stop reason = %s", session->current_line,
                reason);
    debugger_show_line(session, session->current_line);
    session->stop_reason = NULL;
    session->is_stopped = true;
    session->shows_commands = false;
    while (session->is_stopped && !run_is_stopped()) serve_request(session, lua);
    if (!run_is_stopped()) return;
    lua_pushnil(lua);
    lua_error(lua);
}

static bool has_run_too_long(Session *session) {
    if (++state.lines_run % LINES_PER_CHECK) return false;
    if (state.is_child && fork_is_orphan()) lose_client(session);
    int64_t patience_ms = run_busy_threshold_ms() ? run_busy_threshold_ms() : DEFAULT_PATIENCE_MS;
    return (clock_monotonic_us() - state.last_request_us) / 1000 >= patience_ms;
}

static void on_line(lua_State *lua, lua_Debug *frame) {
    Session *session = state.session;
    if (state.is_deserted || run_is_stopped()) return;
    bool is_overdue = has_run_too_long(session);
    /* Asking for the line has Lua note the position in the frame. An `eval` that fails to compile
     * goes back to that note, which is otherwise stale or unset within a hook. */
    lua_getinfo(lua, "Sl", frame);
    if (session->is_stopped) {
        if (is_overdue) run_stop("ERR The debugger's eval took too long");
        return;
    }
    if (debugger_has_source(frame)) session->current_line = frame->currentline;
    else if (!is_overdue) return;

    const SourceLine *line = debugger_find_line(session, session->current_line);
    if (is_overdue) stop(session, lua, "timeout reached, infinite loop?");
    else if (line && line->has_breakpoint) stop(session, lua, "break point");
    else if (session->stop_reason) stop(session, lua, session->stop_reason);
}

/* ---- Beginning and ending ---- */

static void end_talk(Console *console) {
    console_say(console, "<endsession>");
    console_answer(console);
}

static void on_end(void) { end_talk(&state.session->console); }

static void split_source(Session *session, Str source) {
    for (Str rest = source; rest.len > 0; field_take_line(&rest)) session->line_count++;
    session->lines = mem_resize_array(NULL, session->line_count, sizeof(SourceLine));
    for (size_t i = 0; i < session->line_count; i++)
        session->lines[i] = (SourceLine){.text = field_take_line(&source)};
}

/* In the server, the last answer and the script's reply leave as any reply does, once the log has
 * the script's effects. */
static void hold_session(Run *run, Str source) {
    static const Observer observer = {on_line, on_command, on_breakpoint, on_debug, on_end};
    Client *client = run->call->client;
    Session session = {.console = {.client = client, .keeps_waiting = keeps_waiting},
                       .max_len = DEFAULT_MAX_LEN,
                       .stop_reason = DEBUGGER_STEP_REASON};
    split_source(&session, source);
    state.session = &session;
    state.is_deserted = false;
    state.last_request_us = clock_monotonic_us();
    run->observer = &observer;
    run->is_untimed = state.is_child;
    run->call->reply = state.reply;
    run_and_reply(run, 0);

    if (state.is_child) {
        console_send(&session.console);
        fork_exit(client);
    }
    state.session = NULL;
    console_free(&session.console);
    mem_free(session.lines);
    client_close_after_reply(client);
}

void debugger_run(Run *run, Str source) {
    Call *call = run->call;
    /* The code that `eval` runs takes no shortcut, whether or not the script does. */
    size_t key_count;
    ASSERT(run_parse_key_count(call, &key_count));
    engine_set_arguments(run->engine, false, call->argv + 3, key_count, call->argc - 3);

    if (call->client->mode & MODE_DEBUG_FORKED) {
        state.is_child = fork_for(call) == FORK_IN_CHILD;
        if (!state.is_child) {
            lua_pop(engine_lua(run->engine), 1);
            return;
        }
    }
    hold_session(run, source);
}

/* Earlier replies go out with the session's first answer, so they must be free to leave. */
static bool must_wait_for_log(const Client *client) {
    return !output_is_empty(&client->reply.output) &&
           !durable_lets_go(effects_offset(), client->wrote_at);
}

void debugger_host(Call *call, void (*handler)(Call *call)) {
    Client *client = call->client;
    if (call->atomic) {
        reply_error(call->reply, "ERR A script cannot be debugged inside a transaction");
        return;
    }
    if (!threads_claim_socket(call)) return;
    if (must_wait_for_log(client)) {
        traffic_stall(client);
        call->again = true;
        return;
    }
    /* A client expects the end of a session before any reply, even if none could begin. */
    Reply refusal = {.resp3 = call->reply->resp3};
    state.reply = call->reply;
    call->reply = &refusal;
    handler(call);
    call->reply = state.reply;
    if (output_is_empty(&refusal.output)) return;
    end_talk(&(Console){.client = client});
    reply_splice(call->reply, &refusal);
    client_close_after_reply(client);
}
