/* Who is interested in which names: subscribers in channels, watchers and waiters in keys. Every
 * operation takes constant time, and its memory is the clients', not the data's. */
#pragma once

#include "base/chain.h"
#include "base/hash.h"
#include "types/index.h"

/* A name that has at least one seat. */
typedef struct {
    IndexNode node;
    Link listed;
    Chain seats; /* oldest first, linked by `in_topic` */
    size_t seat_count;
    int scope; /* such as a database's number: the same name in another scope is another topic */
    bool is_marked; /* these two are for the roster's user */
    uint8_t notes;
    Key key;
    char name[];
} Topic;

/* One owner's interest in one topic. */
typedef struct {
    IndexNode node;
    Topic *topic;
    void *owner;
    Link in_topic, in_owner;
} Seat;

/* A zeroed Roster is empty and ready, and an empty one owns no memory. */
typedef struct {
    Index topic_index, seat_index;
    Chain topics; /* linked by `listed` */
} Roster;

static inline size_t roster_topic_count(const Roster *roster) { return roster->topic_index.count; }

/* What a seat counts towards maxmemory-clients: as much as if nobody shared its name. */
static inline size_t roster_seat_bytes(Str name) { return sizeof(Seat) + sizeof(Topic) + name.len; }

/* Both return NULL if there is none. */
Topic *roster_find(const Roster *roster, int scope, Key key);
Seat *roster_find_seat(const Roster *roster, const Topic *topic, const void *owner);

/* `seats` is the owner's own chain, linked by `in_owner`. Returns NULL if it has that seat already.
 */
Seat *roster_join(Roster *roster, int scope, Key key, void *owner, Chain *seats);
/* Frees the seat, and the topic with its last. */
void roster_leave(Roster *roster, Seat *seat, Chain *seats);
void roster_leave_all(Roster *roster, Chain *seats);
