/* A batch of requests, from any number of clients, that are parsed, prefetched and run together. */
#pragma once

#include "exec/client.h"

typedef struct Batch Batch;

Batch *batch_create(void);
void batch_free(Batch *batch);

/* Runs the complete requests in each client's input, in order, consuming them. A client that takes
 * too long is left with HALT_YIELDED, and one that is halted keeps the rest of its input. */
void batch_serve(Batch *batch, Client *const *clients, size_t count);

/* The same for entries of the log, with no limits and no turns, and with `perform` in the place of
 * dispatch. Stops at a command that is malformed or that `perform` fails, and leaves it in
 * `entries`. */
MUST_USE bool batch_replay(Batch *batch, Client *client, Str *entries, bool (*perform)(Call *call));
