/* Running one test: its drivers work on threads of their own, while the main one shows progress. */
#pragma once

#include "tools/benchmark/outcome.h"
#include "tools/benchmark/servers.h"
#include "tools/benchmark/suite.h"

enum { TEAM_MAX_THREADS = 500 };

size_t team_size(const Plan *plan, const Servers *servers);

/* Adds to the outcome. Ctrl-C ends the test early, and is no failure. Complains if it fails. */
MUST_USE bool team_run(const Plan *plan, const Servers *servers, const Trial *trial,
                       Outcome *outcome);
/* Holds the connections open, until Ctrl-C or for the plan's seconds. */
MUST_USE bool team_idle(const Plan *plan, const Servers *servers);
