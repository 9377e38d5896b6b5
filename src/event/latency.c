/* The latency monitor. There are only a few kinds of event, so they are kept in a list. */
#include "event/latency.h"

#include "base/clock.h"
#include "base/mem.h"

static int64_t threshold_ms;
static Chain events;

void latency_set_threshold_ms(int64_t least_ms) { threshold_ms = least_ms; }

int64_t latency_threshold_ms(void) { return threshold_ms; }

const Chain *latency_events(void) { return &events; }

LatencyEvent *latency_find(Str name) {
    CHAIN_EACH (LatencyEvent, event, &events, link)
        if (str_equal(name, str_from(event->name))) return event;
    return NULL;
}

void latency_forget(LatencyEvent *event) {
    chain_remove(&events, &event->link);
    mem_free(event->name);
    mem_free(event);
}

static COLD void add_spike(const char *name, int64_t duration_ms) {
    LatencyEvent *event = latency_find(str_from(name));
    if (!event) {
        event = mem_zalloc(sizeof *event);
        event->name = mem_strdup(str_from(name));
        chain_append(&events, &event->link);
    }
    int64_t now_s = clock_wall_us() / 1000000;
    if (event->count == 0 || event->spikes[event->count - 1].time_s != now_s) {
        if (event->count == LATENCY_MAX_SPIKES)
            memmove(event->spikes, event->spikes + 1, --event->count * sizeof(Spike));
        event->spikes[event->count++] = (Spike){.time_s = now_s};
    }
    Spike *latest = &event->spikes[event->count - 1];
    latest->duration_ms = MAX(latest->duration_ms, duration_ms);
    event->worst_ms = MAX(event->worst_ms, duration_ms);
}

void latency_report(const char *event, int64_t duration_us) {
    if (UNLIKELY(threshold_ms) && duration_us / 1000 >= threshold_ms)
        add_spike(event, duration_us / 1000);
}
