/* A primary's votes. Each is saved before it is cast, so a restart cannot bring a second. */
#include "cluster/agent/private.h"

enum { HEIR_TIMEOUTS = 2 };

/* The replica that was backed may have won, and is given time to say so. */
static bool has_heir(const Agent *agent, const ClusterNode *primary) {
    int64_t since_ms = peer_of(primary)->heir.since_ms;
    return since_ms && agent->now_ms - since_ms < HEIR_TIMEOUTS * agent->settings.node_timeout_ms;
}

static const char *why_not(const Agent *agent, const ClusterNode *candidate,
                           const Packet *request) {
    const ClusterNode *primary = candidate->primary;
    if (request->current_epoch < agent->view.current_epoch) return "its epoch is past";
    if (request->current_epoch <= agent->view.last_vote_epoch) return "already voted in that epoch";
    if (!primary) return "it is not a replica of a known primary";
    if (claims_find_newer(agent, candidate, request)) return "its slots have a later epoch";
    if (request->is_forced) return NULL;
    if (!node_is(primary, NODE_FAILED)) return "its primary is up";
    if (has_heir(agent, primary) && !node_id_equal(&peer_of(primary)->heir.replica, &candidate->id))
        return "another replica of its primary has just had the vote";
    return NULL;
}

void votes_hear_request(Agent *agent, ClusterNode *candidate, const Packet *packet) {
    if (!node_is_voter(agent->view.myself)) return;
    const char *cause = why_not(agent, candidate, packet);
    if (cause) {
        agent_log(agent, LEVEL_NOTICE,
                  "Failover auth denied to " NODE_FORMAT " for epoch %" PRIu64 ": %s",
                  NODE_ARG(candidate), packet->current_epoch, cause);
        return;
    }
    Peer *primary = peer_of(candidate->primary);
    if (!has_heir(agent, candidate->primary)) primary->heir.since_ms = agent->now_ms;
    primary->heir.replica = candidate->id;
    agent->view.last_vote_epoch = peer_of(candidate)->owed_vote.epoch = packet->current_epoch;
    peer_of(candidate)->owed_vote.is_being_saved = false;
    agent->saving.has_vote_unwritten = true;
    agent_changed(agent);
}

void votes_note_save(Agent *agent) {
    NODES_EACH (node, &agent->view.nodes)
        peer_of(node)->owed_vote.is_being_saved = peer_of(node)->owed_vote.epoch != 0;
}

static void cast(Agent *agent, const ClusterNode *candidate, uint64_t epoch) {
    agent_log(agent, LEVEL_NOTICE, "Failover auth granted to " NODE_FORMAT " for epoch %" PRIu64,
              NODE_ARG(candidate), epoch);
    Packet vote = send_draft(agent, MESSAGE_VOTE);
    vote.current_epoch = epoch; /* a later one would count in the candidate's next election */
    send_to(agent, candidate, &vote);
}

void votes_cast(Agent *agent, bool is_durable) {
    NODES_EACH (node, &agent->view.nodes) {
        Peer *peer = peer_of(node);
        if (!peer->owed_vote.is_being_saved) continue;
        if (is_durable) cast(agent, node, peer->owed_vote.epoch);
        else
            agent_log(agent, LEVEL_WARNING, "Failover auth denied to %s: the vote was not saved",
                      node->id.text);
        peer->owed_vote.epoch = 0;
        peer->owed_vote.is_being_saved = false;
    }
}
