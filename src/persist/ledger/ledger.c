/* The ledger. For each dump it records the mark that the log had at the dump's instant. While the
 * log still has that mark the dump holds all that the log does, and any write to the log, by Shrike
 * or by Redis, ends that without the ledger being touched.
 *
 * A dump is entered before its rename and its predecessor struck out after, so a crash between any
 * two steps finds a dump that is known. Only the holder of the log's lock writes the ledger, and
 * where there is no log there is nothing to record. */
#include "persist/ledger/ledger.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "persist/aof/settings.h"
#include "persist/dump_settings.h"
#include "persist/ledger/book.h"
#include "persist/ledger/claims.h"
#include "persist/ledger/survey.h"
#include "store/effects.h"
#include "store/gate.h"

/* A dump, and gate_change_count at its instant. */
typedef struct {
    DumpEntry entry;
    uint64_t changes;
    bool exists;
} Saved;

/* While a dump or a rewrite runs, these are used only with the book open. */
static Saved latest;
static Saved upcoming; /* does not exist if the running dump is not to be recorded */
static char upcoming_path[PATH_MAX];

static bool log_is_recording;
static bool upcoming_leads; /* no log has been begun or written since its instant */
static LogMark ancestor;    /* the stopped log that the data in memory descends from */
static Survey survey;

static DumpEntry *entry_of(Page *page, const Saved *dump) {
    return page_find(page, dump->entry.name, dump->entry.identity);
}

/* The log, as it is at this mark, has had no write since the instant `changes`. The latest dump
 * then holds all of it if it is no older, though the log may have been rewritten or sealed. */
static bool level_latest(Page *page, LogMark mark, uint64_t changes, bool is_ahead) {
    DumpEntry *entry = latest.exists && latest.changes >= changes ? entry_of(page, &latest) : NULL;
    if (entry) *entry = (DumpEntry){entry->name, entry->identity, mark, is_ahead};
    return entry;
}

/* Leaves the dump at `path` as the only one of its name, with its entry if it has one. */
static void enter_present_dump(Page *page, const char *path) {
    DumpImprint dump;
    if (!imprint_dump(path, &dump)) return;
    const DumpEntry *known = page_find(page, page_name_of(path), dump.identity);
    DumpEntry entry = known ? *known : (DumpEntry){.identity = dump.identity};
    entry.name = page_name_of(path);
    page_set(page, entry);
}

/* A server that keeps no files, or has been in another folder, holds no lock until it needs one. */
static bool take_over_log(Buf *error) {
    if (claim_holds_log()) return true;
    if (!claim_log(error)) return false;
    Page *page = book_open();
    if (book_read() != BOOK_READ) page->last_seen = imprint_log();
    book_close();
    return true;
}

/* ---- Dumps ---- */

int ledger_dump_begins(const char *name) {
    Buf error = {0};
    int cause = claim_dump(name, &error) ? 0 : errno == EWOULDBLOCK ? EBUSY : errno;
    if (cause) log_warning("Cannot save: %s", buf_cstr(&error));

    effects_publish(); /* or writes that the dump holds would reach the log after its mark */
    LogMark mark = imprint_log();
    bool is_ours =
        claim_holds_log() || log_is_recording || (mark != MARK_NO_LOG && mark == ancestor);
    upcoming = (Saved){{.name = page_name_of(name), .holds = mark, .is_ahead = !log_is_recording},
                       .changes = gate_change_count(),
                       .exists = !cause && is_ours && take_over_log(&error)};
    upcoming_leads = !log_is_recording;
    snprintf(upcoming_path, sizeof upcoming_path, "%s", name);
    buf_free(&error);
    return cause;
}

static int commit_if(bool has_changed) {
    if (has_changed) return book_commit();
    book_close();
    return 0;
}

int ledger_before_rename(DumpIdentity identity) {
    Page *page = book_open();
    upcoming.entry.identity = identity;
    if (upcoming.exists) {
        /* After a rename that failed. */
        if (page_count_named(page, upcoming.entry.name) > 1)
            enter_present_dump(page, upcoming_path);
        page_add(page, upcoming.entry);
    }
    return commit_if(upcoming.exists);
}

void ledger_after_rename(void) {
    Page *page = book_open();
    if (upcoming.exists) {
        latest = upcoming;
        page_set(page, upcoming.entry);
    }
    commit_if(upcoming.exists);
}

void ledger_adopt_dump(void) {
    if (!claim_holds_log()) return;
    enter_present_dump(book_open(), dump_file_name());
    book_commit();
}

/* ---- New logs ---- */

void ledger_log_rewritten(LogMark mark, uint64_t changes) {
    commit_if(level_latest(book_open(), mark, changes, false));
}

/* Its mark has changed, which leaves every dump behind. But its base may be Redis's work, and must
 * not be taken for a sign that Redis has run here. */
void ledger_log_replaced(void) {
    LogMark mark = imprint_log();
    book_open()->last_seen = mark;
    book_commit();
}

/* ---- CONFIG SET appendonly ---- */

/* It may have begun with no log to be recorded for, and be at any step by now. */
static void enter_running_dump(Page *page) {
    if (!upcoming.exists) upcoming.entry.holds = MARK_NO_LOG;
    upcoming.exists = true;
    if (upcoming.entry.identity.size > 0) page_add(page, upcoming.entry);
}

bool ledger_log_switching_on(bool dump_is_running, Buf *error) {
    if (!claim_dump(dump_file_name(), error) || !take_over_log(error)) return false;
    Page *page = book_open();
    enter_present_dump(page, dump_file_name());
    if (dump_is_running) enter_running_dump(page);
    upcoming_leads = false;
    page->log_was_switched = true;
    int cause = book_commit();
    if (cause) buf_printf(error, "cannot write %s: %s", book_path(), strerror(cause));
    return !cause;
}

void ledger_log_is_whole(void) {
    log_is_recording = true;
    upcoming_leads = false;
}

/* The log has had its last byte. */
static void note_end_of_log(Page *page, bool is_complete) {
    ancestor = page->last_seen = imprint_log();
    if (log_is_recording) level_latest(page, ancestor, gate_change_count(), !is_complete);
    log_is_recording = false;
}

/* A rewrite may install its manifest after the next dump has begun, which stays the newer. */
static void keep_lead(Page *page) {
    upcoming.entry.holds = ancestor;
    DumpEntry *entry = entry_of(page, &upcoming);
    if (entry && entry->is_ahead) entry->holds = ancestor;
}

void ledger_log_switched_off(void) {
    if (!claim_holds_log()) return;
    Page *page = book_open();
    note_end_of_log(page, true);
    if (upcoming_leads) keep_lead(page);
    page->log_was_switched = true;
    book_commit();
}

/* ---- Start and shutdown ---- */

bool ledger_survey(Findings *found, Buf *error) {
    if (!survey_folder(&survey, error)) return false;
    *found = survey.findings;
    return true;
}

void ledger_loaded(Choice source) {
    Findings found = survey.findings;
    if (source == START_FROM_LOG) bookmark_set_found(survey.bookmark);
    bool is_level = found.has_ledger ? found.dump == DUMP_LEVEL : !found.log_was_written_later;
    latest = (Saved){survey.dump, gate_change_count(), source != START_FROM_LOG || is_level};
    if (found.has_ledger) return;
    /* Left in place, it would speak for the log that is about to be begun. */
    *book_open() = (Page){0};
    if (claim_holds_log()) unlink(book_path());
    book_close();
}

void ledger_started(void) {
    Findings found = survey.findings;
    log_is_recording = found.log_is_wanted;
    if (found.has_log || log_is_recording) ancestor = imprint_log();
    if (!claim_holds_log()) return;

    DumpEntry dump = survey.dump;
    if (latest.exists) {
        dump.holds = ancestor;
        dump.is_ahead = found.has_dump && (found.log_is_superseded || !found.has_ledger);
    }
    Page *page = book_open();
    page->last_seen = ancestor;
    page_set(page, dump);
    if (log_is_recording) {
        page->log_was_switched = false;
        for (size_t i = 0; i < page->count; i++) page->entries[i].is_ahead = false;
    }
    book_commit();
}

void ledger_stopped(bool is_complete) {
    if (!log_is_recording) return;
    Page *page = book_open();
    note_end_of_log(page, is_complete);
    page->bookmark = is_complete ? bookmark_now() : (Bookmark){0};
    page->bookmarked = page->last_seen;
    book_commit();
}
