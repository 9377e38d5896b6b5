/* A client that waits in the stead of the log's or a primary's, and holds that replay back. */
#pragma once

#include "exec/blocking.h"

typedef struct Proxy Proxy;

/* Has it wait with the call's request, for a delegate and no keys. */
Proxy *proxy_begin(const Call *call, Wait wait);
Client *proxy_client(Proxy *proxy);

/* The first is for the end of its wait, and the second for any time after that. */
void proxy_end(Proxy *proxy);
void proxy_free(Proxy *proxy);
