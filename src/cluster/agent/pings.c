/* Keeping in touch with each node: when to dial, to ping, and to give a link up. */
#include "cluster/agent/private.h"

enum { PING_SAMPLE = 5, MAX_REDIAL_MS = 1000 };

static void dial(Agent *agent, ClusterNode *node) {
    Peer *peer = peer_of(node);
    /* A node that cannot be dialled is as silent as one that does not answer. */
    if (!node->ping_sent_ms) node->ping_sent_ms = agent->now_ms;
    int64_t pause_ms = MIN(agent->settings.node_timeout_ms / 20, MAX_REDIAL_MS);
    if (node_is(node, NODE_NO_ADDRESS) || agent->now_ms - peer->dialled_ms < pause_ms) return;
    peer->dialled_ms = agent->now_ms;
    links_dial(agent, node);
}

/* The fault may be the connection's, so a new one is tried before the node is suspected. */
static bool seems_broken(const Agent *agent, const ClusterNode *node) {
    if (!node->ping_sent_ms) return false;
    int64_t now_ms = agent->now_ms, waited_ms = now_ms - node->ping_sent_ms;
    if (now_ms - node->outbound->created_ms <= agent_patience_ms(agent)) return false;
    int64_t silent_ms = MIN(waited_ms, now_ms - peer_of(node)->heard_ms);
    return silent_ms > agent->settings.node_timeout_ms / 2 ||
           waited_ms > 2 * agent_patience_ms(agent);
}

static bool may_ping(const ClusterNode *node) {
    return node_is_connected(node) && !node->ping_sent_ms;
}

/* Published messages would pile up on it for as long as the node hangs. */
static bool is_deserted(const Agent *agent, const ClusterNode *node) {
    return node->inbound && !node_is_healthy(node) &&
           agent->now_ms - peer_of(node)->heard_ms > agent_patience_ms(agent);
}

void pings_tend(Agent *agent, ClusterNode *node) {
    if (node == agent->view.myself) return;
    if (is_deserted(agent, node)) links_close(agent, node->inbound);
    if (node->outbound && seems_broken(agent, node)) links_close(agent, node->outbound);
    if (!node->outbound) dial(agent, node);
    else if (agent->now_ms - node->pong_received_ms > agent->settings.ping_interval_ms &&
             may_ping(node))
        send_ping(agent, node);
}

void pings_sample(Agent *agent) {
    const NodeList *nodes = &agent->view.nodes;
    ClusterNode *stalest = NULL;
    for (int i = 0; i < PING_SAMPLE; i++) {
        ClusterNode *node = nodes->items[HOST(agent, random) % nodes->count];
        if (may_ping(node) && (!stalest || node->pong_received_ms < stalest->pong_received_ms))
            stalest = node;
    }
    if (stalest) send_ping(agent, stalest);
}

void agent_link_opened(Agent *agent, BusLink *link) {
    agent_enter(agent);
    link->is_open = true;
    send_ping(agent, link->node);
}
