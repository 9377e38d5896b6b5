/* This node's part in the cluster protocol, as a state machine.
 *
 * An agent has no socket, file, clock or global of its own. Its host tells it what happens, through
 * the functions here, and it acts through the host's table. The server is one host, and the
 * simulation in the tests is another. No function of the table may call back into the agent. */
#pragma once

#include "base/log.h"
#include "cluster/message.h"
#include "cluster/view.h"

typedef struct Agent Agent;

enum { AGENT_TICK_MS = 100 };

/* The agent reads these where the host keeps them. The strings are never NULL. */
typedef struct {
    int64_t node_timeout_ms;
    int64_t ping_interval_ms; /* 0 for half the node timeout */
    int64_t manual_failover_timeout_ms;
    int64_t forget_seconds; /* for which a forgotten node is not taken back from gossip */
    int64_t gossip_percent; /* of the known nodes, that a ping tells of */
    int64_t migration_barrier;
    int64_t validity_factor;
    int64_t replication_ping_seconds; /* repl-ping-replica-period */
    bool allows_replica_migration;
    bool never_fails_over;
    bool requires_full_coverage;
    bool is_tls; /* tls-cluster: a node's main port is its TLS one */
    /* What to tell others. Without an `ip`, it is learned from their connections. */
    const char *ip, *hostname, *human_name;
    int tcp_port, tls_port, bus_port;
    const char *client_ipv4, *client_ipv6;
    int client_tcp_port, client_tls_port;
} AgentSettings;

typedef struct {
    int64_t offset; /* a primary's own; what a replica has applied, or 0 before its first sync */
    /* For a replica: since it last heard from its primary, or lost the link. INT64_MAX if it has
     * never had that primary's data. */
    int64_t silence_ms;
    bool is_streaming; /* if not, its offset may be of another history than its primary's */
    bool is_pausing;   /* pause_writes has been called, but the offset may still move */
} AgentProgress;

/* Each function is given the host's context first. */
typedef struct {
    int64_t (*now_ms)(void *host);  /* about Unix time, but it never jumps */
    uint64_t (*random)(void *host); /* ids are made of it, so no two hosts may share a seed */
    void (*log)(void *host, LogLevel level, const char *message);

    /* Begins to connect, and returns the link's `socket`, or NULL if it cannot. There follows
     * agent_link_opened or agent_link_lost, unless the agent gives up first. */
    void *(*dial)(void *host, BusLink *link, const char *ip, int port);
    /* Queues whole packets on an open link. */
    void (*send)(void *host, BusLink *link, Str bytes);
    /* The link is freed on return. */
    void (*close)(void *host, BusLink *link);

    /* The view has changed: see agent_write_state. Unless packets are waiting for it, the save may
     * be put off for a tick, and serve other changes too. */
    void (*save)(void *host, bool is_awaited);

    /* Replicate this node, or if it is NULL, lead. Also called when the primary's address changes,
     * and by agent_start. */
    void (*follow)(void *host, const ClusterNode *primary);
    AgentProgress (*progress)(void *host);
    /* For a manual failover: the offset must stand still until this time. 0 ends the pause. */
    void (*pause_writes)(void *host, int64_t until_ms);

    bool (*has_keys)(void *host, int slot); /* other than those that are being dropped */
    /* This node's shard has lost the slot to another, and the node has keys in it. */
    void (*drop_keys)(void *host, int slot);
    /* This node's shard no longer serves the slot, so its shard channels end. */
    void (*drop_channels)(void *host, int slot);
    void (*deliver)(void *host, Str channel, Str message, bool is_sharded);
} AgentHost;

/* ---- Life */

/* `saved` is the text of nodes.conf, and empty for a new node. If it is damaged, returns NULL and
 * appends the line and the cause to `error`. The settings and the table must outlast the agent. */
Agent *agent_create(const AgentSettings *settings, const AgentHost *table, void *host, Str saved,
                    Buf *error);
/* Once the data is loaded, and before any tick or link. A replica begins to follow. A primary takes
 * the unowned slots in which it has keys, and marks others' as importing. */
void agent_start(Agent *agent);
/* Closes every link. */
void agent_free(Agent *agent);

/* The same for as long as the agent lives. */
const ClusterView *agent_view(const Agent *agent);

/* Every AGENT_TICK_MS. */
void agent_tick(Agent *agent);
void agent_settings_changed(Agent *agent);
/* The progress has stopped being `is_pausing`. */
void agent_paused(Agent *agent);

/* ---- Saving
 *
 * When asked to save, the host takes the text, writes and syncs it, at once or on another thread,
 * and reports the outcome, one save at a time. Votes leave only then. So does news of this node's
 * own role and slots, unless the save takes too long. After a failure no vote is cast, and a later
 * tick asks again. The host may also save unasked. */

void agent_write_state(Agent *agent, Buf *out);
void agent_saved(Agent *agent, bool is_durable);

/* ---- The bus */

BusLink *agent_link_accepted(Agent *agent, void *socket, const char *peer_ip, const char *own_ip);
void agent_link_opened(Agent *agent, BusLink *link);
/* Frees the link, without a call of `close`. */
void agent_link_lost(Agent *agent, BusLink *link);

/* Acts on the whole packets at the front of `input`, and sets `used` to their size. Returns false
 * if it has closed this link, and then touches `input` no more. It may close any other. */
MUST_USE bool agent_receive(Agent *agent, BusLink *link, Str input, size_t *used);

/* To every other node, or if sharded, to the others of this shard. */
void agent_publish(Agent *agent, Str channel, Str message, bool is_sharded);

typedef struct {
    uint64_t sent[MESSAGE_TYPES], received[MESSAGE_TYPES];
} AgentStats;

const AgentStats *agent_stats(const Agent *agent);

/* How many primaries now say that the node is unreachable. */
size_t agent_failure_reports(Agent *agent, const ClusterNode *node);

/* ---- The operator's acts
 *
 * Those that return text return NULL, or Redis's refusal without its "ERR ", which lasts until the
 * next call. Nodes are named by the id that the operator gave. Slots must be in range. */

/* Fails unless `ip` is a number and the ports are in range. */
MUST_USE bool agent_meet(Agent *agent, Str ip, int64_t port, int64_t bus_port);
MUST_USE const char *agent_forget(Agent *agent, Str id);
MUST_USE const char *agent_replicate(Agent *agent, Str id, bool holds_keys);

typedef enum { FAILOVER_AGREED, FAILOVER_FORCED, FAILOVER_TAKEOVER } FailoverManner;

MUST_USE const char *agent_fail_over(Agent *agent, FailoverManner manner);

/* The caller refuses a primary that holds keys, and empties a replica afterwards. */
void agent_reset(Agent *agent, bool is_hard);

/* All or none. FLUSHSLOTS deletes this node's own. */
MUST_USE const char *agent_add_slots(Agent *agent, const SlotBits *slots);
MUST_USE const char *agent_delete_slots(Agent *agent, const SlotBits *slots);

typedef enum { SETSLOT_MIGRATING, SETSLOT_IMPORTING, SETSLOT_STABLE, SETSLOT_NODE } SetSlot;

/* The caller refuses a replica. STABLE ignores the id. */
MUST_USE const char *agent_set_slot(Agent *agent, int slot, SetSlot action, Str id);

/* Returns false if this node's epoch is already the greatest. */
bool agent_bump_epoch(Agent *agent);
MUST_USE const char *agent_set_epoch(Agent *agent, uint64_t epoch);
