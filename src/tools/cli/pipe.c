/* Only whole requests are sent, RESP or inline, since what followed half of one would be stored as
 * its value. A piece is read only once the last has been sent, and replies are taken as they come,
 * so memory stays small. After the input goes an ECHO of random bytes, whose reply marks the end.
 */
#include "tools/cli/pipe.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/mem.h"
#include "base/random.h"
#include "base/stats.h"
#include "resp/request.h"
#include "tools/cli/print.h"
#include "tools/cli/stdin.h"
#include "tools/progress.h"

enum { PIECE_BYTES = 256 * KIB, MARK_LEN = 32 };

typedef struct {
    Session *session;
    char mark[MARK_LEN];
    Buf unsent; /* the start of a request */
    RequestParser parser;
    uint64_t sent_bytes, replies, errors;
    bool has_seen_mark;
} Pipe;

static void write_progress(Buf *line, void *context) {
    const Pipe *pipe = context;
    stats_write_human_bytes(line, pipe->sent_bytes);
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

/* Takes the whole requests off the input. Returns false if what follows them is none. */
static bool pass_requests(RequestParser *parser, Str *input) {
    const RequestLimits limits = {.max_bulk_len = 4ULL * GIB, .trusted = true};
    char words[REQUEST_MAX_LINE];
    Arguments arguments = {0};
    RequestResult result;
    Str rest = *input;
    do {
        *input = rest;
        arguments.count = 0;
        arguments.words = words;
    } while ((result = request_parse(parser, &rest, limits, &arguments)) == REQUEST_READY);
    mem_free(arguments.items);
    return result == REQUEST_INCOMPLETE;
}

static void refuse_rest(Pipe *pipe, Str rest, bool is_malformed) {
    const char *line_end = memchr(rest.ptr, '\n', rest.len);
    const char *flaw = is_malformed ? "is malformed" : "is cut short";
    if (rest.ptr[0] == '*' && line_end && line_end[-1] != '\r') flaw = "has LF where RESP has CRLF";
    tool_complain("the request at byte %" PRIu64 " %s. Only those before it were sent",
                  pipe->sent_bytes, flaw);
    pipe->errors++;
}

/* The input's end stands for a line end, which its last request may lack. */
static StdinResult send_piece(Pipe *pipe) {
    Buf *unsent = &pipe->unsent;
    StdinResult result = stdin_read(unsent, PIECE_BYTES);
    if (result == STDIN_ENDED) buf_append(unsent, STR("\r\n"));
    Str input = buf_str(unsent);
    if (pipe->sent_bytes == 0 && !stdin_skip_mark(&input, "the input")) return STDIN_FAILED;

    Str rest = input;
    bool is_sound = pass_requests(&pipe->parser, &rest);
    session_write(pipe->session, str_head(input, input.len - rest.len));
    session_flush(pipe->session);
    pipe->sent_bytes += unsent->len - rest.len;
    if (!is_sound || (result == STDIN_ENDED && rest.len > 0)) {
        refuse_rest(pipe, rest, !is_sound);
        return STDIN_ENDED;
    }
    if (rest.len < unsent->len) memmove(unsent->ptr, rest.ptr, rest.len);
    unsent->len = rest.len;
    return result;
}

static bool send_input(Pipe *pipe) {
    Session *session = pipe->session;
    StdinResult result = STDIN_MORE;
    while (result == STDIN_MORE && session_state(session) == SESSION_FINE) {
        if (session_unsent_bytes(session) > 0) tool_wait(has_news_or_room, session, TOOL_FOREVER);
        else if (stdin_wait(has_news, session) && stdin_is_ready()) result = send_piece(pipe);
        /* Neither wait runs the loop for as long as both sides keep up. */
        loop_run_once(tool_loop(), LOOP_FILES | LOOP_TIMERS);
        for (const Response *reply; (reply = session_poll(session));) count(pipe, reply);
    }
    buf_free(&pipe->unsent);
    return result == STDIN_MORE ? print_loss(session) : result == STDIN_ENDED;
}

static void say(const char *line) {
    progress_hide();
    puts(line);
    print_flush();
}

static bool await_mark(Pipe *pipe, int64_t timeout_seconds) {
    Session *session = pipe->session;
    SESSION_SEND(session, STR("ECHO"), {pipe->mark, MARK_LEN});
    say("All data transferred. Waiting for the last reply...");
    if (timeout_seconds > 0) session_set_timeout(session, timeout_seconds * 1000);
    for (const Response *reply; !pipe->has_seen_mark && (reply = session_next(session));)
        count(pipe, reply);
    if (pipe->has_seen_mark) say("Last reply received from server.");
    else if (session_state(session) != SESSION_TIMED_OUT) print_loss(session);
    else
        tool_complain("no reply for %" PRId64 " s. Does the input end amid a MULTI?",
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
