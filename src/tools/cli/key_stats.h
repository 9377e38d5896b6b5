/* --keystats: the largest keys, and how memory is spread over sizes and types. */
#pragma once

#include "tools/cli/options.h"
#include "tools/session.h"

bool key_stats_run(Session *session, const Options *options);
