/* The processes in which scripts are debugged, so that their changes are thrown away with them.
 *
 * A child has one client's socket and nothing else of the server's. In the server that client stays
 * parked and is neither read nor written to. Closing it ends the child, and the reverse. */
#pragma once

#include "exec/call.h"

void fork_register(void);

typedef enum { FORK_FAILED, FORK_IN_SERVER, FORK_IN_CHILD } ForkResult;

/* A failure has been answered. */
ForkResult fork_for(Call *call);

/* These two are for a child, which must never return to the loop. */
bool fork_is_orphan(void);
_Noreturn void fork_exit(Client *client);

/* Ends every child, and waits for that. */
void fork_stop(void);
