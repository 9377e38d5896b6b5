/* The debugger's talk with its client, from within a command and so without the loop. Each request
 * is answered with an array of lines. */
#pragma once

#include "exec/client.h"

typedef struct {
    Client *client;
    /* Called every few milliseconds of waiting. Returns whether to go on. */
    bool (*keeps_waiting)(void);

    /* The rest begins as zero. */
    Reply lines;
    size_t line_count, dropped_count;
    Buf input, room;
    size_t taken_bytes; /* of the input, by the latest request */
    Arguments request;
} Console;

/* Adds a line to the next answer, and empties `line`. */
void console_add(Console *console, Buf *line);
PRINTF_LIKE(2) void console_say(Console *console, const char *format, ...);
/* For lines that a script can make without end: false, with a count of it, if there are enough. */
bool console_admits_line(Console *console);

/* Moves the answer to the client's output. */
void console_answer(Console *console);
/* Waits until the client's output is sent. Returns false if it cannot be. */
bool console_send(Console *console);

typedef enum { CONSOLE_REQUEST, CONSOLE_GARBLED, CONSOLE_GONE } ConsoleResult;

/* Waits for a request that has arguments, which last until the next call. */
ConsoleResult console_receive(Console *console);

void console_free(Console *console);
