/* A connection that a tool uses as if it blocked. Each wait runs the tool's loop, so timers go on,
 * and so do other sessions: send to many, and then collect their replies. */
#pragma once

#include "resp/response.h"
#include "tools/target.h"
#include "tools/tool.h"

typedef struct Session Session;

/* Connects and greets. On failure it returns NULL, and appends a whole message to `error`, such as
 * "Could not connect to 127.0.0.1:6379: Connection refused" or "AUTH failed: WRONGPASS ...". */
Session *session_open(const Target *target, Buf *error);
/* The two halves of that, for a tool that goes on after a refused greeting. */
Session *session_connect(const Target *target, Buf *error);
MUST_USE bool session_greet(Session *session, Buf *error);
/* Takes NULL too. What is unsent is dropped. */
void session_close(Session *session);

/* Its own copy of the target, and that one's name. */
const Target *session_target(const Session *session);
const char *session_name(const Session *session);
/* Which of the host's addresses has answered. */
const Address *session_peer(const Session *session);

/* How long a wait may go with no byte sent or received. It begins as TOOL_FOREVER. */
void session_set_timeout(Session *session, int64_t timeout_ms);

/* Why the last wait failed. Only a lost session is of no more use. */
typedef enum { SESSION_FINE, SESSION_TIMED_OUT, SESSION_INTERRUPTED, SESSION_LOST } SessionState;
SessionState session_state(const Session *session);
/* The same in words, such as "Server closed the connection". */
const char *session_error(const Session *session);

/* ---- Commands. A response lasts until the next one, or the next raw read, of the same session. */

/* Queues a command. It goes out with the session's next wait, or session_flush. */
void session_send(Session *session, const Str *argv, size_t argc);
/* Sends what the socket takes now, and the rest whenever the loop runs. */
void session_flush(Session *session);

/* Waits for the next reply or push. An error reply is a response like any other: NULL means that
 * the wait has failed. */
const Response *session_next(Session *session);
/* The same if a whole one has arrived already. It never waits. */
const Response *session_poll(Session *session);

/* Sends a command and waits for its reply, passing over pushes. */
const Response *session_call(Session *session, const Str *argv, size_t argc);

#define SESSION_WORDS(...) (Str[]){__VA_ARGS__}, COUNT_OF(((Str[]){__VA_ARGS__}))
#define SESSION_SEND(session, ...) session_send(session, SESSION_WORDS(__VA_ARGS__))
#define SESSION_CALL(session, ...) session_call(session, SESSION_WORDS(__VA_ARGS__))

/* For a tool_wait of the caller's own, as on the terminal too: whether bytes have come, or the
 * session was lost, since it was last read. */
bool session_has_news(const Session *session);

/* ---- Raw bytes, which may be mixed with commands */

void session_write(Session *session, Str bytes);
size_t session_unsent_bytes(const Session *session);

/* What has been received and not yet used. The caller takes bytes off its front. */
Str *session_input(Session *session);
/* Waits until that has grown. */
MUST_USE bool session_receive(Session *session);
