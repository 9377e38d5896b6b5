/* The agent's life, its tick, and the saving of its state. */
#include "base/mem.h"
#include "cluster/agent/private.h"
#include "cluster/nodes_text.h"

enum { TICKS_A_SECOND = 1000 / AGENT_TICK_MS, MAX_SAVE_WAIT_MS = 800 };

const ClusterView *agent_view(const Agent *agent) { return &agent->view; }
const AgentStats *agent_stats(const Agent *agent) { return &agent->stats; }

/* ---- Saving */

static void request_save(Agent *agent) {
    if (!agent->saving.is_due) return;
    agent->saving.is_due = false;
    HOST(agent, save, agent->saving.has_claims_unwritten || agent->saving.has_vote_unwritten);
}

void agent_write_state(Agent *agent, Buf *out) {
    agent_enter(agent);
    nodes_text_write(out, &agent->view);
    agent->saving.begun_ms = agent->now_ms;
    agent->saving.is_due = agent->saving.has_vote_unwritten = false;
    agent->saving.has_claims_in_flight = agent->saving.has_claims_unwritten;
    agent->saving.has_claims_unwritten = false;
    links_note_save(agent);
    votes_note_save(agent);
}

void agent_saved(Agent *agent, bool is_durable) {
    agent_enter(agent);
    agent->saving.has_failed = !is_durable;
    agent->saving.has_claims_in_flight = agent->saving.is_overdue = false;
    agent->saving.begun_ms = 0;
    links_release(agent);
    votes_cast(agent, is_durable);
    agent_leave(agent);
}

/* A node that waited for a hung disk would be taken for dead, or would serve slots that all others
 * still give to another. Either is worse than what a crash at this moment could do. */
static void watch_save(Agent *agent) {
    int64_t limit_ms = MIN(agent_patience_ms(agent) / 2, MAX_SAVE_WAIT_MS);
    if (agent->saving.is_overdue || !agent->saving.begun_ms ||
        agent->now_ms - agent->saving.begun_ms <= limit_ms)
        return;
    agent_log(agent, LEVEL_NOTICE,
              "The cluster config file is slow to save. Only votes wait for it");
    agent->saving.is_overdue = true;
    links_release(agent);
}

/* ---- Around each input */

void agent_leave(Agent *agent) {
    election_advance(agent);
    if (agent->needs_verdict) health_judge_cluster(agent);
    if (agent->has_news && (!agent->saving.has_claims_unwritten || agent->saving.is_overdue)) {
        agent->has_news = false;
        send_news(agent, &agent->view.nodes);
    }
    request_save(agent);
}

/* ---- Settings */

static void copy_settings(Agent *agent) {
    AgentSettings *settings = &agent->settings;
    *settings = *agent->given;
    settings->node_timeout_ms = MIN(settings->node_timeout_ms, AGENT_FOREVER_MS);
    settings->manual_failover_timeout_ms =
        MIN(settings->manual_failover_timeout_ms, AGENT_FOREVER_MS);
    if (!settings->ping_interval_ms) settings->ping_interval_ms = settings->node_timeout_ms / 2;
}

static void apply_settings(Agent *agent) {
    const AgentSettings *given = agent->given;
    ClusterNode *myself = agent->view.myself;
    bool had_ip = agent->announces_ip;
    copy_settings(agent);

    NodeAddress address = myself->address;
    agent->announces_ip = *given->ip && node_ip_parse(address.ip, str_from(given->ip));
    if (had_ip && !agent->announces_ip) *address.ip = '\0'; /* to be learned again */
    address.tcp_port = given->tcp_port;
    address.tls_port = given->tls_port;
    address.bus_port = given->bus_port;
    members_move(agent, myself, &address);

    Profile profile = {
        .hostname = str_from(given->hostname),
        .human_name = str_from(given->human_name),
        .for_clients = {.tcp_port = given->client_tcp_port, .tls_port = given->client_tls_port},
    };
    node_ip_parse(profile.for_clients.ipv4, str_from(given->client_ipv4));
    node_ip_parse(profile.for_clients.ipv6, str_from(given->client_ipv6));
    members_set_profile(agent, myself, &profile);
    members_set_no_failover(agent, myself, given->never_fails_over);
}

void agent_settings_changed(Agent *agent) {
    agent_enter(agent);
    apply_settings(agent);
    agent->needs_verdict = true;
    agent_leave(agent);
}

/* ---- Life */

Agent *agent_create(const AgentSettings *settings, const AgentHost *table, void *host, Str saved,
                    Buf *error) {
    Agent *agent = mem_zalloc(sizeof *agent);
    agent->given = settings;
    agent->table = table;
    agent->host = host;
    ClusterView *view = &agent->view;
    if (saved.len && !nodes_text_read(view, saved, settings->is_tls, error)) {
        agent_free(agent);
        return NULL;
    }
    agent_enter(agent);
    bool is_new = !view->myself;
    if (is_new) {
        view->myself = view_add(view, agent_random_id(agent), NODE_MYSELF | NODE_PRIMARY);
        view->myself->shard_id = agent_random_id(agent);
    }
    agent_log(agent, LEVEL_NOTICE, "%s, I'm %s",
              is_new ? "No cluster configuration found" : "Node configuration loaded",
              view->myself->id.text);
    view->myself->family = FAMILY_SHRIKE;
    apply_settings(agent);
    agent_changed(agent);
    return agent;
}

void agent_start(Agent *agent) {
    agent_enter(agent);
    const ClusterNode *myself = agent->view.myself;
    agent->ticked_ms = agent->now_ms;
    if (myself->primary) HOST(agent, follow, myself->primary);
    else if (node_is(myself, NODE_PRIMARY)) claims_account_for_keys(agent, NULL);
    health_start(agent);
    agent_leave(agent);
}

void agent_free(Agent *agent) {
    CHAIN_EACH (Circuit, circuit, &agent->circuits, in_agent) links_close(agent, &circuit->link);
    view_free(&agent->view);
    buf_free(&agent->packet);
    buf_free(&agent->refusal);
    mem_free(agent->banned);
    mem_free(agent);
}

void agent_tick(Agent *agent) {
    agent_enter(agent);
    apply_settings(agent);
    watch_save(agent);
    members_tick(agent);
    /* After a stall of this process, the answers that seem late may be waiting to be read. */
    bool has_stalled = agent->now_ms - agent->ticked_ms > agent_patience_ms(agent) / 2;
    if (!has_stalled || agent->had_stalled) {
        health_tick(agent);
        NODES_EACH (node, &agent->view.nodes) pings_tend(agent, node);
    }
    agent->had_stalled = has_stalled;
    agent->ticked_ms = agent->now_ms;
    if (++agent->ticks % TICKS_A_SECOND == 0) {
        pings_sample(agent);
        agent->saving.is_due |= agent->saving.has_failed;
    }
    claims_leave_loop(agent);
    handover_tick(agent);
    spares_tick(agent);
    agent->needs_verdict = true;
    agent_leave(agent);
}
