/* Reports on the commands that have run: INFO commandstats and latencystats, and LATENCY HISTOGRAM.
 */
#pragma once

#include "exec/call.h"

void command_stats_register(void);

/* LATENCY HISTOGRAM [command ...] */
void command_stats_histogram(Call *call);
