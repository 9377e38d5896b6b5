/* Loading the data. */
#include "server/loading.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "config/value.h"
#include "event/news.h"
#include "exec/checks.h"
#include "exec/replay.h"
#include "persist/aof/aof.h"
#include "persist/bookmark.h"
#include "persist/dump.h"
#include "persist/ledger/ledger.h"
#include "persist/progress.h"
#include "persist/rdb/read.h"
#include "persist/snapshot/snapshot.h"
#include "script/functions/function.h"
#include "store/flush.h"

static int64_t began_us, key_delay_us;
static bool (*serve)(void);

bool loading_is_under_way(void) { return progress_is_loading(); }

static bool is_too_fast(void) {
    return key_delay_us > 0 &&
           (clock_monotonic_us() - began_us) / key_delay_us < (int64_t)db_total_size();
}

static bool serve_at_pace(void) {
    bool goes_on;
    while ((goes_on = serve()) && is_too_fast()) poll(NULL, 0, 1);
    return goes_on;
}

static void begin(LoadSource source, uint64_t bytes, bool (*pause)(void)) {
    began_us = clock_monotonic_us();
    checks_set_condition(CONDITION_LOADING, true);
    serve = pause;
    progress_begin(bytes, pause ? serve_at_pace : NULL);
    news_tell((News){NEWS_LOAD_BEGINS, .number = (int)source});
}

/* Scripts wait for the words "DB loaded from". */
static LoadResult end(LoadResult result, const char *source) {
    progress_end();
    checks_set_condition(CONDITION_LOADING, false);
    news_tell((News){NEWS_LOAD_ENDED, .holds = result == LOAD_DONE});
    if (result != LOAD_DONE) return result;
    log_notice("DB loaded from %s: %.3f seconds, %zu keys", source,
               (double)(clock_monotonic_us() - began_us) / 1e6, db_total_size());
    return result;
}

static LoadResult read_dump(RdbReadOptions options, RdbReport *report, Buf *error) {
    int fd = open(dump_file_name(), O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        buf_printf(error, "cannot read %s: %s", dump_file_name(), strerror(errno));
        return LOAD_FAILED;
    }
    bool ok = rdb_read(fd, options, report);
    close(fd);
    if (ok) return LOAD_DONE;
    buf_printf(error, "%s: %s", dump_file_name(), report->error);
    return report->was_abandoned ? LOAD_ABANDONED : LOAD_FAILED;
}

static LoadResult load_dump(RdbReadOptions options, bool (*pause)(void), Buf *error) {
    struct stat status;
    RdbReport report = {0};
    log_notice("Loading %s", dump_file_name());
    begin(SOURCE_DUMP, stat(dump_file_name(), &status) == 0 ? (uint64_t)status.st_size : 0, pause);
    options.keeps_expired_if_replicated = true;
    LoadResult result = read_dump(options, &report, error);
    if (result == LOAD_DONE) {
        bookmark_set_found(bookmark_in(&report));
        dump_note_load(report.counts.keys, report.counts.expired);
        log_notice("%s was written by %s, in RDB version %d. Left out: %" PRIu64
                   " expired keys, %" PRIu64 " empty keys",
                   dump_file_name(), *report.writer ? report.writer : "an unnamed server",
                   report.version, report.counts.expired, report.empty_keys);
    }
    return end(result, "disk");
}

LoadResult loading_load_dump(bool (*pause)(void), Buf *error) {
    return load_dump((RdbReadOptions){0}, pause, error);
}

LoadResult loading_load_log(bool (*pause)(void), Buf *error) {
    log_notice("Loading the append-only file");
    begin(SOURCE_LOG, aof_survey(aof_folder(), aof_name()).bytes, pause);
    AofOutcome outcome = replay_log(aof_folder(), aof_name(), error);
    return end(outcome == AOF_LOADED      ? LOAD_DONE
               : outcome == AOF_ABANDONED ? LOAD_ABANDONED
                                          : LOAD_FAILED,
               "append only file");
}

/* ---- Reloading ---- */

static bool may_reload(Buf *error) {
    if (progress_is_loading()) return value_refuse(error, "the data is still being loaded");
    snapshot_finish();
    return true;
}

static void empty_databases(void) {
    flush_aloud(NULL, false);
    flush_collect(SLICE_ENDLESS);
    function_flush();
}

/* Memory now has only a part of the data, which the next snapshot would put in the files' place. */
static _Noreturn void give_up(Buf *error) {
    log_warning("Exiting without saving, since the data cannot be reloaded: %s", buf_cstr(error));
    _exit(EXIT_FAILURE);
}

static bool verify_dump(Buf *error) {
    RdbCensus *census = mem_zalloc(sizeof *census);
    bool ok = read_dump((RdbReadOptions){.census = census}, &(RdbReport){0}, error) == LOAD_DONE;
    mem_free(census);
    return ok;
}

bool loading_reload_dump(bool keeps_data, bool merges, Buf *error) {
    if (!may_reload(error) || !verify_dump(error)) return false;
    if (!keeps_data) empty_databases();
    bool loaded = load_dump((RdbReadOptions){.replaces = merges}, NULL, error) == LOAD_DONE;
    if (!loaded && !keeps_data) give_up(error);
    if (loaded) ledger_adopt_dump();
    return (!aof_is_wanted() || aof_begin(error)) && loaded;
}

bool loading_reload_log(Buf *error) {
    if (!may_reload(error)) return false;
    if (!aof_is_wanted()) return value_refuse(error, "the append-only file is off");
    if (!aof_flush()) return value_refuse(error, "the append-only file cannot be written");
    empty_databases();
    if (loading_load_log(NULL, error) != LOAD_DONE) give_up(error);
    return true;
}

void loading_register(void) {
    static const Setting settings[] = {
        {"key-load-delay", .type = SETTING_INTEGER, .value = &key_delay_us, .initial = "0",
         .min = INT32_MIN, .max = INT32_MAX,
         .summary = "For tests: if positive, slows the load at start to this many microseconds "
                    "for each key."},
    };
    config_register(settings, COUNT_OF(settings));
    progress_register();
}
