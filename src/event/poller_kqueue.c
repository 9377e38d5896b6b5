/* The back end for macOS and the BSDs, where reading and writing are separate filters. */
#include "event/poller.h"

#ifdef POLLER_KQUEUE

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/types.h>
#include <unistd.h>

#include <sys/event.h>

#include "base/mem.h"

struct Poller {
    int fd;
    struct kevent fired[POLLER_BATCH];
};

static const struct {
    LoopEvent event;
    int id;
} filters[] = {{LOOP_READABLE, EVFILT_READ}, {LOOP_WRITABLE, EVFILT_WRITE}};

const char poller_name[] = "kqueue";
const int poller_max_capacity = INT_MAX;

Poller *poller_create(void) {
    int fd = kqueue();
    if (fd < 0) return NULL;
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    Poller *poller = mem_alloc(sizeof *poller);
    poller->fd = fd;
    return poller;
}

void poller_destroy(Poller *poller) {
    close(poller->fd);
    mem_free(poller);
}

bool poller_change(Poller *poller, int fd, unsigned before, unsigned after) {
    struct kevent changes[COUNT_OF(filters)];
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        if (!((before ^ after) & filters[i].event)) continue;
        struct kevent *change = &changes[count++];
        EV_SET(change, fd, filters[i].id, after & filters[i].event ? EV_ADD : EV_DELETE, 0, 0, 0);
    }
    return kevent(poller->fd, changes, count, NULL, 0, NULL) == 0;
}

int poller_wait(Poller *poller, int timeout_ms, void (*release)(void),
                Ready ready[static POLLER_BATCH]) {
    if (release) release();
    struct timespec timeout;
    int fired_count = kevent(poller->fd, NULL, 0, poller->fired, POLLER_BATCH,
                             poller_timespec(timeout_ms, &timeout));
    if (fired_count < 0 && errno != EINTR) panic("kevent: %s", strerror(errno));

    /* The kernel gives the filters in any order, so take all the reads before the writes. */
    int count = 0;
    for (size_t f = 0; f < COUNT_OF(filters); f++)
        for (int i = 0; i < fired_count; i++)
            if ((int)poller->fired[i].filter == filters[f].id)
                ready[count++] = (Ready){(int)poller->fired[i].ident, filters[f].event};
    return count;
}

#endif
