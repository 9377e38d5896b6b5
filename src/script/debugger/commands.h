/* A session's state, and the commands that work on it. */
#pragma once

#include "script/debugger/console.h"
#include "script/run.h"

typedef struct {
    Str text;
    bool has_breakpoint;
} SourceLine;

typedef struct {
    Console console;
    SourceLine *lines; /* the first is line 1 */
    size_t line_count;
    int current_line;
    size_t max_len; /* of a line that shows a value or reply */

    bool is_stopped;         /* it takes commands, and any Lua that runs is theirs */
    bool shows_commands;     /* those that Lua calls */
    const char *stop_reason; /* for which it will stop at the next line, or NULL */
} Session;

enum { DEBUGGER_LONGEST_LINE = 16 * MIB };
#define DEBUGGER_STEP_REASON "step over"

/* NULL if the script has none of that number. */
static inline SourceLine *debugger_find_line(const Session *session, int64_t number) {
    return number >= 1 && (size_t)number <= session->line_count ? &session->lines[number - 1]
                                                                : NULL;
}

/* Whether a frame, with its "S" information, is of the script, and not of something that it loaded.
 */
static inline bool debugger_has_source(const lua_Debug *frame) {
    return strcmp(frame->source, "@user_script") == 0;
}

void debugger_show_line(Session *session, int64_t number);

/* Carries out the console's request, in the thread that has stopped. This may raise an error. */
void debugger_obey(Session *session, lua_State *lua);
