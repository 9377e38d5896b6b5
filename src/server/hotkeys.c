/* HOTKEYS. A command's cost is shared evenly among its keys. */
#include "server/hotkeys.h"

#include <inttypes.h>
#include <math.h>
#include <sys/resource.h>

#include "base/mem.h"
#include "base/number.h"
#include "base/random.h"
#include "base/stats.h"
#include "cluster/cluster.h"
#include "event/cron.h"
#include "exec/help.h"
#include "exec/observe/heat.h"
#include "resp/fields.h"

enum { COUNTERS = 1024, DEFAULT_COUNT = 10, MAX_COUNT = 64, MAX_DURATION_S = 1000000 };

typedef enum { METRIC_CPU, METRIC_NET, METRIC_COUNT } Metric;

typedef struct {
    bool tracks[METRIC_COUNT], selects_slots;
    int64_t count, duration_s, sample_ratio;
    SlotBits slots;
} Options;

/* A reading of the clocks. */
typedef struct {
    int64_t steady_ms, user_us, system_us;
} Moment;

/* The commands that a total covers. Each is a part of the one before. */
typedef enum { SCOPE_ALL, SCOPE_SELECTED, SCOPE_SAMPLED, SCOPE_COUNT } Scope;

typedef struct {
    Options options;
    TopK *tops[METRIC_COUNT];                   /* NULL unless it is tracked */
    uint64_t totals[SCOPE_COUNT][METRIC_COUNT]; /* in ticks and in bytes */
    uint64_t own_ticks;
    int64_t began_unix_ms;
    Moment began, ended;
} Session;

static Session *session; /* NULL until the first START, and after RESET */

/* ---- Tracking ---- */

static Scope scope_of(const Heat *heat) {
    const Options *options = &session->options;
    if (options->selects_slots && !slot_bits_has(&options->slots, (int)heat_slot(heat)))
        return SCOPE_ALL;
    return random_below((uint64_t)options->sample_ratio) == 0 ? SCOPE_SAMPLED : SCOPE_SELECTED;
}

static void hear(const Heat *heat) {
    if (heat->key_count == 0) return;
    uint64_t costs[] = {heat->cost.ticks, heat->cost.input_bytes + heat->cost.output_bytes};
    Scope narrowest = scope_of(heat);
    for (Scope scope = SCOPE_ALL; scope <= narrowest; scope++)
        for (Metric metric = 0; metric < METRIC_COUNT; metric++)
            session->totals[scope][metric] += costs[metric];
    if (narrowest != SCOPE_SAMPLED) return;
    uint64_t start = clock_ticks();
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        if (session->tops[metric])
            heat_add_keys(heat, session->tops[metric], costs[metric] / heat->key_count);
    session->own_ticks += clock_ticks() - start;
}

static HeatListener listener = {.hear = hear};

static bool is_tracking(void) { return heat_is_listening(&listener); }

static int64_t timeval_us(struct timeval time) { return time.tv_sec * 1000000 + time.tv_usec; }

static Moment now(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (Moment){clock_steady_ms(), timeval_us(usage.ru_utime), timeval_us(usage.ru_stime)};
}

static void end_tracking(void) {
    heat_listen(&listener, false);
    session->ended = now();
}

static JobResult end_if_due(UNUSED Slice slice) {
    if (is_tracking() && session->options.duration_s &&
        clock_steady_ms() - session->began.steady_ms >= session->options.duration_s * 1000)
        end_tracking();
    return JOB_DONE;
}

static void forget_session(void) {
    for (Metric metric = 0; session && metric < METRIC_COUNT; metric++)
        topk_free(session->tops[metric]);
    mem_free(session);
    session = NULL;
}

static void begin_session(const Options *options) {
    static CronJob job = {.run = end_if_due, .period_ms = CRON_EVERY_TICK};
    if (!chain_is_linked(&job.registered)) cron_register(&job);
    forget_session();
    session = mem_alloc(sizeof *session);
    *session = (Session){.options = *options, .began_unix_ms = clock_now_ms(), .began = now()};
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        if (options->tracks[metric]) session->tops[metric] = topk_create(COUNTERS);
    heat_listen(&listener, true);
}

/* ---- START ---- */

/* Each parser takes its words from argument `*at` on. */

static bool parse_number(Call *call, size_t *at, int64_t most, int64_t *value, const char *error) {
    return (number_parse(call->argv[(*at)++], value) && *value >= 1 && *value <= most) ||
           call_refuse(call, error);
}

/* As in Redis, a word that names no metric is passed over. */
static bool parse_metrics(Call *call, size_t *at, Options *options) {
    static const char *const names[METRIC_COUNT] = {"CPU", "NET"};
    int64_t count;
    if (*at + 2 > call->argc || !str_is(call->argv[(*at)++], "metrics"))
        return call_refuse(call, "ERR METRICS parameter is required");
    if (!parse_number(call, at, METRIC_COUNT, &count, "ERR METRICS count must be > 0 and <= 2"))
        return false;
    if (*at + (size_t)count > call->argc)
        return call_refuse(call,
                           "ERR METRICS count does not match number of metric types provided");
    for (; count > 0; count--, ++*at)
        for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
            if (!str_is(call->argv[*at], names[metric])) continue;
            if (options->tracks[metric]) {
                reply_error(call->reply, "ERR METRICS %s defined more than once!", names[metric]);
                return false;
            }
            options->tracks[metric] = true;
        }
    return options->tracks[METRIC_CPU] || options->tracks[METRIC_NET] ||
           call_refuse(call, "ERR METRICS no valid metrics passed. Supported: CPU|NET");
}

static bool parse_own_slot(Call *call, Str word, int64_t *slot) {
    if (!number_parse(word, slot) || *slot < 0 || *slot >= SLOT_COUNT)
        return call_refuse(call, "ERR Invalid or out of range slot");
    if (cluster_view()->owner[*slot] == cluster_view()->myself) return true;
    reply_error(call->reply, "ERR slot %d not handled by this node", (int)*slot);
    return false;
}

static bool parse_slots(Call *call, size_t *at, Options *options) {
    int64_t count, slot;
    if (!cluster_is_enabled())
        return call_refuse(call, "ERR SLOTS parameter cannot be used in non-cluster mode");
    if (options->selects_slots) return call_refuse(call, "ERR SLOTS parameter already specified");
    if (!parse_number(call, at, SLOT_COUNT, &count, "ERR SLOTS count must be between 1 and 16384"))
        return false;
    if (*at + (size_t)count > call->argc)
        return call_refuse(call, "ERR not enough slot numbers provided");
    bool repeats = false;
    for (; count > 0; count--) {
        if (!parse_own_slot(call, call->argv[(*at)++], &slot)) return false;
        repeats |= slot_bits_has(&options->slots, (int)slot);
        slot_bits_put(&options->slots, (int)slot, true);
    }
    options->selects_slots = true;
    return !repeats || call_refuse(call, "ERR duplicate slot number");
}

static bool parse_option(Call *call, size_t *at, Options *options) {
    Str word = *at + 1 < call->argc ? call->argv[(*at)++] : STR("");
    if (str_is(word, "count"))
        return parse_number(call, at, MAX_COUNT, &options->count,
                            "ERR COUNT must be between 1 and 64");
    if (str_is(word, "duration"))
        return parse_number(call, at, MAX_DURATION_S, &options->duration_s,
                            "ERR DURATION must be between 1 and 1000000");
    if (str_is(word, "sample"))
        return parse_number(call, at, INT32_MAX, &options->sample_ratio,
                            "ERR SAMPLE ratio must be positive");
    if (str_is(word, "slots")) return parse_slots(call, at, options);
    call_syntax_error(call);
    return false;
}

/* HOTKEYS START METRICS count metric ... [COUNT k] [DURATION s] [SAMPLE ratio] [SLOTS count ...] */
static void start(Call *call) {
    Options options = {.count = DEFAULT_COUNT, .sample_ratio = 1};
    size_t at = 2;
    if (is_tracking()) {
        call_refuse(call, "ERR hotkey tracking session already in progress");
        return;
    }
    if (!parse_metrics(call, &at, &options)) return;
    while (at < call->argc)
        if (!parse_option(call, &at, &options)) return;
    begin_session(&options);
    reply_ok(call->reply);
}

/* ---- GET ---- */

/* Rounds up, since many a command takes less than a microsecond. */
static int64_t in_units(Metric metric, uint64_t cost) {
    return metric == METRIC_CPU ? (int64_t)ceil((double)cost / clock_ticks_per_us())
                                : (int64_t)cost;
}

/* Unless some were selected, they are those of this node's shard. */
static SlotBits covered_slots(void) {
    SlotBits slots = session->options.slots;
    const ClusterView *view = cluster_is_enabled() ? cluster_view() : NULL;
    for (int slot = 0; slot < SLOT_COUNT && !session->options.selects_slots; slot++)
        slot_bits_put(&slots, slot, !view || view->owner[slot] == node_leader(view->myself));
    return slots;
}

static void reply_slots(Reply *reply) {
    SlotBits slots = covered_slots();
    size_t count = 0;
    for (SlotRun run = SLOT_RUNS; slot_bits_next_run(&slots, &run);) count++;
    reply_bulk_text(reply, "selected-slots");
    reply_array(reply, count);
    for (SlotRun run = SLOT_RUNS; slot_bits_next_run(&slots, &run);) {
        reply_array(reply, run.first < run.last ? 2 : 1);
        reply_integer(reply, run.first);
        if (run.first < run.last) reply_integer(reply, run.last);
    }
}

static size_t scopes_shown(void) {
    return !session->options.selects_slots ? 1 : session->options.sample_ratio == 1 ? 2 : 3;
}

static void reply_totals(Reply *reply) {
    static const char *const names[METRIC_COUNT][SCOPE_COUNT] = {
        {"all-commands-all-slots-us", "all-commands-selected-slots-us",
         "sampled-commands-selected-slots-us"},
        {"net-bytes-all-commands-all-slots", "net-bytes-all-commands-selected-slots",
         "net-bytes-sampled-commands-selected-slots"},
    };
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        for (size_t scope = scopes_shown(); scope--;)
            reply_integer_field(reply, names[metric][scope],
                                in_units(metric, session->totals[scope][metric]));
}

static void reply_keys(Reply *reply, const char *name, Metric metric) {
    if (!session->tops[metric]) return;
    size_t count;
    TopItem *items = topk_list(session->tops[metric], &count);
    count = MIN(count, (size_t)session->options.count);
    reply_bulk_text(reply, name);
    reply_array(reply, 2 * count);
    for (const TopItem *item = items; item < items + count; item++) {
        Buf key = {0};
        buf_append(&key, item->head);
        if (key.len < item->name_len)
            buf_printf(&key, "... (%zu more bytes)", item->name_len - key.len);
        reply_bulk(reply, buf_str(&key));
        reply_integer(reply, in_units(metric, item->weight));
        buf_free(&key);
    }
    mem_free(items);
}

/* HOTKEYS GET. The map comes in an array, so that a proxy can join those of several nodes. */
static void get(Call *call) {
    Reply *reply = call->reply;
    if (!session) {
        reply_null(reply);
        return;
    }
    const TopK *cpu = session->tops[METRIC_CPU], *net = session->tops[METRIC_NET];
    Moment began = session->began, ended = is_tracking() ? now() : session->ended;
    reply_array(reply, 1);
    reply_map(reply, 5 + METRIC_COUNT * scopes_shown() + (cpu ? 3 : 0) + (net ? 2 : 0));
    reply_integer_field(reply, "tracking-active", is_tracking());
    reply_integer_field(reply, "sample-ratio", session->options.sample_ratio);
    reply_slots(reply);
    reply_totals(reply);
    reply_integer_field(reply, "collection-start-time-unix-ms", session->began_unix_ms);
    reply_integer_field(reply, "collection-duration-ms", ended.steady_ms - began.steady_ms);
    if (cpu) {
        reply_integer_field(reply, "total-cpu-time-user-ms",
                            (ended.user_us - began.user_us) / 1000);
        reply_integer_field(reply, "total-cpu-time-sys-ms",
                            (ended.system_us - began.system_us) / 1000);
    }
    if (net) reply_integer_field(reply, "total-net-bytes", (int64_t)topk_total(net));
    reply_keys(reply, "by-cpu-time-us", METRIC_CPU);
    reply_keys(reply, "by-net-bytes", METRIC_NET);
}

/* ---- The rest ---- */

/* HOTKEYS STOP */
static void stop(Call *call) {
    if (!is_tracking()) {
        reply_null(call->reply);
        return;
    }
    end_tracking();
    reply_ok(call->reply);
}

/* HOTKEYS RESET */
static void reset(Call *call) {
    if (is_tracking()) {
        call_refuse(call, "ERR hotkey tracking session in progress, stop tracking first");
        return;
    }
    forget_session();
    reply_ok(call->reply);
}

static void write_info(Buf *out) {
    if (session)
        buf_printf(out, "hotkeys-tracking-active:%d\r\nhotkeys-cmd-cpu-time:%" PRId64 "\r\n",
                   is_tracking(), in_units(METRIC_CPU, session->own_ticks) / 1000);
}

enum { FOR_ADMIN = CMD_ADMIN | CMD_NOSCRIPT };

static const CommandRow rows[] = {
    {"hotkeys", NULL, -2, 0, 0, "8.6.0", "", "Finds the keys that cost the most.", NO_KEYS},
    {"hotkeys|start", start, -2, FOR_ADMIN, 0, "8.6.0",
     "METRICS count:int [CPU] [NET] [COUNT k:int] [DURATION seconds:int] [SAMPLE ratio:int] "
     "[SLOTS count:int slot:int ...]",
     "Begins to rank keys by their commands' time, bytes or both.", NO_KEYS,
     .tips = "request_policy:special"},
    {"hotkeys|stop", stop, 2, FOR_ADMIN, 0, "8.6.0", "",
     "Ends the tracking, and keeps its results.", NO_KEYS, .tips = "request_policy:special"},
    {"hotkeys|get", get, 2, FOR_ADMIN, 0, "8.6.0", "", "Lists the costliest keys so far.", NO_KEYS,
     .tips = "nondeterministic_output request_policy:special response_policy:special"},
    {"hotkeys|reset", reset, 2, FOR_ADMIN, 0, "8.6.0", "", "Drops the results of ended tracking.",
     NO_KEYS, .tips = "request_policy:special"},
    {"hotkeys|help", help_command, 2, CMD_LOADING | CMD_STALE, 0, "8.6.1", "",
     "Lists the subcommands.", NO_KEYS},
};

void hotkeys_register(void) {
    static const Stat stats[] = {{"Hotkeys", "hotkeys", .lines = write_info}};
    command_register("server", rows, COUNT_OF(rows));
    stats_register(stats, COUNT_OF(stats));
}
