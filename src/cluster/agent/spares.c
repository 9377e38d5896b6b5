/* Replica migration: a primary that has lost its replicas gets one from a shard that can spare it.
 * Every replica works out the same choice, so no agreement is needed. */
#include "cluster/agent/private.h"

/* After a failover, the other replicas need time to follow the winner. */
enum { ORPHAN_WAIT_MS = 5000 };

typedef struct {
    int64_t count;
    const ClusterNode *first; /* by id */
} Healthy;

static Healthy healthy_replicas(const ClusterNode *primary) {
    Healthy healthy = {0};
    NODES_EACH (replica, &primary->replicas)
        if (node_is_healthy(replica)) healthy = (Healthy){healthy.count + 1, replica};
    return healthy;
}

static bool has_long_been_orphaned(const Agent *agent, ClusterNode *node, Healthy replicas) {
    Peer *peer = peer_of(node);
    if (replicas.count || !node_is_voter(node) || !node_is_healthy(node) ||
        !node_is(node, NODE_HAD_REPLICAS))
        peer->orphaned_ms = 0;
    else if (!peer->orphaned_ms) peer->orphaned_ms = agent->now_ms;
    return peer->orphaned_ms && agent->now_ms - peer->orphaned_ms > ORPHAN_WAIT_MS;
}

void spares_tick(Agent *agent) {
    const ClusterNode *myself = agent->view.myself;
    if (!myself->primary) return;
    ClusterNode *orphan = NULL;
    Healthy most = {0};
    NODES_EACH (node, &agent->view.nodes) {
        Healthy replicas = healthy_replicas(node);
        if (has_long_been_orphaned(agent, node, replicas)) orphan = node;
        if (!replicas.count || !node_is(node, NODE_PRIMARY) || replicas.count < most.count)
            continue;
        if (replicas.count > most.count ||
            node_id_compare(&replicas.first->id, &most.first->id) < 0)
            most = replicas;
    }
    if (!orphan || most.first != myself ||
        most.count <= MAX(agent->settings.migration_barrier, 1) ||
        !agent->settings.allows_replica_migration || !agent->view.is_up ||
        !node_is_healthy(myself->primary) || agent->handover.deadline_ms)
        return;
    agent_log(agent, LEVEL_NOTICE, "Migrating to orphaned master %s", orphan->id.text);
    claims_follow(agent, orphan);
}
