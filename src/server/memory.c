/* INFO's totals of memory. */
#include "server/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/stats.h"
#include "event/cron.h"
#include "store/store.h"

static size_t peak_bytes;
static int64_t peak_time_ms;

static size_t measure(void) {
    size_t used = store_used_memory();
    if (used > peak_bytes) {
        peak_bytes = used;
        peak_time_ms = clock_now_ms();
    }
    return used;
}

static JobResult watch_peak(UNUSED Slice slice) {
    measure();
    return JOB_DONE;
}

static size_t pages_to_bytes(size_t pages) { return pages * (size_t)sysconf(_SC_PAGESIZE); }

/* The last figure stands while the file cannot be opened, as when descriptors have run out. */
static size_t resident_bytes(void) {
    static size_t pages;
    FILE *file = fopen("/proc/self/statm", "re");
    if (file) {
        if (fscanf(file, "%*u %zu", &pages) != 1) pages = 0;
        fclose(file);
    }
    return pages_to_bytes(pages);
}

static void write_size(Buf *out, const char *name, size_t bytes) {
    buf_printf(out, "%s:%zu\r\n%s_human:", name, bytes, name);
    stats_write_human_bytes(out, bytes);
    buf_append(out, STR("\r\n"));
}

/* Writing takes memory, so the figures are read once, and agree with each other. */
static void write_totals(Buf *out) {
    size_t used = measure(), resident = resident_bytes();
    write_size(out, "used_memory", used);
    write_size(out, "used_memory_rss", resident);
    write_size(out, "used_memory_peak", peak_bytes);
    buf_printf(out, "used_memory_peak_time:%" PRId64 "\r\n", peak_time_ms / 1000);
    buf_printf(out, "used_memory_peak_perc:%.2f%%\r\n", 100 * (double)used / (double)peak_bytes);
    write_size(out, "total_system_memory", pages_to_bytes((size_t)sysconf(_SC_PHYS_PAGES)));
    buf_printf(out, "mem_fragmentation_ratio:%.2f\r\n", (double)resident / (double)used);
    buf_printf(out, "mem_fragmentation_bytes:%" PRId64 "\r\n", (int64_t)resident - (int64_t)used);
    buf_printf(out, "mem_allocator:%s\r\n", mem_allocator());
}

static const Stat stats[] = {{"Memory", "totals", .lines = write_totals}};

void memory_register(void) { stats_register(stats, COUNT_OF(stats)); }

void memory_start(void) {
    static CronJob job = {.run = watch_peak, .period_ms = CRON_EVERY_TICK};
    cron_register(&job);
}
