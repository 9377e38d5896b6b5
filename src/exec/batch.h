/* A batch of requests, from any number of clients, that are parsed, prefetched and run together. */
#pragma once

#include "exec/client.h"

typedef struct Batch Batch;

/* Declares its statistics. */
void batch_register(void);

Batch *batch_create(void);
void batch_free(Batch *batch);

/* Runs the complete requests in each client's input, in order, consuming them. A client that takes
 * too long is left with HALT_YIELDED, and one that is halted keeps the rest of its input. */
void batch_serve(Batch *batch, Client *const *clients, size_t count);

/* The same for entries of the log, with no limits and no turns, and with `perform` in the place of
 * dispatch. Stops at a command that is malformed or that `perform` fails, and leaves it in
 * `entries`. */
MUST_USE bool batch_replay(Batch *batch, Client *client, Str *entries, bool (*perform)(Call *call));

/* For a caller that runs a client's requests itself: parses and prefetches the next ones, which may
 * be none, and consumes no input. Fails if the very next is malformed. */
MUST_USE bool batch_load(Batch *batch, Client *client, size_t *count);
/* One of those, and where it ends in the input. */
Call batch_call(const Batch *batch, size_t index, const char **end);
