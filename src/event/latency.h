/* The latency monitor: remembers when work of each kind took latency-monitor-threshold or longer.
 * For the executor's thread only. A helper thread measures, and its task's `done` reports. */
#pragma once

#include "base/chain.h"
#include "base/str.h"

/* A time under the threshold costs one comparison. */
void latency_report(const char *event, int64_t duration_us);

/* 0 turns the monitor off. */
void latency_set_threshold_ms(int64_t least_ms);
int64_t latency_threshold_ms(void);

enum { LATENCY_MAX_SPIKES = 160 };

/* The worst of one second. */
typedef struct {
    int64_t time_s, duration_ms;
} Spike;

typedef struct {
    Link link;
    char *name;
    int64_t worst_ms;                 /* ever, even of the spikes that have been dropped */
    size_t count;                     /* at least 1 */
    Spike spikes[LATENCY_MAX_SPIKES]; /* oldest first */
} LatencyEvent;

/* The events that have spikes, linked by `link`. */
const Chain *latency_events(void);
/* NULL if it has none. */
LatencyEvent *latency_find(Str name);
void latency_forget(LatencyEvent *event);
