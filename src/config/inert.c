/* The settings of Redis 6 to 8.8 and Valkey 7.2 to 9.1 that Shrike accepts but does not act on.
 *
 * Types, ranges and defaults are Redis 8.8's, widened to what the others accept. No default asks
 * for anything, which is how a warning knows when to speak. A feature that gets built takes its
 * rows out of here. */
#include "config/inert.h"

#include "base/log.h"
#include "base/number.h"
#include "config/value.h"

static bool is_integer_within(Str word, int64_t min, int64_t max) {
    int64_t number;
    return number_parse(word, &number) && number >= min && number <= max;
}

static bool check_oom_scores(const Str *words, size_t count, Buf *error) {
    if (count != 3) return value_refuse(error, "wrong number of arguments");
    for (size_t i = 0; i < count; i++)
        if (!is_integer_within(words[i], -2000, 2000))
            return value_refuse(
                error, "Invalid oom-score-adj-values, elements must be between -2000 and 2000.");
    return true;
}

/* Each row owns its storage. After the default, and a number's range, may come other fields. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and designators
#define ROW(kind, Type, setting, ...)                                                              \
    { .name = setting, .type = SETTING_##kind, .value = &(Type){0}, .initial = __VA_ARGS__ }
#define BOOL(name, ...) ROW(BOOL, bool, name, __VA_ARGS__)
#define INTEGER(name, initial, low, ...)                                                           \
    ROW(INTEGER, int64_t, name, #initial, .min = low, .max = __VA_ARGS__)
#define BYTES(name, initial, low, ...)                                                             \
    ROW(BYTES, int64_t, name, #initial, .min = low, .max = __VA_ARGS__)
#define ENUM(name, ...) ROW(ENUM, int, name, __VA_ARGS__)
#define STRING(name, ...) ROW(STRING, Buf, name, __VA_ARGS__)
#define OF(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})
// NOLINTEND(bugprone-macro-parentheses)

enum {
    FIXED = SETTING_IMMUTABLE,
    SECRET = SETTING_SECRET,
    WORDS = SETTING_WORDS,
    WARNS = SETTING_WARNS,
};

static const Setting replication[] = {
    BOOL("import-mode", "no"),
    BYTES("replica-full-sync-buffer-limit", 0, 0, INT64_MAX),
};

static const Setting cluster[] = {
    STRING("availability-zone", ""),
    ENUM("cluster-config-save-behavior", "sync", OF("sync", "best-effort")),
    INTEGER("cluster-databases", 1, 1, INT32_MAX, .flags = FIXED),
    BYTES("cluster-slot-migration-handoff-max-lag-bytes", 1048576, 0, INT64_MAX),
    INTEGER("cluster-slot-migration-log-max-len", 1000, 0, INT64_MAX),
    INTEGER("cluster-slot-migration-max-archived-tasks", 32, 1, INT32_MAX),
    INTEGER("cluster-slot-migration-sync-buffer-drain-timeout", 60000, 0, INT64_MAX),
    INTEGER("cluster-slot-migration-write-pause-timeout", 10000, 0, INT64_MAX),
    BYTES("slot-migration-max-failover-repl-bytes", 0, -1, INT64_MAX),
};

static const Setting tls[] = {
    INTEGER("tls-auto-reload-interval", 0, 0, INT32_MAX, .flags = WARNS),
};

static const Setting sockets[] = {
    INTEGER("rdma-port", 0, 0, 65535, .flags = WARNS),
    INTEGER("socket-mark-id", 0, 0, UINT32_MAX, .flags = FIXED | WARNS),
    STRING("unixsocketgroup", "", .flags = FIXED | WARNS),
};

static const Setting logging[] = {
    BOOL("hide-user-data-from-log", "no", .flags = WARNS),
    ENUM("log-format", "legacy", OF("legacy", "logfmt", "json"), .flags = WARNS),
    ENUM("log-timestamp-format", "legacy", OF("legacy", "iso8601", "milliseconds"), .flags = WARNS),
};

static const Setting process[] = {
    STRING("aof-rewrite-cpulist", "", .alias = "aof_rewrite_cpulist", .flags = FIXED),
    STRING("bgsave-cpulist", "", .alias = "bgsave_cpulist", .flags = FIXED),
    STRING("bio-cpulist", "", .alias = "bio_cpulist", .flags = FIXED),
    ENUM("oom-score-adj", "no", OF("no", "yes", "relative", "absolute"), .flags = WARNS),
    STRING("oom-score-adj-values", "0 200 800", .parse = check_oom_scores, .flags = WORDS),
    STRING("server-cpulist", "", .alias = "server_cpulist", .flags = FIXED | WARNS),
};

static const Setting features[] = {
    INTEGER("commandlog-large-reply-max-len", 128, 0, INT64_MAX),
    INTEGER("commandlog-large-request-max-len", 128, 0, INT64_MAX),
    INTEGER("commandlog-reply-larger-than", 1048576, -1, INT64_MAX),
    INTEGER("commandlog-request-larger-than", 1048576, -1, INT64_MAX),
};

static const Setting internals[] = {
    INTEGER("active-defrag-cycle-max", 25, 1, 99),
    INTEGER("active-defrag-cycle-min", 1, 1, 99),
    INTEGER("active-defrag-cycle-us", 500, 0, 100000),
    BYTES("active-defrag-ignore-bytes", 104857600, 1, INT64_MAX),
    INTEGER("active-defrag-max-scan-fields", 1000, 1, INT64_MAX),
    INTEGER("active-defrag-threshold-lower", 10, 0, 1000),
    INTEGER("active-defrag-threshold-upper", 100, 0, 1000),
    INTEGER("active-expire-effort", 1, 1, 10),
    BOOL("activedefrag", "no"),
    BOOL("activerehashing", "yes"),
    BOOL("always-show-logo", "no", .flags = FIXED),
    BOOL("aof-use-rdb-preamble", "yes"),
    INTEGER("array-slice-size", 4096, 256, 65536),
    INTEGER("array-sparse-kmax", 10, 0, 256),
    INTEGER("array-sparse-kmin", 5, 0, 256),
    INTEGER("cluster-compatibility-sample-ratio", 0, 0, 100),
    BOOL("crash-memcheck-enabled", "yes"),
    STRING("debug-context", ""),
    BOOL("disable-thp", "yes", .flags = FIXED),
    BOOL("dual-channel-replication-enabled", "no"),
    BOOL("enable-debug-assert", "no", .flags = FIXED),
    INTEGER("events-per-io-thread", 2, 0, INT64_MAX),
    BOOL("extended-redis-compatibility", "no"),
    BOOL("gopher-enabled", "no"),
    STRING("hash-seed", "", .flags = FIXED | SECRET),
    STRING("ignore-warnings", ""),
    BOOL("io-threads-always-active", "no"),
    BOOL("io-threads-do-reads", "no"),
    BOOL("jemalloc-bg-thread", "yes"),
    BOOL("key-memory-histograms", "no"),
    BOOL("lazyexpire-nested-arbitrary-keys", "yes"),
    BOOL("lazyfree-lazy-eviction", "no"),
    BOOL("lazyfree-lazy-expire", "no"),
    BOOL("lazyfree-lazy-server-del", "no"),
    BOOL("lazyfree-lazy-user-del", "no"),
    BOOL("lazyfree-lazy-user-flush", "no"),
    INTEGER("list-compress-depth", 0, 0, INT32_MAX),
    INTEGER("list-max-ziplist-entries", 512, 0, INT64_MAX),
    INTEGER("list-max-ziplist-value", 64, 0, INT64_MAX),
    INTEGER("loading-process-events-interval-bytes", 524288, 1024, INT32_MAX),
    INTEGER("lookahead", 16, 1, INT32_MAX),
    BOOL("lua-enable-deprecated-api", "no", .alias = "lua-enable-insecure-api", .flags = FIXED),
    BOOL("lua-replicate-commands", "yes"),
    INTEGER("maxmemory-eviction-tenacity", 10, 0, 100),
    INTEGER("min-io-threads-avoid-copy-reply", 7, 0, INT32_MAX),
    INTEGER("min-string-size-avoid-copy-reply", 16384, 0, INT32_MAX),
    INTEGER("min-string-size-avoid-copy-reply-threaded", 65536, 0, INT32_MAX),
    BOOL("mptcp", "no", .flags = FIXED),
    INTEGER("prefetch-batch-max-size", 16, 0, 128),
    STRING("proc-title-template", "{title} {listen-addr} {server-mode}"),
    STRING("rdma-bind", "", .flags = WORDS),
    INTEGER("rdma-completion-vector", -1, -1, 1024, .flags = FIXED),
    INTEGER("rdma-rx-size", 1048576, 65536, 16777216, .flags = FIXED),
    BOOL("repl-mptcp", "no", .flags = FIXED),
    BOOL("rdb-del-sync-files", "no"),
    BOOL("repl-rdb-channel", "yes"),
    BOOL("replica-lazy-flush", "no", .alias = "slave-lazy-flush"),
    ENUM("sanitize-dump-payload", "no", OF("no", "yes", "clients")),
    BOOL("set-proc-title", "yes", .flags = FIXED),
    BOOL("use-exit-on-panic", "no"),
    BOOL("vset-force-single-threaded-execution", "no"),
    INTEGER("watchdog-period", 0, 0, INT32_MAX),
};

#define GROUP(title, consequence, rows)                                                            \
    { title, consequence, rows, COUNT_OF(rows) }

static const InertGroup groups[] = {
    GROUP("Replication",
          "A primary always expires keys, and a replica buffers no stream during a full sync.",
          replication),
    GROUP(
        "Cluster",
        "A node has one database and no zone, moves slots only key by key, and outlives a failure "
        "to save its config file.",
        cluster),
    GROUP("TLS", "The server reloads certificates only at CONFIG SET.", tls),
    GROUP(
        "Socket options",
        "Sockets are plain TCP or Unix ones, with no mark, and belong to the group of the process.",
        sockets),
    GROUP("The log", "The log has one format, and a message may name a client or a key.", logging),
    GROUP("The process", "Its choice of cores and its OOM score are left to whoever starts it.",
          process),
    GROUP("Other features", "There are no logs of large requests and replies.", features),
    GROUP("Tuning of Redis and Valkey", NULL, internals),
};

void inert_register(void) {
    for (size_t i = 0; i < COUNT_OF(groups); i++) registry_add_inert(&groups[i]);
}

static bool asks_for_nothing(const SettingEntry *entry, Str value) {
    return str_equal(value, buf_str(&entry->initial)) || str_is(value, "no");
}

void inert_warn(const SettingEntry *entry) {
    if (!(entry->row->flags & SETTING_WARNS)) return;
    Buf value = {0};
    if (!asks_for_nothing(entry, value_format(entry->row, &value)))
        log_warning("WARNING: '%s' is set but has no effect. %s", entry->row->name,
                    entry->inert->consequence);
    buf_free(&value);
}

void inert_log_warnings(void) {
    for (size_t i = 0; i < registry_count(); i++) inert_warn(registry_at(i));
}
