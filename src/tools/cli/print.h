/* What the modes share for telling the user of replies and of failures. */
#pragma once

#include "tools/cli/format.h"
#include "tools/session.h"

/* Writes to stdout, which may hold it back, and frees `text`. */
void print_text(Buf *text);
void print_reply(const Response *reply, const Style *style);
/* Returns false once stdout has failed, as when its reader has gone. */
bool print_flush(void);
/* tool_finish, which then knows the cause of that failure. */
int print_finish(bool succeeded);

/* Writes an error reply to stderr, as a line with nothing added. */
void print_refusal(const Response *reply);

/* Complains of why the session's last wait failed, and returns false. An interrupt needs no words.
 */
bool print_loss(const Session *session);
/* Whether the reply has come and has that type. If not, it complains in the command's name. */
MUST_USE bool print_unless(ResponseType type, const Response *reply, const Session *session,
                           const char *command);
