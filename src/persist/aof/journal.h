/* The files that the effect stream goes to, and what the request path may promise because of them.
 *
 * The current file is the last in the manifest. During a rewrite every effect also goes to a
 * successor, which is in no manifest yet. Either may be missing. */
#pragma once

#include "base/chain.h"

/* ---- The files. Those that are opened must be synced, and not inside a unit. ---- */

/* `size` is the file's, and `earlier_bytes` that of the log's other files. */
void journal_open(int fd, uint64_t size, uint64_t earlier_bytes);
bool journal_is_open(void);
/* A sync of the current file has failed, so only a rewrite can make the log whole again. */
bool journal_is_ruined(void);
/* Declares it so, for that errno. */
void journal_ruin(int error);

/* Blocks until the current file has had every whole unit and is synced, if that can be done. */
MUST_USE bool journal_flush(void);
/* Blocks likewise, and closes it. Replies to what it could not take stay held. */
void journal_close(void);
/* Lets replies and writes go without it, after journal_close. */
void journal_release(void);

/* The successor is empty, and gets the effects from this instant on. */
void journal_open_successor(int fd);
/* From here on replies wait for it too, so that the manifest may name either. */
void journal_bind_successor(void);
/* Whether it has synced all that came before it was bound. */
bool journal_successor_is_level(void);
/* The errno with which it has failed, or 0. */
int journal_successor_error(void);
void journal_drop_successor(void);
/* Makes it the current file. Unless `doubt` is 0, the manifest that names it could not be synced,
 * for that errno, and the log is ruined. */
void journal_promote_successor(uint64_t earlier_bytes, int doubt);

/* ---- Syncing ---- */

/* Whether the log has every effect up to `offset` on the disk. */
bool journal_has_synced(uint64_t offset);
/* Has that done promptly, whatever the policy. */
void journal_want_sync(uint64_t offset);

/* Is called whenever a sync may have ended, or the files have changed. It must last as long as the
 * process, and may not change the files itself. */
typedef struct {
    void (*changed)(void);
    Link link;
} JournalWatcher;
void journal_watch(JournalWatcher *watcher);

/* ---- Upkeep ---- */

/* Follows the settings, and stops reading the stream if no file is left. */
void journal_review(void);
/* Syncs as everysec asks, and tries again what has failed. */
void journal_each_second(void);

/* Of all the log's files. */
uint64_t journal_size(void);

void journal_register(void);
