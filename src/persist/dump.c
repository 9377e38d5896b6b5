/* The policy for the dump file.
 *
 * A save is asked for by an operator, by a rule, or by someone who waits for it: SAVE and FLUSHALL.
 * Only one snapshot runs at a time, so a request is noted, and the cron job begins a save for all
 * that have been noted as soon as it can. As in Redis, writes are refused after the failure of a
 * save that nobody waited for, since that is the only way in which anyone would hear of it. */
#include "persist/dump.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/log.h"
#include "base/stats.h"
#include "event/cron.h"
#include "persist/aof/journal.h"
#include "persist/bookmark.h"
#include "persist/ledger/ledger.h"
#include "persist/rdb/write.h"
#include "persist/snapshot/snapshot.h"
#include "store/durable.h"
#include "store/gate.h"

#define REFUSAL                                                                                    \
    "MISCONF Redis is configured to save RDB snapshots, but it's currently unable to persist to "  \
    "disk. Commands that may modify the data set are disabled, because this instance is "          \
    "configured to report errors during writes if RDB snapshotting fails "                         \
    "(stop-writes-on-bgsave-error option). Please check the Redis logs for details about the RDB " \
    "error."

enum { US_PER_S = 1000000, LONGEST_RETRY_DELAY_S = 5 };

/* The running save. */
static struct {
    Snapshot snapshot;
    Buf path; /* dbfilename may change meanwhile */
    bool is_background;
    int64_t began_us;
    uint64_t changes, flushes, omissions; /* the counts at its instant */
    Chain waiters;
} save;

static struct {
    bool is_started, is_scheduled;
    bool has_failed; /* in the background, with no success since */
    Chain waiters;   /* for the next save */
    uint64_t flushes;
    uint64_t saved_changes, saved_flushes;
    int64_t saved_wall_us, saved_us, retry_us;
    int64_t background_s; /* how long the last such save took */
    uint64_t begun, failures_in_a_row, peak_bytes, keys_loaded, keys_expired;
} state = {.background_s = -1};

static JobResult begin_if_due(Slice slice);
static CronJob job = {.run = begin_if_due, .period_ms = CRON_EVERY_TICK};

bool dump_is_saving(void) { return snapshot_running() == &save.snapshot; }

bool dump_is_saving_in_background(void) { return dump_is_saving() && save.is_background; }

int64_t dump_last_save_s(void) { return state.saved_wall_us / US_PER_S; }

static uint64_t unsaved_changes(void) { return gate_change_count() - state.saved_changes; }

static void apply_refusal(void) {
    bool refuses = state.has_failed && dump_failure_stops_writes();
    durable_refuse_writes(REFUSER_SNAPSHOT, refuses ? REFUSAL : NULL);
}

/* ---- The end of a save ---- */

static void mark_saved(uint64_t changes, uint64_t flushes) {
    state.saved_changes = changes;
    state.saved_flushes = flushes;
    state.saved_wall_us = clock_wall_us();
    state.saved_us = clock_monotonic_us();
}

static void note_success(void) {
    uint64_t omissions = rdb_omission_count() - save.omissions;
    if (omissions)
        log_warning("WARNING: Valkey's format has no room for idempotent producers or released "
                    "entries. Streams saved with their producers left out, or with such entries "
                    "given to the consumer \"\": %" PRIu64 ". 'rdb-dialect redis' keeps both.",
                    omissions);
    log_notice("DB saved on disk");
    if (save.is_background) log_notice("Background saving terminated with success");
    /* A file that the next start would not read has saved no changes. */
    if (strcmp(buf_cstr(&save.path), dump_file_name()) != 0)
        mark_saved(state.saved_changes, state.saved_flushes);
    else mark_saved(save.changes, save.flushes);
    state.has_failed = false;
    state.failures_in_a_row = 0;
    state.retry_us = 0;
}

static void note_failure(int error) {
    log_warning("Write error while saving DB to the disk(%s): %s", buf_cstr(&save.path),
                strerror(error));
    if (save.is_background) log_warning("Background saving error");
    state.has_failed |= save.is_background;
    state.failures_in_a_row++;
    int64_t delay_s = (int64_t)MIN(state.failures_in_a_row, LONGEST_RETRY_DELAY_S);
    state.retry_us = clock_monotonic_us() + delay_s * US_PER_S;
}

static void enlist(DumpWaiter *waiter, Chain *chain) {
    waiter->chain = chain;
    chain_append(chain, &waiter->link);
}

static void move_waiters(Chain *from, Chain *to) {
    CHAIN_EACH (DumpWaiter, waiter, from, link) {
        dump_cancel_wait(waiter);
        enlist(waiter, to);
    }
}

static void finish(Snapshot *snapshot, int error) {
    state.peak_bytes = snapshot->peak_bytes;
    if (save.is_background) state.background_s = (clock_monotonic_us() - save.began_us) / US_PER_S;
    if (error == 0) {
        note_success();
    } else if (error == ECANCELED) {
        log_notice("Background saving cancelled");
        move_waiters(&save.waiters, &state.waiters);
        /* A rule that is still met would otherwise undo the cancelling at once. */
        state.retry_us = clock_monotonic_us() + (int64_t)LONGEST_RETRY_DELAY_S * US_PER_S;
    } else {
        note_failure(error);
    }
    apply_refusal();
    while (save.waiters.first) {
        DumpWaiter *waiter = CONTAINER_OF(save.waiters.first, DumpWaiter, link);
        dump_cancel_wait(waiter);
        waiter->done(waiter, error == 0);
    }
    cron_start(&job);
}

/* ---- Its beginning ---- */

static int before_rename(UNUSED Snapshot *snapshot, DumpIdentity identity) {
    return ledger_before_rename(identity);
}

static void after_rename(UNUSED Snapshot *snapshot) { ledger_after_rename(); }

static void begin(bool is_background) {
    save.is_background = is_background;
    save.began_us = clock_monotonic_us();
    save.changes = gate_change_count();
    save.flushes = state.flushes;
    save.omissions = rdb_omission_count();
    move_waiters(&state.waiters, &save.waiters);
    state.is_scheduled = false;
    state.begun++;
    if (is_background) log_notice("Background saving started by pid %ld", (long)getpid());

    save.path.len = 0;
    buf_append(&save.path, str_from(dump_file_name()));
    int error = ledger_dump_begins(dump_file_name());
    save.snapshot = (Snapshot){.path = buf_cstr(&save.path),
                               .is_foreground = !is_background,
                               .dialect = rdb_chosen_dialect(),
                               .write_aux = bookmark_write_aux,
                               .before_rename = before_rename,
                               .after_rename = after_rename,
                               .done = finish};
    if (error) finish(&save.snapshot, error);
    else snapshot_begin(&save.snapshot);
}

static bool meets_a_rule(void) {
    int64_t age_s = (clock_monotonic_us() - state.saved_us) / US_PER_S;
    SaveRule rule;
    if (!dump_find_rule(age_s, unsaved_changes(), &rule)) return false;
    log_notice("%" PRId64 " changes in %" PRId64 " seconds. Saving...", rule.changes, rule.seconds);
    return true;
}

/* A failure is retried whatever the rules ask, since refused writes could never come to meet one.
 */
static JobResult begin_if_due(UNUSED Slice slice) {
    if (!state.is_started || snapshot_running()) return JOB_DONE;
    bool may_volunteer = dump_has_rules() && clock_monotonic_us() >= state.retry_us;
    if (state.is_scheduled || (may_volunteer && (state.has_failed || meets_a_rule()))) begin(true);
    else if (state.waiters.first || (may_volunteer && state.flushes != state.saved_flushes))
        begin(false);
    return JOB_DONE;
}

/* ---- Requests ---- */

bool dump_save_blocking(void) {
    while (snapshot_running()) {
        snapshot_cancel();
        snapshot_finish();
    }
    begin(false);
    snapshot_finish();
    return state.failures_in_a_row == 0;
}

void dump_save_in_background(void) { begin(true); }

void dump_schedule(void) {
    state.is_scheduled = true;
    cron_start(&job);
}

DumpCancelled dump_cancel(void) {
    if (dump_is_saving_in_background()) {
        snapshot_cancel();
        return CANCELLED_RUNNING;
    }
    bool was_scheduled = state.is_scheduled;
    state.is_scheduled = false;
    return was_scheduled ? CANCELLED_SCHEDULED : CANCELLED_NOTHING;
}

void dump_wait(DumpWaiter *waiter) {
    enlist(waiter, &state.waiters);
    cron_start(&job);
}

void dump_cancel_wait(DumpWaiter *waiter) { chain_remove(waiter->chain, &waiter->link); }

bool dump_note_flush(void) {
    if (!state.is_started || !dump_has_rules()) return false;
    state.flushes++;
    cron_start(&job);
    /* A running snapshot may take long, and a log already keeps the data from coming back. */
    return !snapshot_running() || !journal_is_open();
}

void dump_note_load(uint64_t keys_loaded, uint64_t keys_expired) {
    state.keys_loaded = keys_loaded;
    state.keys_expired = keys_expired;
}

void dump_note_replaced(void) { mark_saved(gate_change_count(), state.flushes); }

void dump_start(void) {
    mark_saved(gate_change_count(), state.flushes);
    state.is_started = true;
    cron_register(&job);
}

void dump_stop(void) {
    state.is_started = false;
    if (!dump_is_saving()) return;
    snapshot_cancel();
    snapshot_finish();
}

/* ---- Statistics ---- */

static void write_status(Buf *out) {
    int64_t running_s = dump_is_saving() ? (clock_monotonic_us() - save.began_us) / US_PER_S : -1;
    buf_printf(out, "rdb_changes_since_last_save:%" PRIu64 "\r\n",
               state.is_started ? unsaved_changes() : 0);
    buf_printf(out, "rdb_bgsave_in_progress:%d\r\n", dump_is_saving());
    buf_printf(out, "rdb_last_save_time:%" PRId64 "\r\n", dump_last_save_s());
    buf_printf(out, "rdb_last_bgsave_status:%s\r\n", state.has_failed ? "err" : "ok");
    buf_printf(out, "rdb_last_bgsave_time_sec:%" PRId64 "\r\n", state.background_s);
    buf_printf(out, "rdb_current_bgsave_time_sec:%" PRId64 "\r\n", running_s);
}

static uint64_t failures_in_a_row(void) { return state.failures_in_a_row; }
static uint64_t peak_bytes(void) { return state.peak_bytes; }
static uint64_t keys_expired(void) { return state.keys_expired; }
static uint64_t keys_loaded(void) { return state.keys_loaded; }

void dump_register(void) {
    static const Stat stats[] = {
        {"Persistence", .lines = write_status},
        {"Persistence", "rdb_saves", .counter = &state.begun},
        {"Persistence", "rdb_saves_consecutive_failures", .gauge = failures_in_a_row},
        {"Persistence", "rdb_last_cow_size", .gauge = peak_bytes},
        {"Persistence", "rdb_last_load_keys_expired", .gauge = keys_expired},
        {"Persistence", "rdb_last_load_keys_loaded", .gauge = keys_loaded},
    };
    dump_settings_register(apply_refusal);
    stats_register(stats, COUNT_OF(stats));
    rdb_write_register();
    state.saved_wall_us = clock_wall_us();
}
