/* Replaying the log: its commands take the way of any request, as those of a client that has no
 * socket and is never refused, and that hears no replies. */
#pragma once

#include "exec/command.h"
#include "persist/aof_read.h"

/* aof_read, with the commands run here. Meanwhile nothing expires, and nothing has effects or is
 * notified. The store must have been started. It may be called from a command, and progress_advance
 * may run loop passes. It neither empties the databases first nor sets CONDITION_LOADING. */
MUST_USE AofOutcome replay_log(const char *folder, const char *stem, Buf *error);

typedef enum { REPLAY_RUN, REPLAY_SKIP, REPLAY_REFUSE } ReplayVerdict;

/* What a replay does with a command. `command` is NULL for an unknown one. A refusal has a cause.
 */
ReplayVerdict replay_judge(const Command *command, const Str *argv, size_t argc, Buf *cause);
