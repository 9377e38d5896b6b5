/* `io-threads`: how many I/O threads are at work, and which client's socket each of them has. */
#pragma once

#include "exec/client.h"

void threads_register(void);
/* Logs the cause of a failure. */
MUST_USE bool threads_start(Loop *loop);

/* Gives the client's socket to a thread, or asks for it back, if it is not where it belongs. */
void threads_place(Client *client);

/* For a command that needs the socket itself, and keeps it on the executor for good. If this
 * returns false the handler must return, and is run again once the socket is there. */
MUST_USE bool threads_claim_socket(Call *call);
