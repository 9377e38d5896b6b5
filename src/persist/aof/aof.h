/* The append-only file, as start and shutdown see it: opening and closing it.
 * In between it looks after itself, and follows CONFIG SET. */
#pragma once

#include "persist/aof/settings.h"

/* Declares the settings and the INFO fields. */
void aof_register(void);
/* Hooks into serverCron. Call once the data is loaded, whether or not a log is wanted, and before
 * aof_open or aof_begin. Until then CONFIG SET only changes the settings. */
void aof_start(void);

/* At start, for a log that is wanted, one of these two is called once the data is in memory. Both
 * block, and on failure write the cause. */

/* Goes on with the log whose manifest has just been loaded, and whose torn tail has been cut. */
MUST_USE bool aof_open(Buf *error);
/* Makes a new log whose base is the data in memory. Any old one stays whole until then. Also
 * for an open log whose data has been replaced, but not in a unit that has effects. */
MUST_USE bool aof_begin(Buf *error);

/* Whether the files hold the data, or will once they are flushed. Not so while a log that CONFIG
 * SET has switched on still lacks its base. */
bool aof_is_on(void);

/* Whether a rewrite is under way, which lasts longer than its snapshot at both ends. */
bool aof_is_rewriting(void);
/* Whether that one has been given up, and is only being cleared away. */
bool aof_rewrite_is_abandoned(void);

typedef enum {
    AOF_REWRITE_STARTED,
    AOF_REWRITE_SCHEDULED,
    AOF_REWRITE_RUNNING,
    AOF_REWRITE_FAILED,
} AofRewriteResult;

/* Asks for a rewrite. With the log off, that leaves a base and nothing more. */
AofRewriteResult aof_rewrite(bool is_atomic);

/* ---- For a base that comes from elsewhere, in this order. Snapshots must be reserved. ---- */

/* Gives up any rewrite. aof_is_rewriting says when it has gone. */
void aof_abandon_rewrite(void);
/* Blocks until nothing else is changing the folder, which is seldom so. */
void aof_await_base(void);
/* The manifest names new files. Effects go to them from this instant on. */
struct NewLog;
void aof_turn_to(const struct NewLog *log);

/* Blocks until every effect so far is written and synced, and returns whether that worked. A log
 * that lacks its base, or needs a new one after a failed sync, gets it first. The log stays open,
 * so a shutdown may still be refused. True if no log is wanted. */
MUST_USE bool aof_flush(void);
/* Gives up any rewrite, writes and syncs what it can, and closes the files. Returns whether they
 * hold every effect. Call before the clients are closed, whose held replies may then leave. */
bool aof_close(void);
