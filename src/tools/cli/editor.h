/* The prompt: editing, history, completion and hints. There is one at a time. */
#pragma once

#include "base/buf.h"

typedef struct {
    void (*write_prompt)(Buf *out, void *context);
    /* News is printed above the line that is being typed. */
    bool (*has_news)(void *context);
    void (*print_news)(void *context);
    void *context;
} EditorHost;

void editor_start(EditorHost host);
void editor_stop(void);

typedef enum {
    EDITOR_LINE,
    EDITOR_CANCELLED,   /* by Ctrl-C, amid a line */
    EDITOR_INTERRUPTED, /* by Ctrl-C, with nothing typed */
    EDITOR_ENDED,
} EditorResult;

/* Runs the loop meanwhile. The line has no newline, and lasts until the next call. */
EditorResult editor_read(bool shows_hints, Str *line);
