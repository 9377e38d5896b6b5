/* What this node knows of the cluster: its members, and who serves each slot.
 *
 * Anyone may read it. Only the agent (cluster/agent/agent.h) changes it, and any call on the agent
 * may free a node. Times are Unix milliseconds, and 0 is never. */
#pragma once

#include "cluster/slot_bits.h"
#include "net/address.h"

enum {
    NODE_ID_LEN = 40,
    NODE_IP_BYTES = 46,
    NODE_MAX_NAME_LEN = 255, /* of a host name, or a name for people */
    BUS_PORT_OFFSET = 10000,
};

/* The values are those of the bus. */
typedef enum {
    NODE_PRIMARY = 1 << 0,
    NODE_REPLICA = 1 << 1,
    NODE_SUSPECTED = 1 << 2, /* PFAIL: this node has not heard from it in time */
    NODE_FAILED = 1 << 3,    /* FAIL: neither have most primaries */
    NODE_MYSELF = 1 << 4,
    NODE_HANDSHAKE = 1 << 5, /* it has not answered yet, and its id is made up */
    NODE_NO_ADDRESS = 1 << 6,
    NODE_MEET = 1 << 7,         /* it is to be greeted with MEET */
    NODE_HAD_REPLICAS = 1 << 8, /* so a spare replica may migrate to it */
    NODE_NO_FAILOVER = 1 << 9,
} NodeFlag;

/* Redis and Valkey give different meanings to the same parts of a packet. */
typedef enum { FAMILY_UNKNOWN, FAMILY_SHRIKE, FAMILY_REDIS, FAMILY_VALKEY } Family;

typedef struct {
    char text[NODE_ID_LEN + 1]; /* terminated, and empty for none */
} NodeId;

typedef struct {
    char ip[NODE_IP_BYTES]; /* terminated, and empty while unknown */
    int tcp_port, tls_port, bus_port;
} NodeAddress;

/* Where clients are to find a node, if not at its address. Each may be empty or 0. */
typedef struct {
    char ipv4[NODE_IP_BYTES], ipv6[NODE_IP_BYTES];
    int tcp_port, tls_port;
} ClientAddress;

typedef struct ClusterNode ClusterNode;

typedef struct {
    ClusterNode **items;
    size_t count, capacity;
} NodeList;

/* One connection of the bus. Two nodes have two: each dials the other, and pings on its own. */
typedef struct {
    void *socket;      /* the host's */
    ClusterNode *node; /* NULL for an inbound one, until a known node has spoken on it */
    bool is_inbound;
    bool is_open;
    int64_t created_ms;
} BusLink;

/* What each tick reads of every node comes first, and so shares a line of the cache. */
struct ClusterNode {
    unsigned flags; /* of NodeFlag */
    int slot_count;
    int64_t ping_sent_ms; /* of the ping that it has yet to answer */
    int64_t pong_received_ms;
    BusLink *outbound, *inbound;
    NodeList replicas;
    ClusterNode *primary; /* of a replica, if known */
    uint64_t config_epoch;
    int64_t offset; /* of replication, as it last told; not kept for this node itself */
    NodeId id, shard_id;
    Family family;
    NodeAddress address;
    ClientAddress for_clients;
    char hostname[NODE_MAX_NAME_LEN + 1], human_name[NODE_MAX_NAME_LEN + 1];
    SlotBits slots;
};

typedef struct {
    bool is_up; /* CLUSTER INFO's "ok" */
    ClusterNode *myself;
    NodeList nodes; /* all of them, in the order of their ids */
    uint64_t current_epoch, last_vote_epoch;
    ClusterNode *owner[SLOT_COUNT];
    ClusterNode *migrating_to[SLOT_COUNT], *importing_from[SLOT_COUNT];
    SlotBits opened; /* all slots that have either of those, and some that have had */
    /* Slots that their owner has stopped claiming. Clients are still sent there until another node
     * claims them, but they are neither saved nor told to others as that owner's. */
    SlotBits disowned;
} ClusterView;

static inline bool node_is(const ClusterNode *node, unsigned any_of_flags) {
    return node->flags & any_of_flags;
}

/* The node's primary if it has one, and otherwise the node. */
static inline const ClusterNode *node_leader(const ClusterNode *node) {
    return node->primary ? node->primary : node;
}

/* The epoch that it shows: a replica's is its primary's. */
static inline uint64_t node_epoch(const ClusterNode *node) {
    return node_leader(node)->config_epoch;
}

static inline int node_port(const ClusterNode *node, bool is_tls) {
    return is_tls ? node->address.tls_port : node->address.tcp_port;
}

/* Whether it is a primary with slots. These vote, and their number is the cluster's size. */
static inline bool node_is_voter(const ClusterNode *node) {
    return node_is(node, NODE_PRIMARY) && node->slot_count > 0;
}

static inline bool node_is_connected(const ClusterNode *node) {
    return node->outbound && node->outbound->is_open;
}

/* NULL if no node has this id. */
ClusterNode *view_find(const ClusterView *view, Str id);

typedef struct {
    int voters, reachable_voters;
    int slots_assigned, slots_suspected, slots_failed;
} Census;

Census view_census(const ClusterView *view);
