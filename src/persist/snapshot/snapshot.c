/* A snapshot is a walk whose records are encoded into lanes.
 *
 * Small records, from the walk's steps and from the write gate alike, share one lane. A large value
 * begins its save when either meets it, and queues with a lane of its own. The cron job takes the
 * queue first and then the walk, and pauses while the helper thread is behind.
 *
 * A snapshot that has failed or is cancelled goes the same way to its end, and encodes nothing. */
#include "persist/snapshot/snapshot.h"

#include "base/mem.h"
#include "base/stats.h"
#include "config/config.h"
#include "event/cron.h"
#include "event/news.h"
#include "persist/rdb/custom.h"
#include "persist/rdb/library.h"
#include "persist/rdb/put.h"
#include "persist/snapshot/lanes.h"
#include "store/hold.h"
#include "store/walk.h"

enum {
    CHECK_BYTES = 16 * KIB, /* the walk looks at the clock and the lane after so much output */
    /* One command may meet thousands of values that are each cheap. Once it has spent this much,
     * those that can wait are queued, unless queueing would cost more. */
    RESCUE_BUDGET_BYTES = 256 * KIB,
    QUEUED_MIN_BYTES = KIB,
};

typedef struct {
    Lane lane;
    Hold hold;
    RdbPieces *pieces; /* NULL for a string */
    size_t string_len;
    Link queued, grown;
} LargeSave;

static struct {
    Snapshot *snapshot;
    Lane records;
    const WalkedDb *selected; /* in `records`, unless that is empty */
    size_t next_check;        /* a length of `records` */
    RdbOutput epilogue;       /* modules' global data that is to follow the keys */
    Chain queue, grown;
    Slice slice;
    bool is_hurried, is_closing;
    size_t keys, peak_bytes;

    int64_t budget_ms; /* the frozen time for which `budget_bytes` is left */
    size_t budget_bytes;
} run;

/* rdb-key-save-delay grants turns as time passes. Each key that the walk reaches takes one, as does
 * each piece of a large value. */
static struct {
    int64_t delay_us, since_us;
    size_t granted, taken;
} pace;

static bool has_checksum, dump_writes_back, base_writes_back;
static uint64_t finished_count;
static Snapshot *reservation;
static bool (*delayer)(void (*ask_again)(void));

/* ---- Slowing down on request ---- */

static bool is_slowed(void) { return pace.delay_us > 0 && !run.is_hurried && !lanes_have_failed(); }

/* A new delay counts from now, whatever was granted or taken under the old one. */
static void restart_pace(void) {
    pace.granted = pace.taken;
    pace.since_us = clock_monotonic_us();
}

static void grant_turns(void) {
    if (!is_slowed()) return;
    int64_t turns = (clock_monotonic_us() - pace.since_us) / pace.delay_us;
    pace.granted += (size_t)turns;
    pace.since_us += turns * pace.delay_us;
}

static bool must_wait_for_turn(size_t turn) { return UNLIKELY(is_slowed()) && turn > pace.granted; }

/* ---- Encoding ---- */

static void wake(void);

static void select_db(RdbOutput *out, WalkedDb *db) {
    rdb_write_select(out, db->number);
    if (!db->is_known) rdb_write_sizes(out, db->keys, db->timed_keys);
    db->is_known = true;
}

/* A large value of another database may come between two parcels, so each names its own. */
static void write_whole(const Record *record, WalkedDb *db) {
    RdbOutput *out = &run.records.out;
    if (UNLIKELY(db != run.selected || out->bytes.len == 0)) select_db(out, db);
    run.selected = db;
    rdb_write_record(out, record);
}

static void settle_records(void) {
    lane_settle(&run.records);
    run.next_check = run.records.out.bytes.len + CHECK_BYTES;
}

/* The lane grows after this call, so the cron job looks at it again. */
static void before_large_changes(Hold *hold) {
    LargeSave *save = CONTAINER_OF(hold, LargeSave, hold);
    lane_settle(&save->lane);
    if (chain_is_linked(&save->grown)) return;
    chain_append(&run.grown, &save->grown);
    wake();
}

static NOINLINE void begin_large(const Record *record, WalkedDb *db) {
    LargeSave *save = mem_alloc(sizeof *save);
    *save = (LargeSave){.lane.out = rdb_output(run.snapshot->dialect)};
    select_db(&save->lane.out, db);
    if (record_type(record) == TYPE_STRING) {
        rdb_write_string_prefix(&save->lane.out, record);
        save->string_len = record_string(record).len;
        if (run.snapshot->take) rdb_put_length(&save->lane.out, save->string_len);
    } else {
        save->pieces = rdb_pieces_begin(&save->lane.out, record);
        save->hold.before_change = before_large_changes;
    }
    hold_begin(&save->hold, record);
    chain_append(&run.queue, &save->queued);
}

static bool visit(const Record *record, WalkedDb *db) {
    if (UNLIKELY(lanes_have_failed())) return true;
    pace.taken++;
    if (UNLIKELY(!rdb_record_is_cheap(record))) {
        begin_large(record, db);
        return false;
    }
    write_whole(record, db);
    if (UNLIKELY(run.records.out.bytes.len >= run.next_check)) {
        settle_records();
        if (lanes_are_full() || slice_is_over(run.slice)) return false;
    }
    return !must_wait_for_turn(pace.taken + 1);
}

static bool spend_on(const Record *record) {
    if (run.budget_ms != clock_now_ms()) run.budget_bytes = RESCUE_BUDGET_BYTES;
    run.budget_ms = clock_now_ms();
    size_t bytes = record_memory(record);
    if (bytes > run.budget_bytes) return bytes - record_key(record).len < QUEUED_MIN_BYTES;
    run.budget_bytes -= bytes;
    return true;
}

static void rescue(const Record *record, WalkedDb *db) {
    if (lanes_have_failed()) return;
    if (hold_is_possible(record) && !(rdb_record_is_cheap(record) && spend_on(record))) {
        begin_large(record, db);
        return;
    }
    write_whole(record, db);
    if (run.records.out.bytes.len >= run.next_check) settle_records();
}

/* ---- The cron job ---- */

/* These two return false after the last piece. In a stream a string is not compressed, since its
 * compressed length would have to come first. */
static bool step_string(LargeSave *save) {
    if (lanes_have_failed()) return hold_read(&save->hold, NULL);
    lane_flush(&save->lane);
    bool has_more = hold_read(&save->hold, &save->lane.out.bytes);
    if (run.snapshot->take) lane_flush(&save->lane);
    else lane_flush_string_part(&save->lane, save->string_len);
    return has_more;
}

static bool step_collection(LargeSave *save) {
    if (lanes_have_failed()) {
        rdb_pieces_cancel(save->pieces);
        return false;
    }
    bool has_more = rdb_pieces_step(save->pieces);
    lane_settle(&save->lane);
    return has_more;
}

static void step_large(LargeSave *save) {
    pace.taken++;
    if (save->pieces ? step_collection(save) : step_string(save)) return;
    lane_end(&save->lane);
    hold_end(&save->hold);
    chain_remove(&run.queue, &save->queued);
    if (chain_is_linked(&save->grown)) chain_remove(&run.grown, &save->grown);
    mem_free(save);
}

static void close_file(void) {
    if (!run.snapshot->omits_keys) walk_end();
    buf_append(&run.records.out.bytes, buf_str(&run.epilogue.bytes));
    rdb_output_free(&run.epilogue);
    rdb_write_end(&run.records.out);
    lane_end(&run.records);
    lanes_close();
    run.is_closing = true;
}

/* Returns false if it has to wait. */
static bool step(void) {
    if (run.is_closing || lanes_are_full()) return false;
    LargeSave *save = CHAIN_ITEM(run.queue.first, LargeSave, queued);
    LaneAdvance advance = lane_advance(save ? &save->lane : &run.records);
    if (advance != LANE_IN_FRONT) return advance == LANE_MOVED;

    /* Keys that the gate has saved take their turns at the end. */
    bool is_done = !save && walk_handed_over() == walk_total();
    if (must_wait_for_turn(is_done ? walk_total() : pace.taken + 1)) return false;
    if (save) step_large(save);
    else if (is_done) close_file();
    else walk_step();
    return true;
}

static uint64_t extra_memory(void) {
    size_t bytes = run.snapshot ? lanes_memory() + walk_memory() + run.epilogue.bytes.len : 0;
    run.peak_bytes = MAX(run.peak_bytes, bytes);
    return bytes;
}

static JobResult proceed(Slice slice) {
    if (!run.snapshot) return JOB_DONE;
    run.slice = slice;
    extra_memory();
    grant_turns();
    CHAIN_EACH (LargeSave, save, &run.grown, grown) {
        chain_remove(&run.grown, &save->grown);
        lane_settle(&save->lane);
    }
    while (step())
        if (slice_is_over(slice)) return JOB_UNFINISHED;
    return JOB_DONE;
}

static CronJob job = {.run = proceed, .period_ms = CRON_EVERY_TICK, .event = "snapshot-cycle"};

static void wake(void) { cron_start(&job); }

/* ---- Beginning and ending ---- */

static void on_closed(int error) {
    Snapshot *snapshot = run.snapshot;
    snapshot->peak_bytes = run.peak_bytes;
    memset(&run, 0, sizeof run);
    finished_count++;
    news_tell((News){NEWS_SAVE_ENDED, .holds = error == 0});
    snapshot->done(snapshot, error);
}

Snapshot *snapshot_running(void) { return run.snapshot ? run.snapshot : reservation; }

void snapshot_reserve(Snapshot *stand_in) { reservation = stand_in; }

bool snapshot_is_put_off(void (*ask_again)(void)) { return delayer && delayer(ask_again); }

void snapshot_set_delayer(bool (*put_off)(void (*ask_again)(void))) { delayer = put_off; }

void snapshot_begin(Snapshot *snapshot) {
    ASSERT(!run.snapshot);
    news_tell((News){NEWS_SAVE_BEGINS, .subject = snapshot});
    run.snapshot = snapshot;
    pace.taken = 0;
    restart_pace();
    bool writes_back = snapshot->is_log_base ? base_writes_back : dump_writes_back;
    lanes_open(snapshot, (LaneOptions){writes_back, has_checksum, wake, on_closed});
    run.records.out = rdb_output(snapshot->dialect);
    rdb_write_preamble(&run.records.out, snapshot->is_log_base);
    if (snapshot->write_aux) snapshot->write_aux(&run.records.out);
    if (!snapshot->omits_keys) {
        rdb_custom_write_aux(&run.records.out, AUX_BEFORE_KEYS);
        rdb_custom_write_aux(&run.epilogue, AUX_AFTER_KEYS);
    }
    if (!snapshot->omits_libraries) rdb_library_write_all(&run.records.out);
    lane_advance(&run.records);
    lane_flush(&run.records);
    if (!snapshot->omits_keys) walk_begin(&(Walker){visit, rescue});
    rdb_custom_note_walk();
    run.keys = walk_total();
    wake();
}

void snapshot_cancel(void) {
    if (!run.snapshot) return;
    lanes_cancel();
    wake();
}

void snapshot_resume(void) { wake(); }

void snapshot_finish(void) {
    if (run.snapshot && run.snapshot->take) snapshot_cancel();
    for (uint64_t count = finished_count; run.snapshot && finished_count == count;) {
        run.is_hurried = true;
        proceed(SLICE_ENDLESS);
        lanes_drain();
    }
}

/* ---- Settings and statistics ---- */

static bool apply_delay(UNUSED Buf *error) {
    restart_pace();
    if (run.snapshot) wake();
    return true;
}

static uint64_t keys_total(void) { return run.keys; }

static uint64_t keys_processed(void) { return run.is_closing ? run.keys : walk_handed_over(); }

static void write_percentage(Buf *out) {
    buf_printf(out, "%.2f", 100.0 * (double)keys_processed() / (double)MAX(keys_total(), 1));
}

static uint64_t peak_memory(void) {
    extra_memory();
    return run.peak_bytes;
}

/* The figures are worked out when they are asked for. */
static uint64_t memory_age(void) { return 0; }

void snapshot_register(void) {
    static const Setting settings[] = {
        {"rdbchecksum", .type = SETTING_BOOL, .value = &has_checksum, .initial = "yes",
         .flags = SETTING_IMMUTABLE,
         .summary = "Ends each snapshot with a checksum. One that is there is always verified."},
        {"rdb-save-incremental-fsync", .type = SETTING_BOOL, .value = &dump_writes_back,
         .initial = "yes", .summary = "Sends a dump to the disk every 4 MiB, not all at its end."},
        {"aof-rewrite-incremental-fsync", .type = SETTING_BOOL, .value = &base_writes_back,
         .initial = "yes", .summary = "Sends a log's base to the disk every 4 MiB, likewise."},
        {"rdb-key-save-delay", .type = SETTING_INTEGER, .value = &pace.delay_us, .initial = "0",
         .min = INT32_MIN, .max = INT32_MAX, .apply = apply_delay,
         .summary =
             "For tests: microseconds that a snapshot takes over each key, and over each piece "
             "of a large value. Below 1 there is no delay."},
    };
    static const Stat stats[] = {
        {"Persistence", "current_cow_peak", .gauge = peak_memory},
        {"Persistence", "current_cow_size", .gauge = extra_memory},
        {"Persistence", "current_cow_size_age", .gauge = memory_age},
        {"Persistence", "current_fork_perc", .text = write_percentage},
        {"Persistence", "current_save_keys_processed", .gauge = keys_processed},
        {"Persistence", "current_save_keys_total", .gauge = keys_total},
    };
    config_register(settings, COUNT_OF(settings));
    stats_register(stats, COUNT_OF(stats));
    cron_register(&job);
}
