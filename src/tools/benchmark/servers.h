/* The servers to load: the target, or every primary of its cluster. */
#pragma once

#include <stdatomic.h>

#include "tools/benchmark/plan.h"

/* Three characters that make a hash tag, and the '}' that ends it, as they lie in memory. */
typedef uint32_t HashTag;

typedef struct {
    Buf name, id;
    Buf save, appendonly; /* its settings, if it `tells` them */
    bool tells;

    Endpoint endpoint; /* whose host is a number, so that any thread may dial it */
    Target target;
    char address[ADDRESS_HOST_BYTES];
    TlsClient tls;

    _Atomic HashTag *tags; /* one for each of its slots */
    size_t tag_count;
} Server;

typedef struct {
    Server **items;
    size_t count;
} Servers;

/* Connects to each once. Complains if it fails. They are to be freed either way. */
MUST_USE bool servers_find(const Plan *plan, Servers *servers);
void servers_free(Servers *servers);

/* Has another of the server's slots stand in for one that has left. Safe from any thread. */
void servers_give_up_slot(const Server *server, unsigned slot);
