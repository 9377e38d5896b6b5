/* Manual failover. The primary pauses its writes and tells its final offset, and once the replica
 * has reached that, it stands for election although nothing has failed. No write is lost. */
#include "cluster/agent/private.h"

/* The primary waits longer than the replica, whose win at the last moment must still reach it. */
enum { PRIMARY_GRACE_MS = 1000 };

void handover_end(Agent *agent) {
    if (agent->handover.successor) HOST(agent, pause_writes, 0);
    if (agent->handover.is_ready) agent->election = (Election){0};
    agent->handover = (Handover){0};
}

static void become_ready(Agent *agent) {
    agent->handover.is_ready = true;
    agent->election = (Election){0};
}

void handover_begin(Agent *agent, bool is_forced) {
    handover_end(agent);
    agent->handover.deadline_ms = agent->now_ms + agent->settings.manual_failover_timeout_ms;
    if (is_forced) {
        become_ready(agent);
        return;
    }
    Packet request = send_draft(agent, MESSAGE_PAUSE);
    send_to(agent, agent->view.myself->primary, &request);
}

static void tell_offset(Agent *agent) {
    BusLink *link = links_to(agent->handover.successor);
    if (link) send_heartbeat(agent, link, MESSAGE_PING);
}

void agent_paused(Agent *agent) {
    if (agent->handover.successor) tell_offset(agent);
}

void handover_hear_request(Agent *agent, ClusterNode *replica) {
    const ClusterNode *myself = agent->view.myself;
    if (replica->primary != myself || !node_is(myself, NODE_PRIMARY)) return;
    agent_log(agent, LEVEL_NOTICE, "Manual failover requested by replica %s.", replica->id.text);
    int64_t deadline_ms =
        agent->now_ms + agent->settings.manual_failover_timeout_ms + PRIMARY_GRACE_MS;
    agent->handover = (Handover){.deadline_ms = deadline_ms, .successor = replica};
    HOST(agent, pause_writes, deadline_ms);
    tell_offset(agent);
}

static void check_offset(Agent *agent) {
    const Handover *handover = &agent->handover;
    if (!handover->has_final_offset || handover->is_ready) return;
    AgentProgress progress = HOST(agent, progress);
    if (!progress.is_streaming || progress.offset < handover->final_offset) return;
    agent_log(agent, LEVEL_NOTICE,
              "All master replication stream processed, manual failover can start.");
    become_ready(agent);
}

void handover_observe(Agent *agent, const ClusterNode *sender, const Packet *packet) {
    if (!agent->handover.deadline_ms || sender != agent->view.myself->primary || !packet->is_paused)
        return;
    agent->handover.has_final_offset = true;
    agent->handover.final_offset = packet->offset;
    check_offset(agent);
}

void handover_tick(Agent *agent) {
    if (!agent->handover.deadline_ms) return;
    if (agent->now_ms > agent->handover.deadline_ms) {
        agent_log(agent, LEVEL_WARNING, "Manual failover timed out.");
        handover_end(agent);
    } else if (agent->handover.successor) {
        tell_offset(agent);
    } else {
        check_offset(agent);
    }
}
