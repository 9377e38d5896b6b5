/* The working settings that belong to no other subsystem. */
#pragma once

#include "base/buf.h"

/* Whether enable-protected-configs lets such a client change a protected setting. */
bool builtin_allows_protected(bool is_local);

/* From here on `dir` changes only if `may_change` agrees, which otherwise writes the cause. */
void builtin_guard_dir(bool (*may_change)(Buf *error));
