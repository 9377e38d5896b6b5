/* The input is never parsed, so it may be RESP or inline commands. A piece is read only once the
 * last has been sent, and replies are taken as they come, so memory stays small. After the input
 * goes an ECHO of random bytes, whose reply marks the end. */
#include "tools/cli/pipe.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/random.h"
#include "base/stats.h"
#include "tools/cli/print.h"
#include "tools/cli/stdin.h"
#include "tools/progress.h"

enum { PIECE_BYTES = 256 * KIB, MARK_LEN = 32 };

typedef struct {
    Session *session;
    char mark[MARK_LEN];
    uint64_t read_bytes, replies, errors;
    bool has_seen_mark;
} Pipe;

static void write_progress(Buf *line, void *context) {
    const Pipe *pipe = context;
    stats_write_human_bytes(line, pipe->read_bytes);
    buf_printf(line, " sent, %" PRIu64 " replies, %" PRIu64 " errors", pipe->replies, pipe->errors);
}

static void count(Pipe *pipe, const Response *reply) {
    if (str_equal(reply->text, (Str){pipe->mark, MARK_LEN})) pipe->has_seen_mark = true;
    else if (reply->type != RESPONSE_PUSH) pipe->replies++;
    if (reply->type != RESPONSE_ERROR) return;
    pipe->errors++;
    print_refusal(reply);
}

static bool has_news(void *session) { return session_has_news(session); }

static bool has_news_or_room(void *session) {
    return session_has_news(session) || session_unsent_bytes(session) == 0;
}

static StdinResult send_piece(Pipe *pipe, Buf *piece) {
    piece->len = 0;
    StdinResult result = stdin_read(piece, PIECE_BYTES);
    Str bytes = buf_str(piece);
    session_write(pipe->session, pipe->read_bytes == 0 ? stdin_skip_mark(bytes) : bytes);
    session_flush(pipe->session);
    pipe->read_bytes += bytes.len;
    return result;
}

static bool send_input(Pipe *pipe) {
    Session *session = pipe->session;
    Buf piece = {0};
    StdinResult result = STDIN_MORE;
    while (result == STDIN_MORE && session_state(session) == SESSION_FINE) {
        if (session_unsent_bytes(session) > 0) tool_wait(has_news_or_room, session, TOOL_FOREVER);
        else if (stdin_wait(has_news, session) && stdin_is_ready())
            result = send_piece(pipe, &piece);
        /* Neither wait runs the loop for as long as both sides keep up. */
        loop_run_once(tool_loop(), LOOP_FILES | LOOP_TIMERS);
        for (const Response *reply; (reply = session_poll(session));) count(pipe, reply);
    }
    buf_free(&piece);
    return result == STDIN_MORE ? print_loss(session) : result == STDIN_ENDED;
}

static void say(const char *line) {
    progress_hide();
    puts(line);
    print_flush();
}

/* The line end completes a last inline command that lacks one. */
static bool await_mark(Pipe *pipe, int64_t timeout_seconds) {
    Session *session = pipe->session;
    session_write(session, STR("\r\n"));
    SESSION_SEND(session, STR("ECHO"), {pipe->mark, MARK_LEN});
    say("All data transferred. Waiting for the last reply...");
    if (timeout_seconds > 0) session_set_timeout(session, timeout_seconds * 1000);
    for (const Response *reply; !pipe->has_seen_mark && (reply = session_next(session));)
        count(pipe, reply);
    if (pipe->has_seen_mark) say("Last reply received from server.");
    else if (session_state(session) != SESSION_TIMED_OUT) print_loss(session);
    else
        tool_complain("no reply for %" PRId64 " s. Does the input end amid a request or a MULTI?",
                      timeout_seconds);
    return pipe->has_seen_mark;
}

bool pipe_run(Session *session, const Options *options) {
    Pipe pipe = {.session = session};
    random_secret_hex(pipe.mark, MARK_LEN);
    progress_start(write_progress, &pipe);
    if (!send_input(&pipe) || !await_mark(&pipe, options->pipe_timeout_seconds)) pipe.errors++;
    progress_stop();
    printf("errors: %" PRIu64 ", replies: %" PRIu64 "\n", pipe.errors, pipe.replies);
    return pipe.errors == 0;
}
