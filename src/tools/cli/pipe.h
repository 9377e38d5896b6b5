/* --pipe: streams requests from stdin to the server, and counts the replies. */
#pragma once

#include "tools/cli/options.h"
#include "tools/session.h"

bool pipe_run(Session *session, const Options *options);
