/* Reports on the commands that have run: INFO commandstats and latencystats, and LATENCY HISTOGRAM.
 */
#pragma once

#include "exec/call.h"

void command_stats_register(void);

typedef struct {
    int64_t bound_us, calls;
} LatencyStep;

enum { LATENCY_MAX_STEPS = 64 };

/* Gives, for each power of two µs that adds any, how many calls took no longer. The command must
 * have a histogram. Returns how many steps there are. */
size_t command_stats_steps(const Command *command, LatencyStep steps[LATENCY_MAX_STEPS]);

/* LATENCY HISTOGRAM [command ...] */
void command_stats_histogram(Call *call);
