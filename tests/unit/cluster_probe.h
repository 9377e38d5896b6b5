/* One agent whose peers are played by the caller, for tests and fuzzers of its readers. */
#pragma once

#include "cluster/agent/agent.h"
#include "cluster/packet.h"

#define PROBE_ID(digits) digits digits digits digits digits digits digits digits digits digits

/* It is node 1111..., a primary. 2222... and 3333... are the others, and 4444... is its replica. */
// clang-format off
#define PROBE_NODES                                                                                \
    PROBE_ID("1111") " 10.0.0.1:1@2 myself,master - 0 0 1 connected 0-99\n"                        \
    PROBE_ID("2222") " 10.0.0.2:1@2 master - 0 0 2 connected 100-199\n"                            \
    PROBE_ID("3333") " 10.0.0.3:1@2 master - 0 0 3 connected 200-299\n"                            \
    PROBE_ID("4444") " 10.0.0.4:1@2 slave " PROBE_ID("1111") " 0 0 1 connected\n"
// clang-format on

typedef struct {
    Agent *agent;
    int64_t now_ms;
    uint64_t draws;
    BusLink *link; /* the one that the caller speaks on, until it is closed */
    Buf sent, logged;
} Probe;

static inline int64_t probe_now_ms(void *host) { return ((Probe *)host)->now_ms; }
static inline uint64_t probe_random(void *host) { return ++((Probe *)host)->draws; }
static inline void probe_save(UNUSED void *host, UNUSED bool is_awaited) {}
static inline void probe_follow(UNUSED void *host, UNUSED const ClusterNode *primary) {}
static inline AgentProgress probe_progress(UNUSED void *host) { return (AgentProgress){0}; }
static inline void probe_pause(UNUSED void *host, UNUSED int64_t until_ms) {}
static inline bool probe_has_keys(UNUSED void *host, int slot) { return slot == 0; }
static inline void probe_drop(UNUSED void *host, UNUSED int slot) {}

static inline void probe_log(void *host, UNUSED LogLevel level, const char *message) {
    buf_printf(&((Probe *)host)->logged, "%s\n", message);
}

static inline void *probe_dial(void *host, UNUSED BusLink *link, UNUSED const char *ip,
                               UNUSED int port) {
    return host;
}

static inline void probe_send(void *host, UNUSED BusLink *link, Str bytes) {
    buf_append(&((Probe *)host)->sent, bytes);
}

static inline void probe_close(void *host, BusLink *link) {
    if (((Probe *)host)->link == link) ((Probe *)host)->link = NULL;
}

static inline void probe_deliver(void *host, Str channel, Str message, UNUSED bool is_sharded) {
    buf_printf(&((Probe *)host)->logged, "%.*s: %.*s\n", STR_ARG(channel), STR_ARG(message));
}

/* If the text is refused, there is no agent, and the cause has been logged. */
static inline void probe_start(Probe *probe, Str nodes) {
    static const AgentHost table = {
        probe_now_ms,   probe_random, probe_log,    probe_dial,     probe_send,
        probe_close,    probe_save,   probe_follow, probe_progress, probe_pause,
        probe_has_keys, probe_drop,   probe_drop,   probe_deliver,
    };
    static const AgentSettings settings = {
        .node_timeout_ms = 1000,
        .manual_failover_timeout_ms = 1000,
        .gossip_percent = 10,
        .allows_replica_migration = true,
        .tcp_port = 1,
        .bus_port = 2,
        .ip = "",
        .hostname = "",
        .human_name = "",
        .client_ipv4 = "192.0.2.1",
        .client_ipv6 = "",
    };
    *probe = (Probe){.now_ms = INT64_C(1800000000000)};
    probe->agent = agent_create(&settings, &table, probe, nodes, &probe->logged);
    if (probe->agent) agent_start(probe->agent);
}

static inline void probe_connect(Probe *probe) {
    probe->link = agent_link_accepted(probe->agent, probe, "10.0.0.2", "10.0.0.1");
}

/* Returns how many of the bytes it has used. */
static inline size_t probe_say(Probe *probe, Str bytes) {
    size_t used;
    bool is_open = agent_receive(probe->agent, probe->link, bytes, &used);
    ASSERT(is_open == (probe->link != NULL));
    return used;
}

static inline void probe_stop(Probe *probe) {
    if (probe->agent) agent_free(probe->agent);
    buf_free(&probe->sent);
    buf_free(&probe->logged);
}
