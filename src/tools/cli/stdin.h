/* Standard input, read as it comes while the tool's loop goes on. It stays blocking, since other
 * processes may share it. */
#pragma once

#include "base/buf.h"

/* Of one argument, script or line: eight times the default proto-max-bulk-len. It is there to stop
 * input that has no end. */
#define STDIN_MAX_BYTES (4ULL * GIB)

/* Whether stdin_read would not block. */
bool stdin_is_ready(void);

/* Runs the loop until then, or until `has_other_news(context)`. Returns false if interrupted. */
bool stdin_wait(bool (*has_other_news)(void *context), void *context);

typedef enum { STDIN_MORE, STDIN_ENDED, STDIN_FAILED } StdinResult;

/* Appends what one read gives. It complains of a failure. */
StdinResult stdin_read(Buf *out, size_t most_bytes);

/* Takes off the byte order mark that some editors put before a file's text. It complains of one
 * that says UTF-16. */
MUST_USE bool stdin_skip_mark(Str *text, const char *source);
