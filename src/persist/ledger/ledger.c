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
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "persist/aof/aof.h"
#include "persist/aof/read.h"
#include "persist/dump.h"
#include "persist/ledger/claims.h"
#include "persist/ledger/page.h"
#include "store/effects.h"
#include "store/gate.h"

/* A dump, and gate_change_count at its instant. */
typedef struct {
    DumpEntry entry;
    uint64_t changes;
    bool exists;
} Saved;

static char ledger_path[PATH_MAX];

/* The helper threads of the snapshot and the rewrite share these with the loop. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Page page;
static Saved latest;
static Saved upcoming; /* does not exist if the running dump is not to be recorded */
static char upcoming_path[PATH_MAX];

static bool log_is_recording;
static bool upcoming_leads; /* no log has been begun or written since its instant */
static LogMark ancestor;    /* the stopped log that the data in memory descends from */
static Findings findings;
static DumpEntry first_found;
static Bookmark found_for_log;

static LogMark mark_log(void) { return imprint_log(aof_folder(), aof_name()); }
static bool holds_log(void) { return claim_holds_log(aof_folder(), aof_name()); }
static uint64_t name_of(const char *dump) { return rdb_checksum(0, str_from(dump)); }

/* ---- The file ---- */

typedef enum { PAGE_READ, PAGE_MISSING, PAGE_UNREADABLE } PageResult;

static PageResult read_page(void) {
    Buf text = {0};
    page = (Page){0};
    PageResult result = PAGE_READ;
    if (!file_read(ledger_path, PAGE_MAX_BYTES, &text) && errno != EFBIG) {
        result = errno == ENOENT ? PAGE_MISSING : PAGE_UNREADABLE;
    } else if (!page_parse(&page, buf_cstr(&text))) {
        log_warning("%s is damaged, so the files are taken as if Redis had left them", ledger_path);
        result = PAGE_MISSING;
    }
    int cause = errno;
    buf_free(&text);
    errno = cause;
    return result;
}

/* Returns 0 or an errno, which it has logged. */
static int write_page(void) {
    Buf text = {0};
    page_format(&page, &text);
    int cause = file_replace(ledger_path, buf_str(&text)) ? 0 : errno;
    if (cause) log_warning("Cannot write %s: %s", ledger_path, strerror(cause));
    buf_free(&text);
    return cause;
}

/* Leaves the dump at `path` as the only one of its name, with its entry if it has one. */
static void enter_present_dump(const char *path) {
    DumpImprint dump;
    if (!imprint_dump(path, &dump)) return;
    const DumpEntry *known = page_find(&page, name_of(path), dump.identity);
    DumpEntry entry = known ? *known : (DumpEntry){.identity = dump.identity};
    entry.name = name_of(path);
    page_set(&page, entry);
}

static void strike_out_leads(void) {
    for (size_t i = 0; i < page.count; i++) page.entries[i].is_ahead = false;
}

/* ---- Dumps ---- */

/* A server that keeps no files, or has been in another folder, holds no lock until it saves. */
static bool may_record(LogMark mark) {
    if (holds_log()) return true;
    if (!log_is_recording && (mark == MARK_NO_LOG || mark != ancestor)) return false;
    Buf ignored = {0};
    bool claimed = claim_log(aof_folder(), aof_name(), &ignored);
    buf_free(&ignored);
    if (claimed && read_page() != PAGE_READ) page.last_seen = mark;
    return claimed;
}

int ledger_dump_begins(const char *name) {
    Buf error = {0};
    int cause = claim_dump(name, &error) ? 0 : errno == EWOULDBLOCK ? EBUSY : errno;
    if (cause) log_warning("Cannot save: %s", buf_cstr(&error));
    buf_free(&error);

    effects_publish(); /* or writes that the dump holds would reach the log after its mark */
    LogMark mark = mark_log();
    upcoming = (Saved){{.name = name_of(name), .holds = mark, .is_ahead = !log_is_recording},
                       .changes = gate_change_count(),
                       .exists = !cause && may_record(mark)};
    upcoming_leads = !log_is_recording;
    snprintf(upcoming_path, sizeof upcoming_path, "%s", name);
    return cause;
}

int ledger_before_rename(DumpIdentity identity) {
    int cause = 0;
    pthread_mutex_lock(&mutex);
    upcoming.entry.identity = identity;
    if (upcoming.exists) {
        /* After a rename that failed. */
        if (page_count_named(&page, upcoming.entry.name) > 1) enter_present_dump(upcoming_path);
        page_add(&page, upcoming.entry);
        cause = write_page();
    }
    pthread_mutex_unlock(&mutex);
    return cause;
}

void ledger_after_rename(void) {
    pthread_mutex_lock(&mutex);
    if (upcoming.exists) {
        latest = upcoming;
        page_set(&page, upcoming.entry);
        write_page();
    }
    pthread_mutex_unlock(&mutex);
}

void ledger_adopt_dump(void) {
    if (!holds_log()) return;
    pthread_mutex_lock(&mutex);
    enter_present_dump(dump_file_name());
    write_page();
    pthread_mutex_unlock(&mutex);
}

void ledger_log_rewritten(LogMark mark, uint64_t changes) {
    pthread_mutex_lock(&mutex);
    DumpEntry *entry = page_find(&page, latest.entry.name, latest.entry.identity);
    if (entry && latest.exists && latest.changes >= changes) {
        *entry = (DumpEntry){entry->name, entry->identity, mark, .is_ahead = false};
        write_page();
    }
    pthread_mutex_unlock(&mutex);
}

/* Its mark has changed, which leaves every dump behind. But its base may be Redis's work, and must
 * not be taken for a sign that Redis has run here. */
void ledger_log_replaced(void) {
    LogMark mark = mark_log();
    pthread_mutex_lock(&mutex);
    page.last_seen = mark;
    write_page();
    pthread_mutex_unlock(&mutex);
}

/* ---- CONFIG SET appendonly ---- */

/* It may have begun with no log to be recorded for, and be at any step by now. */
static void enter_running_dump(void) {
    if (!upcoming.exists) upcoming.entry.holds = MARK_NO_LOG;
    upcoming.exists = true;
    if (upcoming.entry.identity.size > 0) page_add(&page, upcoming.entry);
}

bool ledger_log_switching_on(Buf *error) {
    bool was_held = holds_log();
    if (!claim_dump(dump_file_name(), error) || !claim_log(aof_folder(), aof_name(), error))
        return false;
    pthread_mutex_lock(&mutex);
    if (!was_held && read_page() != PAGE_READ) page.last_seen = mark_log();
    enter_present_dump(dump_file_name());
    if (dump_is_saving()) enter_running_dump();
    upcoming_leads = false;
    page.log_was_switched = true;
    int cause = write_page();
    pthread_mutex_unlock(&mutex);
    if (cause) buf_printf(error, "cannot write %s: %s", ledger_path, strerror(cause));
    return !cause;
}

void ledger_log_is_whole(void) {
    log_is_recording = true;
    upcoming_leads = false;
}

/* The log has had its last byte. If nothing has been written since the latest dump, that holds it
 * all, though the log may have been rewritten or sealed meanwhile. */
static void note_end_of_log(bool is_complete) {
    ancestor = page.last_seen = mark_log();
    if (log_is_recording && latest.exists && latest.changes == gate_change_count()) {
        DumpEntry *entry = page_find(&page, latest.entry.name, latest.entry.identity);
        if (entry) *entry = (DumpEntry){entry->name, entry->identity, ancestor, !is_complete};
    }
    log_is_recording = false;
}

/* A rewrite may install its manifest after the next dump has begun, which stays the newer. */
static void keep_lead(void) {
    upcoming.entry.holds = ancestor;
    DumpEntry *entry = page_find(&page, upcoming.entry.name, upcoming.entry.identity);
    if (entry && entry->is_ahead) entry->holds = ancestor;
}

void ledger_log_switched_off(void) {
    if (!holds_log()) return;
    pthread_mutex_lock(&mutex);
    note_end_of_log(true);
    if (upcoming_leads) keep_lead();
    page.log_was_switched = true;
    write_page();
    pthread_mutex_unlock(&mutex);
}

/* ---- Start and shutdown ---- */

static bool claim_for_start(bool has_log, Buf *error) {
    if (!aof_is_wanted() && !dump_has_rules()) return true;
    return claim_dump(dump_file_name(), error) &&
           (!(aof_is_wanted() || has_log) || claim_log(aof_folder(), aof_name(), error));
}

static DumpStanding standing_of(const DumpEntry *entry, LogMark mark) {
    if (!entry) return DUMP_FOREIGN;
    if (entry->holds != mark) return DUMP_BEHIND;
    return entry->is_ahead ? DUMP_AHEAD : DUMP_LEVEL;
}

static void consult_page(LogMark mark) {
    const DumpEntry *known = page_find(&page, first_found.name, first_found.identity);
    findings.dump = standing_of(known, mark);
    findings.log_was_switched = page.log_was_switched;
    if (page.bookmarked == mark) found_for_log = page.bookmark;
    for (size_t i = 0; i < page.count; i++)
        findings.log_is_superseded |= standing_of(&page.entries[i], mark) == DUMP_AHEAD;
    /* If Redis has run here with its log on, then the dump is Redis's, and no restored backup. */
    findings.has_ledger = known || !findings.has_dump || mark == page.last_seen ||
                          !imprint_log_ends_foreign(aof_folder(), aof_name());
}

static bool cannot_read(const char *path, Buf *error) {
    buf_printf(error, "cannot read %s: %s", path, strerror(errno));
    return false;
}

bool ledger_survey(Findings *found, Buf *error) {
    snprintf(ledger_path, sizeof ledger_path, "%s.%s.ledger", aof_folder(), aof_name());
    bool is_anothers = !aof_is_wanted() && claim_log_is_anothers(aof_folder(), aof_name());
    if (is_anothers) log_notice("The log in %s belongs to another running server", aof_folder());
    if (!claim_for_start(!is_anothers && mark_log() != MARK_NO_LOG, error)) return false;

    DumpImprint dump;
    if (!imprint_dump(dump_file_name(), &dump)) return cannot_read(dump_file_name(), error);
    first_found = (DumpEntry){.name = name_of(dump_file_name()), .identity = dump.identity};
    AofSurvey log = is_anothers ? (AofSurvey){0} : aof_survey(aof_folder(), aof_name());
    findings = (Findings){.log_is_wanted = aof_is_wanted(),
                          .has_log = log.layout != AOF_ABSENT,
                          .has_dump = dump.exists,
                          .log_was_written_later = log.modified_us > dump.taken_us};

    PageResult result = findings.has_log ? read_page() : PAGE_MISSING;
    if (result == PAGE_UNREADABLE) return cannot_read(ledger_path, error);
    if (result == PAGE_READ) consult_page(mark_log());
    *found = findings;
    return true;
}

void ledger_loaded(Choice source) {
    if (source == START_FROM_LOG) bookmark_set_found(found_for_log);
    bool is_level =
        findings.has_ledger ? findings.dump == DUMP_LEVEL : !findings.log_was_written_later;
    latest = (Saved){first_found, gate_change_count(), source != START_FROM_LOG || is_level};
    if (findings.has_ledger) return;
    /* Left in place, it would speak for the log that is about to be begun. */
    page = (Page){0};
    if (holds_log()) unlink(ledger_path);
}

void ledger_started(void) {
    log_is_recording = findings.log_is_wanted;
    if (findings.has_log || log_is_recording) ancestor = page.last_seen = mark_log();
    if (!holds_log()) return;
    if (latest.exists) {
        first_found.holds = ancestor;
        first_found.is_ahead =
            findings.has_dump && (findings.log_is_superseded || !findings.has_ledger);
    }
    page_set(&page, first_found);
    if (log_is_recording) {
        page.log_was_switched = false;
        strike_out_leads();
    }
    write_page();
}

void ledger_stopped(bool is_complete) {
    if (!log_is_recording) return;
    note_end_of_log(is_complete);
    page.bookmark = is_complete ? bookmark_now() : (Bookmark){0};
    page.bookmarked = page.last_seen;
    write_page();
}
