/* LATENCY: the spikes of event/latency.h, as numbers, as a chart and with advice. */
#include "server/latency_command.h"

#include <inttypes.h>

#include "event/latency.h"
#include "exec/help.h"
#include "server/command_stats.h"

enum { CHART_ROWS = 4, CHART_COLUMNS = 80 };

static size_t event_count(void) {
    size_t count = 0;
    for (const Link *link = latency_events()->first; link; link = link->next) count++;
    return count;
}

static void reply_spike(Reply *reply, Spike spike) {
    reply_integer(reply, spike.time_s);
    reply_integer(reply, spike.duration_ms);
}

/* LATENCY LATEST */
static void latest(Call *call) {
    reply_array(call->reply, event_count());
    CHAIN_EACH (LatencyEvent, event, latency_events(), link) {
        reply_array(call->reply, 4);
        reply_bulk_text(call->reply, event->name);
        reply_spike(call->reply, event->spikes[event->count - 1]);
        reply_integer(call->reply, event->worst_ms);
    }
}

/* LATENCY HISTORY event */
static void history(Call *call) {
    const LatencyEvent *event = latency_find(call->argv[2]);
    reply_array(call->reply, event ? event->count : 0);
    for (size_t i = 0; event && i < event->count; i++) {
        reply_array(call->reply, 2);
        reply_spike(call->reply, event->spikes[i]);
    }
}

/* LATENCY RESET [event ...] */
static void reset(Call *call) {
    int64_t count = 0;
    CHAIN_EACH (LatencyEvent, event, latency_events(), link) {
        bool is_named = call->argc == 2;
        for (size_t i = 2; i < call->argc; i++) is_named |= str_is(call->argv[i], event->name);
        if (is_named) latency_forget(event);
        count += is_named;
    }
    reply_integer(call->reply, count);
}

/* ---- For people ---- */

typedef struct {
    int64_t low_ms, high_ms, mean_ms;
} Summary;

static Summary summarise(const LatencyEvent *event) {
    Summary summary = {.low_ms = INT64_MAX};
    double sum_ms = 0;
    for (const Spike *spike = event->spikes; spike < event->spikes + event->count; spike++) {
        summary.low_ms = MIN(summary.low_ms, spike->duration_ms);
        summary.high_ms = MAX(summary.high_ms, spike->duration_ms);
        sum_ms += (double)spike->duration_ms;
    }
    summary.mean_ms = (int64_t)(sum_ms / (double)event->count);
    return summary;
}

static int64_t age_s(const Spike *spike) {
    return MAX(clock_wall_us() / 1000000 - spike->time_s, 0);
}

/* A column for each spike, in steps of half a row. */
static void write_chart(Buf *out, const Spike *spikes, size_t count, int64_t high_ms) {
    for (int64_t row = CHART_ROWS - 1; row >= 0; row--) {
        for (size_t i = 0; i < count; i++) {
            int64_t steps = MAX(spikes[i].duration_ms * 2 * CHART_ROWS / high_ms, 1) - 2 * row;
            buf_append_char(out, " .#"[MIN(MAX(steps, 0), 2)]);
        }
        buf_append_char(out, '\n');
    }
    buf_printf(out, "from %" PRId64 " s ago to %" PRId64 " s ago\n", age_s(spikes),
               age_s(spikes + count - 1));
}

/* LATENCY GRAPH event */
static void graph(Call *call) {
    const LatencyEvent *event = latency_find(call->argv[2]);
    if (!event) {
        reply_error(call->reply, "ERR No samples available for event '%.*s'",
                    STR_ARG(call->argv[2]));
        return;
    }
    Summary summary = summarise(event);
    Buf text = {0};
    buf_printf(&text,
               "%s - high %" PRId64 " ms, low %" PRId64 " ms (all time high %" PRId64 " ms)\n",
               event->name, summary.high_ms, summary.low_ms, event->worst_ms);
    for (size_t i = 0; i < event->count; i += CHART_COLUMNS) {
        for (size_t column = 0; column < CHART_COLUMNS; column++) buf_append_char(&text, '-');
        buf_append_char(&text, '\n');
        write_chart(&text, event->spikes + i, MIN(event->count - i, CHART_COLUMNS),
                    summary.high_ms);
    }
    reply_verbatim(call->reply, buf_str(&text));
    buf_free(&text);
}

static const char *advice_for(const char *event) {
    if (strcmp(event, "command") == 0)
        return "SLOWLOG GET names the commands. Read and change large collections in parts, and "
               "keep scripts short.";
    if (strcmp(event, "fast-command") == 0)
        return "Unless SLOWLOG GET shows very large values, the process was kept waiting: look for "
               "swapping, a CPU quota or a busy machine.";
    if (strncmp(event, "aof-", 4) == 0)
        return "The disk is slow or shared. Replies to writes wait for it, and with appendfsync "
               "always, for each sync too.";
    return "This work runs in slices of 250 microseconds. A long one met a very large item, or the "
           "process was kept waiting.";
}

static void write_diagnosis(Buf *out, const LatencyEvent *event) {
    Summary summary = summarise(event);
    buf_printf(out,
               "%s: %zu latency spike%s in the last %" PRId64 " s, of %" PRId64
               " ms on average. The worst ever took %" PRId64 " ms.\n  %s\n",
               event->name, event->count, event->count == 1 ? "" : "s", age_s(event->spikes) + 1,
               summary.mean_ms, event->worst_ms, advice_for(event->name));
}

/* LATENCY DOCTOR */
static void doctor(Call *call) {
    Buf text = {0};
    CHAIN_EACH (LatencyEvent, event, latency_events(), link) write_diagnosis(&text, event);
    if (latency_threshold_ms() == 0)
        buf_append(&text, STR("The latency monitor is off. CONFIG SET latency-monitor-threshold "
                              "<milliseconds> turns it on.\n"));
    else if (text.len == 0)
        buf_printf(&text, "Nothing has taken %" PRId64 " ms or more.\n", latency_threshold_ms());
    reply_verbatim(call->reply, buf_str(&text));
    buf_free(&text);
}

enum { ANY_TIME = CMD_LOADING | CMD_STALE, ADMIN = ANY_TIME | CMD_ADMIN | CMD_NOSCRIPT };

#define PER_NODE "nondeterministic_output request_policy:all_nodes response_policy:special"

static const CommandRow rows[] = {
    {"latency", NULL, -2, 0, 0, "2.8.13", "", "Reports on what has taken long.", NO_KEYS},
    {"latency|latest", latest, 2, ADMIN, 0, "2.8.13", "",
     "Gives each event's last spike, and the milliseconds of its worst.", NO_KEYS,
     .tips = PER_NODE},
    {"latency|history", history, 3, ADMIN, 0, "2.8.13", "event",
     "Gives the Unix time and the milliseconds of an event's spikes.", NO_KEYS, .tips = PER_NODE},
    {"latency|graph", graph, 3, ADMIN, 0, "2.8.13", "event", "Draws an event's spikes.", NO_KEYS,
     .tips = PER_NODE},
    {"latency|doctor", doctor, 2, ADMIN, 0, "2.8.13", "", "Sums up the spikes, with advice.",
     NO_KEYS, .tips = PER_NODE},
    {"latency|reset", reset, -2, ADMIN, 0, "2.8.13", "[event ...]",
     "Drops the spikes of these events, or of all.", NO_KEYS,
     .tips = "request_policy:all_nodes response_policy:agg_sum"},
    {"latency|histogram", command_stats_histogram, -2, ADMIN, 0, "7.0.0", "[command ...]",
     "Counts the calls of these commands, or of all, that took up to each power of two "
     "microseconds.",
     NO_KEYS, .tips = PER_NODE},
    {"latency|help", help_command, 2, ANY_TIME, 0, "2.8.13", "", "Lists the subcommands.", NO_KEYS},
};

void latency_command_register(void) { command_register("server", rows, COUNT_OF(rows)); }
