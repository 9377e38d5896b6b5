/* What the agent's files share. Each file calls only those that come before it here.
 *
 * Every input runs between agent_enter, which reads the clock, and agent_leave, which draws the
 * conclusions: whether the cluster is up, the next step of an election, and the request to save. */
#pragma once

#include <inttypes.h>

#include "base/chain.h"
#include "base/throttle.h"
#include "cluster/agent/agent.h"
#include "cluster/packet.h"
#include "cluster/view_edit.h"

/* A link, with what only the agent needs to know of it. */
typedef struct {
    BusLink link;
    Link in_agent;
    char peer_ip[NODE_IP_BYTES], own_ip[NODE_IP_BYTES]; /* of an inbound one */
    /* Of the process at the other end, once it has spoken. */
    NodeId speaker;
    Family family;
    bool takes_extensions, takes_light_headers;

    bool is_closing; /* it was closed while its packet was being handled */
    Buf held;        /* packets that wait for a save */
    size_t held_for_this_save;
} Circuit;

static inline Circuit *circuit_of(const BusLink *link) { return CONTAINER_OF(link, Circuit, link); }

typedef struct {
    NodeId id;
    int64_t until_ms;
} Banned;

/* This replica's bid for its primary's slots. Zeroed, there is none. */
typedef struct {
    int64_t start_ms; /* when votes are to be asked for, or were */
    uint64_t epoch;   /* 0 until they are */
    int rank, votes, attempts;
    bool is_contested; /* it may be lost already, so it is not waited out */
    bool has_said_too_old;
} Election;

/* A manual failover. Zeroed, there is none. */
typedef struct {
    int64_t deadline_ms;
    ClusterNode *successor;          /* on the primary, which has paused its writes */
    bool has_final_offset, is_ready; /* on the replica */
    int64_t final_offset;
} Handover;

struct Agent {
    const AgentSettings *given;
    AgentSettings settings; /* the same, with durations that are safe to multiply */
    const AgentHost *table;
    void *host;
    int64_t now_ms, ticked_ms;
    int64_t looped_ms; /* since when this node and its primary have followed each other */
    uint64_t ticks;
    bool had_stalled;
    bool announces_ip, has_learned_ip; /* since the start: the saved one may be out of date */

    Chain circuits;
    Circuit *reading;
    Buf packet;             /* the one being written */
    SlotBits drafted_slots; /* of the last draft */
    Buf refusal;
    AgentStats stats;

    struct {
        bool is_due, has_failed, has_vote_unwritten;
        /* Packets wait while a change to this node's own claims is unsaved. */
        bool has_claims_unwritten, has_claims_in_flight;
        int64_t begun_ms; /* of the save under way, or 0 */
        bool is_overdue;  /* packets wait for it no longer */
    } saving;
    bool has_news;      /* of itself, which every node is to be told */
    bool needs_verdict; /* on whether the cluster is up */
    int64_t serve_after_ms;
    int last_quorum;
    bool has_alarms; /* there may be nodes that every heartbeat must tell of */

    Family company; /* Redis or Valkey, if the cluster has such a node */
    Throttle refusals;
    Banned *banned;
    size_t banned_count;

    Election election;
    Handover handover;
    ClusterView view;
};

#define HOST(agent, function, ...) (agent)->table->function((agent)->host, ##__VA_ARGS__)

/* Long enough for a round trip, even if the node timeout is not. */
static inline int64_t agent_patience_ms(const Agent *agent) {
    return MAX(agent->settings.node_timeout_ms, 1000);
}

/* For the log: a node's id, and its name for people if it has one. */
#define NODE_FORMAT "%s%s%s"
#define NODE_ARG(node) (node)->id.text, *(node)->human_name ? " named " : "", (node)->human_name

/* Some 30 years. Longer durations are cut to this. */
#define AGENT_FOREVER_MS INT64_C(1000000000000)

/* ---- notes.c */

void agent_enter(Agent *agent);
PRINTF_LIKE(3) void agent_log(Agent *agent, LogLevel level, const char *format, ...);
NodeId agent_random_id(Agent *agent);
/* Something that nodes.conf holds has changed. */
void agent_changed(Agent *agent);
/* So has this node's own role, epoch or slots. All nodes are told, once that is saved. */
void agent_claims_changed(Agent *agent);

/* ---- links.c */

void links_dial(Agent *agent, ClusterNode *node);
/* Accepts NULL. */
void links_close(Agent *agent, BusLink *link);
void links_attach(Agent *agent, BusLink *inbound, ClusterNode *node);
/* An open link to the node, or NULL. */
BusLink *links_to(const ClusterNode *node);
/* Sends the packet that has been written. */
void links_send(Agent *agent, BusLink *link, MessageType type);
void links_note_save(Agent *agent);
void links_release(Agent *agent);

/* ---- send.c */

/* A packet with this node's header. */
Packet send_draft(Agent *agent, MessageType type);
void send_to(Agent *agent, const ClusterNode *node, const Packet *packet);
void send_to_all(Agent *agent, const Packet *packet);
void send_heartbeat(Agent *agent, BusLink *link, MessageType type);
void send_ping(Agent *agent, ClusterNode *node);
/* Tells these nodes how things stand, without asking for an answer. */
void send_news(Agent *agent, const NodeList *nodes);
void send_update(Agent *agent, BusLink *link, const ClusterNode *owner);

/* ---- pings.c */

/* Dials, redials and pings the node as is due. */
void pings_tend(Agent *agent, ClusterNode *node);
void pings_sample(Agent *agent);

/* ---- health.c */

/* Whether every heartbeat tells of the node. */
static inline bool health_is_alarming(const ClusterNode *node) {
    return node_is(node, NODE_SUSPECTED) || (node_is(node, NODE_FAILED) && node->slot_count);
}

void health_start(Agent *agent);
void health_tick(Agent *agent);
void health_hear_pong(Agent *agent, ClusterNode *node);
void health_hear_rumour(Agent *agent, ClusterNode *sender, ClusterNode *node, const Rumour *rumour);
void health_hear_failure(Agent *agent, const ClusterNode *sender, const Packet *packet);
void health_judge_cluster(Agent *agent);
int health_quorum(const Agent *agent);

/* ---- handover.c */

void handover_begin(Agent *agent, bool is_forced);
void handover_hear_request(Agent *agent, ClusterNode *replica);
void handover_observe(Agent *agent, const ClusterNode *sender, const Packet *packet);
void handover_tick(Agent *agent);
void handover_end(Agent *agent);

/* ---- members.c */

void members_begin_handshake(Agent *agent, const NodeAddress *address, unsigned flags);
void members_remove(Agent *agent, ClusterNode *node);
/* Removes it, and for a time neither takes it back from gossip nor lets others keep it. */
void members_ban(Agent *agent, ClusterNode *node, uint64_t seconds);
bool members_is_banned(const Agent *agent, Str id);
void members_move(Agent *agent, ClusterNode *node, const NodeAddress *address);
void members_set_profile(Agent *agent, ClusterNode *node, const Profile *profile);
void members_set_family(Agent *agent, ClusterNode *node, Family family);
void members_set_no_failover(Agent *agent, ClusterNode *node, bool never_fails_over);
/* False, with a warning, if the sender would bring Redis and Valkey together. */
bool members_admit(Agent *agent, const Packet *packet, const ClusterNode *sender);
void members_hear_gossip(Agent *agent, ClusterNode *sender, const Packet *packet);
void members_tick(Agent *agent);

/* ---- claims.c */

/* Takes in the role, epoch and slots of the packet's header, and corrects a sender that is behind.
 */
void claims_hear(Agent *agent, BusLink *link, ClusterNode *sender, const Packet *packet);
void claims_hear_update(Agent *agent, const Packet *packet);
/* A node that has one of the packet's slots in a later epoch, or NULL. */
const ClusterNode *claims_find_newer(const Agent *agent, const ClusterNode *sender,
                                     const Packet *packet);
/* `owner` may be NULL. */
void claims_assign(Agent *agent, int slot, ClusterNode *owner);
/* These change this node's own role and epoch. */
void claims_follow(Agent *agent, ClusterNode *primary);
void claims_lead(Agent *agent);
void claims_leave_loop(Agent *agent);
/* Keeps a new primary's keys outside its slots within clients' reach. `former` is the one that it
 * replaces, or NULL at a start. */
void claims_account_for_keys(Agent *agent, const ClusterNode *former);
void claims_succeed_primary(Agent *agent, uint64_t epoch);
bool claims_bump_epoch(Agent *agent);
/* Raises the current epoch past every other, and returns it. */
uint64_t claims_next_epoch(Agent *agent, bool is_for_election);

/* ---- election.c */

void election_advance(Agent *agent);
void election_observe(Agent *agent, const Packet *packet);
void election_hear_vote(Agent *agent, ClusterNode *voter, const Packet *packet);

/* ---- votes.c */

void votes_hear_request(Agent *agent, ClusterNode *candidate, const Packet *packet);
void votes_note_save(Agent *agent);
void votes_cast(Agent *agent, bool is_durable);

/* ---- spares.c */

void spares_tick(Agent *agent);

/* ---- agent.c, which receive.c and operator.c follow */

void agent_leave(Agent *agent);
