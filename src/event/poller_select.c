/* The back end of last resort, which any POSIX system has. */
#include "event/poller.h"

#ifdef POLLER_SELECT

#include <errno.h>
#include <fcntl.h>
#include <sys/select.h>

#include "base/mem.h"

struct Poller {
    fd_set reading, writing;
    int end; /* one more than the highest descriptor ever watched */
};

const char poller_name[] = "select";
/* Within one batch, or else busy low descriptors would starve the high ones. */
const int poller_max_capacity = MIN(FD_SETSIZE, POLLER_BATCH); // NOLINT(bugprone-branch-clone)

Poller *poller_create(void) {
    Poller *poller = mem_zalloc(sizeof *poller);
    FD_ZERO(&poller->reading);
    FD_ZERO(&poller->writing);
    return poller;
}

void poller_destroy(Poller *poller) { mem_free(poller); }

static void set_member(fd_set *set, int fd, bool is_member) {
    if (is_member) FD_SET(fd, set);
    else FD_CLR(fd, set);
}

bool poller_change(Poller *poller, int fd, unsigned before, unsigned after) {
    /* Refuse a closed descriptor now, since it would make every wait fail. */
    if (!before && fcntl(fd, F_GETFD) < 0) return false;
    set_member(&poller->reading, fd, after & LOOP_READABLE);
    set_member(&poller->writing, fd, after & LOOP_WRITABLE);
    poller->end = MAX(poller->end, fd + 1);
    return true;
}

int poller_wait(Poller *poller, int timeout_ms, void (*release)(void),
                Ready ready[static POLLER_BATCH]) {
    fd_set readable = poller->reading, writable = poller->writing;
    int end = poller->end;
    if (release) release();
    struct timespec timeout;
    int result =
        pselect(end, &readable, &writable, NULL, poller_timespec(timeout_ms, &timeout), NULL);
    /* Another thread may have closed a descriptor since the sets were copied. */
    if (result < 0 && errno != EINTR && !(errno == EBADF && release))
        panic("pselect: %s", strerror(errno));

    int count = 0;
    for (int fd = 0; result > 0 && fd < end; fd++) {
        unsigned events = (FD_ISSET(fd, &readable) ? LOOP_READABLE : 0) |
                          (FD_ISSET(fd, &writable) ? LOOP_WRITABLE : 0);
        if (events) ready[count++] = (Ready){fd, events};
    }
    return count;
}

#endif
