/* A client that stands in for a module, for the length of one command that it calls. It has no
 * socket and counts as closed, so nothing sends to it or closes it. Its reply is captured. */
#pragma once

#include "exec/client.h"
#include "module/context.h"

typedef struct {
    Client client;
    Capture capture;
    Buf uncounted;
    Link idle;
} StandIn;

/* It has the context's database, and no ACL rule holds it back. */
StandIn *stand_in_take(const RedisModuleCtx *ctx, bool resp3);
/* Undoes whatever a command has done to the connection. */
void stand_in_reset(StandIn *stand_in);
void stand_in_put_back(StandIn *stand_in);
