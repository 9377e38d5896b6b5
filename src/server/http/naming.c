/* A gauge keeps its field's name. A counter has "total" at the end of it, and not at the start.
 * Only where redis_exporter departs from that is there a row here, so a new statistic needs none.
 */
#include "server/http/naming.h"

#include <ctype.h>
#include <stdio.h>

#include "base/stats.h"

typedef struct {
    const char *field, *name; /* with no name, it is left out */
    double divisor;
    enum { PLAIN, NO_COUNTER, ABOUT_LINK } kind;
} Exception;

// clang-format off
#define AS(field, name, ...) {field, name, .divisor = 1, __VA_ARGS__}
#define SAME(field, ...) AS(field, field, __VA_ARGS__)
#define BYTES(field) AS(field, field "_bytes")
#define TOTAL(field) AS(field, field "_total")
#define USED(what) AS("used_memory" what, "memory_used" what "_bytes")
#define CPU(what) AS("used_cpu_" what, "cpu_" what "_seconds_total")
#define NONE(field) AS(field, NULL)

static const Exception exceptions[] = {
    NONE("arch_bits"), NONE("server_time_usec"), NONE("uptime_in_days"), NONE("tcp_port"),
    NONE("master_host"), NONE("master_port"), NONE("config_file"), NONE("gcc_version"),
    NONE("instantaneous_ops_per_sec"),

    AS("maxclients", "max_clients"),
    BYTES("client_recent_max_input_buffer"), BYTES("client_recent_max_output_buffer"),
    {"paused_timeout_milliseconds", "paused_timeout_seconds", .divisor = 1e3},

    USED(""), USED("_rss"), USED("_peak"), USED("_overhead"), USED("_startup"), USED("_dataset"),
    USED("_lua"), USED("_scripts"), USED("_scripts_eval"), USED("_functions"), USED("_vm_eval"),
    USED("_vm_functions"),
    AS("used_memory_vm_total", "memory_used_vm_total", .kind = NO_COUNTER),
    AS("maxmemory", "memory_max_bytes"),
    AS("mem_not_counted_for_evict", "mem_not_counted_for_eviction_bytes"),
    BYTES("total_system_memory"), BYTES("mem_headroom"),
    BYTES("allocator_allocated"), BYTES("allocator_active"),
    BYTES("allocator_resident"), BYTES("allocator_muzzy"), BYTES("mem_cluster_links"),
    BYTES("mem_aof_buffer"), BYTES("mem_replication_backlog"),
    BYTES("mem_total_replication_buffers"), SAME("lazyfreed_objects"),

    AS("loading", "loading_dump_file"),
    AS("rdb_last_save_time", "rdb_last_save_timestamp_seconds"),
    AS("rdb_last_bgsave_time_sec", "rdb_last_bgsave_duration_sec"),
    AS("rdb_current_bgsave_time_sec", "rdb_current_bgsave_duration_sec"),
    AS("rdb_last_load_keys_expired", "rdb_last_load_expired_keys"),
    AS("rdb_last_load_keys_loaded", "rdb_last_load_loaded_keys"),
    AS("aof_last_rewrite_time_sec", "aof_last_rewrite_duration_sec"),
    AS("aof_current_rewrite_time_sec", "aof_current_rewrite_duration_sec"),
    TOTAL("rdb_saves"), BYTES("rdb_last_cow_size"), BYTES("aof_last_cow_size"),
    BYTES("aof_current_size"), BYTES("aof_base_size"), SAME("aof_delayed_fsync"),
    SAME("aof_rewrites_consecutive_failures"),
    SAME("current_save_keys_total", .kind = NO_COUNTER),

    SAME("total_error_replies"), SAME("unexpected_error_replies"),
    SAME("total_reads_processed"), SAME("total_writes_processed"),
    SAME("io_threaded_reads_processed"), SAME("io_threaded_writes_processed"),
    AS("total_net_input_bytes", "net_input_bytes_total"),
    AS("total_net_output_bytes", "net_output_bytes_total"),
    AS("total_net_repl_input_bytes", "net_repl_input_bytes_total"),
    AS("total_net_repl_output_bytes", "net_repl_output_bytes_total"),
    AS("expired_time_cap_reached_count", "expired_time_cap_reached_total"),
    AS("expire_cycle_cpu_milliseconds", "expire_cycle_cpu_time_ms_total"),
    AS("total_eviction_exceeded_time", "eviction_exceeded_time_ms_total"),
    AS("current_eviction_exceeded_time", "current_eviction_exceeded_time_ms"),
    AS("migrate_cached_sockets", "migrate_cached_sockets_total", .kind = NO_COUNTER),
    AS("eventloop_duration_sum", "eventloop_duration_sum_usec_total"),
    AS("eventloop_duration_cmd_sum", "eventloop_duration_cmd_sum_usec_total"),
    TOTAL("eventloop_cycles"), AS("active_defrag_hits", "defrag_hits"),
    {"latest_fork_usec", "latest_fork_seconds", .divisor = 1e6},
    AS("slowlog_commands_count", "slowlog_commands_total"),
    {"slowlog_commands_time_ms_sum", "slowlog_commands_seconds_total", .divisor = 1e3},
    {"slowlog_commands_time_ms_max", "slowlog_commands_max_seconds", .divisor = 1e3},

    AS("sync_full", "replica_resyncs_full"),
    AS("sync_partial_ok", "replica_partial_resync_accepted"),
    AS("sync_partial_err", "replica_partial_resync_denied"),
    AS("repl_backlog_size", "replication_backlog_bytes"),
    AS("repl_backlog_active", "repl_backlog_is_active"),
    AS("repl_backlog_histlen", "repl_backlog_history_bytes"),
    AS("master_link_status", "master_link_up", .kind = ABOUT_LINK),
    SAME("master_last_io_seconds_ago", .kind = ABOUT_LINK),
    SAME("master_sync_in_progress", .kind = ABOUT_LINK),
    SAME("slave_repl_offset", .kind = ABOUT_LINK),
    AS("total_disconnect_time_sec", "disconnect_time_seconds_total"),

    CPU("sys"), CPU("user"), CPU("sys_children"), CPU("user_children"),
    CPU("sys_main_thread"), CPU("user_main_thread"),

    AS("cluster_stats_messages_sent", "cluster_messages_sent_total"),
    AS("cluster_stats_messages_received", "cluster_messages_received_total"),
};
// clang-format on

static const Exception *exception_for(Str field) {
    for (size_t i = 0; i < COUNT_OF(exceptions); i++)
        if (exceptions[i].field[0] == field.ptr[0] && str_is(field, exceptions[i].field))
            return &exceptions[i];
    return NULL;
}

static bool ends_in_total(const char *name) {
    const char *last_word = strrchr(name, '_');
    return last_word && strcmp(last_word, "_total") == 0;
}

static void name_by_rule(Str field, bool is_counter, char *name) {
    Str total = STR("total_");
    if (is_counter && str_equal(str_head(field, total.len), total))
        field = str_skip(field, total.len);
    snprintf(name, NAMING_MAX_LEN, "%.*s%s", STR_ARG(field), is_counter ? "_total" : "");
    while ((name = strchr(name, '-'))) *name = '_';
}

/* A module may call its fields anything. */
static bool is_fit(Str field) {
    for (size_t i = 0; i < field.len; i++)
        if (!isalnum((unsigned char)field.ptr[i]) && field.ptr[i] != '_' && field.ptr[i] != '-')
            return false;
    return field.len + sizeof "_total" <= NAMING_MAX_LEN;
}

/* Where a name belies what it is, Prometheus is told nothing. */
bool naming_of(Str field, Naming *naming) {
    const Exception *exception = exception_for(field);
    if (exception ? !exception->name : !is_fit(field)) return false;
    bool is_counter = stats_is_counter(field);
    if (exception) snprintf(naming->name, NAMING_MAX_LEN, "%s", exception->name);
    else name_by_rule(field, is_counter, naming->name);
    bool sounds_like_one = ends_in_total(naming->name);
    if (exception && sounds_like_one) is_counter = exception->kind != NO_COUNTER;
    naming->type = is_counter != sounds_like_one ? "untyped" : is_counter ? "counter" : "gauge";
    naming->divisor = exception ? exception->divisor : 1;
    naming->is_about_link = exception && exception->kind == ABOUT_LINK;
    return true;
}
