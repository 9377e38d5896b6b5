/* Replaying the log: its commands take the way of any request, as those of a client that has no
 * socket and is never refused, and that hears no replies. */
#pragma once

#include "exec/call.h"
#include "persist/aof/read.h"

/* aof_read, with the commands run here. Meanwhile nothing expires, and nothing has effects or is
 * notified. The store must have been started. It may be called from a command, and progress_advance
 * may run loop passes. It neither empties the databases first nor sets CONDITION_LOADING. */
MUST_USE AofOutcome replay_log(const char *folder, const char *stem, Buf *error);

typedef enum { REPLAY_RUN, REPLAY_SKIP, REPLAY_REFUSE } ReplayVerdict;

/* What a replay does with a command. `command` is NULL for an unknown one. A refusal has a cause.
 */
ReplayVerdict replay_judge(const Command *command, const Str *argv, size_t argc, Buf *cause);

/* ---- What a primary's stream shares with the log ---- */

/* Nearly every command is, and is then judged fit to run. */
static inline bool replay_is_write(const Command *command, size_t argc) {
    return command && command->row.flags & CMD_WRITE && command_accepts(command, argc);
}

/* Finds the call's command whatever it has been renamed to. */
void replay_resolve(Call *call);
/* Runs it with a function of exec/dispatch.h, and drops its reply. An error writes the cause. */
MUST_USE bool replay_run(Call *call, void (*run)(Call *call), Buf *cause);

/* A module's command may leave its work to a thread, and the commands after it must wait for that.
 * Until this is called again with NULL, a primary's stream stands still, and the log calls `await`.
 */
void replay_hold(void (*await)(void));
bool replay_is_held(void);
