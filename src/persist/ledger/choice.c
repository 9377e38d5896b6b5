/* The choice between the dump and the log. docs/persistence.md has it as a table. */
#include "persist/ledger/choice.h"

static Choice without_log(Findings found) { return found.has_dump ? START_FROM_DUMP : START_EMPTY; }

static Choice without_ledger(Findings found) {
    if (found.log_is_wanted) return START_FROM_LOG;
    return found.log_was_written_later ? STOP_NEWER_LOG : without_log(found);
}

Choice choice_make(Findings found) {
    if (!found.has_log) return without_log(found);
    if (!found.has_ledger) return without_ledger(found);

    /* A log that is off, and that a dump has superseded, has no claim against any other dump. */
    if (found.has_dump && found.dump == DUMP_FOREIGN)
        return !found.log_is_wanted && found.log_is_superseded ? START_FROM_DUMP
                                                               : STOP_FOREIGN_DUMP;
    if (found.has_dump && found.dump == DUMP_AHEAD) return START_FROM_DUMP;
    if (found.log_is_wanted) return START_FROM_LOG;
    if (found.dump == DUMP_LEVEL) return without_log(found);

    /* Deleting the newest dump must not bring an older log back unasked. */
    bool newest_is_gone = found.log_is_superseded && !found.has_dump;
    return found.log_was_switched && !newest_is_gone ? START_FROM_LOG : STOP_NEWER_LOG;
}
