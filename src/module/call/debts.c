/* A debt that outlasts the pause is written off, so that it holds up no later snapshot. */
#include "module/call/debts.h"

#include "base/log.h"
#include "exec/pause.h"
#include "persist/snapshot/snapshot.h"
#include "script/run.h"

enum { SHARE_OF_THRESHOLD = 10, LEAST_PAUSE_MS = 100, ASKING_PERIOD_MAX_MS = 2000 };

static Chain debts;
static Pause write_pause = {.reason = "module_writes"};
static int64_t due_ms; /* 0 unless a snapshot has been put off */
static void (*wake)(void);

void debts_add(Link *debt) {
    if (!chain_is_linked(debt)) chain_append(&debts, debt);
}

void debts_remove(Link *debt) {
    if (!chain_is_linked(debt)) return;
    chain_remove(&debts, debt);
    if (!debts.first && due_ms) wake();
}

static bool put_off(void (*ask_again)(void)) {
    int64_t now_ms = clock_steady_ms();
    bool is_new = !due_ms || now_ms - due_ms > ASKING_PERIOD_MAX_MS; /* or its asker has given up */
    if (debts.first && is_new) {
        int64_t pause_ms = MAX(run_busy_threshold_ms() / SHARE_OF_THRESHOLD, LEAST_PAUSE_MS);
        due_ms = now_ms + pause_ms;
        pause_begin(&write_pause, PAUSE_WRITES, pause_ms);
    }
    wake = ask_again;
    if (debts.first && now_ms < due_ms) return true;
    if (debts.first)
        log_warning("A module has yet to finish a write that it has replicated, and the snapshot "
                    "that begins now may lack it");
    while (debts.first) chain_remove(&debts, debts.first);
    due_ms = 0;
    pause_end(&write_pause);
    return false;
}

void debts_register(void) { snapshot_set_delayer(put_off); }
