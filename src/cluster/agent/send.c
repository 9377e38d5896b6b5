/* What the agent says: its header, its gossip, and published messages. */
#include "cluster/agent/private.h"

enum { MIN_RUMOURS = 3, MAX_KEPT_PACKET_BYTES = 256 * KIB };

Packet send_draft(Agent *agent, MessageType type) {
    const ClusterView *view = &agent->view;
    const ClusterNode *myself = view->myself;
    agent->drafted_slots = view_claims_of(view, node_leader(myself));
    Packet packet = {
        .type = type,
        .is_tls = agent->settings.is_tls,
        .sender = myself->id,
        .company = agent->company,
        .flags = myself->flags,
        .address = myself->address,
        .current_epoch = view->current_epoch,
        .config_epoch = node_epoch(myself),
        .slots = &agent->drafted_slots,
        .offset = HOST(agent, progress).offset,
        .is_up = view->is_up,
    };
    if (myself->primary) packet.primary = myself->primary->id;
    if (!agent->announces_ip) *packet.address.ip = '\0';
    return packet;
}

void send_to(Agent *agent, const ClusterNode *node, const Packet *packet) {
    BusLink *link = links_to(node);
    if (!link) return;
    packet_write(&agent->packet, packet);
    links_send(agent, link, packet->type);
}

void send_to_all(Agent *agent, const Packet *packet) {
    packet_write(&agent->packet, packet);
    NODES_EACH (node, &agent->view.nodes) {
        BusLink *link = links_to(node);
        if (link) links_send(agent, link, packet->type);
    }
}

void send_update(Agent *agent, BusLink *link, const ClusterNode *owner) {
    SlotBits claimed = view_claims_of(&agent->view, owner);
    Packet packet = send_draft(agent, MESSAGE_UPDATE);
    packet.subject = owner->id;
    packet.subject_epoch = owner->config_epoch;
    packet.subject_slots = &claimed;
    packet_write(&agent->packet, &packet);
    links_send(agent, link, MESSAGE_UPDATE);
}

/* ---- Heartbeats */

static void add_rumour(Agent *agent, const ClusterNode *node) {
    Rumour rumour = {node->id, node->flags, node->address, node->ping_sent_ms,
                     node->pong_received_ms};
    packet_add_rumour(&agent->packet, &rumour, agent->settings.is_tls);
}

static bool is_worth_telling(const ClusterNode *node) {
    return !node_is(node, NODE_MYSELF | NODE_HANDSHAKE | NODE_NO_ADDRESS) &&
           (node_is_connected(node) || node->slot_count);
}

/* A run of nodes from a random start, and all that are in trouble, so that reports of a failure
 * meet before they lapse. */
static void add_gossip(Agent *agent, const ClusterNode *receiver) {
    const NodeList *nodes = &agent->view.nodes;
    size_t wanted = MAX(nodes->count * agent->settings.gossip_percent / 100, MIN_RUMOURS);
    size_t start = HOST(agent, random) % nodes->count;
    for (size_t i = 0; i < nodes->count && wanted; i++) {
        const ClusterNode *node = nodes->items[(start + i) % nodes->count];
        if (node == receiver || !is_worth_telling(node) || health_is_alarming(node)) continue;
        add_rumour(agent, node);
        wanted--;
    }
    if (!agent->has_alarms) return;
    NODES_EACH (node, nodes)
        if (health_is_alarming(node)) add_rumour(agent, node);
}

static void add_extensions(Agent *agent, const BusLink *link) {
    const ClusterNode *myself = agent->view.myself;
    Profile profile = {str_from(myself->hostname), str_from(myself->human_name), myself->shard_id,
                       myself->for_clients};
    /* Only this connection tells the family: the node may have been restarted as another. */
    packet_add_profile(&agent->packet, &profile, circuit_of(link)->family);
    for (size_t i = 0; i < agent->banned_count; i++) {
        int64_t seconds_left = (agent->banned[i].until_ms - agent->now_ms) / 1000;
        if (seconds_left > 0)
            packet_add_ban(&agent->packet, &(Ban){agent->banned[i].id, seconds_left});
    }
}

void send_heartbeat(Agent *agent, BusLink *link, MessageType type) {
    const ClusterNode *receiver = link->node;
    Packet packet = send_draft(agent, type);
    packet.is_paused =
        receiver && receiver == agent->handover.successor && !HOST(agent, progress).is_pausing;
    packet_write(&agent->packet, &packet);
    /* It may yet be refused for its family, and Valkey would join the nodes that a MEET names. */
    if (!receiver || !node_is(receiver, NODE_HANDSHAKE)) add_gossip(agent, receiver);
    /* Redis before 7.0 drops a packet that has any. */
    if (circuit_of(link)->takes_extensions || (receiver && peer_of(receiver)->takes_extensions))
        add_extensions(agent, link);
    links_send(agent, link, type);
}

void send_ping(Agent *agent, ClusterNode *node) {
    if (!node->ping_sent_ms) node->ping_sent_ms = agent->now_ms;
    send_heartbeat(agent, node->outbound, node_is(node, NODE_MEET) ? MESSAGE_MEET : MESSAGE_PING);
}

void send_news(Agent *agent, const NodeList *nodes) {
    NODES_EACH (node, nodes) {
        BusLink *link = links_to(node);
        if (link) send_heartbeat(agent, link, MESSAGE_PONG);
    }
}

/* ---- Published messages */

/* To the nodes that take the packet's kind of header. Returns whether there are others. */
static bool publish(Agent *agent, const Packet *packet) {
    bool is_written = false, has_others = false;
    NODES_EACH (node, &agent->view.nodes) {
        BusLink *link = links_to(node);
        if (!link) continue;
        if (packet->type == MESSAGE_PUBLISH_SHARD && !node_shares_shard(node, agent->view.myself))
            continue;
        if (circuit_of(link)->takes_light_headers != packet->is_light) {
            has_others = true;
            continue;
        }
        if (!is_written) packet_write(&agent->packet, packet);
        is_written = true;
        links_send(agent, link, packet->type);
    }
    return has_others;
}

void agent_publish(Agent *agent, Str channel, Str message, bool is_sharded) {
    if (channel.len + message.len > PACKET_MAX_PUBLISHED_BYTES) {
        agent_log(agent, LEVEL_WARNING, "A published message is too long for the cluster bus");
        return;
    }
    Packet packet = send_draft(agent, is_sharded ? MESSAGE_PUBLISH_SHARD : MESSAGE_PUBLISH);
    packet.channel = channel;
    packet.message = message;
    packet.is_light = true;
    if (publish(agent, &packet)) {
        packet.is_light = false;
        publish(agent, &packet);
    }
    if (agent->packet.capacity > MAX_KEPT_PACKET_BYTES) buf_free(&agent->packet);
}
