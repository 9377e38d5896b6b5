/* The INFO command, which writes the sections of base/stats.h. */
#include "server/info.h"

#include "base/stats.h"
#include "exec/call.h"
#include "module/services/info.h"
#include "sentinel/role.h"

typedef struct {
    const char *name;
    bool by_default;
} Section;

static const Section sections[] = {
    {"Server", true},        {"Clients", true}, {"Memory", true},        {"Persistence", true},
    {"Threads", true},       {"Stats", true},   {"Replication", true},   {"CPU", true},
    {"Hotkeys", true},       {"Modules", true}, {"Commandstats", false}, {"Errorstats", true},
    {"Latencystats", false}, {"Cluster", true}, {"Keyspace", true},
};

static const Section sentinel_sections[] = {
    {"Server", true}, {"Clients", true}, {"Stats", true}, {"CPU", true}, {"Sentinel", true},
};

static bool is_wanted(const Section *section, const Str *words, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Str word = words[i];
        if (str_is(word, section->name) || str_is(word, "all") || str_is(word, "everything") ||
            (section->by_default && str_is(word, "default")))
            return true;
    }
    return count == 0 && section->by_default;
}

void info_write(Buf *out, const Str *words, size_t count) {
    bool is_sentinel = sentinel_role_is_taken();
    const Section *all = is_sentinel ? sentinel_sections : sections;
    for (size_t i = 0; i < (is_sentinel ? COUNT_OF(sentinel_sections) : COUNT_OF(sections)); i++) {
        if (!is_wanted(&all[i], words, count)) continue;
        buf_printf(out, "%s# %s\r\n", out->len ? "\r\n" : "", all[i].name);
        stats_write_section(out, all[i].name);
    }
    module_info_write(out, words, count);
}

/* INFO [section ...] */
static void info(Call *call) {
    Buf text = {0};
    info_write(&text, call->argv + 1, call->argc - 1);
    reply_verbatim(call->reply, buf_str(&text));
    buf_free(&text);
}

static const CommandRow rows[] = {
    {"info", info, -1, CMD_LOADING | CMD_STALE, ACL_DANGEROUS, "1.0.0", "[section ...]",
     "Reports the server's state and statistics. `all` adds commandstats and latencystats.",
     NO_KEYS, .tips = "nondeterministic_output request_policy:all_shards response_policy:special"},
};

static uint64_t none(void) { return 0; }

/* The server forks for no module, and has no second connection for a full sync. Dashboards expect
 * their figures all the same. */
static const Stat stats[] = {
    {"Memory", "mem_replica_full_sync_buffer", .gauge = none},
    {"Persistence", "module_fork_in_progress", .gauge = none},
    {"Persistence", "module_fork_last_cow_size", .gauge = none},
};

void info_register(void) {
    stats_register(stats, COUNT_OF(stats));
    command_register("server", rows, COUNT_OF(rows));
    module_info_read_from(info_write);
}
