/* The agent's links: making and closing them, and holding packets back during a save. */
#include "base/mem.h"
#include "cluster/agent/private.h"

static BusLink *create(Agent *agent, BusLink link) {
    Circuit *circuit = mem_zalloc(sizeof *circuit);
    circuit->link = link;
    circuit->link.created_ms = agent->now_ms;
    chain_append(&agent->circuits, &circuit->in_agent);
    return &circuit->link;
}

static void detach(BusLink *link) {
    if (link->node) *(link->is_inbound ? &link->node->inbound : &link->node->outbound) = NULL;
    link->node = NULL;
}

static void destroy(Agent *agent, BusLink *link) {
    Circuit *circuit = circuit_of(link);
    detach(link);
    chain_remove(&agent->circuits, &circuit->in_agent);
    buf_free(&circuit->held);
    mem_free(circuit);
}

void links_close(Agent *agent, BusLink *link) {
    if (!link) return;
    if (circuit_of(link) == agent->reading) { /* the packet lies in the host's buffer */
        agent->reading->is_closing = true;
        detach(link);
        return;
    }
    HOST(agent, close, link);
    destroy(agent, link);
}

void agent_link_lost(Agent *agent, BusLink *link) { destroy(agent, link); }

BusLink *agent_link_accepted(Agent *agent, void *socket, const char *peer_ip, const char *own_ip) {
    agent_enter(agent);
    BusLink *link = create(agent, (BusLink){.socket = socket, .is_inbound = true, .is_open = true});
    node_ip_parse(circuit_of(link)->peer_ip, str_from(peer_ip));
    node_ip_parse(circuit_of(link)->own_ip, str_from(own_ip));
    return link;
}

void links_dial(Agent *agent, ClusterNode *node) {
    BusLink *link = node->outbound = create(agent, (BusLink){.node = node});
    link->socket = HOST(agent, dial, link, node->address.ip, node->address.bus_port);
    if (!link->socket) destroy(agent, link);
}

void links_attach(Agent *agent, BusLink *inbound, ClusterNode *node) {
    links_close(agent, node->inbound); /* it has dialled again, so it has given that one up */
    node->inbound = inbound;
    inbound->node = node;
    node->flags &= ~NODE_MEET;
    peer_of(node)->dialled_ms = 0; /* it is worth dialling at once */
}

BusLink *links_to(const ClusterNode *node) {
    if (node_is(node, NODE_HANDSHAKE)) return NULL;
    return node_is_connected(node) ? node->outbound : node->inbound;
}

/* ---- Sending
 *
 * Every header states this node's claims. Were it to crash after sending claims that it had not
 * saved, it would come back denying what others have acted on. So packets wait for that save, until
 * it has ended, well or not, or is overdue. */

void links_send(Agent *agent, BusLink *link, MessageType type) {
    Str bytes = buf_str(&agent->packet);
    agent->stats.sent[type]++;
    bool is_unsaved = agent->saving.has_claims_unwritten || agent->saving.has_claims_in_flight;
    if (is_unsaved && !agent->saving.is_overdue) buf_append(&circuit_of(link)->held, bytes);
    else HOST(agent, send, link, bytes);
}

void links_note_save(Agent *agent) {
    CHAIN_EACH (Circuit, circuit, &agent->circuits, in_agent)
        circuit->held_for_this_save = circuit->held.len;
}

void links_release(Agent *agent) {
    bool keeps_later = agent->saving.has_claims_unwritten && !agent->saving.is_overdue;
    CHAIN_EACH (Circuit, circuit, &agent->circuits, in_agent) {
        Buf *held = &circuit->held;
        size_t len = keeps_later ? circuit->held_for_this_save : held->len;
        circuit->held_for_this_save = 0;
        if (len == 0) continue;
        HOST(agent, send, &circuit->link, (Str){held->ptr, len});
        held->len -= len;
        if (held->len) memmove(held->ptr, held->ptr + len, held->len);
        else buf_free(held);
    }
}
