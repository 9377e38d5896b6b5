/* Wires the store's parts together, and reports its memory. */
#include "store/store.h"

#include "base/heap.h"
#include "base/mem.h"
#include "base/stats.h"
#include "store/expire.h"
#include "store/store_private.h"
#include "types/forms.h"

static size_t baseline_bytes;
static bool is_frozen;

void store_freeze(bool frozen) { is_frozen = frozen; }

bool store_is_frozen(void) { return is_frozen; }

size_t store_used_memory(void) { return mem_used() + heap_used_in_slabs(); }

static uint64_t startup_memory(void) { return baseline_bytes; }

size_t store_dataset_memory(void) {
    return heap_used() - MIN(heap_used(), walk_heap_bytes()) + mem_foreign();
}

static uint64_t memory_not_counted(void) {
    size_t used = store_used_memory();
    return used - MIN(used, baseline_bytes + store_dataset_memory());
}

static uint64_t slab_memory(void) { return heap_slab_footprint(); }

void store_register(void) {
    static const Stat stats[] = {
        {"Memory", "used_memory_startup", .gauge = startup_memory},
        {"Memory", "mem_not_counted_for_evict", .gauge = memory_not_counted},
        {"Memory", "mem_slabs", .gauge = slab_memory},
    };
    stats_register(stats, COUNT_OF(stats));
    forms_register();
    db_register();
    access_register();
    expire_register();
    evict_register();
    flush_register();
    compact_register();
}

void store_start(void) {
    db_start();
    flush_start();
    expire_start();
    compact_start();
    baseline_bytes = store_used_memory() - mem_foreign();
    evict_start(baseline_bytes);
}

void store_stop(void) {
    if (!DEBUG_BUILD) return;
    expire_leave_to_primary(false);
    db_stop();
    while (flush_collect_step()) continue;
    ASSERT(heap_used() == 0);
}
