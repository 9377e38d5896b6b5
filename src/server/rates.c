/* A rate is a counter's growth over a ring of recent samples: about a second and a half of them. */
#include "server/rates.h"

#include "base/stats.h"
#include "event/cron.h"

enum { SAMPLE_PERIOD_MS = 100, WINDOW = 16 };

typedef enum { COMMANDS, INPUT_BYTES, OUTPUT_BYTES, COUNTER_COUNT } Counter;

static const char *const counter_names[COUNTER_COUNT] = {
    [COMMANDS] = "total_commands_processed",
    [INPUT_BYTES] = "total_net_input_bytes",
    [OUTPUT_BYTES] = "total_net_output_bytes",
};

typedef struct {
    int64_t time_us;
    uint64_t values[COUNTER_COUNT];
} Sample;

static Sample ring[WINDOW];
static uint64_t taken;

static JobResult take_sample(UNUSED Slice slice) {
    Sample *sample = &ring[taken++ % WINDOW];
    sample->time_us = clock_monotonic_us();
    for (size_t i = 0; i < COUNTER_COUNT; i++) sample->values[i] = stats_value(counter_names[i]);
    return JOB_DONE;
}

/* Samples from before the counters were zeroed cannot be compared with later ones. */
static void forget_samples(void) { taken = 0; }

static double per_second(Counter counter) {
    if (taken < 2) return 0;
    const Sample *oldest = &ring[taken < WINDOW ? 0 : taken % WINDOW];
    const Sample *newest = &ring[(taken - 1) % WINDOW];
    return (double)(newest->values[counter] - oldest->values[counter]) * 1e6 /
           (double)MAX(newest->time_us - oldest->time_us, 1);
}

static uint64_t command_rate(void) { return (uint64_t)per_second(COMMANDS); }
static void write_input_rate(Buf *out) { buf_printf(out, "%.2f", per_second(INPUT_BYTES) / KIB); }
static void write_output_rate(Buf *out) { buf_printf(out, "%.2f", per_second(OUTPUT_BYTES) / KIB); }

static const Stat stats[] = {
    {"Stats", "instantaneous_ops_per_sec", .gauge = command_rate, .reset = forget_samples},
    {"Stats", "instantaneous_input_kbps", .text = write_input_rate},
    {"Stats", "instantaneous_output_kbps", .text = write_output_rate},
};

void rates_register(void) { stats_register(stats, COUNT_OF(stats)); }

void rates_start(void) {
    static CronJob job = {.run = take_sample, .period_ms = SAMPLE_PERIOD_MS};
    cron_register(&job);
}
