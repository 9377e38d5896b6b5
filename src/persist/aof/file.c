/* The system calls on one increment of the log. */
#include "persist/aof/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

/* Space that is not needed yet may take this part of what is free, so that a snapshot still fits.
 */
enum { SPARE_DIVISOR = 8 };

int aof_file_write(int fd, uint64_t position, Str bytes) {
    for (size_t done = 0; done < bytes.len;) {
        ssize_t written = pwrite(fd, bytes.ptr + done, bytes.len - done, (off_t)(position + done));
        if (written > 0) done += (size_t)written;
        else if (written == 0) return ENOSPC;
        else if (errno != EINTR) return errno;
    }
    return 0;
}

bool aof_file_try_write(int fd, uint64_t position, Str first, Str second) {
    struct iovec pieces[] = {{(void *)first.ptr, first.len}, {(void *)second.ptr, second.len}};
    return pwritev(fd, pieces, COUNT_OF(pieces), (off_t)position) ==
           (ssize_t)(first.len + second.len);
}

static uint64_t free_bytes(int fd) {
    struct statvfs disk;
    if (fstatvfs(fd, &disk) != 0 || disk.f_blocks == 0) return UINT64_MAX; /* it does not say */
    return (uint64_t)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
}

/* Where space cannot be set aside, having seen it free must do. */
static int allocate(UNUSED int fd, uint64_t *reserved, uint64_t end) {
    if (end <= *reserved) return 0;
#ifdef FALLOC_FL_KEEP_SIZE
    if (fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)*reserved, (off_t)(end - *reserved)) != 0 &&
        errno != EOPNOTSUPP && errno != ENOSYS)
        return errno;
#endif
    *reserved = end;
    return 0;
}

int aof_file_reserve(int fd, uint64_t *reserved, uint64_t least, uint64_t most) {
    uint64_t available = free_bytes(fd);
    uint64_t needed = MAX(least, *reserved) - *reserved;
    /* Trying would take all that there is, and keep it. */
    if (needed > available) return ENOSPC;
    uint64_t spare = MIN(most - least, (available - needed) / SPARE_DIVISOR);
    return allocate(fd, reserved, least + spare) == 0 ? 0 : allocate(fd, reserved, least);
}

int aof_file_sync(int fd) { return fdatasync(fd) == 0 ? 0 : errno; }

int aof_file_trim(int fd, uint64_t size) { return ftruncate(fd, (off_t)size) == 0 ? 0 : errno; }
