/* Reports on the commands that have run. exec/observe/timing.c keeps the figures, in ticks. */
#include "server/command_stats.h"

#include <inttypes.h>

#include "base/double.h"
#include "base/histogram.h"
#include "base/mem.h"
#include "base/stats.h"
#include "config/config.h"
#include "config/value.h"
#include "exec/command_walk.h"
#include "exec/observe/timing.h"
#include "resp/fields.h"

static struct {
    double *items;
    size_t count;
} percentiles;

/* ---- INFO ---- */

static void write_counts(Buf *out) {
    double ticks_per_us = clock_ticks_per_us();
    for (const Command *each = command_first(); each; each = command_following(each)) {
        const CommandStats *used = &each->stats;
        if (!used->calls && !used->rejected && !used->failed) continue;
        double time_us = (double)used->ticks / ticks_per_us;
        buf_append(out, STR("cmdstat_"));
        stats_write_name(out, each->row.name);
        buf_printf(out,
                   ":calls=%" PRIu64 ",usec=%.0f,usec_per_call=%.2f,"
                   "rejected_calls=%" PRIu64 ",failed_calls=%" PRIu64,
                   used->calls, time_us, time_us / (double)MAX(used->calls, 1), used->rejected,
                   used->failed);
        if (used->slow.count)
            buf_printf(
                out, ",slowlog_count=%" PRIu64 ",slowlog_time_ms_sum=%.2f,slowlog_time_ms_max=%.2f",
                used->slow.count, (double)used->slow.sum_us / 1000,
                (double)used->slow.max_us / 1000);
        buf_append(out, STR("\r\n"));
    }
}

/* To six places, less the zeros at the end. */
static void write_percent(Buf *out, double percent) {
    buf_printf(out, "%f", percent);
    while (out->ptr[out->len - 1] == '0') out->len--;
    if (out->ptr[out->len - 1] == '.') out->len--;
}

static void write_percentiles(Buf *out) {
    if (!timing_keeps_histograms()) return;
    double ticks_per_us = clock_ticks_per_us();
    for (const Command *each = command_first(); each; each = command_following(each)) {
        if (!each->stats.histogram) continue;
        buf_append(out, STR("latency_percentiles_usec_"));
        stats_write_name(out, each->row.name);
        buf_append_char(out, ':');
        for (size_t i = 0; i < percentiles.count; i++) {
            uint64_t ticks = histogram_percentile(each->stats.histogram, percentiles.items[i]);
            buf_append(out, i ? STR(",p") : STR("p"));
            write_percent(out, percentiles.items[i]);
            buf_printf(out, "=%.3f", (double)ticks / ticks_per_us);
        }
        buf_append(out, STR("\r\n"));
    }
}

/* ---- LATENCY HISTOGRAM ---- */

size_t command_stats_steps(const Command *command, LatencyStep steps[LATENCY_MAX_STEPS]) {
    const Histogram *histogram = command->stats.histogram;
    double ticks_per_us = clock_ticks_per_us();
    size_t count = 0;
    int64_t bound_us = 1, calls = 0;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        if (!histogram->counts[i]) continue;
        double time_us = (double)histogram_value(i) / ticks_per_us;
        while ((double)bound_us < time_us && bound_us <= INT64_MAX / 2) bound_us *= 2;
        if (count == 0 || steps[count - 1].bound_us != bound_us) steps[count++].bound_us = bound_us;
        steps[count - 1].calls = calls += (int64_t)histogram->counts[i];
    }
    return count;
}

static void reply_histogram(Reply *reply, const Command *command) {
    LatencyStep steps[LATENCY_MAX_STEPS];
    size_t count = command_stats_steps(command, steps);
    reply_bulk_text(reply, command->row.name);
    reply_map(reply, 2);
    reply_integer_field(reply, "calls", count ? steps[count - 1].calls : 0);
    reply_bulk_text(reply, "histogram_usec");
    reply_map(reply, count);
    for (size_t i = 0; i < count; i++) {
        reply_integer(reply, steps[i].bound_us);
        reply_integer(reply, steps[i].calls);
    }
}

/* Counts the histograms of a command and its subcommands, and unless `reply` is NULL, gives them.
 */
static size_t list_family(Reply *reply, const Command *command) {
    size_t count = 0;
    for (const Command *each = command; each;
         each = each == command ? command->subcommands : each->next) {
        if (!each->stats.histogram) continue;
        if (reply) reply_histogram(reply, each);
        count++;
    }
    return count;
}

static size_t list_wanted(Reply *reply, const Call *call) {
    size_t count = 0;
    for (const Command *each = command_first(); each && call->argc == 2; each = each->next)
        count += list_family(reply, each);
    for (size_t i = 2; i < call->argc; i++)
        count += list_family(reply, command_find_by_full_name(call->argv[i]));
    return count;
}

void command_stats_histogram(Call *call) {
    reply_map(call->reply, list_wanted(NULL, call));
    list_wanted(call->reply, call);
}

/* ---- Settings ---- */

static bool parse_percent(Str word, double *percent, Buf *error) {
    if (!double_parse(word, percent))
        return value_refuse(error, "Invalid latency-tracking-info-percentiles parameters");
    return (*percent >= 0 && *percent <= 100) ||
           value_refuse(
               error,
               "latency-tracking-info-percentiles parameters should sit between [0.0,100.0]");
}

static bool parse_percentiles(const Str *words, size_t count, Buf *error) {
    double *items = mem_resize_array(NULL, count, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        if (parse_percent(words[i], &items[i], error)) continue;
        mem_free(items);
        return false;
    }
    mem_free(percentiles.items);
    percentiles.items = items;
    percentiles.count = count;
    return true;
}

static void format_percentiles(Buf *out) {
    for (size_t i = 0; i < percentiles.count; i++) {
        if (i) buf_append_char(out, ' ');
        write_percent(out, percentiles.items[i]);
    }
}

void command_stats_register(void) {
    static const Setting settings[] = {
        {"latency-tracking-info-percentiles", .type = SETTING_CUSTOM, .flags = SETTING_WORDS,
         .initial = "50 99 99.9", .parse = parse_percentiles, .format = format_percentiles,
         .summary = "The percentiles that INFO latencystats gives."},
    };
    static const Stat stats[] = {
        {"Commandstats", "commands", .lines = write_counts},
        {"Latencystats", "percentiles", .lines = write_percentiles},
    };
    config_register(settings, COUNT_OF(settings));
    stats_register(stats, COUNT_OF(stats));
}
