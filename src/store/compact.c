/* The cron job that gives memory back: it releases the heap's empty chunks and, when too much of
 * the rest is unused, takes every table through a round of compaction. */
#include "base/headroom.h"
#include "base/heap.h"
#include "base/stats.h"
#include "event/cron.h"
#include "store/store.h"
#include "store/store_private.h"

enum { PERIOD_MS = DEBUG_BUILD ? CRON_EVERY_TICK : 400 };

static struct {
    enum { IDLE, PLANNING, MOVING, MOVING_LARGE, ENDING } phase;
    int db;
    bool in_parts;
    KeyspacePosition position;
    int64_t began_ms;
} round_state;
static int pins;
static uint64_t moves_at_reset;

void store_pin(bool pinned) { pins += pinned ? 1 : -1; }

/* Returns true when every database is done. One that is swapped or flushed meanwhile may be missed
 * in part, which only leaves some chunks for the next round. */
static bool move_records(Slice slice) {
    while (round_state.db < db_count()) {
        if (slice_is_over(slice)) return false;
        Keyspace *keyspace = db_at(round_state.db)->keyspace;
        if (round_state.in_parts) keyspace = keyspace->parts;
        if (keyspace && keyspace_compact(keyspace, &round_state.position)) continue;
        round_state.db += round_state.in_parts;
        round_state.in_parts = !round_state.in_parts;
        round_state.position = (KeyspacePosition){0};
    }
    round_state.db = 0;
    return true;
}

static JobResult compact(Slice slice) {
    if (pins > 0) return JOB_DONE;
    switch (round_state.phase) {
    case IDLE:
        if (!heap_release(slice)) break;
        if (flush_has_garbage() || !heap_wants_compaction()) return JOB_DONE;
        heap_limit_rounds(headroom_left_for_slabs() / 2);
        round_state.began_ms = clock_steady_ms();
        round_state.phase = PLANNING;
        break;
    case PLANNING:
        if (heap_plan_round(slice)) round_state.phase = MOVING;
        break;
    case MOVING:
        if (move_records(slice)) round_state.phase = MOVING_LARGE;
        break;
    case MOVING_LARGE:
        while (large_compact_step())
            if (slice_is_over(slice)) return JOB_UNFINISHED;
        round_state.phase = ENDING;
        break;
    case ENDING:
        if (!heap_end_round(slice)) break;
        round_state.phase = IDLE;
        if (DEBUG_BUILD) return JOB_DONE; /* where the heap always wants another round */
    }
    return JOB_UNFINISHED;
}

static CronJob job = {.run = compact, .period_ms = PERIOD_MS, .event = "active-defrag-cycle"};

void compact_start(void) { cron_register(&job); }

void store_release_soon(void) { cron_start(&job); }

static uint64_t is_running(void) { return round_state.phase != IDLE; }
static uint64_t busy_ms(void) { return job.busy_us / 1000; }
static void forget_time(void) { job.busy_us = 0; }
static uint64_t moves(void) { return heap_move_count() - moves_at_reset; }
static void forget_moves(void) { moves_at_reset = heap_move_count(); }

static uint64_t round_ms(void) {
    return is_running() ? (uint64_t)(clock_steady_ms() - round_state.began_ms) : 0;
}

void compact_register(void) {
    static const Stat stats[] = {
        {"Memory", "active_defrag_running", .gauge = is_running},
        {"Stats", "total_active_defrag_time", .gauge = busy_ms, .reset = forget_time},
        {"Stats", "current_active_defrag_time", .gauge = round_ms},
        {"Stats", "active_defrag_hits", .gauge = moves, .reset = forget_moves},
    };
    stats_register(stats, COUNT_OF(stats));
}
