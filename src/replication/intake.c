/* Nothing of the old data is touched until the new is known to be whole and good, and is on the
 * disk. A sync has four stages, and can fail or be called off in the first three:
 *
 *   RECEIVE  The reader follows the socket, and the bytes go to a file if one is needed. With room
 *            for both data sets it loads into databases that are set aside. Otherwise it only
 *            rehearses, which finds all that a load would refuse.
 *   SECURE   Snapshots of the old data are stopped, and it is kept if the primary seems to have
 *            lost its own.
 *   INSTALL  The file becomes the log's base, or the dump, by one rename.
 *   REPLACE  After a rehearsal, the old data is freed and the file is loaded. Then the databases
 *            change places.
 *
 * Modules file their values by name, and have global data of which there is one copy. So once one
 * has a type, every sync rehearses, and its data is loaded in place, after the old is gone. Only
 * then can a module refuse a value. So that load comes before INSTALL, and if either fails, the old
 * data comes back from a spare copy.
 *
 * All this is one call, with the loop running inside it: see intake_wait.h. */
#include "replication/intake.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "config/config.h"
#include "config/value.h"
#include "event/news.h"
#include "exec/checks.h"
#include "persist/aof/aof.h"
#include "persist/dump.h"
#include "persist/progress.h"
#include "persist/snapshot/snapshot.h"
#include "replication/drift.h"
#include "replication/feed.h"
#include "replication/intake_keep.h"
#include "replication/intake_transfer.h"
#include "replication/intake_wait.h"
#include "script/functions/function.h"
#include "store/aside.h"
#include "store/evict.h"
#include "store/flush.h"
#include "store/store.h"

enum { NEWLINE_PERIOD_MS = 1000, FIRST_RETRY_DELAY_MS = 2000, LONGEST_RETRY_DELAY_MS = 120000 };

enum { BELIEVED_KEYS = 8 * 1000 * 1000 }; /* for which a false hint wastes some 60 MiB */

enum { LOAD_DISABLED, LOAD_ON_EMPTY_DB, LOAD_SWAPDB, LOAD_FLUSHDB, LOAD_FLUSH_BEFORE_LOAD };
static int load_mode;

static struct {
    Loop *loop; /* NULL while none is under way */
    IntakeTerms terms;
    TimerId start; /* until it has fired */
    Transfer transfer;
    ArrivalUse use;
    bool rehearses, swaps, loads_in_place, is_past_recall;
    RdbReport report;
    Buf failure; /* other than the transfer's */
} intake;

static int64_t grown_delay_ms, retry_delay_ms;
static bool (*swap_is_vetoed)(void);

void intake_set_swap_veto(bool (*is_vetoed)(void)) { swap_is_vetoed = is_vetoed; }

/* ---- Receiving ---- */

/* The primary will delete what has expired. */
#define READ_OPTIONS .keeps_expired = true, .is_aside = true

static bool has_file_failed(void) {
    int error = intake.transfer.copy ? arrival_error(intake.transfer.copy) : 0;
    if (error) buf_printf(&intake.failure, "cannot save what it sends: %s", strerror(error));
    return error != 0;
}

static bool go_on(UNUSED void *context) {
    wait_a_moment();
    return intake.is_past_recall || !wait_is_called_off();
}

static bool receive(void) {
    Transfer *transfer = &intake.transfer;
    if (!transfer_open(transfer)) return false;
    intake.use = arrival_use();
    intake.loads_in_place = custom_types()->first != NULL;
    intake.rehearses = intake.loads_in_place || (load_mode != LOAD_SWAPDB && db_total_size() > 0);
    log_notice("Full sync: receiving the primary's data, %s",
               intake.rehearses ? "to load it once it is whole" : "and loading it as it comes");
    if (intake.rehearses || intake.use != ARRIVAL_SCRATCH)
        transfer->copy = arrival_open(intake.use);
    if (!intake.rehearses) progress_begin_aside(transfer->total_bytes);
    intake.swaps = !intake.rehearses && load_mode == LOAD_SWAPDB && !swap_is_vetoed();
    if (intake.swaps) news_tell((News){.kind = NEWS_ASIDE_BEGINS});

    RdbReadOptions options = {READ_OPTIONS, .rehearses = intake.rehearses, .go_on = go_on};
    /* Tables that need not grow fill faster. */
    if (db_total_size() == 0) options.believed_keys = BELIEVED_KEYS;
    bool is_read = rdb_read_from(&transfer->source, options, &intake.report);
    if (is_read && transfer_ends_at(transfer, intake.report.identity.size)) return true;
    if (transfer->failure.len > 0 || has_file_failed()) return false;
    return value_refuse(&intake.failure, "%s",
                        is_read ? "more follows the end of the RDB" : intake.report.error);
}

static bool await_file(void) {
    while (!arrival_is_idle(intake.transfer.copy)) {
        if (!intake.is_past_recall && wait_is_called_off()) return false;
        wait_for_news();
    }
    return !has_file_failed();
}

static bool seal(void) {
    if (!intake.transfer.copy) return true;
    arrival_seal(intake.transfer.copy);
    return await_file();
}

/* ---- Securing ---- */

/* None begins afterwards, and the settings that choose the files cannot be changed. */
static bool stop_snapshots(void) {
    static Snapshot reservation;
    if (intake.rehearses) progress_begin_aside(intake.transfer.given_bytes);
    snapshot_reserve(&reservation);
    aof_abandon_rewrite();
    snapshot_cancel();
    while (snapshot_running() != &reservation || aof_is_rewriting()) {
        if (wait_is_called_off()) return false;
        wait_for_news();
    }
    return arrival_use() == intake.use ||
           value_refuse(&intake.transfer.failure, "appendonly or save has changed meanwhile");
}

static bool keep_old_data(void) {
    uint64_t old_keys = db_total_size(), new_keys = intake.report.counts.keys;
    bool is_related = strcmp(history_now().id, intake.terms.point.id) == 0;
    if (!intake.terms.is_unbidden || is_related || 2 * new_keys >= old_keys) return true;
    log_warning("The primary has an unrelated history with %" PRIu64 " keys, and this replica has "
                "%" PRIu64 ". It may have restarted without its data",
                new_keys, old_keys);
    return keep_data(old_keys, &intake.failure);
}

/* ---- Installing and replacing ---- */

static bool pass_recall(void) { return intake.is_past_recall = !wait_is_called_off(); }

static bool install(void) {
    if (!intake.transfer.copy) return true;
    arrival_install(intake.transfer.copy);
    if (!await_file()) return false;
    arrival_take_over(intake.transfer.copy);
    return true;
}

typedef struct {
    RdbSource source;
    int fd;
} File;

static ssize_t read_file(RdbSource *source, char *to, size_t room) {
    wait_a_moment();
    return read(CONTAINER_OF(source, File, source)->fd, to, room);
}

/* Frees all the data first. */
static bool load_file(int fd, LoadSource origin) {
    struct stat status;
    uint64_t size = fstat(fd, &status) == 0 ? (uint64_t)status.st_size : 0;
    checks_set_condition(CONDITION_LOADING, true);
    progress_begin(size, NULL);
    flush_aloud(NULL, false);
    while (!flush_collect(slice_begin())) wait_a_moment();

    news_tell((News){NEWS_LOAD_BEGINS, .number = (int)origin});
    RdbReadOptions options = {READ_OPTIONS, .skips_libraries = true, .go_on = go_on};
    options.is_aside = !intake.loads_in_place;
    return rdb_read_from(&(File){{read_file, size}, fd}.source, options, &intake.report);
}

static bool load_arrival(void) {
    return load_file(arrival_descriptor(intake.transfer.copy), SOURCE_PRIMARY) ||
           value_refuse(&intake.failure, "%s", intake.report.error);
}

/* The next snapshot would save a part of the data. */
static void give_up(const char *which, const char *cause) {
    log_warning("Exiting without saving, since %s cannot be read back: %s", which, cause);
    _exit(EXIT_FAILURE);
}

/* `changes` is gate_change_count before the old data went. */
static void restore(int spare, uint64_t changes) {
    log_warning("Full sync: going back to the old data, since %s", buf_cstr(&intake.failure));
    news_tell((News){NEWS_LOAD_ENDED, .holds = false});
    if (spare < 0) give_up("the old data", "it has no spare copy");
    if (!load_file(spare, SOURCE_DUMP)) give_up("the old data", intake.report.error);
    keep_excuse(gate_change_count() - changes);
    drift_excuse(gate_change_count() - changes);
    checks_set_condition(CONDITION_LOADING, false);
    progress_end();
    news_tell((News){NEWS_LOAD_ENDED, .holds = true});
}

static void close_spare(void *fd) { close(*(int *)fd); }

/* A disk without room for the spare copy does not stop the sync. */
static bool load_and_install(void) {
    int spare = keep_spare();
    uint64_t changes = gate_change_count();
    bool has_worked = pass_recall() && load_arrival() && install();
    if (!has_worked && intake.is_past_recall) restore(spare, changes);
    if (spare >= 0) wait_for_work(close_spare, &spare); /* freeing its blocks can take long */
    return has_worked;
}

/* Shrike names the place of what it sends, unless it has drifted itself. */
static bool has_sender_drifted(void) {
    return !intake.report.repl_id[0] && strstr(intake.report.writer, "Shrike");
}

static void serve_as_loading(void) {
    checks_set_condition(CONDITION_LOADING, true);
    wait_a_moment();
}

/* To modules, a load that has been made aside seems to happen only now. */
static void adopt_aside(void) {
    if (!intake.rehearses && !intake.swaps) flush_aloud(NULL, false);
    if (!intake.rehearses) news_tell((News){NEWS_LOAD_BEGINS, .number = SOURCE_PRIMARY});
    else if (!load_arrival()) give_up("the primary's data", intake.report.error);
    aside_adopt();
    function_adopt_aside();
    news_tell((News){NEWS_ASIDE_ADOPTED, .pause = serve_as_loading});
}

static void replace(void) {
    if (intake.loads_in_place) {
        aside_discard();
        function_adopt_aside();
    } else {
        adopt_aside();
    }
    drift_begin();
    if (has_sender_drifted()) drift_note();
    dump_note_load(intake.report.counts.keys, 0);
    if (intake.use == ARRIVAL_DUMP) dump_note_replaced();
    /* Redis could not read that base. */
    if (intake.use == ARRIVAL_LOG_BASE && intake.report.dialect != DIALECT_REDIS) aof_rewrite(true);

    int64_t db = intake.report.repl_stream_db;
    intake.terms.point.db = db >= 0 && db < db_count() ? (int)db : -1;
    log_notice("Full sync: done, with %" PRIu64 " keys in %" PRIu64 " bytes from %s",
               intake.report.counts.keys, intake.transfer.given_bytes,
               *intake.report.writer ? intake.report.writer : "an unnamed server");
}

/* ---- The whole ---- */

static void explain_failure(void) {
    if (wait_is_called_off()) {
        log_notice("Full sync: called off. The old data stays");
    } else if (intake.transfer.failure.len > 0) {
        log_warning("Full sync: failed, since %s. The old data stays",
                    buf_cstr(&intake.transfer.failure));
    } else {
        grown_delay_ms = MIN(MAX(2 * grown_delay_ms, FIRST_RETRY_DELAY_MS), LONGEST_RETRY_DELAY_MS);
        retry_delay_ms = grown_delay_ms;
        log_warning("Full sync: failed: %s. The old data stays, and the next try is in %" PRId64
                    " s",
                    buf_cstr(&intake.failure), retry_delay_ms / 1000);
    }
}

/* `done` may begin the next one. */
static void finish(bool has_worked) {
    retry_delay_ms = 0;
    if (has_worked) grown_delay_ms = 0;
    else explain_failure();
    if (intake.transfer.copy) arrival_close(intake.transfer.copy);
    transfer_free(&intake.transfer);
    buf_free(&intake.failure);

    IntakeTerms terms = intake.terms;
    Connection connection = intake.transfer.connection;
    memset(&intake, 0, sizeof intake);
    if (!has_worked) {
        feed_count_input(connection.received_bytes);
        connection_close(&connection);
        connection_free(&connection);
    }
    terms.done(&terms.point, has_worked ? &connection : NULL);
}

static int64_t send_newline(UNUSED Loop *loop, UNUSED void *context) {
    transfer_send_newline(&intake.transfer);
    return NEWLINE_PERIOD_MS;
}

static int64_t run(Loop *loop, UNUSED void *context) {
    intake.start = 0;
    TimerId newlines = loop_add_timer(loop, NEWLINE_PERIOD_MS, send_newline, NULL, NULL);
    store_pin(true);     /* the reader points into the value that it is building */
    evict_suspend(true); /* or the old data would make room for the new */
    aside_open();

    bool has_worked = receive() && seal() && stop_snapshots() && keep_old_data() &&
                      (intake.loads_in_place ? load_and_install() : pass_recall() && install());
    if (has_worked) {
        replace();
    } else {
        aside_discard();
        function_discard_aside();
    }

    checks_set_condition(CONDITION_LOADING, false);
    progress_end();
    if (intake.swaps) news_tell((News){NEWS_ASIDE_ENDED, .holds = has_worked});
    if (has_worked) news_tell((News){NEWS_LOAD_ENDED, .holds = true});
    snapshot_reserve(NULL);
    evict_suspend(false);
    store_pin(false);
    loop_delete_timer(loop, newlines);
    finish(has_worked);
    return TIMER_DONE;
}

void intake_begin(Loop *loop, Connection connection, IntakeTerms terms) {
    ASSERT(!intake_is_under_way());
    connection_keep_input(&connection);
    wait_begin(loop);
    intake.loop = loop;
    intake.terms = terms;
    intake.transfer = (Transfer){connection, .heard_us = clock_monotonic_us()};
    intake.start = loop_add_timer(loop, 0, run, NULL, NULL);
}

void intake_cancel(void) {
    if (!intake_is_under_way()) return;
    wait_call_off();
    /* A write that was acknowledged now would be replaced in a moment. */
    if (intake.is_past_recall) checks_set_condition(CONDITION_LOADING, true);
    if (!intake.start) return;
    loop_delete_timer(intake.loop, intake.start);
    finish(false);
}

bool intake_is_under_way(void) { return intake.loop != NULL; }

int64_t intake_retry_delay_ms(void) { return retry_delay_ms; }

void intake_write_progress(Buf *out) {
    uint64_t total = intake.transfer.total_bytes, given = intake.transfer.given_bytes;
    buf_printf(out,
               "master_sync_total_bytes:%" PRIu64 "\r\nmaster_sync_read_bytes:%" PRIu64 "\r\n"
               "master_sync_left_bytes:%" PRIu64 "\r\nmaster_sync_perc:%.2f\r\n"
               "master_sync_last_io_seconds_ago:%" PRId64 "\r\n",
               total, given, total - MIN(given, total),
               total ? 100 * (double)given / (double)total : 0,
               (clock_monotonic_us() - intake.transfer.heard_us) / 1000000);
}

void intake_register(void) {
    static const char *const modes[] = {"disabled", "on-empty-db",       "swapdb",
                                        "flushdb",  "flush-before-load", NULL};
    static const Setting settings[] = {
        {"repl-diskless-load", .type = SETTING_ENUM, .value = &load_mode, .initial = "disabled",
         .choices = modes,
         .summary = "With `swapdb`, a replica loads a full sync beside its old data, and needs "
                    "memory for both. With any other, it first receives and verifies a file."},
    };
    config_register(settings, COUNT_OF(settings));
    keep_register();
}
