/* Persistence as a whole. */
#include "server/persistence.h"

#include <errno.h>

#include "base/log.h"
#include "config/access.h"
#include "config/builtin.h"
#include "config/value.h"
#include "persist/aof/aof.h"
#include "persist/aof/folder.h"
#include "persist/aof/read.h"
#include "persist/arrival.h"
#include "persist/dump.h"
#include "persist/ledger/claims.h"
#include "persist/ledger/ledger.h"
#include "persist/rdb/read.h"
#include "persist/snapshot/snapshot.h"
#include "server/aof_commands.h"

static Choice source;
static bool is_running;

void persistence_register(void) {
    loading_register();
    snapshot_register();
    dump_register();
    rdb_read_register();
    aof_register();
    aof_commands_register();
    aof_read_register();
}

/* ---- CONFIG SET ---- */

/* Helper threads open files by relative paths, and a log cannot follow without a gap. */
static bool may_change_folder(Buf *error) {
    if (aof_is_wanted() || aof_is_on())
        return value_refuse(error, "the append-only file is on: set appendonly to no first");
    return !(snapshot_running() || aof_is_rewriting()) ||
           value_refuse(error, "a snapshot is being written");
}

/* Only another server's claim refuses a change. A folder that cannot be written fails the next
 * save, as in Redis, and must not stand in the way of the settings that deal with that. */
static bool follow_settings(Buf *error) {
    if (!is_running) return true;
    size_t len = error->len;
    if ((aof_is_wanted() || dump_has_rules()) && !claim_dump(dump_file_name(), error) &&
        errno == EWOULDBLOCK)
        return false;
    error->len = len;
    claim_leave_log_behind();
    return true;
}

/* ---- The start ---- */

static void explain_stop(Choice stop, Findings found) {
    const char *dump = dump_file_name();
    Buf files = {0};
    if (aof_survey(aof_folder(), aof_name()).layout == AOF_SINGLE_FILE)
        buf_printf(&files, "%s", aof_name());
    else buf_printf(&files, "%s/%s*", aof_folder(), aof_name());
    const char *log = buf_cstr(&files);

    if (stop == STOP_FOREIGN_DUMP) {
        log_warning("Cannot start: %s is not the dump that belongs with the log %s. It may be a "
                    "restored backup. No data has been changed. Choose one of the two:",
                    dump, log);
        log_warning("To keep the log's data, move %s out of the folder and start again%s.", dump,
                    found.log_is_wanted ? "" : " with 'appendonly yes'");
    } else {
        log_warning("Cannot start: the log is off, but %s holds newer data than %s%s. No data has "
                    "been changed. Choose one of the two:",
                    log, dump, found.has_dump ? "" : ", which does not exist");
        log_warning("To keep the log's data, start again with 'appendonly yes'. CONFIG SET "
                    "appendonly no can then switch it off.");
    }
    log_warning("To start %s%s instead, move %s out of the folder and start again.",
                found.has_dump ? "from " : "empty", found.has_dump ? dump : "", log);
    buf_free(&files);
}

static void explain_choice(Findings found) {
    if (!found.has_log) return;
    if (source == START_FROM_LOG && !found.log_is_wanted)
        log_warning("The log is off, but is loaded: CONFIG SET has switched it, and it holds the "
                    "newest data");
    else if (source == START_FROM_LOG && found.log_is_superseded)
        log_warning("The log is loaded, but a dump with newer data was saved while it was off. "
                    "That dump is no longer %s",
                    dump_file_name());
    else if (source == START_FROM_LOG && found.has_dump)
        log_notice("The log is on, so it is loaded. %s is not, and the next save replaces it",
                   dump_file_name());
    else if (source == START_FROM_DUMP)
        log_notice("The log is not loaded, since %s is no older", dump_file_name());
}

/* A log that is on and has lost its manifest is damaged: to go on would serve older data, or none.
 */
static bool check_strays(Findings found, Buf *error) {
    Buf names = {0};
    bool has_strays = aof_folder_find_strays(aof_folder(), &names);
    bool stops = has_strays && found.log_is_wanted && !found.has_log;
    if (stops)
        buf_printf(error,
                   "%s/%s" MANIFEST_SUFFIX " is missing, but files of its log are there: %s. To "
                   "keep their data, restore it, or write it with the line 'file NAME seq 1 type "
                   "b' for the newest base and 'file NAME seq 1 type i' for the increment, "
                   "counting seq up if there are several. To start without them, move them away",
                   aof_folder(), aof_name(), buf_cstr(&names));
    else if (has_strays)
        log_warning("No manifest in %s lists these files, so they are left alone: %s", aof_folder(),
                    buf_cstr(&names));
    buf_free(&names);
    return !stops;
}

bool persistence_prepare(void) {
    Buf error = {0};
    Findings found;
    bool ok = ledger_survey(&found, &error) && check_strays(found, &error);
    if (ok) {
        source = choice_make(found);
        if (source == STOP_FOREIGN_DUMP || source == STOP_NEWER_LOG) {
            explain_stop(source, found);
            return false;
        }
        /* Loading a log may cut its tail. */
        ok = source != START_FROM_LOG || claim_log(&error);
    }
    if (ok) {
        explain_choice(found);
        builtin_guard_dir(may_change_folder);
        config_review_changes(follow_settings);
    } else {
        log_warning("Cannot start: %s", buf_cstr(&error));
    }
    buf_free(&error);
    return ok;
}

static void log_risk(void) {
    Buf risk = {0};
    if (aof_is_wanted()) {
        aof_describe_risk(&risk);
        log_notice("%s", buf_cstr(&risk));
    } else if (dump_has_rules()) {
        log_warning("The append-only file is off: a crash loses every write since the last "
                    "snapshot. With 'appendonly yes' it would lose none");
    } else {
        log_warning("The append-only file and the save rules are off: whatever SAVE or BGSAVE has "
                    "not saved is lost when the server stops");
    }
    buf_free(&risk);
}

static bool open_files(Buf *error) {
    ledger_loaded(source);
    aof_start();
    if (aof_is_wanted() && !(source == START_FROM_LOG ? aof_open(error) : aof_begin(error)))
        return false;
    ledger_started();
    arrival_tidy();
    dump_start();
    is_running = true;
    log_risk();
    return true;
}

LoadResult persistence_load(bool (*pause)(void)) {
    Buf error = {0};
    LoadResult result = source == START_FROM_LOG    ? loading_load_log(pause, &error)
                        : source == START_FROM_DUMP ? loading_load_dump(pause, &error)
                                                    : LOAD_DONE;
    if (result == LOAD_DONE && !open_files(&error)) result = LOAD_FAILED;
    if (result == LOAD_FAILED) log_warning("Cannot start: %s", buf_cstr(&error));
    if (result == LOAD_ABANDONED) log_warning("The load is abandoned, and nothing is saved");
    buf_free(&error);
    return result;
}

/* ---- The end ---- */

bool persistence_secure(bool saves) {
    bool flushed = aof_flush();
    if (!flushed) log_warning("The append-only file cannot be brought up to date");
    if (saves) log_notice("Saving the final snapshot");
    return (!saves || dump_save_blocking()) && flushed;
}

void persistence_stop(void) {
    if (is_running) {
        arrival_stop();
        dump_stop();
        ledger_stopped(aof_close());
    }
    is_running = false;
    claim_nothing();
}
