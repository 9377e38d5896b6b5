/* Which connections become clients. Every listener's connections pass here, so that protected mode
 * and maxclients hold for all of them. */
#pragma once

#include "event/loop.h"
#include "net/address.h"

/* Declares maxclients, protected-mode and the counts of connections. */
void admission_register(void);

/* Makes room for maxclients in the process and in the loop, or lowers it to what fits.
 * Logs the cause of a failure. */
MUST_USE bool admission_start(Loop *loop);

/* Sets so many more descriptors aside for connections that are not clients'. It lowers maxclients
 * if the process cannot have both. */
void admission_reserve(int count);
/* Whether that would leave room for the present clients, and one more. */
bool admission_can_reserve(int count);

/* Whether protected mode keeps this peer out. */
bool admission_is_protected_from(const Address *peer);

/* Whether the free places are those of closed clients, whose descriptors will soon be free too. */
bool admission_must_wait(void);

/* Makes a client of a new connection, or tells it why not and closes it. */
void admission_accept(int fd, const Address *peer, bool is_tls);
