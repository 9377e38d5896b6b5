/* What both shims keep in place of a kernel: the poll(2) events wanted of each descriptor.
 * There is one such set, so only the newest queue or port works. */
#pragma once

#include <poll.h>
#include <time.h>

#include "base/core.h"

/* Empties the set, and returns a descriptor that stands for it. */
int interest_open(void);

/* A descriptor's entry, or NULL with errno set if the descriptor is not open. */
struct pollfd *interest_of(uintptr_t fd);

/* Fills in every `revents`, and returns as poll does. With `keep_found`, those that are set already
 * stay set, even if the descriptor is no longer ready. */
int interest_wait(const struct timespec *timeout, bool keep_found);

/* The next entry that the last wait found ready, or NULL. The caller clears `revents` as it reports
 * them. Entries take turns, as they do in a kernel's queue. */
struct pollfd *interest_next_ready(void);
