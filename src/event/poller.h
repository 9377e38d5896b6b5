/* What the loop needs from the kernel: level-triggered readiness of descriptors.
 * Private to this folder. Exactly one of the poller_*.c files implements it. */
#pragma once

#include <time.h>

#include "event/loop.h"

#if !defined(POLLER_EVPORT) && !defined(POLLER_EPOLL) && !defined(POLLER_KQUEUE) &&                \
    !defined(POLLER_SELECT)
#if __has_include(<port.h>)
#define POLLER_EVPORT
#elif __has_include(<sys/epoll.h>)
#define POLLER_EPOLL
#elif __has_include(<sys/event.h>)
#define POLLER_KQUEUE
#else
#define POLLER_SELECT
#endif
#endif

typedef struct Poller Poller;

typedef struct {
    int fd;
    unsigned events;
} Ready;

enum {
    POLLER_BATCH = 1024, /* the most that one wait reports; the rest are first in line next time */
    POLLER_FOREVER = -1,
};

extern const char poller_name[];
extern const int poller_max_capacity;

/* Returns NULL and sets errno on failure. */
Poller *poller_create(void);
void poller_destroy(Poller *poller);

/* Changes the events that are wanted of a descriptor. The two masks differ, and either one holds
 * the other. Sets errno on failure. */
bool poller_change(Poller *poller, int fd, unsigned before, unsigned after);

/* Returns how many entries it filled, which is 0 after a timeout or a signal. A descriptor may
 * have an entry for each event, and then the one for reading comes first. Once it has called
 * `release`, which may be NULL, another thread may call poller_change. */
int poller_wait(Poller *poller, int timeout_ms, void (*release)(void),
                Ready ready[static POLLER_BATCH]);

/* A timeout as kevent, port_getn and pselect take it. */
static inline struct timespec *poller_timespec(int timeout_ms, struct timespec *storage) {
    if (timeout_ms == POLLER_FOREVER) return NULL;
    *storage = (struct timespec){timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
    return storage;
}
