/* A view of a data file, which is quickest going forwards, and grows to hold the largest entry. */
#pragma once

#include <sys/stat.h>

#include "base/buf.h"

typedef struct {
    int fd;
    uint64_t size; /* of the file */
    int64_t modified_us;
    int error; /* the errno of a failed read, after which the file seems to end there */
    uint64_t start;
    Buf bytes;
} AofWindow;

static inline int64_t aof_modified_us(const struct stat *status) {
    return status->st_mtim.tv_sec * 1000000 + status->st_mtim.tv_nsec / 1000;
}

/* Sets errno on failure. Only a regular file will do. */
MUST_USE bool aof_window_open(AofWindow *window, const char *path);
void aof_window_close(AofWindow *window);

/* The bytes from `offset` on: at least `len` of them unless the file ends first, and often more.
 * They are good until the next call. */
Str aof_window_view(AofWindow *window, uint64_t offset, uint64_t len);
