/* Timing commands. One comparison decides whether anyone wants to hear of a command, so MONITOR and
 * the logs cost nothing of their own until they do. */
#include "exec/observe/timing.h"

#include "base/histogram.h"
#include "base/mem.h"
#include "base/stats.h"
#include "config/config.h"
#include "event/latency.h"
#include "exec/blocking.h"
#include "exec/client.h"
#include "exec/command_walk.h"
#include "exec/observe/monitor.h"
#include "exec/observe/slowlog.h"

enum {
    /* A run of quick commands may take some tens of µs. Near that, each is timed alone. */
    LEAST_US_FOR_RUNS = 1000,
    NEVER_US = INT32_MAX,
};

static struct {
    /* Each is 0 if no reading may be shared: in general, in this batch, and just now. */
    unsigned usual_mask, batch_mask, sharing_mask;
    bool keeps_histograms;
    uint64_t notable_ticks;
    uint64_t nested_ticks; /* booked both to a command and to the one that ran it */
} timing;

static int64_t spike_threshold_ms;

void timing_adjust(void) {
    latency_set_threshold_ms(spike_threshold_ms);
    int64_t least_us = monitor_is_on() ? 0 : NEVER_US;
    if (slowlog_threshold_us() >= 0) least_us = MIN(least_us, slowlog_threshold_us());
    if (spike_threshold_ms) least_us = MIN(least_us, MIN(spike_threshold_ms, NEVER_US) * 1000);

    /* The rate is rough at first, so this errs low. Those who are told check for themselves. */
    timing.notable_ticks = (uint64_t)((double)least_us * clock_ticks_per_us() * 0.9);
    timing.usual_mask = least_us < LEAST_US_FOR_RUNS ? 0 : CMD_FAST | CMD_UNEVEN;
    timing.sharing_mask = timing.batch_mask = 0;
}

static int64_t to_us(uint64_t ticks) { return (int64_t)((double)ticks / clock_ticks_per_us()); }

/* ---- Booking ---- */

uint64_t timing_begin(bool has_long_requests) {
    timing.sharing_mask = timing.batch_mask = has_long_requests ? 0 : timing.usual_mask;
    return clock_ticks();
}

bool timing_may_share(const Command *command) {
    return (command->row.flags & timing.sharing_mask) == CMD_FAST;
}

void timing_end_run(void) { timing.sharing_mask = 0; }

static COLD Histogram *create_histogram(CommandStats *stats) {
    return stats->histogram = mem_zalloc(sizeof(Histogram));
}

/* Returns false, booking nothing, if the command was only queued or refused. */
ALWAYS_INLINE bool book(CommandStats *stats, uint64_t ticks) {
    uint64_t calls = stats->calls - stats->timed_calls;
    if (UNLIKELY(calls == 0)) return false;
    stats->timed_calls = stats->calls;
    stats->ticks += ticks;
    if (LIKELY(timing.keeps_histograms))
        histogram_add(LIKELY(stats->histogram) ? stats->histogram : create_histogram(stats),
                      calls == 1 ? ticks : ticks / calls, calls);
    return true;
}

bool timing_book(Command *command, uint64_t ticks) {
    timing.sharing_mask = timing.batch_mask;
    return book(&command->stats, ticks) && ticks >= timing.notable_ticks;
}

void timing_book_attempt(Command *command, uint64_t ticks) {
    if (!book(&command->stats, ticks)) command->stats.ticks += ticks;
}

/* ---- Reporting ---- */

static void report_spike(const Call *call, int64_t duration_us) {
    latency_report(call->command->row.flags & CMD_FAST ? "fast-command" : "command", duration_us);
}

COLD void timing_report(const Call *call, uint64_t ticks) {
    Client *client = call->client;
    if (client_is_log(client)) return;
    int64_t duration_us = to_us(ticks);
    report_spike(call, duration_us);
    if (!blocking_defer_ticks(client, ticks)) slowlog_offer(call, duration_us);
    monitor_show(call);
}

void timing_finish_nested(const Call *call, uint64_t start) {
    uint64_t ticks = clock_ticks() - start;
    if (!book(&call->command->stats, ticks)) return;
    timing.nested_ticks += ticks;
    if (UNLIKELY(ticks >= timing.notable_ticks)) timing_report(call, ticks);
}

uint64_t timing_finish_retry(const Call *call, uint64_t start) {
    uint64_t ticks = clock_ticks() - start;
    call->command->stats.ticks += ticks;
    if (UNLIKELY(ticks >= timing.notable_ticks)) report_spike(call, to_us(ticks));
    return ticks;
}

void timing_finish_wait(const Call *call, uint64_t ticks) {
    if (UNLIKELY(ticks >= timing.notable_ticks)) slowlog_offer(call, to_us(ticks));
}

/* With no tick counted twice. */
static uint64_t total_us(void) {
    uint64_t ticks = 0;
    for (const Command *each = command_first(); each; each = command_following(each))
        ticks += each->stats.ticks;
    return (uint64_t)to_us(ticks - MIN(ticks, timing.nested_ticks));
}

bool timing_keeps_histograms(void) { return timing.keeps_histograms; }

/* ---- Settings ---- */

bool timing_apply_setting(UNUSED Buf *error) {
    timing_adjust();
    return true;
}

static void reset(void) {
    timing.nested_ticks = 0;
    for (Command *each = command_first(); each; each = command_following(each)) {
        mem_free(each->stats.histogram);
        each->stats = (CommandStats){0};
    }
}

void timing_register(void) {
    static const Setting settings[] = {
        {"latency-monitor-threshold", .type = SETTING_INTEGER, .value = &spike_threshold_ms,
         .initial = "0", .max = INT64_MAX, .apply = timing_apply_setting,
         .summary = "Milliseconds from which LATENCY records a command or other work as a spike. "
                    "0 records nothing."},
        {"latency-tracking", .type = SETTING_BOOL, .value = &timing.keeps_histograms,
         .initial = "yes",
         .summary = "Keeps a histogram of each command's times, for INFO latencystats and LATENCY "
                    "HISTOGRAM."},
    };
    static const Stat stats[] = {
        {"Stats", "eventloop_duration_cmd_sum", .gauge = total_us, .reset = reset},
    };
    config_register(settings, COUNT_OF(settings));
    stats_register(stats, COUNT_OF(stats));
}
