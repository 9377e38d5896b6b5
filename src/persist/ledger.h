/* The ledger: a small file that says which dump belongs with the append-only file, and which of the
 * two is newer, so that a start can tell a restored backup from the server's own work. Telling it
 * of a dump or a log also takes the lock on those files. */
#pragma once

#include "base/buf.h"
#include "persist/rdb.h"

/* ---- For the dump. One is written at a time. The results are 0, or an errno that fails it. ---- */

/* At the dump's instant, before its snapshot begins. `name` is dbfilename. Logs why it fails. */
MUST_USE int ledger_dump_begins(const char *name);

/* These two block, and are for the snapshot's hooks of the same names, on its helper thread. */
MUST_USE int ledger_before_rename(DumpIdentity identity);
void ledger_after_rename(void);

/* ---- For the log, when CONFIG SET switches it. Not for the start, nor for shutdown. ---- */

/* Before any of the log's files is touched. Blocks. On failure it writes the cause, and the log
 * must stay off. */
MUST_USE bool ledger_log_switching_on(Buf *error);
/* Its new manifest is in place, so from here on the files hold the data. */
void ledger_log_is_whole(void);
/* Once the files have had their last byte, and before CONFIG SET is answered. Blocks. */
void ledger_log_switched_off(void);
