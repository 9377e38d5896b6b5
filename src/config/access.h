/* Reading and changing settings while the server runs. */
#pragma once

#include "base/buf.h"

typedef void ConfigVisitor(void *context, Str name, Str value);

/* Visits once each name, or alias, that is among `patterns` or matches one, in either case. */
void config_get(const Str *patterns, size_t count, ConfigVisitor *visit, void *context);

/* Changes every setting or none. `pairs` holds `count` names, each followed by its value.
 * `is_local` says that the request came by loopback or a Unix socket. The error is Redis's. */
MUST_USE bool config_set(const Str *pairs, size_t count, bool is_local, Buf *error);

/* The same for one that exists, whatever its flags. The error is only the cause. */
MUST_USE bool config_set_one(Str name, Str value, Buf *cause);

/* For a rule that spans settings. `review` is called once the new values are stored, before any is
 * applied, and may refuse them. It is called again if they are then taken back. */
void config_review_changes(bool (*review)(Buf *error));

/* Makes the config file, which there must be, give the settings in force. Sets errno on failure. */
MUST_USE bool config_rewrite(void);
/* Only puts the new text in the empty `out`, for a caller that writes the file off the loop. */
MUST_USE bool config_compose_rewrite(Buf *out);
