/* The server as the agent's host: it gives the agent a clock, the bus, nodes.conf, replication and
 * the data.
 *
 * The agent goes on answering the bus from within a slow script, or the node would be taken for
 * failed. What it asks of the data and of replication then waits until the script is over. */
#include "cluster/host.h"

#include "base/random.h"
#include "cluster/bus.h"
#include "cluster/cluster.h"
#include "cluster/leftovers.h"
#include "cluster/nodes_file.h"
#include "cluster/settings.h"
#include "event/cron.h"
#include "exec/checks.h"
#include "exec/dispatch.h"
#include "exec/pause.h"
#include "exec/pubsub/commands.h"
#include "exec/pubsub/pubsub.h"
#include "net/tls_context.h"
#include "replication/replication.h"

enum { MAX_WATCHERS = 4, RANDOM_POOL_WORDS = 32 };

/* A replica that has lost its primary's address stays a replica, and tries this one in vain. */
#define NOWHERE "0.0.0.0"

static Agent *agent;
static bool is_started;

static void (*watchers[MAX_WATCHERS])(void);
static size_t watcher_count;

static Pause failover_pause = {.reason = "failover_in_progress"};

/* What has yet to be acted on. */
static struct {
    bool role, view;
    bool was_up;
} news;

/* ---- The agent's table */

/* A step of the wall clock would time out pings, elections and a manual failover's pause. */
static int64_t now_ms(UNUSED void *host) {
    static int64_t lead_us;
    if (!lead_us) lead_us = clock_wall_us() - clock_monotonic_us();
    return (clock_monotonic_us() + lead_us) / 1000;
}

/* From the system, since clients see what the fast generator gives. */
static uint64_t draw(UNUSED void *host) {
    static uint64_t pool[RANDOM_POOL_WORDS];
    static size_t left;
    if (left == 0) {
        random_secret(pool, sizeof pool);
        left = COUNT_OF(pool);
    }
    return pool[--left];
}

static void write_log(UNUSED void *host, LogLevel level, const char *message) {
    log_at(level, "%s", message);
}

/* Whatever changes the slots or a role is also something to save. */
static void save(UNUSED void *host, bool is_awaited) {
    news.view = true;
    nodes_file_spoil();
    if (is_awaited) nodes_file_hasten();
}

static void take_role(void) {
    const ClusterNode *myself = cluster_view()->myself, *primary = myself->primary;
    news.role = false;
    if (node_is(myself, NODE_PRIMARY)) replication_lead();
    else if (!primary || !*primary->address.ip) replication_follow(NOWHERE, 0);
    else
        replication_follow(primary->address.ip,
                           node_port(primary, tls_context_covers_replication()));
}

static void follow(UNUSED void *host, UNUSED const ClusterNode *primary) { news.role = true; }

static void tell_of_pause(void) {
    if (agent) agent_paused(agent);
}

/* A pause begins as a sequel. Until then a slow script may write, and so may an earlier sequel. */
static Sequel after_pause = {.run = tell_of_pause};

static AgentProgress progress(UNUSED void *host) {
    int64_t silence_ms = replication_is_replica() ? replication_silence_ms() : 0;
    if (news.role && node_is(cluster_view()->myself, NODE_REPLICA)) silence_ms = INT64_MAX;
    if (silence_ms == INT64_MAX) return (AgentProgress){.silence_ms = INT64_MAX};
    return (AgentProgress){replication_offset(), silence_ms, replication_link_is_up(),
                           .is_pausing = chain_is_linked(&after_pause.link)};
}

static void pause_writes(void *host, int64_t until_ms) {
    if (until_ms) {
        pause_begin(&failover_pause, PAUSE_WRITES, MAX(until_ms - now_ms(host), 0));
        dispatch_add_sequel(&after_pause);
    } else {
        pause_end(&failover_pause);
    }
}

static void deliver(UNUSED void *host, Str channel, Str message, bool is_sharded) {
    (is_sharded ? pubsub_publish_shard : pubsub_publish)(channel, message);
}

static const AgentHost table = {
    .now_ms = now_ms,
    .random = draw,
    .log = write_log,
    .dial = bus_dial,
    .send = bus_send,
    .close = bus_close,
    .save = save,
    .follow = follow,
    .progress = progress,
    .pause_writes = pause_writes,
    .has_keys = leftovers_has_keys,
    .drop_keys = leftovers_drop_keys,
    .drop_channels = leftovers_drop_channels,
    .deliver = deliver,
};

/* ---- Acting on its word */

static void act_on_news(void) {
    if (news.role) take_role();
    if (!news.view) return;
    news.view = false;
    leftovers_settle();
    for (size_t i = 0; i < watcher_count; i++) watchers[i]();
}

void host_settle(void) {
    static Sequel after_script = {.run = act_on_news};
    bool is_up = cluster_view()->is_up;
    news.view |= is_up != news.was_up;
    news.was_up = is_up;
    nodes_file_save();
    if (!is_started) return;
    if (checks_busy_refusal()) {
        dispatch_add_sequel(&after_script);
        bus_flush(); /* the loop does not sleep until then */
    } else {
        act_on_news();
    }
}

/* A pause begins as a sequel, and no write may run before that. */
static void settle_between_commands(void) {
    host_settle();
    if (!dispatch_current_client()) dispatch_run_sequels();
}

void host_follow_settings(void) {
    if (!is_started || !settings_refresh()) return;
    agent_settings_changed(agent);
    host_settle();
}

static JobResult tick(UNUSED Slice slice) {
    bus_review();
    host_follow_settings();
    agent_tick(agent);
    nodes_file_hasten();
    settle_between_commands();
    return JOB_DONE;
}

/* ---- Life */

static bool create_agent(void) {
    const ClusterSettings *settings = settings_of_cluster();
    const char *name = settings->file_name.ptr;
    Buf text = {0}, error = {0};
    if (nodes_file_open(name, &text) &&
        !(agent = agent_create(&settings->agent, &table, NULL, buf_str(&text), &error)))
        log_warning("The cluster config file %s is damaged: %s", name, buf_cstr(&error));
    buf_free(&text);
    buf_free(&error);
    return agent != NULL;
}

bool host_prepare(Loop *loop) {
    if (!bus_open(loop)) return false;
    settings_refresh();
    if (!create_agent()) return false;
    take_role(); /* loading must know: a replica keeps its expired keys, and may resume */
    nodes_file_start(agent, host_settle);
    nodes_file_spoil();
    return nodes_file_save_now() == 0;
}

void cluster_start(void) {
    static CronJob job = {.run = tick, .period_ms = AGENT_TICK_MS};
    if (!agent) return;
    is_started = news.view = true;
    leftovers_start(cluster_view());
    bus_start(agent, settle_between_commands);
    pubsub_commands_on_publish(bus_publish); /* in place of replication: replicas are on the bus */
    agent_start(agent);
    host_settle();
    cron_register(&job);
}

void cluster_stop(void) {
    is_started = false;
    nodes_file_close();
    bus_stop();
    if (agent) agent_free(agent);
    agent = NULL;
}

/* ---- For others */

Agent *host_agent(void) { return agent; }

int64_t host_offset_of(const ClusterNode *node) {
    return node_is(node, NODE_MYSELF) ? progress(NULL).offset : node->offset;
}

bool cluster_is_enabled(void) { return settings_of_cluster()->is_enabled; }

const ClusterView *cluster_view(void) { return agent_view(agent); }

void host_on_change(void (*changed)(void)) {
    ASSERT(watcher_count < MAX_WATCHERS);
    watchers[watcher_count++] = changed;
}
