/* The results, on standard output, in the forms that scripts written for redis-benchmark parse. */
#pragma once

#include "tools/benchmark/outcome.h"
#include "tools/benchmark/servers.h"
#include "tools/benchmark/suite.h"

void report_heading(const Plan *plan, const Servers *servers);
/* The outcome must have an answer. */
void report_trial(const Plan *plan, const Servers *servers, const Trial *trial,
                  const Outcome *outcome);
