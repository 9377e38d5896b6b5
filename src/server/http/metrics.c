/* The metrics are read off INFO's text, so whatever INFO gains, they gain. */
#include "server/http/metrics.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "base/mem.h"
#include "base/number.h"
#include "cluster/cluster.h"
#include "cluster/reports.h"
#include "event/latency.h"
#include "exec/checks.h"
#include "exec/command_walk.h"
#include "exec/observe/slowlog.h"
#include "sentinel/role.h"
#include "server/command_stats.h"
#include "server/http/exposition.h"
#include "server/http/info_text.h"
#include "server/http/naming.h"
#include "server/http/viewer.h"
#include "server/info.h"

enum { EMPTY_DBS_SHOWN = 16 };

static int64_t start_time_s;

void metrics_start(void) { start_time_s = clock_now_ms() / 1000; }

static void write_gauge(Exposition *to, const char *name, const char *help, double value) {
    exposition_begin(to, &(MetricFamily){name, "gauge", help});
    exposition_sample(to, value);
}

/* ---- Fields of one number ---- */

static void label_with(Exposition *to, const InfoFields *info, const char *name) {
    exposition_label(to, name, info_text_find(info, name));
}

static void label_with_primary(Exposition *to, const InfoFields *info) {
    label_with(to, info, "master_host");
    label_with(to, info, "master_port");
}

static void write_numbers(Exposition *to, const InfoFields *info) {
    for (const InfoField *field = info->all; field < info->all + info->count; field++) {
        Naming naming;
        double value;
        if (!info_text_read_number(field->value, &value) || !naming_of(field->name, &naming))
            continue;
        char help[2 * NAMING_MAX_LEN];
        snprintf(help, sizeof help, "From the field %.*s of INFO.", STR_ARG(field->name));
        MetricFamily family = {naming.name, naming.type, help};
        exposition_begin(to, &family);
        if (naming.is_about_link) label_with_primary(to, info);
        exposition_sample(to, value / naming.divisor);
    }
}

static void write_identity(Exposition *to, const InfoFields *info) {
    static const MetricFamily instance = {"instance_info", "gauge", "The server, in its labels."};
    static const MetricFamily replica = {"slave_info", "gauge",
                                         "A replica's primary, in its labels."};
    static const char *const labels[] = {"maxmemory_policy", "os",     "process_id",
                                         "redis_mode",       "role",   "redis_version",
                                         "shrike_version",   "run_id", "tcp_port"};
    write_gauge(to, "up", "Always 1, since the server has answered.", 1);
    write_gauge(to, "start_time_seconds", "When the server started.", (double)start_time_s);
    exposition_begin(to, &instance);
    for (size_t i = 0; i < COUNT_OF(labels); i++) label_with(to, info, labels[i]);
    exposition_sample(to, 1);
    if (info_text_find(info, "master_host").len == 0) return;
    exposition_begin(to, &replica);
    label_with_primary(to, info);
    exposition_label(to, "read_only", info_text_find(info, "slave_read_only"));
    exposition_sample(to, 1);
}

/* INFO tells these two as well, so they need no right to CONFIG GET. */
static void write_limits(Exposition *to, const InfoFields *info) {
    double value;
    if (info_text_read_number(info_text_find(info, "maxmemory"), &value))
        write_gauge(to, "config_maxmemory", "The setting maxmemory.", value);
    if (info_text_read_number(info_text_find(info, "maxclients"), &value))
        write_gauge(to, "config_maxclients", "The setting maxclients.", value);
}

/* ---- Fields of several parts ---- */

/* A kind of field that comes once for each of some things. */
typedef struct {
    const char *prefix;
    bool is_numbered;         /* a digit follows the prefix */
    const char *label;        /* optional: has the rest of its name, or if numbered, all of it */
    const char *labels[3][2]; /* each has the value of a part */
} Series;

static const Series commands = {"cmdstat_", .label = "cmd"};
static const Series percentiles = {"latency_percentiles_usec_", .label = "cmd"};
static const Series errors = {"errorstat_", .label = "err"};
static const Series dbs = {"db", true, .label = "db"};
static const Series replicas = {
    "slave", true,
    .labels = {{"slave_ip", "ip"}, {"slave_port", "port"}, {"slave_state", "state"}}};
static const Series services = {"master", true,
                                .labels = {{"master_address", "address"}, {"master_name", "name"}}};

typedef struct {
    const Series *series;
    const char *part;
    double divisor;
    MetricFamily family;
} PartMetric;

// clang-format off
static const PartMetric part_metrics[] = {
    {&commands, "calls", 1, {"commands_total", "counter", "Calls of a command."}},
    {&commands, "usec", 1e6, {"commands_duration_seconds_total", "counter", "Their time."}},
    {&commands, "rejected_calls", 1,
     {"commands_rejected_calls_total", "counter", "Calls that were refused before they ran."}},
    {&commands, "failed_calls", 1,
     {"commands_failed_calls_total", "counter", "Calls that ran and gave an error."}},
    {&errors, "count", 1, {"errors_total", "counter", "Error replies, by their first word."}},
    {&dbs, "keys", 1, {"db_keys", "gauge", "Keys in a database."}},
    {&dbs, "expires", 1, {"db_keys_expiring", "gauge", "Keys that have a deadline."}},
    {&dbs, "avg_ttl", 1e3, {"db_avg_ttl_seconds", "gauge", "The mean time to their deadlines."}},
    {&replicas, "offset", 1,
     {"connected_slave_offset_bytes", "gauge", "How much of the stream a replica has confirmed."}},
    {&replicas, "lag", 1,
     {"connected_slave_lag_seconds", "gauge", "The time since a replica last confirmed any."}},
    {&services, "status", 1,
     {"sentinel_master_status", "gauge", "1 unless a watched primary seems to be down."}},
    {&services, "slaves", 1, {"sentinel_master_slaves", "gauge", "Its known replicas."}},
    {&services, "sentinels", 1, {"sentinel_master_sentinels", "gauge", "Its known Sentinels."}},
};
// clang-format on

/* If the field is one of the series, gives the samples that follow its labels. */
static bool label_as_member(Exposition *to, const Series *series, const InfoField *field) {
    Str prefix = str_from(series->prefix);
    if (!str_equal(str_head(field->name, prefix.len), prefix)) return false;
    Str rest = str_skip(field->name, prefix.len);
    if (series->is_numbered && (rest.len == 0 || !isdigit((unsigned char)*rest.ptr))) return false;
    exposition_clear_labels(to);
    if (series->label)
        exposition_label(to, series->label, series->is_numbered ? field->name : rest);
    for (size_t i = 0; i < COUNT_OF(series->labels) && series->labels[i][0]; i++)
        exposition_label(to, series->labels[i][0],
                         info_text_find_part(field->value, series->labels[i][1]));
    return true;
}

/* INFO leaves them out, but a plot should fall to zero rather than end. */
static void write_empty_dbs(Exposition *to) {
    for (int i = 0; i < MIN(db_count(), EMPTY_DBS_SHOWN); i++) {
        if (db_size(db_at(i)) > 0) continue;
        char name[sizeof "db" + NUMBER_MAX_LEN];
        snprintf(name, sizeof name, "db%d", i);
        exposition_clear_labels(to);
        exposition_label(to, dbs.label, str_from(name));
        exposition_sample(to, 0);
    }
}

static void write_parts(Exposition *to, const InfoFields *info, const PartMetric *metric) {
    exposition_begin(to, &metric->family);
    for (const InfoField *field = info->all; field < info->all + info->count; field++) {
        double value;
        if (label_as_member(to, metric->series, field) &&
            info_text_read_number(info_text_find_part(field->value, metric->part), &value))
            exposition_sample(to, value / metric->divisor);
    }
    if (metric->series == &dbs && !sentinel_role_is_taken()) write_empty_dbs(to);
}

/* ---- Latencies ---- */

static void write_sum_and_count(Exposition *to, const Command *command, double count) {
    exposition_part(to, "_sum", NULL, STR(""),
                    round((double)command->stats.ticks / clock_ticks_per_us()));
    exposition_part(to, "_count", NULL, STR(""), count);
}

/* As in redis_exporter, the quantiles are percentages. */
static void write_percentiles(Exposition *to, const InfoFields *info) {
    static const MetricFamily family = {"latency_percentiles_usec", "summary",
                                        "A command's times."};
    exposition_begin(to, &family);
    for (const InfoField *field = info->all; field < info->all + info->count; field++) {
        if (!label_as_member(to, &percentiles, field)) continue;
        Str parts = field->value;
        double value;
        for (InfoField part; info_text_next_part(&parts, &part);)
            if (info_text_read_number(part.value, &value))
                exposition_part(to, "", "quantile", str_skip(part.name, strlen("p")), value);
        const Command *command =
            command_find_by_full_name(str_skip(field->name, strlen(percentiles.prefix)));
        if (command) write_sum_and_count(to, command, (double)command->stats.calls);
    }
}

static void write_histograms(Exposition *to) {
    static const MetricFamily family = {"commands_latencies_usec", "histogram",
                                        "A command's times."};
    exposition_begin(to, &family);
    for (const Command *each = command_first(); each; each = command_following(each)) {
        LatencyStep steps[LATENCY_MAX_STEPS];
        size_t count = each->stats.histogram ? command_stats_steps(each, steps) : 0;
        if (count == 0) continue;
        exposition_clear_labels(to);
        exposition_label(to, commands.label, str_from(each->row.name));
        for (const LatencyStep *step = steps; step < steps + count; step++) {
            char bound[NUMBER_MAX_LEN];
            exposition_part(to, "_bucket", "le", (Str){bound, number_format(bound, step->bound_us)},
                            (double)step->calls);
        }
        exposition_part(to, "_bucket", "le", STR("+Inf"), (double)steps[count - 1].calls);
        write_sum_and_count(to, each, (double)steps[count - 1].calls);
    }
}

static void write_spikes(Exposition *to) {
    static const MetricFamily families[] = {
        {"latency_spike_last", "gauge", "When an event last had a spike."},
        {"latency_spike_duration_seconds", "gauge", "How long that one took."},
    };
    for (const MetricFamily *family = families; family < families + COUNT_OF(families); family++) {
        exposition_begin(to, family);
        CHAIN_EACH (LatencyEvent, event, latency_events(), link) {
            Spike last = event->spikes[event->count - 1];
            exposition_clear_labels(to);
            exposition_label(to, "event_name", str_from(event->name));
            exposition_sample(to, family == families ? (double)last.time_s
                                                     : (double)last.duration_ms / 1e3);
        }
    }
}

static void write_slow_log(Exposition *to, const Client *viewer) {
    if (viewer_may_run(viewer, "slowlog|len", NULL))
        write_gauge(to, "slowlog_length", "Entries in the slow log.", (double)slowlog_length());
    if (!viewer_may_run(viewer, "slowlog|get", NULL)) return;
    SlowView newest = {0};
    slowlog_view(&newest, 1);
    write_gauge(to, "slowlog_last_id", "The id of its newest entry.", (double)newest.id);
    write_gauge(to, "last_slow_execution_duration_seconds", "The time of that command.",
                (double)newest.duration_us / 1e6);
}

/* ---- The whole ---- */

void metrics_answer(Exchange *exchange, const Client *viewer) {
    Buf text = {0};
    /* A module that is halfway through a command does not expect to be asked for its fields. */
    info_write(&text, checks_busy_refusal() ? &STR("all") : &STR("everything"), 1);
    if (cluster_is_enabled() && viewer_may_run(viewer, "cluster|info", NULL))
        reports_write_info(&text);
    InfoFields info = info_text_parse(buf_str(&text));
    Exposition to = {.out = &exchange->body};
    exchange->type = "text/plain; version=0.0.4; charset=utf-8";

    write_identity(&to, &info);
    write_limits(&to, &info);
    write_numbers(&to, &info);
    for (size_t i = 0; i < COUNT_OF(part_metrics); i++) write_parts(&to, &info, &part_metrics[i]);
    write_percentiles(&to, &info);
    if (viewer_may_run(viewer, "latency|histogram", NULL)) write_histograms(&to);
    if (viewer_may_run(viewer, "latency|latest", NULL)) write_spikes(&to);
    write_slow_log(&to, viewer);

    buf_free(&to.labels);
    mem_free(info.all);
    buf_free(&text);
}
