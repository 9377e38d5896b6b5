/* The commands with which a primary has its replicas empty whole slots: Redis's TRIMSLOTS and
 * Valkey's CLUSTER FLUSHSLOT. Only a cluster's node obeys them, and only from its primary. */
#pragma once

#include "base/str.h"

/* Whether it is one that this server can obey. */
bool trim_is_order(const Str *argv, size_t argc);

/* Unless `is_at_once`, returns false after a slice of the work. The same call then goes on. */
bool trim_obey(const Str *argv, size_t argc, bool is_at_once);
