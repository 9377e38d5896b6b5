/* Eviction. Victims are chosen in batches: a sample of some hundred records is loaded at once, so
 * that its cache misses overlap, and the coldest few are queued.
 *
 * A write waits until the data is below a ceiling, which is normally the limit. When maxmemory is
 * lowered a long way, the cron job brings the ceiling down to it gradually, so that writes go on.
 * What only a snapshot keeps in memory does not count. The ceiling dips below the limit, until the
 * cron job next ends, when the process itself runs short.
 */
#include "store/evict.h"

#include "base/heap.h"
#include "base/mem.h"
#include "base/random.h"
#include "base/stats.h"
#include "base/throttle.h"
#include "config/config.h"
#include "event/cron.h"
#include "store/entry.h"
#include "store/store.h"
#include "store/store_private.h"

#define POLICIES(X)                                                                                \
    X("volatile-lru", SAMPLE_TIMED, ACCESS_BY_USE, true)                                           \
    X("volatile-lfu", SAMPLE_TIMED, ACCESS_BY_FREQUENCY, true)                                     \
    X("volatile-random", SAMPLE_TIMED, ACCESS_BY_USE, false)                                       \
    X("volatile-ttl", SAMPLE_SOONEST, ACCESS_BY_USE, false)                                        \
    X("volatile-lrm", SAMPLE_TIMED, ACCESS_BY_WRITE, true)                                         \
    X("allkeys-lru", SAMPLE_ANY, ACCESS_BY_USE, true)                                              \
    X("allkeys-lfu", SAMPLE_ANY, ACCESS_BY_FREQUENCY, true)                                        \
    X("allkeys-random", SAMPLE_ANY, ACCESS_BY_USE, false)                                          \
    X("allkeys-lrm", SAMPLE_ANY, ACCESS_BY_WRITE, true)

typedef struct {
    SampleKind sample;
    AccessMode access;
    bool prefers_cold;
} Policy;

#define AS_NAME(name, ...) name,
#define AS_POLICY(name, ...) {__VA_ARGS__},
static const char *const policy_names[] = {POLICIES(AS_NAME) "noeviction", NULL};
static const Policy policies[] = {POLICIES(AS_POLICY){SAMPLE_ANY, ACCESS_BY_USE, false}};
enum { NO_EVICTION = COUNT_OF(policies) - 1 };

enum {
    SAMPLE_SIZE = 100,
    SAMPLE_MAX_TRIES = 64,
    STEPS_BETWEEN_CLOCK_READS = 4,
    GRADUAL_BYTES = 4 * MIB, /* a smaller excess is not worth leaving to the cron job */
    MOST_SHED_DIVISOR = 4,   /* of the data, in one period */
    SHED_PERIOD_MS = 1000,
};

/* Any of it may be out of date by the time that its turn comes. */
typedef struct {
    Db *db;
    Record *record;
    uint64_t hash;
    uint32_t coldness, access;
} Victim;

static int64_t limit_bytes, samples;
static int policy_index;
static uint64_t evicted, ever_evicted;

static struct {
    size_t baseline_bytes;
    size_t ceiling_bytes; /* for the data: the limit, or above it while the cron job catches up */
    size_t shed_to_bytes; /* what evict_shed has asked for, or SIZE_MAX */
    size_t walk_bytes;    /* as last seen */
    Victim queue[SAMPLE_SIZE / 2]; /* the coldest last */
    size_t queued;
    bool is_suspended, is_left_to_primary;
} state = {.ceiling_bytes = SIZE_MAX, .shed_to_bytes = SIZE_MAX};

size_t evict_limit(void) { return (size_t)limit_bytes; }

double evict_fullness(void) {
    size_t bytes = state.baseline_bytes + store_dataset_memory();
    return limit_bytes ? (double)bytes / (double)limit_bytes : 0;
}

bool evict_has_policy(void) { return policy_index != NO_EVICTION; }

bool evict_goes_by_access(void) { return policies[policy_index].prefers_cold; }

/* Only the data and what the empty server needs count, so clients' buffers never evict a key. */
static size_t room_for_data(void) {
    if (limit_bytes == 0) return SIZE_MAX;
    return (size_t)limit_bytes - MIN((size_t)limit_bytes, state.baseline_bytes);
}

/* Memory that a walk has let go counts again before it is freed. The ceiling rises to make way for
 * it, so that the cron job frees it and no write waits for that. */
static size_t data_bytes(void) {
    size_t walk_bytes = walk_heap_bytes(), bytes = store_dataset_memory();
    if (walk_bytes < state.walk_bytes && bytes > state.ceiling_bytes)
        state.ceiling_bytes = MIN(bytes, state.ceiling_bytes + state.walk_bytes - walk_bytes);
    state.walk_bytes = walk_bytes;
    return bytes;
}

/* ---- Choosing victims ---- */

static size_t eligible_keys(const Db *db, SampleKind kind) {
    return kind == SAMPLE_ANY ? db->keyspace->count : db->keyspace->timed_count;
}

static size_t all_eligible_keys(SampleKind kind) {
    size_t total = 0;
    for (int i = 0; i < db_count(); i++) total += eligible_keys(db_at(i), kind);
    return total;
}

/* In proportion to their eligible keys, of which there are `total`. */
static Db *random_db(SampleKind kind, size_t total) {
    size_t pick = random_below(total);
    int i = 0;
    while (pick >= eligible_keys(db_at(i), kind)) pick -= eligible_keys(db_at(i++), kind);
    return db_at(i);
}

static Db *db_with_soonest_deadline(void) {
    Db *best = NULL;
    Deadline soonest = NO_DEADLINE;
    for (int i = 0; i < db_count(); i++) {
        Deadline earliest = keyspace_earliest(db_at(i)->keyspace);
        if (earliest >= soonest) continue;
        soonest = earliest;
        best = db_at(i);
    }
    return best;
}

/* Keeps the `keep` coldest that it is offered. */
static void offer(Db *db, Record *record, size_t keep) {
    uint32_t coldness = policies[policy_index].prefers_cold ? access_coldness(record) : 0;
    Victim *queue = state.queue;
    size_t at = 0;
    if (state.queued < keep) {
        for (at = state.queued++; at > 0 && queue[at - 1].coldness > coldness; at--)
            queue[at] = queue[at - 1];
    } else if (coldness > queue[0].coldness) {
        for (; at + 1 < keep && queue[at + 1].coldness < coldness; at++) queue[at] = queue[at + 1];
    } else {
        return;
    }
    queue[at] = (Victim){db, record, .coldness = coldness, .access = record_access(record)};
}

/* Returns false if there is nothing to evict. It may queue no victim even so. */
static bool refill_queue(void) {
    const Policy *policy = &policies[policy_index];
    size_t total = policy_index == NO_EVICTION ? 0 : all_eligible_keys(policy->sample);
    if (total == 0) return false;

    void *records[SAMPLE_SIZE + TABLE_SAMPLE_MAX];
    Db *owners[COUNT_OF(records)];
    size_t count = 0, wanted = policy->prefers_cold ? SAMPLE_SIZE : 1;
    for (int tries = 0; count < wanted && tries < SAMPLE_MAX_TRIES; tries++) {
        Db *db = policy->sample == SAMPLE_SOONEST ? db_with_soonest_deadline()
                                                  : random_db(policy->sample, total);
        size_t end = count + keyspace_sample(db->keyspace, policy->sample, records + count);
        while (count < end) owners[count++] = db;
    }
    /* A sample of few keys repeats them, so it yields no more victims than the keys warrant. */
    size_t keep = policy->prefers_cold ? MIN(count, total) / (2 * (size_t)samples)
                                       : MIN(count, total / SAMPLE_SIZE);
    keep = MIN(MAX(keep, 1), COUNT_OF(state.queue));
    for (size_t left = count, i = random_below(count); left > 0; left--, i = (i ? i : count) - 1)
        offer(owners[i], records[i], keep);
    for (size_t i = 0; i < state.queued; i++)
        state.queue[i].hash = db_key(record_key(state.queue[i].record)).hash;
    return true;
}

static void evict_unless_changed(Victim victim) {
    if (!table_holds(keyspace_table(victim.db->keyspace, victim.hash), victim.hash, victim.record))
        return;
    Key key = db_key(record_key(victim.record));
    bool is_eligible = policies[policy_index].sample == SAMPLE_ANY ||
                       record_deadline(victim.record) != NO_DEADLINE;
    if (!is_eligible || record_access(victim.record) != victim.access) return;
    entry_drop(&(Entry){victim.db, key, victim.record}, EVENT_EVICTED, "evicted");
    evicted++;
    ever_evicted++;
}

/* ---- Making room ---- */

/* Flushed keys go before live ones. Most calls need a step or two, so the slice begins after those.
 */
static NOINLINE RoomResult shrink_below(size_t bound_bytes) {
    if (store_is_frozen() || state.is_left_to_primary) return ROOM_MADE;
    Slice slice = {0};
    for (size_t steps = 1; data_bytes() >= bound_bytes; steps++) {
        if (flush_has_garbage()) {
            if (!flush_collect_step()) return ROOM_UNFINISHED;
        } else if (state.queued > 0) {
            evict_unless_changed(state.queue[--state.queued]);
        } else if (!refill_queue()) {
            return ROOM_IMPOSSIBLE;
        }
        if (steps == STEPS_BETWEEN_CLOCK_READS) slice = slice_begin();
        else if (steps % STEPS_BETWEEN_CLOCK_READS == 0 && slice_is_over(slice))
            return ROOM_UNFINISHED;
    }
    return ROOM_MADE;
}

uint64_t evict_total(void) { return ever_evicted; }

void evict_suspend(bool suspended) { state.is_suspended = suspended; }

void evict_leave_to_primary(bool left) { state.is_left_to_primary = left; }

/* As the cron job sees it: a write that makes its own room is never over the limit here. */
static struct {
    bool holds;
    int64_t since_ms;
    uint64_t earlier_ms;
} excess;

static uint64_t current_excess_ms(void) {
    return excess.holds ? (uint64_t)(clock_steady_ms() - excess.since_ms) : 0;
}

static uint64_t total_excess_ms(void) { return excess.earlier_ms + current_excess_ms(); }

static void forget_excess(void) {
    excess.earlier_ms = 0;
    excess.since_ms = clock_steady_ms();
}

static void note_excess(bool holds) {
    if (holds == excess.holds) return;
    excess.earlier_ms = total_excess_ms();
    excess.since_ms = clock_steady_ms();
    excess.holds = holds;
}

static JobResult catch_up(UNUSED Slice slice) {
    if (state.is_suspended || store_is_frozen()) return JOB_DONE;
    size_t goal_bytes = MIN(room_for_data(), state.shed_to_bytes);
    RoomResult room = shrink_below(goal_bytes);
    note_excess(room != ROOM_MADE);
    bool unfinished = room == ROOM_UNFINISHED;
    size_t bytes = data_bytes();
    state.ceiling_bytes =
        unfinished ? MAX(MIN(state.ceiling_bytes, bytes), goal_bytes) : room_for_data();
    if (!unfinished) state.shed_to_bytes = SIZE_MAX;
    return unfinished ? JOB_UNFINISHED : JOB_DONE;
}

static CronJob job = {.run = catch_up, .period_ms = CRON_EVERY_TICK, .event = "eviction-cycle"};

static NOINLINE RoomResult make_room(void) {
    size_t bytes = data_bytes();
    return bytes < state.ceiling_bytes ? ROOM_MADE : shrink_below(state.ceiling_bytes);
}

RoomResult evict_make_room(void) {
    return LIKELY(heap_used() + mem_foreign() < state.ceiling_bytes) ? ROOM_MADE : make_room();
}

bool evict_lacks_room(void) {
    return data_bytes() >= state.ceiling_bytes && !state.is_left_to_primary &&
           !flush_has_garbage() && state.queued == 0 && !refill_queue();
}

/* The cache must not be emptied by retries of a write that can never fit, nor by quick writes that
 * compaction has yet to catch up with. */
bool evict_shed(size_t bytes) {
    static Throttle periods;
    static size_t floor_bytes;
    if (!limit_bytes || !evict_has_policy() || state.is_left_to_primary ||
        all_eligible_keys(policies[policy_index].sample) == 0)
        return false;
    size_t held_bytes = data_bytes();
    if (bytes > held_bytes / MOST_SHED_DIVISOR) return true;
    if (throttle_allows(&periods, clock_steady_ms(), SHED_PERIOD_MS))
        floor_bytes = held_bytes - held_bytes / MOST_SHED_DIVISOR;
    state.shed_to_bytes = MIN(state.shed_to_bytes, MAX(held_bytes - bytes, floor_bytes));
    state.ceiling_bytes = MIN(state.ceiling_bytes, state.shed_to_bytes);
    return true;
}

/* ---- Settings ---- */

static bool apply_settings(UNUSED Buf *error) {
    access_set_mode(policies[policy_index].access);
    state.queued = 0;
    state.shed_to_bytes = SIZE_MAX;
    size_t bytes = data_bytes();
    bool is_gradual = policy_index != NO_EVICTION && bytes > room_for_data() + GRADUAL_BYTES;
    state.ceiling_bytes = limit_bytes && is_gradual ? bytes : room_for_data();
    cron_start(&job);
    return true;
}

static uint64_t limit_gauge(void) { return (uint64_t)limit_bytes; }

static void write_limit(Buf *out) { stats_write_human_bytes(out, (uint64_t)limit_bytes); }

static void write_policy(Buf *out) { buf_append(out, str_from(policy_names[policy_index])); }

void evict_register(void) {
    static const Setting settings[] = {
        {"maxmemory", .type = SETTING_BYTES, .value = &limit_bytes, .initial = "0",
         .max = INT64_MAX, .apply = apply_settings,
         .summary = "The most memory for data, or 0 for no limit. Clients' buffers do not count."},
        {"maxmemory-policy", .type = SETTING_ENUM, .value = &policy_index, .initial = "noeviction",
         .choices = policy_names, .apply = apply_settings,
         .summary = "Which keys to evict at maxmemory. With none to evict, writes are refused."},
        {"maxmemory-samples", .type = SETTING_INTEGER, .value = &samples, .initial = "5", .min = 1,
         .max = 64, .summary = "Twice this many keys are examined for each that is evicted."},
    };
    static const Stat stats[] = {
        {"Memory", "maxmemory", .gauge = limit_gauge},
        {"Memory", "maxmemory_human", .text = write_limit},
        {"Memory", "maxmemory_policy", .text = write_policy},
        {"Stats", "evicted_keys", .counter = &evicted},
        {"Stats", "total_eviction_exceeded_time", .gauge = total_excess_ms, .reset = forget_excess},
        {"Stats", "current_eviction_exceeded_time", .gauge = current_excess_ms},
    };
    config_register(settings, COUNT_OF(settings));
    stats_register(stats, COUNT_OF(stats));
}

void evict_start(size_t baseline_bytes) {
    state.baseline_bytes = baseline_bytes;
    cron_register(&job);
    apply_settings(NULL);
}
