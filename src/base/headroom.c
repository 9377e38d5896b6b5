/* The system's own figures are the truth, since they cover stacks, libraries and fragmentation.
 * Between two readings of them, the growth of the allocators' counts stands in.
 *
 * Under a limit on address space the slabs have their own half of it (base/arena.h), so there are
 * two pools. A write may need either, and each keeps a reserve. */
#include "base/headroom.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/cgroup.h"
#include "base/heap.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/throttle.h"

enum {
    RESERVE_DIVISOR = 8,
    RESERVE_MIN = 8 * MIB,
    RESERVE_MAX = GIB,
    LATE_STACKS_BYTES = 16 * MIB, /* of address space, for helper threads that have yet to start */
    ESTIMATED_MAX = 256 * KIB,    /* near the limit, how far a reading is trusted */
    PURGE_PERIOD_MS = 100,
    REVIEW_PERIOD_MS = 1000,
    WARNING_PERIOD_MS = 60 * 1000,
};

/* `left` may be negative. */
typedef struct {
    int64_t left, reserve;
} Pool;

static const int64_t UNLIMITED = INT64_MAX / 2;

static struct {
    bool is_started, is_fresh;
    int statm;
    int64_t resident_limit, address_limit;
    Pool resident, addresses, slabs;
    int64_t counted; /* at the reading */
    size_t safe_end; /* up to this count, nothing needs a closer look */
} room = {.statm = -1, .safe_end = SIZE_MAX};

static size_t counted_bytes(void) { return mem_used() + heap_slab_footprint(); }

static int64_t page_bytes(void) { return sysconf(_SC_PAGESIZE); }

static int64_t address_limit(void) {
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    return (int64_t)MIN(limit.rlim_cur, (rlim_t)UNLIMITED);
}

static int64_t machine_bytes(void) { return sysconf(_SC_PHYS_PAGES) * page_bytes(); }

static int64_t resident_limit(void) {
    int64_t machine = machine_bytes(), container = cgroup_memory_bytes(CGROUP_OWN);
    return MIN(machine, container);
}

size_t headroom_limit(void) {
    int64_t resident = resident_limit(), addresses = address_limit();
    return (size_t)MIN(resident, addresses);
}

/* The file stays open, so that it can be read when descriptors have run out. */
void headroom_start(void) {
    room.statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    room.resident_limit = resident_limit();
    room.address_limit = address_limit();
    room.is_started = true;
    headroom_forget();
}

void headroom_forget(void) {
    room.is_fresh = false;
    if (room.is_started) room.safe_end = 0;
}

typedef struct {
    int64_t mapped, resident;
} Usage;

static Usage read_usage(void) {
    char text[128] = "", *rest;
    if (pread(room.statm, text, sizeof text - 1, 0) < 0) return (Usage){0};
    int64_t mapped_pages = strtoll(text, &rest, 10);
    return (Usage){mapped_pages * page_bytes(), strtoll(rest, NULL, 10) * page_bytes()};
}

size_t headroom_resident_bytes(void) { return (size_t)read_usage().resident; }

static Pool pool_of(int64_t limit, int64_t used) {
    return (Pool){limit - used, MIN(MAX(limit / RESERVE_DIVISOR, RESERVE_MIN), RESERVE_MAX)};
}

/* What the tightest pool has beyond that fraction of its reserve. */
static int64_t least_spare(int reserve_divisor) {
    const Pool pools[] = {room.resident, room.addresses, room.slabs};
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        least = MIN(least, pools[i].left - pools[i].reserve / reserve_divisor);
    return least;
}

/* A block that has not been written to yet is counted, and not resident. The reverse holds for one
 * that has just been freed, so the true use can grow a few times as fast as the count. */
static void take_reading(void) {
    int64_t slab_limit = (int64_t)arena_capacity(); /* first, since it may map the range */
    Usage usage = read_usage();
    room.counted = (int64_t)counted_bytes();
    room.resident = pool_of(room.resident_limit, MAX(usage.resident, room.counted));
    room.addresses =
        pool_of(room.address_limit - slab_limit, usage.mapped - slab_limit + LATE_STACKS_BYTES);
    room.slabs = pool_of(slab_limit, (int64_t)(arena_chunks_in_use() * ARENA_CHUNK_BYTES));
    room.is_fresh = true;
    int64_t spare = least_spare(1);
    room.safe_end = spare > 0 ? (size_t)(room.counted + spare / 4) : 0;
}

/* Returns the growth since the reading, after taking a new one if that is too far off. */
static int64_t settle(void) {
    size_t counted = counted_bytes();
    int64_t growth = (int64_t)counted - room.counted;
    if (counted < room.safe_end || (room.is_fresh && llabs(growth) < ESTIMATED_MAX)) return growth;
    take_reading();
    return 0;
}

size_t headroom_left(void) {
    if (!room.is_started) return (size_t)UNLIMITED;
    int64_t growth = settle();
    return (size_t)MAX(MIN(room.resident.left, room.addresses.left) - growth, 0);
}

size_t headroom_left_for_slabs(void) {
    if (!room.is_started) return (size_t)UNLIMITED;
    int64_t growth = settle();
    return (size_t)MAX(MIN(room.resident.left, room.slabs.left) - growth, 0);
}

/* A container can be enlarged while it runs. A failure to read its limit looks like none. */
static COLD void note_shortage(size_t bytes) {
    static Throttle reviews, warnings;
    if (throttle_allows(&reviews, clock_steady_ms(), REVIEW_PERIOD_MS)) {
        int64_t limit = resident_limit();
        if (limit < machine_bytes()) room.resident_limit = limit;
    }
    if (throttle_allows(&warnings, clock_steady_ms(), WARNING_PERIOD_MS))
        log_warning("Memory is short, so writes are refused or keys evicted: %zu bytes are in use, "
                    "and %zu more were wanted. The process is limited to %zu",
                    counted_bytes(), bytes, headroom_limit());
}

static bool fits(size_t bytes, int reserve_divisor) {
    int64_t growth = settle(), wanted = growth + (int64_t)MIN(bytes, (size_t)UNLIMITED);
    return wanted < least_spare(reserve_divisor);
}

static NOINLINE bool has_room(size_t bytes, int reserve_divisor) {
    static Throttle purges;
    if (!room.is_started) return true;
    if (bytes >= ESTIMATED_MAX) headroom_forget();
    if (fits(bytes, reserve_divisor)) return true;
    if (throttle_allows(&purges, clock_steady_ms(), PURGE_PERIOD_MS)) {
        mem_purge();
        headroom_forget();
        if (fits(bytes, reserve_divisor)) return true;
    }
    note_shortage(bytes);
    return false;
}

bool headroom_surely_allows(size_t bytes) { return counted_bytes() + bytes < room.safe_end; }

bool headroom_allows(size_t bytes) {
    return LIKELY(headroom_surely_allows(bytes)) || has_room(bytes, 1);
}

bool headroom_allows_to_finish(size_t bytes) {
    return LIKELY(headroom_surely_allows(bytes)) || has_room(bytes, 2);
}
