/* The ledger: a small file that says which dump belongs with the append-only file, and which of the
 * two is newer, so that a start can tell a restored backup from the server's own work. Telling it
 * of a dump or a log also takes the lock on those files. */
#pragma once

#include "base/buf.h"
#include "persist/ledger/choice.h"
#include "persist/ledger/imprint.h"

/* ---- For the dump, one at a time. The results are 0, or an errno that fails it. ---- */

/* At the dump's instant, before its snapshot begins. `name` is dbfilename. Logs why it fails. */
MUST_USE int ledger_dump_begins(const char *name);

/* These two block, and are for the snapshot's hooks of the same names, on its helper thread. */
MUST_USE int ledger_before_rename(DumpIdentity identity);
void ledger_after_rename(void);

/* A rewrite has given the open log a new base, whose instant had this gate_change_count. A dump
 * that is no older holds all of that base. Blocks, and is for the rewrite's helper thread. */
void ledger_log_rewritten(LogMark mark, uint64_t changes);

/* The log has been replaced by one with other data. Blocks, and is for a helper thread. */
void ledger_log_replaced(void);

/* ---- For the log, when CONFIG SET switches it. Not for the start, nor for shutdown. A rewrite
 * while the log is off counts as switching it on and then off. ---- */

/* Before any of the log's files is touched. Blocks. On failure it writes the cause, and the log
 * must stay off. */
MUST_USE bool ledger_log_switching_on(bool dump_is_running, Buf *error);
/* Its new manifest is in place, so from here on the files hold the data. */
void ledger_log_is_whole(void);
/* Once the files have had their last byte, and before CONFIG SET is answered. Blocks. */
void ledger_log_switched_off(void);

/* ---- For start and shutdown, in this order. These block. ---- */

/* As survey_folder. */
MUST_USE bool ledger_survey(Findings *found, Buf *error);
/* The data is loaded, and the log is about to be opened, if it is wanted. */
void ledger_loaded(Choice source);
/* The log is open, if it is wanted. Records the dump as it was found. */
void ledger_started(void);
/* The log is closed. `is_complete` says that its files hold every write, and so have the
 * bookmark of the data in memory. */
void ledger_stopped(bool is_complete);

/* The data has been loaded from whatever dump lies there now, which is thus no stranger. Blocks. */
void ledger_adopt_dump(void);
