/* Drift is found by counting, so it shows by whatever route a change has come, and costs a write
 * nothing. */
#include "replication/drift.h"

#include "base/log.h"
#include "replication/history.h"
#include "store/evict.h"
#include "store/gate.h"

static struct Drift {
    bool is_watched, is_noted, excuses_all;
    uint64_t expected_changes;
    uint64_t excused_from; /* the count of changes when it began to excuse all */
} drift;

static bool is_allowed;

static uint64_t count_changes(void) { return gate_change_count() + evict_total(); }

void drift_begin(void) {
    drift = (struct Drift){.is_watched = true, .expected_changes = count_changes()};
}

void drift_end(void) {
    if (drift_is_found()) {
        log_notice("The data is not quite its former primary's, so any replica needs a full sync");
        history_disown();
    }
    drift.is_watched = false;
}

void drift_excuse(uint64_t changes) { drift.expected_changes += changes; }

void drift_excuse_all(bool excuses) {
    if (drift.excuses_all) drift_excuse(count_changes() - drift.excused_from);
    drift.excuses_all = excuses && !is_allowed;
    drift.excused_from = count_changes();
}

void drift_note(void) { drift.is_noted = true; }

bool drift_is_found(void) {
    uint64_t changes = drift.excuses_all ? drift.excused_from : count_changes();
    return drift.is_watched && (drift.is_noted || changes != drift.expected_changes);
}

void drift_allow(bool allowed) { is_allowed = allowed; }

bool drift_is_allowed(void) { return is_allowed; }
