/* Replies go to stdout, and complaints to stderr. */
#include "tools/cli/print.h"

#include <errno.h>
#include <stdio.h>

#include "tools/progress.h"

static int write_error; /* the errno of stdout's first failure */

void print_text(Buf *text) {
    progress_hide();
    fwrite(buf_str(text).ptr, 1, text->len, stdout);
    buf_free(text);
}

void print_reply(const Response *reply, const Style *style) {
    Buf text = {0};
    format_reply(&text, reply, style);
    print_text(&text);
}

bool print_flush(void) {
    if (!write_error && (fflush(stdout) != 0 || ferror(stdout))) write_error = errno;
    return !write_error;
}

int print_finish(bool succeeded) {
    errno = write_error;
    return tool_finish(succeeded);
}

void print_refusal(const Response *reply) {
    Buf text = {0};
    format_harmless(&text, reply->text);
    progress_hide();
    print_flush();
    fprintf(stderr, "%s\n", buf_cstr(&text));
    buf_free(&text);
}

bool print_loss(const Session *session) {
    return session_state(session) != SESSION_INTERRUPTED &&
           tool_complain("%s", session_error(session));
}

bool print_unless(ResponseType type, const Response *reply, const Session *session,
                  const char *command) {
    if (!reply) return print_loss(session);
    if (reply->type == type) return true;
    Str cause = reply->type == RESPONSE_ERROR ? reply->text : STR("an unexpected reply");
    return tool_complain("%s failed: %.*s", command, STR_ARG(cause));
}
