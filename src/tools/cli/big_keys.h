/* --bigkeys and --memkeys: each type's largest key, and its totals. */
#pragma once

#include "tools/cli/options.h"
#include "tools/session.h"

bool big_keys_run(Session *session, const Options *options);
