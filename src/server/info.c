/* The INFO command, and its section on the commands that have run. */
#include "server/info.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/stats.h"
#include "exec/call.h"
#include "exec/command_walk.h"

typedef struct {
    const char *name;
    bool by_default;
} Section;

static const Section sections[] = {
    {"Server", true},  {"Clients", true},     {"Memory", true}, {"Persistence", true},
    {"Stats", true},   {"Replication", true}, {"CPU", true},    {"Commandstats", false},
    {"Cluster", true}, {"Keyspace", true},
};

static bool is_wanted(const Section *section, const Call *call) {
    for (size_t i = 1; i < call->argc; i++) {
        Str word = call->argv[i];
        if (str_is(word, section->name) || str_is(word, "all") || str_is(word, "everything") ||
            (section->by_default && str_is(word, "default")))
            return true;
    }
    return call->argc == 1 && section->by_default;
}

/* INFO [section ...] */
static void info(Call *call) {
    Buf text = {0};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        if (!is_wanted(&sections[i], call)) continue;
        buf_printf(&text, "%s# %s\r\n", text.len ? "\r\n" : "", sections[i].name);
        stats_write_section(&text, sections[i].name);
    }
    reply_verbatim(call->reply, buf_str(&text));
    buf_free(&text);
}

static void write_command_stats(Buf *out) {
    double ticks_per_us = clock_ticks_per_us();
    for (const Command *each = command_first(); each; each = command_following(each)) {
        const CommandStats *used = &each->stats;
        if (!used->calls && !used->rejected && !used->failed) continue;
        double time_us = (double)used->ticks / ticks_per_us;
        buf_printf(out,
                   "cmdstat_%s:calls=%" PRIu64 ",usec=%.0f,usec_per_call=%.2f,"
                   "rejected_calls=%" PRIu64 ",failed_calls=%" PRIu64 "\r\n",
                   each->row.name, used->calls, time_us, time_us / (double)MAX(used->calls, 1),
                   used->rejected, used->failed);
    }
}

static void reset_command_stats(void) {
    for (Command *each = command_first(); each; each = command_following(each))
        each->stats = (CommandStats){0};
}

static const Stat stats[] = {
    {"Commandstats", "commands", .lines = write_command_stats, .reset = reset_command_stats},
};

static const CommandRow rows[] = {
    {"info", info, -1, CMD_LOADING | CMD_STALE, ACL_DANGEROUS, "1.0.0", "[section ...]",
     "Reports the server's state and statistics. `all` adds commandstats to the default sections.",
     NO_KEYS, .tips = "nondeterministic_output request_policy:all_shards response_policy:special"},
};

void info_register(void) {
    stats_register(stats, COUNT_OF(stats));
    command_register("server", rows, COUNT_OF(rows));
}
