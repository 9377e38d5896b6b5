/* Reading and replacing whole files. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_BYTES = 16 * KIB };

/* Closes after work that had the outcome `ok`, and keeps the errno of the first failure. */
static bool close_after(int fd, bool ok) {
    int cause = errno;
    bool closed = close(fd) == 0;
    if (!ok) errno = cause;
    return ok && closed;
}

static bool fail(int cause) {
    errno = cause;
    return false;
}

bool file_read_descriptor(int fd, size_t limit, Buf *out) {
    for (size_t start = out->len; out->len - start <= limit;) {
        ssize_t got = read(fd, buf_reserve(out, READ_BYTES), READ_BYTES);
        if (got == 0) return true;
        if (got > 0) out->len += (size_t)got;
        else if (errno != EINTR) return false;
    }
    return fail(EFBIG);
}

bool file_read(const char *path, size_t limit, Buf *out) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && close_after(fd, file_read_descriptor(fd, limit, out));
}

bool file_is_special(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

bool file_write_all(int fd, Str bytes) {
    while (bytes.len > 0) {
        ssize_t written = write(fd, bytes.ptr, bytes.len);
        if (written >= 0) bytes = str_skip(bytes, (size_t)written);
        else if (errno != EINTR) return false;
    }
    return true;
}

static bool inherit_access(int fd, const char *original, mode_t for_others) {
    struct stat status;
    if (stat(original, &status) != 0) return errno == ENOENT;
    bool same_group =
        fchown(fd, status.st_uid, status.st_gid) == 0 || fchown(fd, (uid_t)-1, status.st_gid) == 0;
    /* What one group was allowed must not pass to another. */
    return fchmod(fd, status.st_mode & (S_IRWXU | for_others | (same_group ? S_IRWXG : 0))) == 0;
}

bool file_sync_folder_of(const char *path) {
    char copy[PATH_MAX];
    if (snprintf(copy, sizeof copy, "%s", path) >= PATH_MAX) return fail(ENAMETOOLONG);
    int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && close_after(fd, fsync(fd) == 0);
}

/* `target` is no symbolic link. */
static bool replace(const char *target, Str contents, mode_t for_others) {
    char temporary[PATH_MAX];
    if (snprintf(temporary, sizeof temporary, "%s.XXXXXX", target) >= PATH_MAX)
        return fail(ENAMETOOLONG);
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0) return false;

    bool written =
        file_write_all(fd, contents) && inherit_access(fd, target, for_others) && fsync(fd) == 0;
    if (close_after(fd, written) && rename(temporary, target) == 0)
        return file_sync_folder_of(target);
    int cause = errno;
    unlink(temporary);
    return fail(cause);
}

static bool follow_and_replace(const char *path, Str contents, mode_t for_others) {
    if (file_is_special(path)) return fail(EINVAL);
    struct stat status;
    if (lstat(path, &status) != 0) return errno == ENOENT && replace(path, contents, for_others);
    char target[PATH_MAX];
    return realpath(path, target) && replace(target, contents, for_others);
}

bool file_replace(const char *path, Str contents) {
    return follow_and_replace(path, contents, S_IRWXO);
}

bool file_replace_privately(const char *path, Str contents) {
    return follow_and_replace(path, contents, 0);
}
