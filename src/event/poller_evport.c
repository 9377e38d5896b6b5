/* The back end for Solaris and illumos: event ports.
 *
 * Retrieving a descriptor's event ends its association with the port. It is renewed just before the
 * next wait: any sooner, and the port would report what the handlers were about to consume. */
#include "event/poller.h"

#ifdef POLLER_EVPORT

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <port.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/mem.h"

struct Poller {
    int fd;
    Buf wanted; /* a mask of events for each descriptor */
    uint_t fired_count;
    port_event_t fired[POLLER_BATCH];
};

const char poller_name[] = "evport";
const int poller_max_capacity = INT_MAX;

Poller *poller_create(void) {
    int fd = port_create();
    if (fd < 0) return NULL;
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    Poller *poller = mem_zalloc(sizeof *poller);
    poller->fd = fd;
    return poller;
}

void poller_destroy(Poller *poller) {
    close(poller->fd);
    buf_free(&poller->wanted);
    mem_free(poller);
}

static bool associate(const Poller *poller, int fd, unsigned events) {
    int flags = (events & LOOP_READABLE ? POLLIN : 0) | (events & LOOP_WRITABLE ? POLLOUT : 0);
    return port_associate(poller->fd, PORT_SOURCE_FD, (uintptr_t)fd, flags, NULL) == 0;
}

bool poller_change(Poller *poller, int fd, UNUSED unsigned before, unsigned after) {
    /* Dissociating fails, harmlessly, if the descriptor has just fired. */
    if (!after) port_dissociate(poller->fd, PORT_SOURCE_FD, (uintptr_t)fd);
    else if (!associate(poller, fd, after)) return false;
    while (poller->wanted.len <= (size_t)fd) buf_append_char(&poller->wanted, 0);
    poller->wanted.ptr[fd] = (char)after;
    return true;
}

static void renew_fired(const Poller *poller) {
    for (uint_t i = 0; i < poller->fired_count; i++) {
        int fd = (int)poller->fired[i].portev_object;
        unsigned wanted = (unsigned char)poller->wanted.ptr[fd];
        if (wanted && !associate(poller, fd, wanted)) panic("port_associate: %s", strerror(errno));
    }
}

int poller_wait(Poller *poller, int timeout_ms, void (*release)(void),
                Ready ready[static POLLER_BATCH]) {
    renew_fired(poller);
    if (release) release();

    /* A call that fails with ETIME or EINTR may have retrieved events, or may have left the count
     * as it was given. Only the first entry can tell which. */
    struct timespec timeout;
    uint_t count = 1;
    poller->fired[0].portev_source = 0;
    int result = port_getn(poller->fd, poller->fired, POLLER_BATCH, &count,
                           poller_timespec(timeout_ms, &timeout));
    if (result < 0 && errno != ETIME && errno != EINTR) panic("port_getn: %s", strerror(errno));
    poller->fired_count = poller->fired[0].portev_source == PORT_SOURCE_FD ? count : 0;

    for (uint_t i = 0; i < poller->fired_count; i++) {
        int fired = poller->fired[i].portev_events;
        ready[i].fd = (int)poller->fired[i].portev_object;
        ready[i].events = (fired & (POLLIN | POLLERR | POLLHUP) ? LOOP_READABLE : 0) |
                          (fired & (POLLOUT | POLLERR | POLLHUP) ? LOOP_WRITABLE : 0);
    }
    return (int)poller->fired_count;
}

#endif
