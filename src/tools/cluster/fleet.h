/* The nodes of a cluster, each with a connection and what it last said of itself. No node is taken
 * at its word about another, since their disagreements are what a check must find.
 *
 * Whatever fails here has said why. */
#pragma once

#include "base/number.h"
#include "cluster/view.h"
#include "tools/cluster/dialog.h"
#include "tools/session.h"

typedef struct {
    Session *session;
    const char *name; /* host:port */
    Family family;

    NodeId id, primary_id;
    bool is_primary;
    int bus_port, slot_count;
    uint64_t epoch;
    SlotBits slots, migrating, importing;

    /* Its picture of the cluster, in forms that are equal if two nodes agree. */
    Buf owners, roles;
    size_t known_count;
} Member;

typedef struct {
    const Target *target; /* how to reach any node, but for its address */
    int64_t timeout_ms;   /* of each wait */
    Member **members;     /* the one that the operator named comes first */
    size_t count;
    size_t unreachable_count, unreachable_primaries;
} Fleet;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared
#define MEMBERS_EACH(member, fleet)                                                                \
    for (Member **member##_at = (fleet)->members, *member;                                         \
         member##_at != (fleet)->members + (fleet)->count && (member = *member##_at, true);        \
         member##_at++)
// NOLINTEND(bugprone-macro-parentheses)

/* Adds the node at "host:port". NULL if it cannot be reached, or is no cluster's. */
Member *fleet_add(Fleet *fleet, const char *address);
/* Adds that node, and those that it knows and that can be reached. */
MUST_USE bool fleet_load(Fleet *fleet, const char *address);
void fleet_free(Fleet *fleet);

/* NULL if there is none. */
Member *fleet_find(const Fleet *fleet, Str id);
size_t fleet_count_replicas(const Fleet *fleet, const Member *primary);

/* Fetches all that the member knows. The caller passes that to fleet_free_view. */
ClusterView *fleet_fetch_view(Member *member);
void fleet_free_view(ClusterView *view);

/* ---- Commands. An error reply is a failure, and gives NULL. */

const Response *fleet_accept(const Member *member, const Response *response);
/* Whether it is an error with these words in it. It may be NULL. */
bool fleet_is_refusal(const Response *response, const char *words);
#define MEMBER_CALL(member, ...) fleet_accept(member, SESSION_CALL((member)->session, __VA_ARGS__))
#define MEMBER_NEXT(member) fleet_accept(member, session_next((member)->session))

static inline Str fleet_id(const Member *member) { return str_from(member->id.text); }

/* ---- Waiting */

typedef enum { WAIT_OVER, WAIT_GOES_ON, WAIT_FAILED } WaitState;

/* Polls until the wait is over, for no longer than the fleet's timeout. `goal` completes the words
 * "Waiting for". */
MUST_USE bool fleet_wait(Fleet *fleet, const char *goal, WaitState (*poll)(Fleet *, void *),
                         void *context);

typedef enum {
    AGREE_ON_OWNERS = 1 << 0,
    AGREE_ON_ROLES = 1 << 1, /* of all the members, who therefore know one another */
    AGREE_IT_IS_UP = 1 << 2,
} Agreement;

/* Also brings the members up to date. `subjects` is a set of Agreement. */
MUST_USE bool fleet_await_agreement(Fleet *fleet, unsigned subjects);
bool fleet_agrees_on_owners(const Fleet *fleet);
