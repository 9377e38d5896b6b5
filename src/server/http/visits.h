/* The HTTP port's connections. Each carries one request, and has a few seconds for all of it. */
#pragma once

#include "event/loop.h"
#include "server/http/exchange.h"

/* `answer` may be called in any pass that handles files, even amid a load or a slow script. Logs
 * the cause of a failure. */
MUST_USE bool visits_start(Loop *loop, void (*answer)(Exchange *exchange));
bool visits_are_started(void);
/* Call after listener_stop. It need not have been started. */
void visits_stop(void);

/* An AcceptHandler. */
void visits_accept(int fd, const Address *peer, bool is_tls);
