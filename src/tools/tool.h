/* What every tool that talks to a server has one of: a name, an event loop, and Ctrl-C. */
#pragma once

#include "base/buf.h"
#include "event/loop.h"

/* Call it first. `name`, such as "shrike cli", begins the tool's complaints. From here on a write
 * to a closed pipe fails with EPIPE. */
void tool_start(const char *name);
const char *tool_name(void);

/* The main thread's. Sessions and progress run on it whenever the tool waits. */
Loop *tool_loop(void);

/* Writes "NAME: TEXT\n" to stderr, after what stdout holds and in place of any line of progress.
 * Returns false, for `return tool_complain(...)`. */
PRINTF_LIKE(1) bool tool_complain(const char *format, ...);

/* Replaces control characters but the newline, so that a server's words cannot drive the terminal.
 * Complaints and progress are treated so. */
const char *tool_printable(Buf *text);

/* Flushes stdout, and returns the exit status: 0 if `succeeded` and all output could be written. */
int tool_finish(bool succeeded);

/* While it is caught, SIGINT does not end the process: it ends every wait, until it is forgotten.
 */
void tool_catch_interrupt(bool catches);
bool tool_is_interrupted(void);
void tool_forget_interrupt(void);

/* Runs the loop until `is_done(context)`, which may be NULL for never. Returns false if an
 * interrupt comes first, or if the time runs out. */
enum { TOOL_FOREVER = -1 };
bool tool_wait(bool (*is_done)(void *context), void *context, int64_t timeout_ms);
/* The timeout for a flag's seconds, of which 0 is no limit. */
int64_t tool_timeout_ms(double seconds);
/* Returns false if it was interrupted. */
bool tool_sleep(int64_t ms);
