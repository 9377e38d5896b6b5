/* Reads the `syntax` of a command's row, whose grammar is in exec/command.h: into the tree of
 * arguments that COMMAND DOCS gives, or into text for people. A malformed one is a bug. */
#pragma once

#include "base/buf.h"

typedef struct Argument {
    const char *type; /* as COMMAND DOCS names it */
    Str name;         /* in the case in which it was written */
    Str token;        /* the keyword that comes first, or empty */
    bool optional;
    bool multiple;
    bool multiple_token;       /* the keyword is repeated too */
    struct Argument *children; /* of a "block" or a "oneof" */
    struct Argument *next;
} Argument;

/* Returns the first argument, or NULL. The tree points into `syntax`. */
Argument *syntax_parse(const char *syntax);
void syntax_free(Argument *first);

/* Writes "config|get" as "CONFIG GET". */
void syntax_write_name(Buf *out, Str name);

/* Writes a space and the syntax without its type suffixes, or nothing if there are no arguments. */
void syntax_write_arguments(Buf *out, const char *syntax);
