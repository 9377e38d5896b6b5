/* A sample is the difference between two readings of the counters. */
#include "server/http/trend.h"

#include <math.h>

#include "base/histogram.h"
#include "base/stats.h"
#include "event/cron.h"
#include "exec/command_walk.h"
#include "net/listener.h"
#include "server/http/jot.h"
#include "store/store.h"

enum { SAMPLE_PERIOD_MS = 1000, SAMPLES_KEPT = 600 };

typedef struct {
    int64_t time_us; /* 0 if there is no reading to go by */
    uint64_t commands, ticks, timed_calls, hits, misses;
    Histogram times; /* of all commands together */
} Reading;

/* A figure is NaN if nothing has happened that it could measure. */
typedef struct {
    double unix_ms, requests_per_s, mean_us, p99_us, memory_bytes, hit_percent;
} Sample;

static Reading last;
static Sample ring[SAMPLES_KEPT];
static uint64_t taken;

static void take_reading(Reading *reading) {
    *reading = (Reading){.time_us = clock_monotonic_us(),
                         .commands = stats_value("total_commands_processed"),
                         .hits = stats_value("keyspace_hits"),
                         .misses = stats_value("keyspace_misses")};
    for (const Command *each = command_first(); each; each = command_following(each)) {
        reading->ticks += each->stats.ticks;
        reading->timed_calls += each->stats.timed_calls;
        for (size_t i = 0; each->stats.histogram && i < HISTOGRAM_BUCKETS; i++)
            reading->times.counts[i] += each->stats.histogram->counts[i];
    }
}

/* A counter falls when a module's commands are taken away. */
static uint64_t growth(uint64_t now, uint64_t before) { return now - MIN(now, before); }

static double ratio(double part, double whole) {
    return whole > 0 ? round(100 * part / whole) / 100 : NAN;
}

static double p99_ticks(const Reading *now) {
    Histogram recent;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        recent.counts[i] = growth(now->times.counts[i], last.times.counts[i]);
    return histogram_total(&recent) ? (double)histogram_percentile(&recent, 99) : NAN;
}

static Sample sample_until(const Reading *now) {
    double hits = (double)growth(now->hits, last.hits), ticks_per_us = clock_ticks_per_us();
    return (Sample){
        .unix_ms = (double)clock_now_ms(),
        .requests_per_s = ratio(1e6 * (double)growth(now->commands, last.commands),
                                (double)(now->time_us - last.time_us)),
        .mean_us = ratio((double)growth(now->ticks, last.ticks) / ticks_per_us,
                         (double)growth(now->timed_calls, last.timed_calls)),
        .p99_us = ratio(p99_ticks(now), ticks_per_us),
        .memory_bytes = (double)store_used_memory(),
        .hit_percent = ratio(100 * hits, hits + (double)growth(now->misses, last.misses)),
    };
}

static JobResult take_sample(UNUSED Slice slice) {
    if (!listener_has_http()) {
        last.time_us = 0;
        return JOB_DONE;
    }
    Reading now;
    take_reading(&now);
    if (last.time_us) ring[taken++ % SAMPLES_KEPT] = sample_until(&now);
    last = now;
    return JOB_DONE;
}

void trend_write(Buf *out, const char *name, uint64_t since) {
    jot_open(out, name, '[');
    for (uint64_t i = MAX(since, growth(taken, SAMPLES_KEPT)); i < taken; i++) {
        const Sample *sample = &ring[i % SAMPLES_KEPT];
        jot_open(out, NULL, '{');
        jot_number(out, "n", (double)i + 1);
        jot_number(out, "time", sample->unix_ms);
        jot_number(out, "requests", sample->requests_per_s);
        jot_number(out, "mean", sample->mean_us);
        jot_number(out, "p99", sample->p99_us);
        jot_number(out, "memory", sample->memory_bytes);
        jot_number(out, "hits", sample->hit_percent);
        jot_close(out, '}');
    }
    jot_close(out, ']');
}

static void count_from_zero(void) {
    if (last.time_us) last = (Reading){.time_us = last.time_us};
}

void trend_register(void) {
    static const Stat stats[] = {{"", "trend", .reset = count_from_zero}};
    stats_register(stats, COUNT_OF(stats));
}

void trend_start(void) {
    static CronJob job = {.run = take_sample, .period_ms = SAMPLE_PERIOD_MS};
    cron_register(&job);
}
