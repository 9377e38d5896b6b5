/* The bytes of a pipeline. They are laid out once, and only their placeholders are ever rewritten.
 *
 * A test's requests are numbered, and what a request holds depends on its number alone. So a seed
 * gives the same requests however they fall to connections, and all the connections of a thread
 * share one volley: one that could send only a part has it filled in again when it goes on. */
#pragma once

#include "tools/benchmark/servers.h"

#define VOLLEY_NUMBER "__rand_int__"
#define VOLLEY_TAG "{tag}"
#define VOLLEY_MAX_KEYSPACE INT64_C(1000000000000) /* the placeholder has room for 12 digits */

typedef struct {
    size_t *at; /* offsets in a request */
    size_t count;
} Places;

typedef struct {
    char *bytes;
    size_t request_bytes;
    Places numbers, tags;
    size_t key_number; /* which number is in the argument of the first tag, or SIZE_MAX */
    uint64_t seed, keyspace;
    bool is_sequential;
} Volley;

/* Some consecutive requests. */
typedef struct {
    uint64_t first;
    size_t count;
    HashTag *tags; /* one for each, if the volley has tags */
} Share;

/* For the main thread. */
void volley_init(Volley *volley, Str request, const Plan *plan, uint64_t seed);
void volley_free(Volley *volley);

/* Picks a slot of the server for each request. A key with the same number gets the same slot, so
 * that reads find what was written. */
void volley_choose_tags(const Volley *volley, Share share, const Server *server);

/* The result lasts until the next call. */
Str volley_fill(Volley *volley, Share share);
