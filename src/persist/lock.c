/* Locks on data files. A lock's file is removed on release, so that one made by root does not shut
 * the server's own user out. A taker may therefore get the lock of a file that has just lost its
 * name, and must then try again. */
#include "persist/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"

enum { MAX_ATTEMPTS = 8, OPEN_FLAGS = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK };

static bool name_lock(char name[static PATH_MAX], const char *path) {
    if (snprintf(name, PATH_MAX, "%s.lock", path) < PATH_MAX) return true;
    errno = ENAMETOOLONG;
    return false;
}

static bool is_named(int fd, const char *name) {
    struct stat opened, named;
    return fstat(fd, &opened) == 0 && stat(name, &named) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

static void describe_holder(int fd, const char *path, Buf *error) {
    char text[16] = "";
    long pid = read(fd, text, sizeof text - 1) > 0 ? strtol(text, NULL, 10) : 0;
    buf_printf(error, "%s is in use by another process", path);
    if (pid > 0) buf_printf(error, " (pid %ld)", pid);
}

/* The id is only for messages, so a full disk does not keep the lock from being taken. */
static void sign(int fd) {
    if (ftruncate(fd, 0) == 0) dprintf(fd, "%d\n", (int)getpid());
}

bool lock_take(Lock *lock, const char *path, Buf *error) {
    ASSERT(!lock->path);
    char name[PATH_MAX], absolute[PATH_MAX];
    int fd = -1;
    for (int attempt = 0; attempt < MAX_ATTEMPTS && name_lock(name, path); attempt++) {
        if (fd >= 0) close(fd);
        fd = open(name, O_RDWR | O_CREAT | OPEN_FLAGS, S_IRUSR | S_IWUSR);
        if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0) break;
        if (is_named(fd, name) && realpath(name, absolute)) {
            sign(fd);
            *lock = (Lock){mem_strdup(str_from(absolute)), fd};
            return true;
        }
    }
    int cause = errno;
    if (cause == EWOULDBLOCK) describe_holder(fd, path, error);
    else buf_printf(error, "cannot create %s.lock: %s", path, strerror(cause));
    if (fd >= 0) close(fd);
    errno = cause;
    return false;
}

void lock_release(Lock *lock) {
    if (!lock->path) return;
    if (is_named(lock->fd, lock->path)) unlink(lock->path);
    close(lock->fd);
    mem_free(lock->path);
    *lock = (Lock){0};
}

bool lock_covers(const Lock *lock, const char *path) {
    char name[PATH_MAX];
    return lock->path && name_lock(name, path) && is_named(lock->fd, name);
}

bool lock_is_taken(const char *path) {
    char name[PATH_MAX];
    int fd = name_lock(name, path) ? open(name, O_RDONLY | OPEN_FLAGS) : -1;
    if (fd < 0) return false;
    bool is_taken = flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(fd);
    return is_taken;
}
