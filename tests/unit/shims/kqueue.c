/* kqueue over poll. Each filter is added, deleted and reported by itself, and is level-triggered.
 * The order of events is unspecified, so this takes the awkward one: writes before reads. */
#include <errno.h>

#include "interest.h"
#include "sys/event.h"

int kqueue(void) { return interest_open(); }

static bool apply(const struct kevent *change) {
    ASSERT(change->filter == EVFILT_READ || change->filter == EVFILT_WRITE);
    ASSERT(change->flags == EV_ADD || change->flags == EV_DELETE);
    struct pollfd *entry = interest_of(change->ident);
    if (!entry) return false;
    int event = change->filter == EVFILT_READ ? POLLIN : POLLOUT;
    if (change->flags == EV_DELETE && !(entry->events & event)) {
        errno = ENOENT;
        return false;
    }
    entry->events =
        (short)(change->flags == EV_ADD ? entry->events | event : entry->events & ~event);
    return true;
}

int kevent(UNUSED int queue, const struct kevent *changes, int change_count, struct kevent *events,
           int max_events, const struct timespec *timeout) {
    for (int i = 0; i < change_count; i++)
        if (!apply(&changes[i])) return -1;
    if (max_events == 0) return 0;
    if (interest_wait(timeout, false) < 0) return -1;

    int count = 0;
    for (struct pollfd *entry; count < max_events && (entry = interest_next_ready());) {
        unsigned short flags = entry->revents & (POLLHUP | POLLERR) ? EV_EOF : 0;
        int fired = flags ? entry->events : entry->revents;
        if (fired & POLLOUT) EV_SET(&events[count++], entry->fd, EVFILT_WRITE, flags, 0, 0, NULL);
        if (fired & POLLIN && count < max_events)
            EV_SET(&events[count++], entry->fd, EVFILT_READ, flags, 0, 0, NULL);
        entry->revents = 0;
    }
    return count;
}
