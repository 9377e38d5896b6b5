/* The slow log. An entry keeps a shortened copy of its request, without the secrets. */
#include "exec/observe/slowlog.h"

#include "base/mem.h"
#include "base/stats.h"
#include "config/config.h"
#include "exec/client.h"
#include "exec/help.h"
#include "exec/observe/timing.h"
#include "exec/secrets.h"
#include "net/address.h"

enum { DEFAULT_COUNT = 10 };

typedef struct {
    Link link;
    int64_t id, time_s, duration_us;
    Buf text; /* the arguments, the client's address and its name, end to end */
    size_t argc;
    size_t ends[]; /* of each of those */
} SlowEntry;

static struct {
    Chain entries; /* newest first */
    size_t count;
    int64_t next_id;
    SlowStats totals;
} slowlog;

static int64_t threshold_us, max_entries, max_argc, max_argument_len;

int64_t slowlog_threshold_us(void) { return max_entries ? threshold_us : -1; }

static void trim_to(size_t count) {
    for (; slowlog.count > count; slowlog.count--) {
        SlowEntry *oldest = CONTAINER_OF(slowlog.entries.first->previous, SlowEntry, link);
        chain_remove(&slowlog.entries, &oldest->link);
        buf_free(&oldest->text);
        mem_free(oldest);
    }
}

static void write_argument(Buf *text, const Call *call, size_t index) {
    Str argument = secrets_screen(call->command, call->argv, call->argc, index);
    Str kept = str_head(argument, (size_t)max_argument_len);
    buf_append(text, kept);
    if (kept.len < argument.len) buf_printf(text, "... (%zu more bytes)", argument.len - kept.len);
}

static SlowEntry *entry_create(const Call *call, int64_t duration_us) {
    size_t argc = MIN(call->argc, (size_t)max_argc);
    SlowEntry *entry = mem_alloc(sizeof *entry + (argc + 2) * sizeof(size_t));
    *entry = (SlowEntry){.id = slowlog.next_id++,
                         .time_s = clock_wall_us() / 1000000,
                         .duration_us = duration_us,
                         .argc = argc};
    Buf *text = &entry->text;
    for (size_t i = 0; i < argc; i++) {
        if (i + 1 < argc || argc == call->argc) write_argument(text, call, i);
        else buf_printf(text, "... (%zu more arguments)", call->argc - i);
        entry->ends[i] = text->len;
    }
    Address peer = address_of_peer(call->client->connection.fd);
    address_write(text, &peer);
    entry->ends[argc] = text->len;
    if (call->client->name) buf_printf(text, "%.*s", CLIENT_LOGGED_BYTES, call->client->name);
    entry->ends[argc + 1] = text->len;
    return entry;
}

static void add_to(SlowStats *stats, uint64_t duration_us) {
    stats->count++;
    stats->sum_us += duration_us;
    stats->max_us = MAX(stats->max_us, duration_us);
}

void slowlog_offer(const Call *call, int64_t duration_us) {
    if (slowlog_threshold_us() < 0 || duration_us < threshold_us ||
        call->command->row.flags & CMD_SKIP_SLOWLOG)
        return;
    chain_prepend(&slowlog.entries, &entry_create(call, duration_us)->link);
    slowlog.count++;
    trim_to((size_t)max_entries);
    add_to(&slowlog.totals, (uint64_t)duration_us);
    add_to(&call->command->stats.slow, (uint64_t)duration_us);
}

/* ---- Reading ---- */

static Str piece_of(const SlowEntry *entry, size_t index) {
    return str_skip(str_head(buf_str(&entry->text), entry->ends[index]),
                    index ? entry->ends[index - 1] : 0);
}

size_t slowlog_length(void) { return slowlog.count; }

size_t slowlog_view(SlowView *views, size_t most) {
    size_t count = 0;
    CHAIN_EACH (SlowEntry, entry, &slowlog.entries, link) {
        if (count == most) break;
        SlowView *view = &views[count++];
        *view = (SlowView){entry->id,
                           entry->time_s,
                           entry->duration_us,
                           .argc = MIN(entry->argc, SLOW_VIEW_MAX_ARGC),
                           .address = piece_of(entry, entry->argc),
                           .client_name = piece_of(entry, entry->argc + 1)};
        for (size_t i = 0; i < view->argc; i++) view->argv[i] = piece_of(entry, i);
    }
    return count;
}

static void reply_entry(Reply *reply, const SlowEntry *entry) {
    reply_array(reply, 6);
    reply_integer(reply, entry->id);
    reply_integer(reply, entry->time_s);
    reply_integer(reply, entry->duration_us);
    reply_array(reply, entry->argc);
    for (size_t i = 0; i < entry->argc + 2; i++) reply_bulk(reply, piece_of(entry, i));
}

/* SLOWLOG GET [count] */
static void get(Call *call) {
    const char *error = "ERR count should be greater than or equal to -1";
    int64_t wanted = DEFAULT_COUNT;
    if (call->argc > 3) {
        call_subcommand_error(call);
        return;
    }
    if (call->argc == 3 && !call_parse_integer_or(call, call->argv[2], &wanted, error)) return;
    if (wanted < -1) {
        call_refuse(call, error);
        return;
    }
    size_t count = wanted < 0 ? slowlog.count : MIN((size_t)wanted, slowlog.count);
    reply_array(call->reply, count);
    for (Link *link = slowlog.entries.first; count > 0; count--, link = link->next)
        reply_entry(call->reply, CONTAINER_OF(link, SlowEntry, link));
}

/* SLOWLOG LEN */
static void length(Call *call) { reply_integer(call->reply, (int64_t)slowlog.count); }

/* SLOWLOG RESET */
static void reset(Call *call) {
    trim_to(0);
    reply_ok(call->reply);
}

enum { ANY_TIME = CMD_LOADING | CMD_STALE };

static const CommandRow rows[] = {
    {"slowlog", NULL, -2, 0, 0, "2.2.12", "", "Reads the log of slow commands.", NO_KEYS},
    {"slowlog|get", get, -2, ANY_TIME | CMD_ADMIN, 0, "2.2.12", "[count:int]",
     "Lists the newest entries: ten, or that many, or with -1, all.", NO_KEYS,
     .tips = "request_policy:all_nodes nondeterministic_output"},
    {"slowlog|len", length, 2, ANY_TIME | CMD_ADMIN, 0, "2.2.12", "", "Counts the entries.",
     NO_KEYS, .tips = "request_policy:all_nodes response_policy:agg_sum nondeterministic_output"},
    {"slowlog|reset", reset, 2, ANY_TIME | CMD_ADMIN, 0, "2.2.12", "", "Drops the entries.",
     NO_KEYS, .tips = "request_policy:all_nodes response_policy:all_succeeded"},
    {"slowlog|help", help_command, 2, ANY_TIME, 0, "6.2.0", "", "Lists the subcommands.", NO_KEYS},
};

/* ---- Settings and statistics ---- */

static bool apply_max_entries(Buf *error) {
    trim_to((size_t)max_entries);
    return timing_apply_setting(error);
}

static const Setting settings[] = {
    {"slowlog-log-slower-than", "commandlog-execution-slower-than", .type = SETTING_INTEGER,
     .value = &threshold_us, .initial = "10000", .min = -1, .max = INT64_MAX,
     .apply = timing_apply_setting,
     .summary = "Microseconds from which a command enters the slow log. 0 logs all, and -1 none."},
    {"slowlog-max-len", "commandlog-slow-execution-max-len", .type = SETTING_INTEGER,
     .value = &max_entries, .initial = "128", .max = INT64_MAX, .apply = apply_max_entries,
     .summary = "How many entries the slow log keeps."},
    {"slowlog-entry-max-argc", .type = SETTING_INTEGER, .value = &max_argc, .initial = "32",
     .min = 2, .max = INT32_MAX, .summary = "How many arguments an entry of the slow log keeps."},
    {"slowlog-entry-max-string-len", .type = SETTING_INTEGER, .value = &max_argument_len,
     .initial = "128", .min = 1, .max = INT64_MAX,
     .summary = "How many bytes of each argument an entry of the slow log keeps."},
};

static void write_max(Buf *out) { buf_printf(out, "%.2f", (double)slowlog.totals.max_us / 1000); }
static void write_sum(Buf *out) { buf_printf(out, "%.2f", (double)slowlog.totals.sum_us / 1000); }
static void reset_totals(void) { slowlog.totals = (SlowStats){0}; }

static const Stat stats[] = {
    {"Stats", "slowlog_commands_count", .counter = &slowlog.totals.count, .reset = reset_totals},
    {"Stats", "slowlog_commands_time_ms_max", .text = write_max},
    {"Stats", "slowlog_commands_time_ms_sum", .text = write_sum},
};

void slowlog_register(void) {
    command_register("server", rows, COUNT_OF(rows));
    config_register(settings, COUNT_OF(settings));
    stats_register(stats, COUNT_OF(stats));
}
