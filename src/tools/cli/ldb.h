/* What is particular to talking to the Lua debugger, which answers with arrays of lines. */
#pragma once

#include "resp/response.h"
#include "tools/cli/phrase.h"

typedef enum { DEBUG_OFF, DEBUG_FORKED, DEBUG_IN_SYNC } DebugMode;

/* Takes an argument that SCRIPT DEBUG has accepted. */
DebugMode ldb_mode_named(Str name);

void ldb_print_greeting(void);
void ldb_print_farewell(DebugMode mode);

/* As phrase_split, but the Lua after "eval" is one word, as it was typed. */
Phrase ldb_split(Str text);

/* Returns whether the session goes on. If not, the script's own reply is next. */
bool ldb_print_lines(const Response *lines);
