/* The window reads rather than maps, so that a failing disk gives an error and not a signal. */
#include "persist/aof/window.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { READ_BYTES = 128 * KIB };

bool aof_window_open(AofWindow *window, const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe must not hang it */
    if (fd < 0) return false;
    struct stat status;
    int cause = fstat(fd, &status) != 0 ? errno : 0;
    if (!cause && !S_ISREG(status.st_mode)) cause = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    if (cause) close(fd);
    else
        *window =
            (AofWindow){fd, (uint64_t)status.st_size, .modified_us = aof_modified_us(&status)};
    errno = cause;
    return !cause;
}

void aof_window_close(AofWindow *window) {
    close(window->fd);
    buf_free(&window->bytes);
}

static Str held_from(const AofWindow *window, uint64_t offset) {
    bool is_held = offset >= window->start && offset - window->start <= window->bytes.len;
    return is_held ? str_skip(buf_str(&window->bytes), offset - window->start) : STR("");
}

Str aof_window_view(AofWindow *window, uint64_t offset, uint64_t len) {
    uint64_t left = window->size - MIN(offset, window->size);
    Str held = held_from(window, offset);
    if (held.len >= MIN(len, left)) return held;

    Buf *bytes = &window->bytes;
    if (held.len > 0) memmove(bytes->ptr, held.ptr, held.len);
    bytes->len = held.len;
    window->start = offset;
    uint64_t wanted = MIN(MAX(len, held.len + READ_BYTES), left);
    while (bytes->len < wanted && !window->error) {
        size_t room = wanted - bytes->len;
        ssize_t got = pread(window->fd, buf_reserve(bytes, room), MIN(room, GIB),
                            (off_t)(offset + bytes->len));
        if (got > 0) bytes->len += (size_t)got;
        else if (got == 0 || errno != EINTR) window->error = got ? errno : EIO;
    }
    if (window->error) window->size = MIN(window->size, offset + bytes->len);
    return buf_str(bytes);
}
