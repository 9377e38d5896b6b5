/* The progress of long work, on stderr. On a terminal it is one line, redrawn from a timer of the
 * tool's loop. Elsewhere it is a line every ten seconds, so short work leaves a log untouched. */
#pragma once

#include "base/buf.h"

/* Writes the line as it should be now, with no newline. It is cut to the terminal's width. */
typedef void ProgressWriter(Buf *line, void *context);

/* There is one at a time. */
void progress_start(ProgressWriter *write, void *context);
/* Takes the line off the terminal. It does nothing if none has started. */
void progress_stop(void);

/* The same until the next redraw. Call it before printing. */
void progress_hide(void);

/* For a writer: "[#####...............]  25%". */
void progress_write_bar(Buf *line, uint64_t done, uint64_t total);
