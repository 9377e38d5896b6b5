/* The operator's acts, and Redis's reasons for refusing them. */
#include "cluster/agent/private.h"

enum { MAX_QUOTED_LEN = 128 };

PRINTF_LIKE(2) static const char *refuse(Agent *agent, const char *format, ...) {
    agent->refusal.len = 0;
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&agent->refusal, format, arguments);
    va_end(arguments);
    return buf_cstr(&agent->refusal);
}

static const char *refuse_id(Agent *agent, const char *complaint, Str id) {
    return refuse(agent, "%s %.*s", complaint, STR_ARG(str_head(id, MAX_QUOTED_LEN)));
}

static const char *done(Agent *agent) {
    agent_leave(agent);
    return NULL;
}

/* A node in a handshake has no id of its own yet. */
static ClusterNode *find_member(const Agent *agent, Str id) {
    ClusterNode *node = view_find(&agent->view, id);
    return node && !node_is(node, NODE_HANDSHAKE) ? node : NULL;
}

/* ---- Members */

static bool is_port(int64_t port) { return port > 0 && port <= UINT16_MAX; }

bool agent_meet(Agent *agent, Str ip, int64_t port, int64_t bus_port) {
    Address parsed;
    if (!is_port(port) || !is_port(bus_port) || !address_parse(&parsed, ip, 0)) return false;
    NodeAddress address = {.bus_port = (int)bus_port};
    *(agent->settings.is_tls ? &address.tls_port : &address.tcp_port) = (int)port;
    address_format_host(&parsed, address.ip);
    agent_enter(agent);
    members_begin_handshake(agent, &address, NODE_MEET);
    agent_leave(agent);
    return true;
}

const char *agent_forget(Agent *agent, Str id) {
    ClusterNode *node = view_find(&agent->view, id);
    /* Gossip may have brought the order before the operator did. */
    if (!node) return members_is_banned(agent, id) ? NULL : refuse_id(agent, "Unknown node", id);
    if (node == agent->view.myself) return "I tried hard but I can't forget myself...";
    if (node == agent->view.myself->primary) return "Can't forget my master!";
    agent_enter(agent);
    members_ban(agent, node, agent->settings.forget_seconds);
    return done(agent);
}

void agent_reset(Agent *agent, bool is_hard) {
    ClusterView *view = &agent->view;
    ClusterNode *myself = view->myself;
    agent_enter(agent);
    SLOT_BITS_EACH (slot, &node_leader(myself)->slots) claims_assign(agent, slot, NULL);
    if (node_is(myself, NODE_REPLICA)) claims_lead(agent);
    view_end_migrations(view);
    NODES_EACH (node, &view->nodes)
        if (node != myself) members_remove(agent, node);
    agent->banned_count = 0;
    agent->serve_after_ms = 0;
    myself->shard_id = agent_random_id(agent);
    if (is_hard) {
        view->current_epoch = view->last_vote_epoch = myself->config_epoch = 0;
        view_rename(view, myself, agent_random_id(agent));
        agent_log(agent, LEVEL_NOTICE, "Node hard reset, now I'm %s", myself->id.text);
    }
    agent_claims_changed(agent);
    agent_leave(agent);
}

/* ---- Roles */

const char *agent_replicate(Agent *agent, Str id, bool holds_keys) {
    const ClusterNode *myself = agent->view.myself;
    ClusterNode *primary = find_member(agent, id);
    if (!primary) return refuse_id(agent, "Unknown node", id);
    if (primary == myself) return "Can't replicate myself";
    if (node_is(primary, NODE_REPLICA)) return "I can only replicate a master, not a replica.";
    if (node_is(myself, NODE_PRIMARY) && (myself->slot_count || holds_keys))
        return "To set a master the node must be empty and without assigned slots.";
    agent_enter(agent);
    claims_follow(agent, primary);
    return done(agent);
}

const char *agent_fail_over(Agent *agent, FailoverManner manner) {
    const ClusterNode *myself = agent->view.myself, *primary = myself->primary;
    if (node_is(myself, NODE_PRIMARY)) return "You should send CLUSTER FAILOVER to a replica";
    if (!primary) return "I'm a replica but my master is unknown to me";
    if (manner == FAILOVER_AGREED && (node_is(primary, NODE_FAILED) || !links_to(primary)))
        return "Master is down or failed, please use CLUSTER FAILOVER FORCE";
    agent_enter(agent);
    if (manner == FAILOVER_TAKEOVER) {
        agent_log(agent, LEVEL_NOTICE, "Taking over the master (user request).");
        claims_succeed_primary(agent, claims_next_epoch(agent, false));
    } else {
        agent_log(agent, LEVEL_NOTICE, "%s failover user request accepted.",
                  manner == FAILOVER_FORCED ? "Forced" : "Manual");
        handover_begin(agent, manner == FAILOVER_FORCED);
    }
    return done(agent);
}

/* ---- Slots */

const char *agent_add_slots(Agent *agent, const SlotBits *slots) {
    ClusterView *view = &agent->view;
    SLOT_BITS_EACH (slot, slots)
        if (view->owner[slot]) return refuse(agent, "Slot %d is already busy", slot);
    if (node_is(view->myself, NODE_REPLICA)) return "Please use ADDSLOTS only with masters.";
    agent_enter(agent);
    SLOT_BITS_EACH (slot, slots) {
        view->importing_from[slot] = NULL;
        claims_assign(agent, slot, view->myself);
    }
    return done(agent);
}

const char *agent_delete_slots(Agent *agent, const SlotBits *slots) {
    ClusterView *view = &agent->view;
    SLOT_BITS_EACH (slot, slots)
        if (!view->owner[slot]) return refuse(agent, "Slot %d is already unassigned", slot);
    agent_enter(agent);
    SLOT_BITS_EACH (slot, slots) {
        view->importing_from[slot] = NULL;
        claims_assign(agent, slot, NULL);
    }
    return done(agent);
}

static void give_slot(Agent *agent, int slot, ClusterNode *node) {
    ClusterView *view = &agent->view;
    const ClusterNode *myself = view->myself;
    ASSERT(node && myself);
    bool was_mine = view->owner[slot] == myself;
    if (!HOST(agent, has_keys, slot)) view->migrating_to[slot] = NULL;
    claims_assign(agent, slot, node);
    if (node == myself && view->importing_from[slot]) {
        view->importing_from[slot] = NULL;
        claims_bump_epoch(agent); /* so that its claim beats the old owner's */
    } else if (was_mine && !myself->slot_count && agent->settings.allows_replica_migration) {
        agent_log(agent, LEVEL_NOTICE, "The last slot has gone to %s. Becoming its replica",
                  node->id.text);
        claims_follow(agent, node);
    }
}

static const char *check_set_slot(Agent *agent, int slot, SetSlot action, Str id) {
    bool is_mine = agent->view.owner[slot] == agent->view.myself;
    if (action == SETSLOT_STABLE) return NULL;
    if (action == SETSLOT_MIGRATING && !is_mine)
        return refuse(agent, "I'm not the owner of hash slot %d", slot);
    if (action == SETSLOT_IMPORTING && is_mine)
        return refuse(agent, "I'm already the owner of hash slot %d", slot);
    const ClusterNode *node = find_member(agent, id);
    if (!node)
        return refuse_id(agent, action == SETSLOT_NODE ? "Unknown node" : "I don't know about node",
                         id);
    if (!node_is(node, NODE_PRIMARY)) return "Target node is not a master";
    if (action == SETSLOT_NODE && is_mine && node != agent->view.myself &&
        HOST(agent, has_keys, slot))
        return refuse(agent,
                      "Can't assign hashslot %d to a different node while I still hold keys for "
                      "this hash slot.",
                      slot);
    return NULL;
}

const char *agent_set_slot(Agent *agent, int slot, SetSlot action, Str id) {
    ClusterView *view = &agent->view;
    if (node_is(view->myself, NODE_REPLICA)) return "Please use SETSLOT only with masters.";
    const char *refusal = check_set_slot(agent, slot, action, id);
    if (refusal) return refusal;
    agent_enter(agent);
    switch (action) {
    case SETSLOT_MIGRATING: view_open_slot(view, slot, true, find_member(agent, id)); break;
    case SETSLOT_IMPORTING: view_open_slot(view, slot, false, find_member(agent, id)); break;
    case SETSLOT_STABLE: view->migrating_to[slot] = view->importing_from[slot] = NULL; break;
    case SETSLOT_NODE: give_slot(agent, slot, find_member(agent, id)); break;
    }
    slot_bits_put(&view->opened, slot, view->migrating_to[slot] || view->importing_from[slot]);
    agent_changed(agent);
    return done(agent);
}

/* ---- Epochs */

bool agent_bump_epoch(Agent *agent) {
    agent_enter(agent);
    bool is_bumped = claims_bump_epoch(agent);
    agent_leave(agent);
    return is_bumped;
}

const char *agent_set_epoch(Agent *agent, uint64_t epoch) {
    ClusterView *view = &agent->view;
    if (view->nodes.count > 1)
        return "The user can assign a config epoch only when the node does not know any other "
               "node.";
    if (view->myself->config_epoch) return "Node config epoch is already non-zero";
    agent_enter(agent);
    view->myself->config_epoch = epoch;
    view->current_epoch = MAX(view->current_epoch, epoch);
    agent_claims_changed(agent);
    return done(agent);
}
