/* What receiving and sending have in common, with TLS and without. */
#pragma once

#include <errno.h>

#include "base/core.h"

typedef enum { IO_DONE, IO_BLOCKED, IO_ENDED, IO_FAILED } IoResult;

/* Room lent for receiving, which shrinks as it is used. */
typedef struct {
    char *at;
    size_t len;
} Room;

/* What errno means after a call on a non-blocking socket. */
static inline IoResult io_failure(void) {
    return errno == EAGAIN || errno == EINTR ? IO_BLOCKED : IO_FAILED;
}
