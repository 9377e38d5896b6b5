/* A replica's bid to replace its primary.
 *
 * It waits its turn, takes a new epoch, and asks for votes. Each voter has one vote an epoch, so at
 * most one replica wins a majority in it. Turns keep bids apart: the replica with the most data
 * goes first in its shard, and shards that fail together go in the order of their primaries' ids.
 */
#include "cluster/agent/private.h"

enum {
    /* Lets the news of the failure reach the voters, and the replicas compare their offsets. */
    MIN_LEAD_MS = 100,
    MAX_LEAD_MS = 500,
    /* Not less than the most that Redis's first replica waits, in case this shard has one. */
    REPLICA_TURN_MS = 1000,
    SHARD_TURN_MS = 200,
    CONTESTED_WAIT_MS = 500, /* doubles with each attempt */
    MAX_DOUBLINGS = 10,
};

static bool could_stand(const ClusterNode *replica) {
    return node_is_healthy(replica) && !node_is(replica, NODE_NO_FAILOVER);
}

static int rank_in_shard(Agent *agent) {
    const ClusterNode *myself = agent->view.myself;
    int64_t offset = HOST(agent, progress).offset;
    int rank = 0;
    NODES_EACH (other, &myself->primary->replicas) {
        if (other == myself || !could_stand(other)) continue;
        rank += other->offset > offset ||
                (other->offset == offset && node_id_compare(&other->id, &myself->id) < 0);
    }
    return rank;
}

static int rank_of_shard(const Agent *agent) {
    const ClusterNode *primary = agent->view.myself->primary;
    int rank = 0;
    NODES_EACH (node, &agent->view.nodes)
        rank += node_is_voter(node) && !node_is_healthy(node) && node->replicas.count &&
                node_id_compare(&node->id, &primary->id) < 0;
    return rank;
}

static bool has_recent_data(Agent *agent) {
    const AgentSettings *settings = &agent->settings;
    if (settings->validity_factor == 0) return true;
    /* The first timeout of silence is only what it took to notice the failure. */
    double allowed_ms =
        (double)settings->node_timeout_ms * (double)(settings->validity_factor + 1) +
        (double)settings->replication_ping_seconds * 1000;
    int64_t silence_ms = HOST(agent, progress).silence_ms;
    if (silence_ms != INT64_MAX && (double)silence_ms <= allowed_ms) return true;
    if (!agent->election.has_said_too_old)
        agent_log(agent, LEVEL_WARNING,
                  "Currently unable to failover: this replica's data is too old. See "
                  "cluster-replica-validity-factor, or use CLUSTER FAILOVER FORCE");
    agent->election.has_said_too_old = true;
    return false;
}

static void schedule(Agent *agent) {
    Election *election = &agent->election;
    *election = (Election){.start_ms = agent->now_ms, .attempts = election->attempts + 1};
    if (agent->handover.is_ready) return;
    int64_t lead_ms = MIN(MAX(agent->settings.node_timeout_ms / 30, MIN_LEAD_MS), MAX_LEAD_MS);
    election->rank = rank_in_shard(agent);
    int64_t delay_ms = lead_ms + (int64_t)(HOST(agent, random) % (uint64_t)lead_ms) +
                       (int64_t)election->rank * REPLICA_TURN_MS +
                       (int64_t)rank_of_shard(agent) * SHARD_TURN_MS;
    election->start_ms += delay_ms;
    agent_log(agent, LEVEL_NOTICE, "Start of election delayed for %" PRId64 " ms (rank #%d).",
              delay_ms, election->rank);
    send_news(agent, &agent->view.myself->primary->replicas);
}

static void ask_when_due(Agent *agent) {
    Election *election = &agent->election;
    int rank = agent->handover.is_ready ? 0 : rank_in_shard(agent);
    if (rank > election->rank) {
        election->start_ms += (int64_t)(rank - election->rank) * REPLICA_TURN_MS;
        election->rank = rank;
    }
    if (agent->now_ms < election->start_ms) return;
    election->start_ms = agent->now_ms;
    election->epoch = claims_next_epoch(agent, true);
    election->is_contested = false;
    agent_log(agent, LEVEL_NOTICE, "Starting a failover election for epoch %" PRIu64 ".",
              election->epoch);
    Packet request = send_draft(agent, MESSAGE_VOTE_REQUEST);
    request.is_forced = agent->handover.is_ready;
    send_to_all(agent, &request);
}

static bool has_lapsed(const Agent *agent) {
    const Election *election = &agent->election;
    /* For so long, voters that have backed one replica of a primary back no other. */
    int64_t wait_ms = 2 * agent_patience_ms(agent);
    if (election->is_contested)
        wait_ms = MIN(wait_ms, CONTESTED_WAIT_MS << MIN(election->attempts - 1, MAX_DOUBLINGS));
    return election->epoch && agent->now_ms - election->start_ms > wait_ms;
}

static bool is_called_for(const Agent *agent) {
    const ClusterNode *primary = agent->view.myself->primary;
    if (!primary || !view_has_claims(&agent->view, primary)) return false;
    if (agent->handover.is_ready) return agent->now_ms <= agent->handover.deadline_ms;
    return node_is(primary, NODE_FAILED) && !agent->settings.never_fails_over;
}

void election_advance(Agent *agent) {
    Election *election = &agent->election;
    if (!is_called_for(agent)) {
        *election = (Election){0};
        return;
    }
    /* A winner that could not save would come back from a restart as its own replica's replica. */
    if (agent->saving.has_failed || (!agent->handover.is_ready && !has_recent_data(agent))) return;
    if (!election->start_ms || has_lapsed(agent)) schedule(agent);
    if (!election->epoch) ask_when_due(agent);
}

void election_observe(Agent *agent, const Packet *packet) {
    uint64_t epoch = agent->election.epoch;
    if (packet->current_epoch > epoch || packet->config_epoch == epoch ||
        (packet->type == MESSAGE_VOTE_REQUEST && packet->current_epoch == epoch))
        agent->election.is_contested = true;
}

void election_hear_vote(Agent *agent, ClusterNode *voter, const Packet *packet) {
    Election *election = &agent->election;
    uint64_t epoch = election->epoch;
    if (!epoch || packet->current_epoch != epoch || !node_is_voter(voter) ||
        peer_of(voter)->supported_epoch == epoch || !is_called_for(agent))
        return;
    peer_of(voter)->supported_epoch = epoch;
    if (++election->votes < health_quorum(agent)) return;
    agent_log(agent, LEVEL_NOTICE, "Failover election won: I'm the new master, in epoch %" PRIu64,
              epoch);
    claims_succeed_primary(agent, epoch);
}
