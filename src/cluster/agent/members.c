/* Who belongs to the cluster, and where and under what names each is found. */
#include "base/mem.h"
#include "cluster/agent/private.h"

enum { REFUSAL_LOG_PERIOD_MS = 10000 };

static bool same_address(const NodeAddress *a, const NodeAddress *b) {
    return a->tcp_port == b->tcp_port && a->tls_port == b->tls_port && a->bus_port == b->bus_port &&
           strcmp(a->ip, b->ip) == 0;
}

/* ---- Families */

static bool is_foreign(Family family) { return family == FAMILY_REDIS || family == FAMILY_VALKEY; }

static Family find_company(const Agent *agent, const ClusterNode *except) {
    NODES_EACH (node, &agent->view.nodes)
        if (node != except && is_foreign(node->family)) return node->family;
    return FAMILY_UNKNOWN;
}

void members_set_family(Agent *agent, ClusterNode *node, Family family) {
    if (node->family == family) return;
    bool matters = is_foreign(node->family) || is_foreign(family);
    node->family = family;
    if (matters) agent->company = find_company(agent, NULL);
}

static const char *name_of(Family family) { return family == FAMILY_REDIS ? "Redis" : "Valkey"; }

bool members_admit(Agent *agent, const Packet *packet, const ClusterNode *sender) {
    /* A Shrike node that is not a member yet brings its own cluster along. */
    Family brought = packet->family == FAMILY_SHRIKE && !sender ? packet->company : packet->family;
    if (!is_foreign(brought) || !is_foreign(agent->company) || brought == agent->company ||
        !is_foreign(find_company(agent, sender)))
        return true;
    if (!throttle_allows(&agent->refusals, agent->now_ms, REFUSAL_LOG_PERIOD_MS)) return false;
    agent_log(agent, LEVEL_WARNING,
              "Refusing node %s: it would bring %s into a cluster that has %s nodes, and the two "
              "misread each other's packets. Remove every node of one kind before adding the other",
              packet->sender.text, name_of(brought), name_of(agent->company));
    return false;
}

/* ---- Coming and going */

static ClusterNode *add(Agent *agent, NodeId id, const NodeAddress *address, unsigned flags) {
    ClusterNode *node = view_add(&agent->view, id, flags);
    node->address = *address;
    peer_of(node)->created_ms = agent->now_ms;
    return node;
}

void members_begin_handshake(Agent *agent, const NodeAddress *address, unsigned flags) {
    NODES_EACH (node, &agent->view.nodes) {
        if (!node_is(node, NODE_HANDSHAKE) || !same_address(&node->address, address)) continue;
        node->flags |= flags;
        return;
    }
    if (agent->view.nodes.count >= VIEW_MAX_NODES) return;
    pings_tend(agent, add(agent, agent_random_id(agent), address, NODE_HANDSHAKE | flags));
}

void members_remove(Agent *agent, ClusterNode *node) {
    if (node == agent->handover.successor) handover_end(agent);
    if (!node_is(node, NODE_HANDSHAKE)) agent_changed(agent);
    links_close(agent, node->outbound);
    links_close(agent, node->inbound);
    members_set_family(agent, node, FAMILY_UNKNOWN);
    view_remove(&agent->view, node);
}

static Banned *find_ban(const Agent *agent, Str id) {
    for (size_t i = 0; i < agent->banned_count; i++)
        if (str_equal(node_id_str(&agent->banned[i].id), id)) return &agent->banned[i];
    return NULL;
}

bool members_is_banned(const Agent *agent, Str id) { return find_ban(agent, id); }

void members_ban(Agent *agent, ClusterNode *node, uint64_t seconds) {
    Banned *ban = find_ban(agent, node_id_str(&node->id));
    if (!ban) {
        agent->banned = mem_resize_array(agent->banned, agent->banned_count + 1, sizeof *ban);
        ban = &agent->banned[agent->banned_count++];
    }
    int64_t duration_ms = (int64_t)MIN(seconds, AGENT_FOREVER_MS / 1000) * 1000;
    *ban = (Banned){node->id, agent->now_ms + duration_ms};
    members_remove(agent, node);
}

void members_tick(Agent *agent) {
    for (size_t i = agent->banned_count; i--;)
        if (agent->banned[i].until_ms <= agent->now_ms)
            agent->banned[i] = agent->banned[--agent->banned_count];
    NODES_EACH (node, &agent->view.nodes) {
        if (!node_is(node, NODE_HANDSHAKE) ||
            agent->now_ms - peer_of(node)->created_ms <= agent_patience_ms(agent))
            continue;
        agent_log(agent, LEVEL_NOTICE, "The handshake with %s:%d has timed out", node->address.ip,
                  node->address.bus_port);
        members_remove(agent, node);
    }
}

/* ---- Addresses and names */

static void note_change(Agent *agent, const ClusterNode *node) {
    agent_changed(agent);
    agent->has_news |= node == agent->view.myself;
}

void members_move(Agent *agent, ClusterNode *node, const NodeAddress *address) {
    if (same_address(&node->address, address) && !node_is(node, NODE_NO_ADDRESS)) return;
    if (node->address.bus_port != address->bus_port || strcmp(node->address.ip, address->ip) != 0) {
        links_close(agent, node->outbound);
        if (node != agent->view.myself)
            agent_log(agent, LEVEL_NOTICE, "Node %s is now at %s:%d", node->id.text, address->ip,
                      address->bus_port);
    }
    node->address = *address;
    node->flags &= ~NODE_NO_ADDRESS;
    note_change(agent, node);
    if (node == agent->view.myself->primary) HOST(agent, follow, node);
}

static bool set_name(char name[NODE_MAX_NAME_LEN + 1], Str text) {
    char checked[NODE_MAX_NAME_LEN + 1];
    node_name_parse(checked, text);
    if (strcmp(name, checked) == 0) return false;
    memcpy(name, checked, strlen(checked) + 1);
    return true;
}

void members_set_profile(Agent *agent, ClusterNode *node, const Profile *profile) {
    if (set_name(node->hostname, profile->hostname)) note_change(agent, node);
    if (set_name(node->human_name, profile->human_name)) note_change(agent, node);
    const ClientAddress *old = &node->for_clients, *given = &profile->for_clients;
    if (old->tcp_port == given->tcp_port && old->tls_port == given->tls_port &&
        strcmp(old->ipv4, given->ipv4) == 0 && strcmp(old->ipv6, given->ipv6) == 0)
        return;
    node->for_clients = *given;
    agent->has_news |= node == agent->view.myself;
}

void members_set_no_failover(Agent *agent, ClusterNode *node, bool never_fails_over) {
    if (node_is(node, NODE_NO_FAILOVER) == never_fails_over) return;
    node->flags ^= NODE_NO_FAILOVER;
    note_change(agent, node);
}

/* ---- Gossip */

static void hear_rumour(Agent *agent, ClusterNode *sender, const Rumour *rumour) {
    ClusterNode *node = view_find(&agent->view, node_id_str(&rumour->id));
    bool has_address = *rumour->address.ip && !(rumour->flags & NODE_NO_ADDRESS);
    if (!node) {
        if (!has_address || members_is_banned(agent, node_id_str(&rumour->id)) ||
            agent->view.nodes.count >= VIEW_MAX_NODES)
            return;
        unsigned role = rumour->flags & NODE_REPLICA ? NODE_REPLICA : NODE_PRIMARY;
        add(agent, rumour->id, &rumour->address, role);
        agent_changed(agent);
        return;
    }
    if (node == sender || node_is(node, NODE_MYSELF | NODE_HANDSHAKE)) return;
    health_hear_rumour(agent, sender, node, rumour);
    /* The sender reaches a node that this one does not, so its address for it is the better. */
    if (has_address && !node_is_healthy(node) && !node->inbound &&
        !(rumour->flags & (NODE_SUSPECTED | NODE_FAILED)))
        members_move(agent, node, &rumour->address);
}

void members_hear_gossip(Agent *agent, ClusterNode *sender, const Packet *packet) {
    for (size_t i = 0; i < packet->rumour_count; i++) {
        Rumour rumour = packet_rumour(packet, i);
        hear_rumour(agent, sender, &rumour);
    }
    const ClusterNode *myself = agent->view.myself;
    Ban ban;
    for (Str rest = packet->extensions; packet_next_ban(&rest, &ban);) {
        ClusterNode *node = view_find(&agent->view, node_id_str(&ban.id));
        if (node && node != sender && node != myself && node != myself->primary)
            members_ban(agent, node, ban.seconds_left);
    }
}
