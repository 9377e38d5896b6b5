/* Gathers the facts from which choice.c chooses. */
#include "persist/ledger/survey.h"

#include <errno.h>

#include "base/log.h"
#include "persist/aof/read.h"
#include "persist/aof/settings.h"
#include "persist/dump_settings.h"
#include "persist/ledger/book.h"
#include "persist/ledger/claims.h"

static bool claim_for_start(bool has_log, Buf *error) {
    if (!aof_is_wanted() && !dump_has_rules()) return true;
    return claim_dump(dump_file_name(), error) &&
           (!(aof_is_wanted() || has_log) || claim_log(error));
}

static DumpStanding standing_of(const DumpEntry *entry, LogMark mark) {
    if (!entry) return DUMP_FOREIGN;
    if (entry->holds != mark) return DUMP_BEHIND;
    return entry->is_ahead ? DUMP_AHEAD : DUMP_LEVEL;
}

static void consult(Page *page, Survey *survey) {
    Findings *findings = &survey->findings;
    LogMark mark = imprint_log();
    const DumpEntry *known = page_find(page, survey->dump.name, survey->dump.identity);
    findings->dump = standing_of(known, mark);
    findings->log_was_switched = page->log_was_switched;
    if (page->bookmarked == mark) survey->bookmark = page->bookmark;
    for (size_t i = 0; i < page->count; i++)
        findings->log_is_superseded |= standing_of(&page->entries[i], mark) == DUMP_AHEAD;
    /* If Redis has run here with its log on, then the dump is Redis's, and no restored backup. */
    findings->has_ledger =
        known || !findings->has_dump || mark == page->last_seen || !imprint_log_ends_foreign();
}

static bool cannot_read(const char *path, Buf *error) {
    buf_printf(error, "cannot read %s: %s", path, strerror(errno));
    return false;
}

bool survey_folder(Survey *survey, Buf *error) {
    const char *ledger_path = book_path();
    bool is_anothers = !aof_is_wanted() && claim_log_is_anothers();
    if (is_anothers) log_notice("The log in %s belongs to another running server", aof_folder());
    if (!claim_for_start(!is_anothers && imprint_log() != MARK_NO_LOG, error)) return false;

    DumpImprint dump;
    if (!imprint_dump(dump_file_name(), &dump)) return cannot_read(dump_file_name(), error);
    AofSurvey log = is_anothers ? (AofSurvey){0} : aof_survey(aof_folder(), aof_name());
    *survey = (Survey){.findings = {.log_is_wanted = aof_is_wanted(),
                                    .has_log = log.layout != AOF_ABSENT,
                                    .has_dump = dump.exists,
                                    .log_was_written_later = log.modified_us > dump.taken_us},
                       .dump = {.name = page_name_of(dump_file_name()), .identity = dump.identity}};
    if (!survey->findings.has_log) return true;

    Page *page = book_open();
    BookResult result = book_read();
    if (result == BOOK_READ) consult(page, survey);
    bool is_known = result != BOOK_UNREADABLE || cannot_read(ledger_path, error);
    book_close();
    return is_known;
}
