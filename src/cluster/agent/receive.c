/* What the agent hears: it frames packets, finds out who sent each, and hands it on.
 *
 * Anyone's PING is answered, but only a member is believed. A node becomes one when the operator or
 * its own MEET has led to a handshake with it, or when a member tells of it. */
#include "cluster/agent/private.h"

/* The address of the sender of a packet on an inbound link. */
static NodeAddress address_of_sender(const BusLink *link, const Packet *packet) {
    NodeAddress address = packet->address;
    if (!*address.ip) memcpy(address.ip, circuit_of(link)->peer_ip, sizeof address.ip);
    return address;
}

/* ---- Who is speaking */

/* Returns the new member, or NULL if the handshake was with a node that is one already. */
static ClusterNode *finish_handshake(Agent *agent, ClusterNode *node, ClusterNode *known,
                                     const Packet *packet) {
    if (known) {
        if (known != agent->view.myself && !node_is_connected(known)) {
            NodeAddress address = packet->address;
            if (!*address.ip) memcpy(address.ip, node->address.ip, sizeof address.ip);
            members_move(agent, known, &address);
        }
        if (known != agent->view.myself && !known->inbound) known->flags |= node->flags & NODE_MEET;
        members_remove(agent, node);
        return NULL;
    }
    view_rename(&agent->view, node, packet->sender);
    node->flags &= ~NODE_HANDSHAKE;
    agent_changed(agent);
    agent_log(agent, LEVEL_VERBOSE, "Handshake with node %s completed", node->id.text);
    return node;
}

static void lose_address(Agent *agent, ClusterNode *node, const Packet *packet) {
    agent_log(agent, LEVEL_NOTICE, "Node %s is no longer at %s:%d: node %s answers there",
              node->id.text, node->address.ip, node->address.bus_port, packet->sender.text);
    node->flags |= NODE_NO_ADDRESS;
    node->address = (NodeAddress){0};
    agent_changed(agent);
}

/* Returns the member that sent the packet, or NULL. It may close the link. */
static ClusterNode *identify(Agent *agent, BusLink *link, const Packet *packet) {
    ClusterNode *expected = link->node;
    bool is_handshake = expected && node_is(expected, NODE_HANDSHAKE);
    ClusterNode *sender = expected;
    if (!expected || is_handshake) {
        sender = view_find(&agent->view, node_id_str(&packet->sender));
    } else if (!node_id_equal(&expected->id, &packet->sender)) {
        if (!link->is_inbound) lose_address(agent, expected, packet);
        links_close(agent, link);
        return NULL;
    }
    if ((sender && node_is(sender, NODE_HANDSHAKE)) || !members_admit(agent, packet, sender)) {
        if (is_handshake) members_remove(agent, expected);
        else links_close(agent, link);
        return NULL;
    }
    if (is_handshake)
        return packet->type == MESSAGE_PONG ? finish_handshake(agent, expected, sender, packet)
                                            : NULL;
    if (sender == agent->view.myself) return NULL;
    if (sender && !expected) links_attach(agent, link, sender);
    return sender;
}

/* A stranger may have become a member since it spoke. Its next packet could not always tell: a
 * light one names no sender, and a long one is refused before it has been read. */
static void recognize(Agent *agent, BusLink *link) {
    ClusterNode *node = view_find(&agent->view, str_from(circuit_of(link)->speaker.text));
    if (node && !node_is(node, NODE_MYSELF | NODE_HANDSHAKE)) links_attach(agent, link, node);
}

/* ---- Heartbeats */

/* A node has no other way to know at which of its addresses the others reach it. */
static void learn_own_ip(Agent *agent, const BusLink *link, const Packet *packet) {
    NodeAddress address = agent->view.myself->address;
    const char *ip = circuit_of(link)->own_ip;
    bool is_known = agent->has_learned_ip && *address.ip;
    if (agent->announces_ip || !*ip || (is_known && packet->type != MESSAGE_MEET)) return;
    agent->has_learned_ip = true;
    memcpy(address.ip, ip, sizeof address.ip);
    members_move(agent, agent->view.myself, &address);
}

static void hear_stranger(Agent *agent, const BusLink *link, const Packet *packet) {
    if (packet->type != MESSAGE_MEET || node_id_equal(&packet->sender, &agent->view.myself->id))
        return;
    NodeAddress address = address_of_sender(link, packet);
    if (*address.ip) members_begin_handshake(agent, &address, 0);
}

static void hear_heartbeat(Agent *agent, BusLink *link, ClusterNode *sender, const Packet *packet) {
    /* On a link that this node has dialled, only the ports are news. */
    NodeAddress address = link->is_inbound ? address_of_sender(link, packet) : sender->address;
    address.tcp_port = packet->address.tcp_port;
    address.tls_port = packet->address.tls_port;
    if (*address.ip) members_move(agent, sender, &address);
    if (!link->is_inbound && packet->type == MESSAGE_PONG) health_hear_pong(agent, sender);
    members_set_no_failover(agent, sender, packet->flags & NODE_NO_FAILOVER);
    if (packet->extensions.len) members_set_profile(agent, sender, &packet->profile);
    claims_hear(agent, link, sender, packet);
    members_hear_gossip(agent, sender, packet);
}

/* ---- Any packet */

static void hear_header(Agent *agent, ClusterNode *sender, const Packet *packet) {
    if (packet->current_epoch > agent->view.current_epoch) {
        agent->view.current_epoch = packet->current_epoch;
        agent_changed(agent);
    }
    sender->offset = packet->offset;
    if (message_is_heartbeat(packet->type))
        peer_of(sender)->takes_extensions = packet->takes_extensions;
    members_set_family(agent, sender, packet->family);
    handover_observe(agent, sender, packet);
    election_observe(agent, packet);
}

static void hear_member(Agent *agent, BusLink *link, ClusterNode *sender, const Packet *packet) {
    agent->needs_verdict |= !peer_of(sender)->heard_ms;
    peer_of(sender)->heard_ms = agent->now_ms;
    if (!packet->is_light) hear_header(agent, sender, packet);
    switch (packet->type) {
    case MESSAGE_PING:
    case MESSAGE_PONG:
    case MESSAGE_MEET: hear_heartbeat(agent, link, sender, packet); break;
    case MESSAGE_FAIL: health_hear_failure(agent, sender, packet); break;
    case MESSAGE_UPDATE: claims_hear_update(agent, packet); break;
    case MESSAGE_VOTE: election_hear_vote(agent, sender, packet); break;
    case MESSAGE_VOTE_REQUEST:
        claims_hear(agent, link, sender, packet);
        votes_hear_request(agent, sender, packet);
        break;
    case MESSAGE_PAUSE:
        claims_hear(agent, link, sender, packet);
        handover_hear_request(agent, sender);
        break;
    case MESSAGE_PUBLISH:
    case MESSAGE_PUBLISH_SHARD:
        HOST(agent, deliver, packet->channel, packet->message,
             packet->type == MESSAGE_PUBLISH_SHARD);
        break;
    case MESSAGE_MODULE:
    case MESSAGE_TYPES: break;
    }
}

/* Returns whether this is the first that the link has told of it. */
static bool learn_dialect(Circuit *circuit, const Packet *packet) {
    if (!message_is_heartbeat(packet->type)) return false;
    bool is_first = circuit->family == FAMILY_UNKNOWN;
    circuit->speaker = packet->sender;
    circuit->family = packet->family;
    circuit->takes_extensions = packet->takes_extensions;
    circuit->takes_light_headers = packet->takes_light_headers;
    return is_first;
}

static void hear(Agent *agent, BusLink *link, const Packet *packet) {
    Circuit *circuit = circuit_of(link);
    ClusterNode *sender = link->node;
    if (!packet->is_light) sender = identify(agent, link, packet);
    else if (sender && node_is(sender, NODE_HANDSHAKE)) return;
    if (circuit->is_closing) return;

    bool is_first = learn_dialect(circuit, packet);
    bool wants_answer = packet->type == MESSAGE_PING || packet->type == MESSAGE_MEET;
    if (wants_answer) learn_own_ip(agent, link, packet);
    if (sender) hear_member(agent, link, sender, packet);
    else hear_stranger(agent, link, packet);
    /* The answer follows any UPDATE, so that a node that is behind knows it by then. A link's first
     * ping was sent before the dialect was known, and so may have left something out. */
    if (wants_answer || (is_first && !link->is_inbound)) send_heartbeat(agent, link, MESSAGE_PONG);
}

/* Handles the packet at the front if it is whole, and adds its size to `used`. Returns its fault.
 */
static const char *take_packet(Agent *agent, BusLink *link, Str input, size_t *used) {
    size_t size;
    if (input.len < PACKET_PREFIX_BYTES) return NULL;
    const char *fault = packet_measure(input.ptr, &size);
    if (fault) return fault;
    if (!link->node) recognize(agent, link);
    if (size > PACKET_MAX_PLAIN_BYTES && !link->node) return "it is too long for a stranger's";
    if (input.len < size) return NULL;
    Packet packet;
    if ((fault = packet_read(&packet, str_head(input, size), agent->settings.is_tls))) return fault;
    *used += size;
    if (packet.type == MESSAGE_TYPES) return NULL;
    agent->stats.received[packet.type]++;
    hear(agent, link, &packet);
    return NULL;
}

bool agent_receive(Agent *agent, BusLink *link, Str input, size_t *used) {
    agent_enter(agent);
    Circuit *circuit = agent->reading = circuit_of(link);
    const char *fault;
    size_t before;
    *used = 0;
    do {
        before = *used;
        fault = take_packet(agent, link, str_skip(input, before), used);
    } while (*used > before && !circuit->is_closing);
    agent->reading = NULL;

    if (fault)
        agent_log(agent, link->node ? LEVEL_WARNING : LEVEL_VERBOSE,
                  "Closing the cluster link with %s over a malformed packet: %s",
                  link->node ? link->node->address.ip : circuit->peer_ip, fault);
    bool stays_open = !fault && !circuit->is_closing;
    if (!stays_open) links_close(agent, link);
    agent_leave(agent);
    return stays_open;
}
