/* A rewrite builds a second log beside the first, which stays whole and in use all the while:
 *
 *   PREPARING   The folder and an empty draft increment are made.
 *   READY       Another snapshot may be in the way.
 *   WALKING     From one instant on, the snapshot writes the draft base, and effects go to both
 *               the current increment and the draft.
 *   LEVELLING   Replies wait for both, and the draft syncs what it has had so far.
 *   INSTALLING  The manifest is replaced. Whichever one a crash leaves has all that was promised.
 *   SWEEPING    The old files are deleted, or after a failure, the drafts.
 *
 * Writing effects twice for a while buys much: no reply waits for the manifest, only the last file
 * of a log can ever be torn, and a rewrite that fails leaves nothing behind. */
#include "persist/aof/rewrite.h"

#include <errno.h>
#include <unistd.h>

#include "base/mem.h"
#include "event/task.h"
#include "persist/aof/appender.h"
#include "persist/aof/folder.h"
#include "persist/aof/journal.h"
#include "persist/aof/settings.h"
#include "persist/ledger/ledger.h"
#include "persist/snapshot/snapshot.h"
#include "store/gate.h"

typedef enum { IDLE, PREPARING, READY, WALKING, LEVELLING, INSTALLING, SWEEPING } Phase;

static Worker clerk = WORKER_INITIALIZER;

static struct {
    const Rewrite *order;
    Phase phase;
    bool is_waiting; /* for the clerk or the snapshot */
    int error;       /* the first */
    bool has_successor, is_hurried;
    Snapshot snapshot;
    Buf base_path;
    uint64_t changes; /* gate_change_count at its instant */
    uint64_t peak_bytes;

    /* The clerk's, while it has the task. */
    Task task;
    int task_error;
    int fd; /* the draft increment, until the journal has it */
    Installed installed;
    bool deletes_history;
} rewrite;

bool rewrite_is_running(void) { return rewrite.phase != IDLE; }

static void note_error(int error) {
    if (!rewrite.error) rewrite.error = error;
}

static void stop_waiting(int error) {
    note_error(error);
    rewrite.is_waiting = false;
    rewrite.order->stir();
}

/* ---- The clerk's work ---- */

static void prepare(UNUSED Task *task) {
    const Rewrite *order = rewrite.order;
    rewrite.task_error = aof_folder_prepare(order->folder, order->is_live ? &rewrite.fd : NULL);
}

static void install(UNUSED Task *task) {
    const Rewrite *order = rewrite.order;
    LogMark mark = imprint_lone_base(rewrite.snapshot.path);
    rewrite.task_error = aof_folder_install(order->folder, order->is_live, &rewrite.installed);
    if (order->is_live && !rewrite.task_error) ledger_log_rewritten(mark, rewrite.changes);
}

static void sweep(UNUSED Task *task) {
    if (rewrite.fd >= 0) close(rewrite.fd);
    aof_folder_delete_drafts(rewrite.order->folder);
    if (rewrite.deletes_history) aof_folder_delete_history(rewrite.order->folder);
}

static void clerk_is_done(UNUSED Task *task) { stop_waiting(rewrite.task_error); }

static void ask_clerk(Phase phase, void (*work)(Task *task)) {
    rewrite.phase = phase;
    rewrite.is_waiting = true;
    rewrite.task = (Task){.work = work, .done = clerk_is_done};
    rewrite.task_error = 0;
    task_submit(&clerk, &rewrite.task);
}

/* ---- The steps ---- */

static void journal_changed(void) {
    if (rewrite.has_successor &&
        (rewrite.phase == LEVELLING || (rewrite.phase == WALKING && journal_successor_error())))
        rewrite.order->stir();
}

void rewrite_begin(const Rewrite *order) {
    static JournalWatcher watcher = {.changed = journal_changed};
    if (!chain_is_linked(&watcher.link)) journal_watch(&watcher);
    ASSERT(rewrite.phase == IDLE);
    rewrite.order = order;
    rewrite.error = 0;
    rewrite.is_hurried = false;
    rewrite.fd = -1;
    rewrite.installed = (Installed){0};
    ask_clerk(PREPARING, prepare);
}

static void snapshot_is_done(Snapshot *snapshot, int error) {
    rewrite.peak_bytes = snapshot->peak_bytes;
    stop_waiting(error);
}

uint64_t rewrite_peak_bytes(void) { return rewrite.peak_bytes; }

static void begin_walk(void) {
    rewrite.has_successor = rewrite.order->is_live;
    if (rewrite.has_successor) journal_open_successor(rewrite.fd);
    rewrite.fd = -1;
    rewrite.snapshot = (Snapshot){
        .path = aof_folder_draft_base(rewrite.order->folder, &rewrite.base_path),
        .is_log_base = true,
        .dialect = DIALECT_REDIS, /* as the commands are, and only it holds every value whole */
        .done = snapshot_is_done,
    };
    rewrite.changes = gate_change_count();
    rewrite.phase = WALKING;
    rewrite.is_waiting = true;
    snapshot_begin(&rewrite.snapshot);
}

static void give_up(int error) {
    note_error(error);
    if (rewrite.phase == WALKING && rewrite.is_waiting) snapshot_cancel();
    if (!rewrite.has_successor) return;
    rewrite.has_successor = false;
    journal_drop_successor();
}

static void conclude(void) {
    if (rewrite.installed.is_in_force) {
        if (rewrite.has_successor) {
            rewrite.has_successor = false;
            journal_promote_successor(rewrite.installed.base_bytes, rewrite.error);
        }
        rewrite.order->installed();
    } else {
        give_up(rewrite.error);
    }
    rewrite.deletes_history = !rewrite.error && !aof_settings()->keeps_history;
    ask_clerk(SWEEPING, sweep);
}

/* Returns whether another step may follow at once. */
static bool step(void) {
    switch (rewrite.phase) {
    case PREPARING: rewrite.phase = READY; return true;
    case READY:
        if (!snapshot_running() &&
            (rewrite.is_hurried || !snapshot_is_put_off(rewrite.order->stir)))
            begin_walk();
        return false;
    case WALKING:
        rewrite.phase = LEVELLING;
        if (rewrite.has_successor) journal_bind_successor();
        return true;
    case LEVELLING:
        if (!rewrite.has_successor || journal_successor_is_level()) ask_clerk(INSTALLING, install);
        return false;
    default: conclude(); return false;
    }
}

void rewrite_advance(void) {
    if (rewrite.has_successor && rewrite.phase != INSTALLING && journal_successor_error())
        give_up(journal_successor_error());
    if (rewrite.phase == IDLE || rewrite.is_waiting) return;
    if (rewrite.phase == SWEEPING) {
        rewrite.phase = IDLE;
        rewrite.order->done(rewrite.error);
    } else if (rewrite.error) {
        conclude();
    } else {
        while (step()) continue;
    }
}

void rewrite_settle(void) {
    if (rewrite.phase == INSTALLING) {
        task_drain(&clerk);
        conclude();
    }
    if (rewrite.phase == IDLE || rewrite.installed.is_in_force) task_drain(&clerk);
}

void rewrite_cancel(void) {
    rewrite_settle();
    if (rewrite.phase == IDLE || rewrite.installed.is_in_force) return;
    give_up(ECANCELED);
    rewrite.order->stir();
}

void rewrite_finish(void) {
    rewrite.is_hurried = true;
    for (task_drain(&clerk); rewrite.phase != IDLE; task_drain(&clerk)) {
        if (rewrite.phase == READY || rewrite.phase == WALKING) snapshot_finish();
        appender_drain_all();
        rewrite_advance();
    }
}

static void delete_drafts(void *folder) {
    aof_folder_delete_drafts(folder);
    mem_free(folder);
}

static void delete_history(void *folder) {
    aof_folder_delete_history(folder);
    mem_free(folder);
}

void rewrite_tidy(const char *folder) {
    worker_submit(&clerk, delete_drafts, mem_strdup(str_from(folder)));
    if (!aof_settings()->keeps_history)
        worker_submit(&clerk, delete_history, mem_strdup(str_from(folder)));
}
