/* Between libmicrohttpd's view of a request and an Exchange. */
#pragma once

#include "server/http/exchange.h"

struct MHD_Connection;

/* Adds what the head says to the exchange, has it answered, and queues the answer. */
MUST_USE bool protocol_respond(struct MHD_Connection *connection, Exchange *exchange,
                               void (*answer)(Exchange *exchange));
