/* Which nodes have failed, and whether the cluster is up.
 *
 * A node that leaves a ping unanswered for the node timeout is suspected. Suspicions spread as
 * gossip, and a node that finds its own shared by most voters declares the failure to all. */
#include "cluster/agent/private.h"

enum {
    REPORT_LIFE_TIMEOUTS = 2,
    /* A failed voter that returns stays failed for so long, to let an election finish. */
    FAILURE_LIFE_TIMEOUTS = 2,
    MAX_CLOCK_SKEW_MS = 500,
    /* A primary that comes back waits to hear whether it has been replaced. */
    RESTART_WAIT_MS = 2000,
    MIN_REJOIN_WAIT_MS = 500,
    MAX_REJOIN_WAIT_MS = 5000,
};

static int majority_of(int voters) { return voters / 2 + 1; }

int health_quorum(const Agent *agent) { return majority_of(view_census(&agent->view).voters); }

static size_t count_reports(const Agent *agent, const ClusterNode *node) {
    Peer *peer = peer_of(node);
    int64_t oldest_ms = agent->now_ms - REPORT_LIFE_TIMEOUTS * agent->settings.node_timeout_ms;
    for (size_t i = peer->report_count; i--;)
        if (peer->reports[i].at_ms < oldest_ms || !node_is_voter(peer->reports[i].reporter))
            peer->reports[i] = peer->reports[--peer->report_count];
    return peer->report_count;
}

size_t agent_failure_reports(Agent *agent, const ClusterNode *node) {
    agent_enter(agent);
    return count_reports(agent, node);
}

static void mark_failed(Agent *agent, ClusterNode *node) {
    node->flags = (node->flags & ~NODE_SUSPECTED) | NODE_FAILED;
    peer_of(node)->failed_ms = agent->now_ms;
    agent->has_alarms = true;
    agent_changed(agent);
}

static void weigh_reports(Agent *agent, ClusterNode *node) {
    if (!node_is(node, NODE_SUSPECTED)) return;
    /* The quorum of the last verdict spares most reports a census. */
    int agreeing = (int)peer_of(node)->report_count + node_is_voter(agent->view.myself);
    if (agreeing < agent->last_quorum) return;
    agreeing = (int)count_reports(agent, node) + node_is_voter(agent->view.myself);
    if (agreeing < health_quorum(agent)) return;
    agent_log(agent, LEVEL_NOTICE, "Marking node " NODE_FORMAT " as failing (quorum reached).",
              NODE_ARG(node));
    mark_failed(agent, node);
    Packet packet = send_draft(agent, MESSAGE_FAIL);
    packet.subject = node->id;
    send_to_all(agent, &packet);
}

static void suspect(Agent *agent, ClusterNode *node) {
    agent_log(agent, LEVEL_VERBOSE, "Node " NODE_FORMAT " is possibly failing", NODE_ARG(node));
    node->flags |= NODE_SUSPECTED;
    agent->has_alarms = true;
    weigh_reports(agent, node);
    /* Its replicas have the most use for this, and so need not wait for gossip to bring it. */
    if (node_is(node, NODE_SUSPECTED) && node_is_voter(node) && node_is_voter(agent->view.myself))
        send_news(agent, &node->replicas);
}

void health_tick(Agent *agent) {
    bool has_alarms = false;
    NODES_EACH (node, &agent->view.nodes) {
        /* Any packet is a sign of life: the answer may be queued behind a long message. */
        int64_t silent_ms = agent->now_ms - MAX(node->ping_sent_ms, peer_of(node)->heard_ms);
        if (node->ping_sent_ms && silent_ms > agent->settings.node_timeout_ms &&
            node_is_healthy(node) && !node_is(node, NODE_HANDSHAKE))
            suspect(agent, node);
        has_alarms |= !node_is_healthy(node);
    }
    agent->has_alarms = has_alarms;
}

void health_hear_pong(Agent *agent, ClusterNode *node) {
    node->pong_received_ms = agent->now_ms;
    node->ping_sent_ms = 0;
    if (node_is_healthy(node)) return;
    node->flags &= ~NODE_SUSPECTED;
    agent->needs_verdict = true;
    int64_t failed_for_ms = agent->now_ms - peer_of(node)->failed_ms;
    if (!node_is(node, NODE_FAILED) ||
        (node_is_voter(node) &&
         failed_for_ms <= FAILURE_LIFE_TIMEOUTS * agent->settings.node_timeout_ms))
        return;
    agent_log(agent, LEVEL_NOTICE,
              "Clear FAIL state for node " NODE_FORMAT ": it is reachable again.", NODE_ARG(node));
    node->flags &= ~NODE_FAILED;
    agent_changed(agent);
}

void health_hear_rumour(Agent *agent, ClusterNode *sender, ClusterNode *node,
                        const Rumour *rumour) {
    if (rumour->flags & (NODE_SUSPECTED | NODE_FAILED)) {
        if (!node_is_voter(sender)) return;
        node_add_report(node, sender, agent->now_ms);
        weigh_reports(agent, node);
        return;
    }
    node_drop_report(node, sender);
    /* Another's recent answer spares a ping, which is what keeps a large cluster's traffic down. */
    if (!node->ping_sent_ms && node_is_healthy(node) &&
        rumour->pong_received_ms > node->pong_received_ms &&
        rumour->pong_received_ms <= agent->now_ms + MAX_CLOCK_SKEW_MS &&
        count_reports(agent, node) == 0)
        node->pong_received_ms = rumour->pong_received_ms;
}

void health_hear_failure(Agent *agent, const ClusterNode *sender, const Packet *packet) {
    ClusterNode *node = view_find(&agent->view, node_id_str(&packet->subject));
    if (!node || node_is(node, NODE_FAILED | NODE_MYSELF | NODE_HANDSHAKE)) return;
    agent_log(agent, LEVEL_NOTICE, "FAIL message received from " NODE_FORMAT " about " NODE_FORMAT,
              NODE_ARG(sender), NODE_ARG(node));
    mark_failed(agent, node);
}

/* ---- The cluster as a whole */

static void wait_to_serve(Agent *agent, int64_t duration_ms) {
    agent->serve_after_ms = MAX(agent->serve_after_ms, agent->now_ms + duration_ms);
}

void health_start(Agent *agent) {
    NODES_EACH (node, &agent->view.nodes) peer_of(node)->failed_ms = agent->now_ms;
    if (agent->view.nodes.count > 1) wait_to_serve(agent, RESTART_WAIT_MS);
    agent->needs_verdict = true;
}

/* What nodes.conf says of the others is no evidence that they can be reached. */
static int count_voters_heard(const Agent *agent) {
    int count = 0;
    NODES_EACH (node, &agent->view.nodes)
        count += node_is_voter(node) && (peer_of(node)->heard_ms || node_is(node, NODE_MYSELF));
    return count;
}

static const char *why_down(Agent *agent) {
    Census census = view_census(&agent->view);
    int quorum = agent->last_quorum = majority_of(census.voters);
    if (census.voters == 0) return "no slot is assigned";
    if (census.reachable_voters < quorum) {
        int64_t timeout_ms = agent->settings.node_timeout_ms;
        wait_to_serve(agent, MIN(MAX(timeout_ms, MIN_REJOIN_WAIT_MS), MAX_REJOIN_WAIT_MS));
        return "most primaries are out of reach";
    }
    if (!agent->view.is_up && count_voters_heard(agent) < quorum) {
        wait_to_serve(agent, MIN_REJOIN_WAIT_MS);
        return "most primaries have not been heard from";
    }
    if (agent->settings.requires_full_coverage &&
        census.slots_assigned - census.slots_failed < SLOT_COUNT)
        return "some slots are not served";
    if (!agent->view.is_up && node_is(agent->view.myself, NODE_PRIMARY) &&
        agent->now_ms < agent->serve_after_ms)
        return "this node has only just come back";
    return NULL;
}

void health_judge_cluster(Agent *agent) {
    agent->needs_verdict = false;
    const char *cause = why_down(agent);
    if (agent->view.is_up == !cause) return;
    agent->view.is_up = !cause;
    if (cause) agent_log(agent, LEVEL_WARNING, "Cluster state changed: fail (%s)", cause);
    else agent_log(agent, LEVEL_NOTICE, "Cluster state changed: ok");
}
