/* A client that tracks keys: what it has asked for, and the messages that it is sent. */
#pragma once

#include "exec/client.h"

typedef enum {
    TRACK_BCAST = 1 << 0,  /* it hears of all keys with its prefixes, and not of those it read */
    TRACK_OPTIN = 1 << 1,  /* only reads in MODE_CACHING count */
    TRACK_OPTOUT = 1 << 2, /* only the others do */
    TRACK_NOLOOP = 1 << 3, /* it does not hear of its own changes */
} TrackOption;

typedef struct Tracker {
    Client *client;
    unsigned options;
    uint64_t redirect_id; /* of the client that hears in its place, or 0 */
    bool is_redirect_broken;
    struct Reader *reader; /* in the table of reads; NULL while it has no need of one */
    Chain prefixes;        /* its seats among the broadcasts */
    Link listed;
} Tracker;

/* As CLIENT reports it, also for a client that has no tracker. */
static inline int64_t tracker_redirection(const Tracker *tracker) {
    return tracker ? (int64_t)tracker->redirect_id : -1;
}

/* `writer_id` is that of the client that made a change, or 0 if it was the server or several. */
static inline bool tracker_ignores(const Tracker *tracker, uint64_t writer_id) {
    return tracker->options & TRACK_NOLOOP && tracker->client->id == writer_id;
}

/* Begins an invalidation, which the caller must end by writing an array of keys to the result.
 * Returns NULL if there is nobody who could hear it. */
Output *tracker_begin_invalidation(Tracker *tracker);

void tracker_invalidate(Tracker *tracker, Str key);
void tracker_invalidate_all(Tracker *tracker);
