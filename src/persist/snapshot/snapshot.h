/* Writing the data of one instant as an RDB, to a file or as a stream of bytes, while it goes on
 * changing. One runs at a time. */
#pragma once

#include "persist/rdb/needs.h"
#include "persist/rdb/write.h"

/* The caller owns it, and keeps it and its path until `done` is called. */
typedef struct Snapshot {
    const char *path; /* replaced only by a file that is whole and synced, as its folder then is */
    bool is_scratch; /* the file lies beside `path` with no name, is not synced, and is left open */
    bool is_log_base;
    bool is_foreground; /* for modules: Redis would not have forked for it */
    RdbDialect dialect;
    bool omits_keys, omits_libraries;

    /* For a stream: `take` is given the bytes in order, and `path` only names a temporary file
     * that it can do without. While `is_backed_up`, it gets only those that cannot wait. */
    void (*take)(struct Snapshot *snapshot, Str bytes);
    bool (*is_backed_up)(struct Snapshot *snapshot);
    RdbNeeds needs; /* of the data at its instant */

    /* Optional, from snapshot_begin: adds fields about this instant, with rdb_write_aux. */
    void (*write_aux)(RdbOutput *out);
    /* Optional, on the helper thread: the file is whole and synced, and about to get its name.
     * Returns 0, or an errno that fails the snapshot. */
    int (*before_rename)(struct Snapshot *snapshot, DumpIdentity identity);
    /* Optional, on the helper thread: the file has its name, and its folder is synced. */
    void (*after_rename)(struct Snapshot *snapshot);
    /* Called once, and never from snapshot_begin. `error` is 0, an errno, or ECANCELED. The next
     * snapshot may begin from here on. */
    void (*done)(struct Snapshot *snapshot, int error);

    DumpIdentity identity; /* set on success */
    int fd;                /* set on success, for a scratch file; the caller closes it */
    size_t peak_bytes;     /* set at the end: the most memory that it took */
} Snapshot;

void snapshot_register(void);

/* The one that is running, or NULL. */
Snapshot *snapshot_running(void);
/* Until this is called with NULL, `stand_in` seems to run whenever none does, so that only the
 * caller begins one. */
void snapshot_reserve(Snapshot *stand_in);

/* Whether the data has yet to catch up with the effects, so that a snapshot which they are to
 * follow must wait. The caller asks again at each tick and at `ask_again`, and if not, begins it.
 */
bool snapshot_is_put_off(void (*ask_again)(void));
void snapshot_set_delayer(bool (*put_off)(void (*ask_again)(void)));

/* Takes this instant. None may be running, and no command may be halfway through its changes. */
void snapshot_begin(Snapshot *snapshot);
/* `done` still follows, soon. It reports success if the file had already got its name. */
void snapshot_cancel(void);
/* For a stream that may no longer be backed up. Otherwise serverCron notices. */
void snapshot_resume(void);
/* Blocks until the running one, if there is one, has called `done`. A stream is cancelled. */
void snapshot_finish(void);
