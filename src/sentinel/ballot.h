/* Agreement between Sentinels: that a primary is down, and on who replaces it.
 *
 * A Sentinel has one vote for each service in each epoch. The vote is cast, which is to say shown
 * to a peer or counted, only once it has been saved, so no restart can lead to a second. */
#pragma once

#include "resp/response.h"
#include "sentinel/model.h"

MUST_USE bool ballot_parse_epoch(Str text, int64_t *epoch);
/* Raises the Sentinel's epoch towards this. Returns false if it is too far off for one step. */
MUST_USE bool ballot_reach_epoch(Service *service, int64_t epoch);

/* The service that a peer means by this address of a primary, or NULL. */
Service *ballot_find_service(Sentinel *sentinel, Str host, int64_t port);

/* What it tells a peer who asks. */
static inline bool ballot_sees_down(const Service *service) {
    return service->primary->down_since_ms && !sentinel_is_tilted(service->sentinel);
}

/* Promises this epoch's vote to the candidate, unless that or a later one is taken. */
void ballot_request(Service *service, const RunId *candidate, int64_t epoch);
/* Casts a promised vote, if it has been saved. */
void ballot_confirm(Service *service);
/* The latest vote. It is empty while it waits to be saved. */
Vote ballot_cast_vote(const Service *service);

/* Asks the peers for their opinions as that falls due, and decides whether the primary is
 * objectively down. */
void ballot_tend(Service *service);
/* Returns false if the reply is malformed. */
MUST_USE bool ballot_take_opinion(Instance *peer, const Response *reply);

/* Opens a new epoch for the failover, and votes for this Sentinel. */
void ballot_stand(Service *service);

typedef enum {
    BALLOT_OPEN,
    BALLOT_WON,
    BALLOT_LOST,
    BALLOT_SPLIT, /* nobody can win */
} BallotResult;

BallotResult ballot_count(const Service *service);

/* Of all the Sentinels that it has ever met for the service, itself included. */
static inline size_t ballot_majority(const Service *service) {
    return (service->peer_count + 1) / 2 + 1;
}

/* Keeps it from standing for this long, and a random time more, so that two seldom stand at once.
 */
void ballot_hold_back(Service *service, int64_t wait_ms);
