/* A batch of requests, from any number of clients, that are parsed, prefetched and run together. */
#pragma once

#include "exec/client.h"

typedef struct Batch Batch;

Batch *batch_create(void);
void batch_free(Batch *batch);

/* Runs the complete requests in each client's input, in order, consuming them. A client that takes
 * too long is left with HALT_YIELDED, and one that is halted keeps the rest of its input. */
void batch_serve(Batch *batch, Client *const *clients, size_t count);
