/* Locks that keep two processes from writing one set of data files.
 *
 * The lock on PATH is a flock on the file PATH.lock, which names its holder. It ends with the
 * process, however that ends. A dump is locked by its path, and a log by that of its manifest. */
#pragma once

#include "base/buf.h"

/* A zeroed Lock is not held. Its fields are private. */
typedef struct {
    char *path; /* absolute */
    int fd;
} Lock;

/* Never waits. On failure it writes the cause, with the holder's process id if there is one, and
 * sets errno: to EWOULDBLOCK if another process holds the lock. */
MUST_USE bool lock_take(Lock *lock, const char *path, Buf *error);
/* Also removes the lock's file. Does nothing to a lock that is not held. */
void lock_release(Lock *lock);

static inline bool lock_is_held(const Lock *lock) { return lock->path; }
/* Whether `lock` is held, and is the one on `path`. */
bool lock_covers(const Lock *lock, const char *path);
/* Whether anyone holds the lock on `path`. Writes no file. */
bool lock_is_taken(const char *path);
