/* The working settings that belong to no other subsystem. */
#pragma once

#include "base/core.h"

/* Whether enable-protected-configs lets such a client change a protected setting. */
bool builtin_allows_protected(bool is_local);
