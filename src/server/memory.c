/* The totals of memory, and INFO's lines on them. */
#include "server/memory.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/headroom.h"
#include "base/heap.h"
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

static JobResult watch(UNUSED Slice slice) {
    measure();
    headroom_forget();
    return JOB_DONE;
}

static Excess excess(size_t whole, size_t part) {
    return (Excess){(double)whole / (double)MAX(part, 1), (int64_t)whole - (int64_t)part};
}

MemoryTotals memory_totals(void) {
    MemoryTotals totals = {
        .used = measure(), .resident = headroom_resident_bytes(), .pages = mem_pages()};
    totals.peak = peak_bytes;
    totals.peak_percent = 100 * excess(totals.used, peak_bytes).ratio;
    totals.dataset = MIN(store_dataset_memory(), totals.used);
    size_t startup = MIN((size_t)stats_value("used_memory_startup"), totals.used - totals.dataset);
    totals.dataset_percent = 100 * excess(totals.dataset, totals.used - startup).ratio;

    MemPages *pages = &totals.pages;
    pages->allocated += heap_used_in_slabs();
    pages->active += heap_slab_footprint();
    pages->resident += heap_slab_footprint();
    totals.in_pages = excess(pages->active, pages->allocated);
    totals.in_allocator = excess(pages->resident, pages->active);
    totals.in_process = excess(totals.resident, pages->resident);
    totals.overall = excess(totals.resident, totals.used);
    return totals;
}

static void write_size(Buf *out, const char *name, size_t bytes) {
    buf_printf(out, "%s:%zu\r\n%s_human:", name, bytes, name);
    stats_write_human_bytes(out, bytes);
    buf_append(out, STR("\r\n"));
}

static void write_excess(Buf *out, const char *name, Excess excess) {
    buf_printf(out, "%s_ratio:%.2f\r\n%s_bytes:%" PRId64 "\r\n", name, excess.ratio, name,
               excess.bytes);
}

static void write_totals(Buf *out) {
    MemoryTotals totals = memory_totals();
    write_size(out, "used_memory", totals.used);
    write_size(out, "used_memory_rss", totals.resident);
    write_size(out, "used_memory_peak", totals.peak);
    buf_printf(out, "used_memory_peak_time:%" PRId64 "\r\n", peak_time_ms / 1000);
    buf_printf(out, "used_memory_peak_perc:%.2f%%\r\n", totals.peak_percent);
    buf_printf(out, "used_memory_overhead:%zu\r\n", totals.used - totals.dataset);
    buf_printf(out, "used_memory_dataset:%zu\r\n", totals.dataset);
    buf_printf(out, "used_memory_dataset_perc:%.2f%%\r\n", totals.dataset_percent);
    buf_printf(out, "allocator_allocated:%zu\r\n", totals.pages.allocated);
    buf_printf(out, "allocator_active:%zu\r\n", totals.pages.active);
    buf_printf(out, "allocator_resident:%zu\r\n", totals.pages.resident);
    buf_printf(out, "allocator_muzzy:%zu\r\n", totals.pages.muzzy);
    write_size(out, "total_system_memory",
               (size_t)(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)));
    write_size(out, "mem_headroom", headroom_left());
    write_excess(out, "allocator_frag", totals.in_pages);
    write_excess(out, "allocator_rss", totals.in_allocator);
    write_excess(out, "rss_overhead", totals.in_process);
    write_excess(out, "mem_fragmentation", totals.overall);
    buf_printf(out, "mem_allocator:%s\r\n", mem_allocator());
}

static const Stat stats[] = {{"Memory", "totals", .lines = write_totals}};

void memory_register(void) { stats_register(stats, COUNT_OF(stats)); }

void memory_start(void) {
    static CronJob job = {.run = watch, .period_ms = CRON_EVERY_TICK};
    cron_register(&job);
    headroom_start();
}
