/* The back end for Linux. */
#include "event/poller.h"

#ifdef POLLER_EPOLL

#include <errno.h>
#include <limits.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/mem.h"

struct Poller {
    int fd;
    struct epoll_event fired[POLLER_BATCH];
};

const char poller_name[] = "epoll";
const int poller_max_capacity = INT_MAX;

Poller *poller_create(void) {
    int fd = epoll_create1(EPOLL_CLOEXEC);
    if (fd < 0) return NULL;
    Poller *poller = mem_alloc(sizeof *poller);
    poller->fd = fd;
    return poller;
}

void poller_destroy(Poller *poller) {
    close(poller->fd);
    mem_free(poller);
}

bool poller_change(Poller *poller, int fd, unsigned before, unsigned after) {
    struct epoll_event change = {
        .events = (after & LOOP_READABLE ? EPOLLIN : 0) | (after & LOOP_WRITABLE ? EPOLLOUT : 0),
        .data.fd = fd,
    };
    int operation = !before ? EPOLL_CTL_ADD : after ? EPOLL_CTL_MOD : EPOLL_CTL_DEL;
    return epoll_ctl(poller->fd, operation, fd, &change) == 0;
}

int poller_wait(Poller *poller, int timeout_ms, void (*release)(void),
                Ready ready[static POLLER_BATCH]) {
    if (release) release();
    int count = epoll_wait(poller->fd, poller->fired, POLLER_BATCH, timeout_ms);
    if (count < 0 && errno != EINTR) panic("epoll_wait: %s", strerror(errno));
    for (int i = 0; i < count; i++) {
        uint32_t fired = poller->fired[i].events;
        ready[i].fd = poller->fired[i].data.fd;
        ready[i].events = (fired & (EPOLLIN | EPOLLERR | EPOLLHUP) ? LOOP_READABLE : 0) |
                          (fired & (EPOLLOUT | EPOLLERR | EPOLLHUP) ? LOOP_WRITABLE : 0);
    }
    return MAX(count, 0);
}

#endif
