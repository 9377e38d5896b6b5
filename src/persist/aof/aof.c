/* Steers the log: switches it on and off, decides when it is rewritten, and says how that went.
 *
 * Commands and callbacks only note what they want. `steer` then compares that with how things
 * stand, between loop passes, where no transaction is halfway and a snapshot can take its instant.
 */
#include "persist/aof/aof.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "base/log.h"
#include "base/stats.h"
#include "event/cron.h"
#include "persist/aof/folder.h"
#include "persist/aof/journal.h"
#include "persist/aof/rewrite.h"
#include "persist/aof/settings.h"
#include "persist/dump.h"
#include "persist/ledger/ledger.h"
#include "persist/snapshot/snapshot.h"
#include "store/effects.h"

enum { SECOND_US = 1000 * 1000, MAX_BACKOFF_DOUBLINGS = 8 };

static struct {
    bool is_started;
    bool is_enabled;  /* the setting, once it has been acted on */
    bool is_asked;    /* for a rewrite that has yet to begin */
    bool is_founding; /* CONFIG SET has switched it on, and it has had no base since */
    uint64_t size_after_rewrite;

    Rewrite rewrite;
    Buf folder;
    bool is_abandoned;
    int64_t began_us, last_took_s, retry_at_us;
    int last_error;
    uint64_t rewrites, failures;
} aof = {.last_took_s = -1};

static JobResult steer(Slice slice);
static CronJob steering = {.run = steer, .period_ms = CRON_EVERY_TICK};

static void stir(void) {
    if (aof.is_started) cron_start(&steering);
}

/* Absolute, since a helper thread may still be tidying it when `dir` changes. */
static const char *locate_folder(void) {
    char directory[PATH_MAX];
    aof.folder.len = 0;
    buf_printf(&aof.folder, "%s/%s", getcwd(directory, sizeof directory) ? directory : ".",
               aof_folder());
    return buf_cstr(&aof.folder);
}

/* Whether only a rewrite can bring about the log that the settings ask for. */
static bool lacks_base(void) {
    return aof.is_enabled && (!journal_is_open() || journal_is_ruined());
}

/* ---- Rewrites ---- */

static void note_failure(int error, const char *cause) {
    /* Writes are being refused while the log is ruined, so that is no time to back off. */
    int64_t pause_s = journal_is_ruined() ? 1 : 1 << MIN(aof.failures, MAX_BACKOFF_DOUBLINGS);
    aof.failures++;
    aof.last_error = error;
    aof.retry_at_us = clock_monotonic_us() + pause_s * SECOND_US;
    log_warning("The rewrite of the append-only file has failed: %s", cause);
}

static void on_installed(void) {
    aof.size_after_rewrite = journal_size();
    if (aof.is_founding) ledger_log_is_whole();
    aof.is_founding = false;
}

static void on_rewrite_done(int error) {
    if (!aof.rewrite.is_live && !aof.is_enabled) ledger_log_switched_off();
    if (error == ECANCELED) {
        aof.is_asked |= !aof.is_abandoned; /* it only made way for SAVE */
        return;
    }
    aof.last_took_s = (clock_monotonic_us() - aof.began_us) / SECOND_US;
    if (error) {
        note_failure(error, strerror(error));
        return;
    }
    aof.failures = 0;
    aof.last_error = 0;
    aof.retry_at_us = 0;
    log_notice("The append-only file has been rewritten");
}

static void abandon_rewrite(void) {
    aof.is_abandoned = true;
    aof.is_asked = false;
    rewrite_cancel();
}

static bool begin_rewrite(const char *reason) {
    aof.is_asked = aof.is_abandoned = false;
    Buf error = {0};
    bool may_begin = aof.is_enabled || ledger_log_switching_on(dump_is_saving(), &error);
    if (!may_begin) note_failure(EBUSY, buf_cstr(&error));
    buf_free(&error);
    if (!may_begin) return false;

    log_notice("Rewriting the append-only file, %s", reason);
    aof.rewrite = (Rewrite){locate_folder(), aof.is_enabled, stir, on_installed, on_rewrite_done};
    aof.began_us = clock_monotonic_us();
    aof.rewrites++;
    rewrite_begin(&aof.rewrite);
    return true;
}

static bool has_outgrown_base(void) {
    const AofSettings *settings = aof_settings();
    uint64_t size = journal_size(), before = MAX(aof.size_after_rewrite, 1);
    return journal_is_open() && settings->rewrite_percentage > 0 &&
           size > (uint64_t)settings->rewrite_min_bytes && size > before &&
           (size - before) * 100 / before >= (uint64_t)settings->rewrite_percentage;
}

/* Why one is due, or NULL. */
static const char *reason_to_rewrite(void) {
    if (aof.is_asked) return "as asked";
    if (clock_monotonic_us() < aof.retry_at_us) return NULL;
    if (lacks_base()) return "which needs a new base";
    return has_outgrown_base() ? "which has grown" : NULL;
}

bool aof_is_rewriting(void) {
    if (rewrite_is_running()) return true;
    /* One that will begin with the next pass counts, so that nobody sees a moment with neither. */
    return aof.is_started && !snapshot_running() && reason_to_rewrite();
}

bool aof_rewrite_is_abandoned(void) { return rewrite_is_running() && aof.is_abandoned; }

AofRewriteResult aof_rewrite(bool is_atomic) {
    if (rewrite_is_running() && !aof.is_abandoned) return AOF_REWRITE_RUNNING;
    if (!is_atomic && !rewrite_is_running() && !snapshot_running())
        return begin_rewrite("as asked") ? AOF_REWRITE_STARTED : AOF_REWRITE_FAILED;
    aof.is_asked = true;
    stir();
    return AOF_REWRITE_SCHEDULED;
}

/* ---- A base from elsewhere ---- */

void aof_abandon_rewrite(void) { abandon_rewrite(); }

void aof_await_base(void) { rewrite_settle(); }

void aof_turn_to(const NewLog *log) {
    journal_open_successor(log->fd);
    journal_bind_successor();
    journal_promote_successor(log->base_bytes, log->doubt);
    on_installed();
    if (!log->doubt) rewrite_tidy(locate_folder());
}

/* ---- Switching ---- */

static bool switch_on(Buf *error) {
    abandon_rewrite(); /* which would make a base alone */
    if (!ledger_log_switching_on(dump_is_saving(), error)) return false;
    aof.is_enabled = aof.is_founding = true;
    aof.retry_at_us = 0;
    return true;
}

static void switch_off(void) {
    abandon_rewrite();
    journal_close();
    journal_release();
    aof.is_enabled = aof.is_founding = false;
    ledger_log_switched_off();
    log_notice("The append-only file is switched off");
}

static bool follow_settings(Buf *error) {
    if (!aof.is_started) return true;
    stir();
    journal_review();
    if (aof_is_wanted() == aof.is_enabled) return true;
    if (aof_is_wanted()) return switch_on(error);
    switch_off();
    return true;
}

static JobResult steer(UNUSED Slice slice) {
    if (!aof.is_started || effects_in_unit()) return JOB_DONE;
    rewrite_advance();
    const char *reason = rewrite_is_running() || snapshot_running() ? NULL : reason_to_rewrite();
    if (reason) begin_rewrite(reason);
    journal_review();
    return JOB_DONE;
}

static JobResult each_second(UNUSED Slice slice) {
    if (aof.is_started) journal_each_second();
    return JOB_DONE;
}

/* ---- Start and shutdown ---- */

void aof_start(void) {
    static CronJob seconds = {.run = each_second, .period_ms = 1000};
    aof_settings_settle();
    cron_register(&steering);
    cron_register(&seconds);
    aof.is_started = true;
}

bool aof_open(Buf *error) {
    size_t start = error->len;
    buf_printf(error, "Cannot append to the log in %s: ", locate_folder());
    LastIncrement last;
    if (!aof_folder_open(aof.folder.ptr, &last, error)) return false;
    error->len = start;
    journal_open(last.fd, last.size, last.earlier_bytes);
    aof.is_enabled = true;
    aof.size_after_rewrite = journal_size();
    rewrite_tidy(aof.folder.ptr);
    return true;
}

static bool rewrite_now(const char *reason) {
    abandon_rewrite();
    rewrite_finish();
    if (begin_rewrite(reason)) rewrite_finish();
    return aof.last_error == 0;
}

bool aof_begin(Buf *error) {
    bool is_at_start = !aof.is_enabled;
    aof.is_enabled = true;
    if (!rewrite_now("from the data in memory")) {
        if (journal_is_open()) journal_ruin(aof.last_error); /* it holds other data */
        buf_printf(error, "Cannot begin the log in %s: %s", aof.folder.ptr,
                   strerror(aof.last_error));
        return false;
    }
    if (is_at_start) {
        aof.rewrites = 0;
        aof.last_took_s = -1;
    }
    return true;
}

bool aof_is_on(void) { return journal_is_open(); }

bool aof_flush(void) {
    if (!aof.is_enabled) return true;
    rewrite_settle();
    if (journal_flush()) return true;
    if (lacks_base()) rewrite_finish();
    if (lacks_base()) rewrite_now("which needs a new base");
    return journal_flush();
}

bool aof_close(void) {
    aof.is_started = false;
    abandon_rewrite();
    rewrite_finish();
    bool is_whole = !aof.is_enabled || journal_flush();
    journal_close();
    return is_whole;
}

/* ---- INFO ---- */

static uint64_t is_enabled(void) { return aof_is_wanted(); }

static uint64_t is_in_progress(void) { return aof_is_rewriting(); }

static uint64_t is_scheduled(void) {
    bool is_under_way = aof_is_rewriting() && !aof_rewrite_is_abandoned();
    return !is_under_way && (aof.is_asked || lacks_base());
}

static void write_last_time(Buf *out) { buf_printf(out, "%" PRId64, aof.last_took_s); }

static void write_current_time(Buf *out) {
    int64_t elapsed_s = (clock_monotonic_us() - aof.began_us) / SECOND_US;
    buf_printf(out, "%" PRId64, rewrite_is_running() ? elapsed_s : -1);
}

static void write_status(Buf *out) { buf_append(out, aof.last_error ? STR("err") : STR("ok")); }

static void write_sizes(Buf *out) {
    if (!aof_is_wanted()) return;
    buf_printf(out,
               "aof_current_size:%" PRIu64 "\r\naof_base_size:%" PRIu64
               "\r\naof_pending_rewrite:%" PRIu64 "\r\n",
               journal_size(), aof.size_after_rewrite, is_scheduled());
}

void aof_register(void) {
    static const Stat rows[] = {
        {"Persistence", "aof_enabled", .gauge = is_enabled},
        {"Persistence", "aof_rewrite_in_progress", .gauge = is_in_progress},
        {"Persistence", "aof_rewrite_scheduled", .gauge = is_scheduled},
        {"Persistence", "aof_last_rewrite_time_sec", .text = write_last_time},
        {"Persistence", "aof_current_rewrite_time_sec", .text = write_current_time},
        {"Persistence", "aof_last_bgrewrite_status", .text = write_status},
        {"Persistence", "aof_rewrites", .counter = &aof.rewrites},
        {"Persistence", "aof_rewrites_consecutive_failures", .counter = &aof.failures},
        {"Persistence", "aof_last_cow_size", .gauge = rewrite_peak_bytes},
        {"Persistence", "aof_sizes", .lines = write_sizes},
    };
    aof_settings_register(follow_settings);
    stats_register(rows, COUNT_OF(rows));
    journal_register();
}
