/* Roles, epochs and the ownership of slots.
 *
 * A primary claims its slots with its epoch in every header, and of two claims to a slot the one
 * with the later epoch wins. A primary that so loses its last slot follows the winner, and so do
 * its replicas: that is all it takes for a shard to regroup after a failover. */
#include "cluster/agent/private.h"

/* ---- This node's own */

void claims_assign(Agent *agent, int slot, ClusterNode *owner) {
    ClusterView *view = &agent->view;
    const ClusterNode *myself = view->myself, *leader = node_leader(myself);
    const ClusterNode *former = view->owner[slot];
    slot_bits_put(&agent->view.disowned, slot, false);
    if (former == owner) return;
    view_assign(view, slot, owner);
    /* A claim that a later epoch has beaten would do no harm if a crash brought it back. */
    bool is_beaten = owner && owner->config_epoch > myself->config_epoch;
    if (owner == myself || (former == myself && !is_beaten)) agent_claims_changed(agent);
    else agent_changed(agent);
    agent->has_news |= former == myself;
    if (former == leader && !(owner && node_shares_shard(owner, myself)))
        HOST(agent, drop_channels, slot);
}

static void end_failover(Agent *agent) {
    agent->election = (Election){0};
    handover_end(agent);
}

void claims_follow(Agent *agent, ClusterNode *primary) {
    ClusterNode *myself = agent->view.myself;
    if (myself->primary == primary) return;
    if (myself->primary && !node_shares_shard(primary, myself))
        SLOT_BITS_EACH (slot, &myself->primary->slots) HOST(agent, drop_channels, slot);
    view_end_migrations(&agent->view);
    node_make_replica(myself, primary);
    agent_claims_changed(agent);
    HOST(agent, follow, primary);
    end_failover(agent); /* last, since it lets paused writes go on */
}

void claims_lead(Agent *agent) {
    node_make_primary(agent->view.myself);
    agent_claims_changed(agent);
    HOST(agent, follow, NULL);
    end_failover(agent);
}

/* nodes.conf may be older than the data, and a replica is not told which slots are being imported.
 */
void claims_account_for_keys(Agent *agent, const ClusterNode *former) {
    ClusterView *view = &agent->view;
    int taken = 0, foreign = 0;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        ClusterNode *owner = view->owner[slot];
        if (owner == view->myself || (former && (!owner || owner == former)) ||
            view->importing_from[slot] || !HOST(agent, has_keys, slot))
            continue;
        if (owner) view_open_slot(view, slot, false, owner);
        else claims_assign(agent, slot, view->myself);
        ++*(owner ? &foreign : &taken);
    }
    if (!taken && !foreign) return;
    agent_changed(agent);
    agent_log(agent, LEVEL_WARNING,
              "There are keys outside this node's slots. It takes %d slots that had no owner, and "
              "marks %d of other nodes as importing",
              taken, foreign);
}

void claims_succeed_primary(Agent *agent, uint64_t epoch) {
    ClusterNode *myself = agent->view.myself, *former = myself->primary;
    myself->config_epoch = epoch;
    SlotBits inherited = view_claims_of(&agent->view, former);
    SLOT_BITS_EACH (slot, &inherited) claims_assign(agent, slot, myself);
    bool has_its_data = HOST(agent, progress).silence_ms != INT64_MAX;
    if (has_its_data) claims_account_for_keys(agent, former);
    claims_lead(agent);
    agent->serve_after_ms = 0;
}

static uint64_t greatest_epoch(const ClusterView *view) {
    uint64_t epoch = view->current_epoch;
    NODES_EACH (node, &view->nodes) epoch = MAX(epoch, node->config_epoch);
    return epoch;
}

static bool has_any_replica(const ClusterView *view) {
    NODES_EACH (node, &view->nodes)
        if (node_is(node, NODE_REPLICA)) return true;
    return false;
}

/* A primary may take an epoch by itself just as its replica is elected, and were the two equal, the
 * slots would have two owners. So elections have the even epochs, and outrank such a step. */
uint64_t claims_next_epoch(Agent *agent, bool is_for_election) {
    uint64_t epoch = greatest_epoch(&agent->view) + 1;
    if (has_any_replica(&agent->view)) epoch |= 1;
    agent_changed(agent);
    return agent->view.current_epoch = epoch + is_for_election;
}

static void take_next_epoch(Agent *agent) {
    agent->view.myself->config_epoch = claims_next_epoch(agent, false);
    agent_claims_changed(agent);
}

bool claims_bump_epoch(Agent *agent) {
    uint64_t epoch = agent->view.myself->config_epoch;
    if (epoch && epoch == greatest_epoch(&agent->view)) return false;
    take_next_epoch(agent);
    return true;
}

/* Epochs that were taken without a vote may be equal. The node with the lesser id moves on. */
static void settle_collision(Agent *agent, const ClusterNode *other) {
    const ClusterNode *myself = agent->view.myself;
    if (!node_is(myself, NODE_PRIMARY) || other->config_epoch != myself->config_epoch ||
        node_id_compare(&myself->id, &other->id) > 0)
        return;
    take_next_epoch(agent);
    agent_log(agent, LEVEL_VERBOSE, "Epoch collision with node %s. Mine is now %" PRIu64,
              other->id.text, myself->config_epoch);
}

/* ---- Others' slots */

static void set_epoch(Agent *agent, ClusterNode *node, uint64_t epoch) {
    if (node->config_epoch == epoch) return;
    node->config_epoch = epoch;
    agent->view.current_epoch = MAX(agent->view.current_epoch, epoch);
    agent_changed(agent);
}

static void follow_winner(Agent *agent, ClusterNode *winner) {
    agent_log(agent, LEVEL_NOTICE,
              "Configuration change detected. Reconfiguring myself as a replica of %s",
              winner->id.text);
    claims_follow(agent, winner);
}

static void give_up(Agent *agent, const SlotBits *lost, ClusterNode *winner) {
    ClusterView *view = &agent->view;
    if (!view_has_claims(view, node_leader(view->myself)) &&
        (agent->settings.allows_replica_migration || node_shares_shard(winner, view->myself))) {
        follow_winner(agent, winner);
    } else {
        SLOT_BITS_EACH (slot, lost) {
            view->migrating_to[slot] = NULL;
            if (HOST(agent, has_keys, slot)) HOST(agent, drop_keys, slot);
        }
    }
}

/* Gives a primary those of the slots to which its epoch entitles it. */
static void grant(Agent *agent, ClusterNode *claimant, const SlotBits *claimed) {
    ClusterView *view = &agent->view;
    const ClusterNode *leader = node_leader(view->myself), *predecessor = NULL;
    SlotBits wanted = slot_bits_without(claimed, &claimant->slots), lost = {0};
    bool has_lost = false;
    SLOT_BITS_EACH (slot, &wanted) {
        const ClusterNode *owner = view->owner[slot];
        if (owner && owner->config_epoch >= claimant->config_epoch &&
            !slot_bits_has(&agent->view.disowned, slot))
            continue;
        if (owner == leader) slot_bits_put(&lost, slot, has_lost = true);
        else if (owner && node_shares_shard(owner, claimant)) predecessor = owner;
        claims_assign(agent, slot, claimant);
    }
    if (predecessor) view_redirect_migrations(view, predecessor, claimant);
    if (has_lost) give_up(agent, &lost, claimant);
}

/* A slot's old owner may stop claiming it before the new one is heard. Dropping it then would take
 * the cluster down, and defending it with the old owner's epoch could undo the move. */
static void note_disowned(Agent *agent, ClusterNode *owner, const SlotBits *claimed) {
    Peer *peer = peer_of(owner);
    if (peer->has_disowned)
        agent->view.disowned = slot_bits_without(&agent->view.disowned, &owner->slots);
    SlotBits dropped = slot_bits_without(&owner->slots, claimed);
    peer->has_disowned = false;
    SLOT_BITS_EACH (slot, &dropped)
        slot_bits_put(&agent->view.disowned, slot, peer->has_disowned = true);
}

/* ---- Others' roles */

static void promote(Agent *agent, ClusterNode *node, uint64_t epoch) {
    if (node_is(node, NODE_PRIMARY)) {
        set_epoch(agent, node, MAX(epoch, node->config_epoch));
        return;
    }
    if (node->primary) {
        node->flags |= NODE_HAD_REPLICAS;
        peer_of(node)->promoted_ms = agent->now_ms;
    }
    node_make_primary(node);
    set_epoch(agent, node, epoch);
    agent_changed(agent);
}

/* Takes another's word for a primary's claims, unless this node knows better. */
static void hear_secondhand(Agent *agent, ClusterNode *node, uint64_t epoch,
                            const SlotBits *slots) {
    if (!node || node_is(node, NODE_MYSELF | NODE_HANDSHAKE) || epoch < node->config_epoch ||
        (epoch == node->config_epoch && !node_is(node, NODE_PRIMARY)))
        return;
    bool is_newer = epoch > node->config_epoch;
    promote(agent, node, epoch);
    grant(agent, node, slots);
    /* Slots that it had in an earlier epoch must not gain the authority of this one. */
    if (is_newer) note_disowned(agent, node, slots);
}

void claims_hear_update(Agent *agent, const Packet *packet) {
    const ClusterNode *myself = agent->view.myself;
    uint64_t epoch = node_epoch(myself);
    int slot_count = node_leader(myself)->slot_count;
    hear_secondhand(agent, view_find(&agent->view, node_id_str(&packet->subject)),
                    packet->subject_epoch, packet->subject_slots);
    /* If this node has asked for votes, it did so with claims that voters refuse. */
    if (node_epoch(myself) != epoch || node_leader(myself)->slot_count < slot_count)
        agent->election.is_contested = true;
}

static void hear_primary(Agent *agent, ClusterNode *sender, const Packet *packet) {
    promote(agent, sender, packet->config_epoch);
    const NodeId *shard_id = &packet->profile.shard_id;
    if (*shard_id->text && !node_id_equal(shard_id, &sender->shard_id)) {
        node_set_shard(sender, *shard_id);
        agent_changed(agent);
    }
    if (peer_of(sender)->has_disowned || !slot_bits_equal(packet->slots, &sender->slots)) {
        grant(agent, sender, packet->slots);
        note_disowned(agent, sender, packet->slots);
    }
    /* This shard's slots went to it at a time when it was not known to be of this shard. */
    const ClusterNode *leader = node_leader(agent->view.myself);
    if (sender->slot_count && node_shares_shard(sender, leader) &&
        sender->config_epoch > leader->config_epoch && !view_has_claims(&agent->view, leader))
        follow_winner(agent, sender);
    settle_collision(agent, sender);
}

static void hear_replica(Agent *agent, ClusterNode *sender, const Packet *packet) {
    ClusterNode *primary = view_find(&agent->view, node_id_str(&packet->primary));
    if (primary && node_is(primary, NODE_HANDSHAKE)) primary = NULL;
    if (node_is(sender, NODE_REPLICA) && sender->primary == primary) return;
    /* If it has been replaced, its header says by whom, and the slots need never be unowned. */
    if (sender->slot_count) hear_secondhand(agent, primary, packet->config_epoch, packet->slots);
    SLOT_BITS_EACH (slot, &sender->slots) claims_assign(agent, slot, NULL);
    node_make_replica(sender, primary);
    agent_changed(agent);
}

/* A replica's replica would never be elected, so it follows the head of the chain instead. */
static void leave_chain(Agent *agent) {
    const ClusterNode *myself = agent->view.myself;
    if (!myself->primary || !myself->primary->primary) return;
    ClusterNode *head = myself->primary;
    for (size_t left = agent->view.nodes.count; head->primary && left; left--) head = head->primary;
    if (node_is(head, NODE_PRIMARY)) follow_winner(agent, head);
}

/* Two nodes that were told at once to replicate each other would wait for ever. The lesser id gives
 * in first, and the other only if that one is of a kind that never does. */
void claims_leave_loop(Agent *agent) {
    const ClusterNode *myself = agent->view.myself, *primary = myself->primary;
    if (!primary || primary->primary != myself || !node_is_healthy(primary)) {
        agent->looped_ms = 0;
        return;
    }
    if (!agent->looped_ms) agent->looped_ms = agent->now_ms;
    int turn = node_id_compare(&myself->id, &primary->id) < 0 ? 2 : 4;
    if (agent->now_ms - agent->looped_ms <= turn * agent_patience_ms(agent)) return;
    agent_log(agent, LEVEL_WARNING, "This node and %s replicate each other. It becomes the primary",
              primary->id.text);
    claims_lead(agent);
}

/* Two nodes have two links, so a packet may be overtaken by a later one. A node's epochs only grow,
 * which gives most such packets away. The rest are from just before it was elected. */
static bool is_stale(const Agent *agent, const ClusterNode *sender, const Packet *packet) {
    const Peer *peer = peer_of(sender);
    if (packet->current_epoch < peer->current_epoch) return true;
    if (!node_is_voter(sender) || packet->config_epoch >= sender->config_epoch) return false;
    return agent->now_ms - peer->promoted_ms < agent_patience_ms(agent);
}

const ClusterNode *claims_find_newer(const Agent *agent, const ClusterNode *sender,
                                     const Packet *packet) {
    const ClusterNode *leader = node_leader(sender);
    if (leader != sender && leader->slot_count && leader->config_epoch > packet->config_epoch)
        return leader;
    if (slot_bits_equal(packet->slots, &leader->slots)) return NULL;
    SlotBits disputed = slot_bits_without(packet->slots, &leader->slots);
    SLOT_BITS_EACH (slot, &disputed) {
        const ClusterNode *owner = agent->view.owner[slot];
        if (owner && owner->config_epoch > packet->config_epoch &&
            !slot_bits_has(&agent->view.disowned, slot))
            return owner;
    }
    return NULL;
}

static void correct(Agent *agent, BusLink *link, const ClusterNode *sender, const Packet *packet) {
    const ClusterNode *owner = claims_find_newer(agent, sender, packet);
    /* A candidate that has missed its primary's last new slot would leave that slot behind. */
    if (!owner && packet->type == MESSAGE_VOTE_REQUEST && sender->primary &&
        !slot_bits_equal(packet->slots, &sender->primary->slots) && sender->primary->slot_count)
        owner = sender->primary;
    if (owner && owner != sender) send_update(agent, link, owner);
}

void claims_hear(Agent *agent, BusLink *link, ClusterNode *sender, const Packet *packet) {
    if (!is_stale(agent, sender, packet)) {
        peer_of(sender)->current_epoch = packet->current_epoch;
        if (*packet->primary.text) hear_replica(agent, sender, packet);
        else hear_primary(agent, sender, packet);
        leave_chain(agent);
    }
    correct(agent, link, sender, packet);
}
