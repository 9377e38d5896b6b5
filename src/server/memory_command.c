/* MEMORY STATS, DOCTOR, MALLOC-STATS and PURGE. */
#include "server/memory_command.h"

#include "base/heap.h"
#include "base/stats.h"
#include "base/worker.h"
#include "exec/call.h"
#include "resp/fields.h"
#include "resp/reply_double.h"
#include "server/memory.h"
#include "store/store.h"

enum { WORTH_MENTIONING_BYTES = 10 * MIB };

/* The fields of MEMORY STATS that are statistics of INFO under another name. */
static const struct {
    const char *field, *statistic;
} renamed[] = {
    {"startup.allocated", "used_memory_startup"},
    {"replication.backlog", "mem_replication_backlog"},
    {"replica.fullsync.buffer", "mem_replica_full_sync_buffer"},
    {"clients.slaves", "mem_clients_slaves"},
    {"clients.normal", "mem_clients_normal"},
    {"cluster.links", "mem_cluster_links"},
    {"aof.buffer", "mem_aof_buffer"},
    {"lua.caches", "used_memory_scripts_eval"},
    {"functions.caches", "used_memory_functions"},
    {"script.VMs", "used_memory_vm_total"},
};

static void reply_size(Reply *reply, const char *name, size_t size) {
    reply_integer_field(reply, name, (int64_t)size);
}

static void reply_real(Reply *reply, const char *name, double value) {
    reply_bulk_text(reply, name);
    reply_double(reply, value);
}

static void reply_excess(Reply *reply, const char *ratio_name, const char *bytes_name,
                         Excess excess) {
    reply_real(reply, ratio_name, excess.ratio);
    reply_integer_field(reply, bytes_name, excess.bytes);
}

/* MEMORY STATS */
static void stats(Call *call) {
    Reply *reply = call->reply;
    MemoryTotals totals = memory_totals();
    size_t keys = db_total_size();

    reply_map(reply, COUNT_OF(renamed) + 20);
    reply_size(reply, "peak.allocated", totals.peak);
    reply_size(reply, "total.allocated", totals.used);
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        reply_size(reply, renamed[i].field, stats_value(renamed[i].statistic));
    reply_size(reply, "overhead.total", totals.used - totals.dataset);
    reply_size(reply, "keys.count", keys);
    reply_size(reply, "keys.bytes-per-key", keys ? totals.dataset / keys : 0);
    reply_size(reply, "dataset.bytes", totals.dataset);
    reply_real(reply, "dataset.percentage", totals.dataset_percent);
    reply_real(reply, "peak.percentage", totals.peak_percent);
    reply_size(reply, "allocator.allocated", totals.pages.allocated);
    reply_size(reply, "allocator.active", totals.pages.active);
    reply_size(reply, "allocator.resident", totals.pages.resident);
    reply_size(reply, "allocator.muzzy", totals.pages.muzzy);
    reply_excess(reply, "allocator-fragmentation.ratio", "allocator-fragmentation.bytes",
                 totals.in_pages);
    reply_excess(reply, "allocator-rss.ratio", "allocator-rss.bytes", totals.in_allocator);
    reply_excess(reply, "rss-overhead.ratio", "rss-overhead.bytes", totals.in_process);
    reply_excess(reply, "fragmentation", "fragmentation.bytes", totals.overall);
}

/* Speaks if `bytes` are many, both in themselves and beside the memory in use. */
static void mention(Buf *out, int64_t bytes, size_t used, const char *finding) {
    if (bytes < WORTH_MENTIONING_BYTES || (size_t)bytes < used / 3) return;
    stats_write_human_bytes(out, (uint64_t)bytes);
    buf_printf(out, " %s\n", finding);
}

/* MEMORY DOCTOR */
static void doctor(Call *call) {
    MemoryTotals totals = memory_totals();
    Buf text = {0};
    mention(&text, (int64_t)(totals.peak - totals.used), totals.used,
            "more was in use at the peak. Leave room for that to happen again.");
    mention(&text, totals.in_pages.bytes, totals.used,
            "lies in gaps between blocks. Compaction closes those between keys by itself.");
    mention(&text, totals.in_allocator.bytes, totals.used,
            "is free, but still held by the allocator. It goes back within seconds, or at MEMORY "
            "PURGE.");
    mention(&text, (int64_t)stats_value("mem_clients_normal"), totals.used,
            "is in clients' buffers. See tot-mem in CLIENT LIST, and maxmemory-clients.");
    mention(&text, (int64_t)stats_value("mem_aof_buffer"), totals.used,
            "waits to be written to the append-only file. The disk is not keeping up.");
    mention(&text, (int64_t)stats_value("used_memory_vm_total"), totals.used,
            "is held by scripts. Pass values as arguments, and not in a script's text.");
    if (text.len == 0) buf_append(&text, STR("Nothing about the use of memory stands out.\n"));
    reply_verbatim(call->reply, buf_str(&text));
    buf_free(&text);
}

static void append_text(void *buf, const char *text) { buf_append(buf, str_from(text)); }

/* MEMORY MALLOC-STATS */
static void malloc_stats(Call *call) {
    Buf text = {0};
    buf_printf(&text, "Data heap: %zu bytes in blocks, %zu bytes in slabs\n", heap_used_in_slabs(),
               heap_slab_footprint());
    mem_describe(append_text, &text);
    reply_verbatim(call->reply, buf_str(&text));
    buf_free(&text);
}

static void purge_elsewhere(UNUSED void *context) { mem_purge(); }

/* MEMORY PURGE. Giving pages back takes long, so it is only begun. */
static void purge(Call *call) {
    store_release_soon();
    worker_submit(worker_for_chores(), purge_elsewhere, NULL);
    reply_ok(call->reply);
}

#define PER_SHARD "nondeterministic_output request_policy:all_shards response_policy:special"

static const CommandRow rows[] = {
    {"memory|stats", stats, 2, 0, 0, "4.0.0", "", "Tells what the server's memory is used for.",
     NO_KEYS, .tips = PER_SHARD},
    {"memory|doctor", doctor, 2, 0, 0, "4.0.0", "",
     "Points out memory that is spent on other things than data.", NO_KEYS, .tips = PER_SHARD},
    {"memory|malloc-stats", malloc_stats, 2, 0, 0, "4.0.0", "", "Gives the allocator's own report.",
     NO_KEYS, .tips = PER_SHARD},
    {"memory|purge", purge, 2, 0, 0, "4.0.0", "", "Begins to give free memory back to the system.",
     NO_KEYS, .tips = "request_policy:all_shards response_policy:all_succeeded"},
};

void memory_command_register(void) { command_register("server", rows, COUNT_OF(rows)); }
