/* Event ports over poll. An association yields one event, and ends when that is retrieved. If the
 * descriptor is ready as it is associated, the event is queued there and then. */
#include <errno.h>

#include "interest.h"
#include "port.h"

int port_create(void) { return interest_open(); }

int port_associate(UNUSED int port, int source, uintptr_t object, int events, UNUSED void *user) {
    ASSERT(source == PORT_SOURCE_FD);
    struct pollfd *entry = interest_of(object);
    if (!entry) {
        errno = EBADFD;
        return -1;
    }
    *entry = (struct pollfd){.fd = (int)object, .events = (short)events};
    poll(entry, 1, 0);
    return 0;
}

int port_dissociate(UNUSED int port, int source, uintptr_t object) {
    ASSERT(source == PORT_SOURCE_FD);
    struct pollfd *entry = interest_of(object);
    if (!entry || !entry->events) {
        errno = entry ? ENOENT : EBADFD;
        return -1;
    }
    entry->events = entry->revents = 0;
    return 0;
}

/* A failure leaves `count` as it was given, which real kernels are known to do. */
int port_getn(UNUSED int port, port_event_t list[], uint_t max, uint_t *count,
              struct timespec *timeout) {
    ASSERT(*count == 1);
    int found = interest_wait(timeout, true);
    if (found == 0) errno = ETIME;
    if (found <= 0) return -1;

    *count = 0;
    for (struct pollfd *entry; *count < max && (entry = interest_next_ready());) {
        list[(*count)++] = (port_event_t){entry->revents, PORT_SOURCE_FD, entry->fd, NULL};
        entry->events = entry->revents = 0;
    }
    return 0;
}
