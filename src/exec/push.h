/* Pushes: what a client is sent without having asked, such as messages and invalidations. */
#pragma once

#include "exec/client.h"

/* Where a whole push to the client is to be written. If its own command is running, the push
 * follows that reply, or the whole transaction's. Otherwise it leaves by the end of the pass. */
Output *push_output(Client *client);
