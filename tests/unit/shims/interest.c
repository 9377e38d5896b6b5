/* The set of descriptors behind both shims. */
#include "interest.h"

#include <fcntl.h>

enum { MAX_DESCRIPTORS = 4096 };

static const struct timespec NO_WAIT = {0};

static struct pollfd entries[MAX_DESCRIPTORS];
static size_t entry_count, turn;

int interest_open(void) {
    entry_count = turn = 0;
    return open("/dev/null", O_RDONLY);
}

struct pollfd *interest_of(uintptr_t fd) {
    if (fcntl((int)fd, F_GETFD) < 0) return NULL;
    ASSERT(fd < MAX_DESCRIPTORS);
    while (entry_count <= fd) entries[entry_count++] = (struct pollfd){0};
    return &entries[fd];
}

int interest_wait(const struct timespec *timeout, bool keep_found) {
    static short kept[MAX_DESCRIPTORS];
    for (size_t fd = 0; fd < entry_count; fd++) {
        /* poll reports a hang-up even if no event is wanted, unless the descriptor is negative. */
        entries[fd].fd = entries[fd].events ? (int)fd : -1;
        kept[fd] = (short)(keep_found ? entries[fd].revents : 0);
        if (kept[fd]) timeout = &NO_WAIT;
    }
    if (ppoll(entries, entry_count, timeout, NULL) < 0) return -1;
    int found = 0;
    for (size_t fd = 0; fd < entry_count; fd++) {
        entries[fd].revents = (short)(entries[fd].revents | kept[fd]);
        found += entries[fd].revents != 0;
    }
    return found;
}

struct pollfd *interest_next_ready(void) {
    for (size_t tried = 0; tried < entry_count; tried++, turn = (turn + 1) % entry_count)
        if (entries[turn].revents) return &entries[turn];
    return NULL;
}
