/* --stat: a line of figures from INFO at each interval, for ever. */
#pragma once

#include "tools/cli/options.h"
#include "tools/session.h"

bool stat_run(Session *session, const Options *options);
