/* Running one client's command: the checks that come before every handler, and the accounting. */
#pragma once

#include "exec/call.h"

/* `call->command` is NULL for an unknown one. Returns false, having done nothing that the client
 * can see, if the command must be tried again later. */
MUST_USE bool dispatch(Call *call);

void dispatch_register(void);
