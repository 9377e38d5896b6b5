/* The directives that are no settings, and belong to features that Shrike lacks: `user`,
 * `rename-command`, `loadmodule` and `sentinel`. They may repeat, and CONFIG does not see them. */
#pragma once

#include "base/buf.h"

typedef struct {
    const char *name;
    size_t min_arguments, max_arguments;
    const char *consequence; /* of its being ignored */
} Directive;

/* NULL past the last. */
const Directive *directive_at(size_t index);

/* NULL if there is none. A module's own settings count as `loadmodule` lines once one is seen. */
const Directive *directive_find(Str name);

MUST_USE bool directive_accept(const Directive *directive, const Str *arguments, size_t count,
                               Buf *error);

/* Call when all is loaded. Fails if ignoring the ACL rules would leave a guarded server open. */
MUST_USE bool directive_check_safety(Buf *error);

void directive_log_warnings(void);
