/* The directives that are no settings, such as `user`. They may repeat, and CONFIG does not see
 * them. Those of features that Shrike lacks are accepted with a warning. */
#pragma once

#include "base/buf.h"

/* Where a line comes from. Standard input counts as the command line. */
typedef enum { ORIGIN_INCLUDE, ORIGIN_FILE, ORIGIN_COMMAND_LINE, ORIGIN_COUNT } DirectiveOrigin;

typedef struct {
    const char *name;
    size_t min_arguments, max_arguments;
    const char *summary; /* of what it does, or of what happens since it does nothing */
    /* NULL if it is ignored. `error` names the line, and a failure adds the cause. */
    bool (*accept)(const Str *arguments, size_t count, DirectiveOrigin origin, Buf *error);
    /* Optional, for CONFIG REWRITE: it asks of each line in the file whether it should stay, and
     * then for the lines to add, each with a newline. */
    bool (*keeps_line)(const Str *arguments, size_t count);
    void (*add_lines)(Buf *out);
} Directive;

/* It must last as long as the process. */
void directive_register(const Directive *directive);

/* NULL past the last. */
const Directive *directive_at(size_t index);

/* NULL if there is none. */
const Directive *directive_find(Str name);

MUST_USE bool directive_accept(const Directive *directive, const Str *arguments, size_t count,
                               DirectiveOrigin origin, Buf *error);

void directive_log_warnings(void);
