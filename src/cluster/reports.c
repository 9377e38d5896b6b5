/* CLUSTER INFO, NODES, SLOTS, SHARDS, LINKS and their like. */
#include "cluster/reports.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/mem.h"
#include "cluster/bus.h"
#include "cluster/cluster.h"
#include "cluster/endpoint.h"
#include "cluster/host.h"
#include "cluster/nodes_text.h"
#include "cluster/settings.h"
#include "exec/help.h"
#include "resp/fields.h"

static void reply_text(Call *call, Buf *text) {
    reply_verbatim(call->reply, buf_str(text));
    buf_free(text);
}

/* The node that the subcommand's argument names. NULL if it has replied with an error. */
static const ClusterNode *find_node(Call *call) {
    const ClusterNode *node = view_find(cluster_view(), call->argv[2]);
    if (!node) reply_error(call->reply, "ERR Unknown node %.*s", STR_ARG(call->argv[2]));
    return node;
}

/* ---- The cluster as a whole */

static void write_message_counts(Buf *out, const uint64_t *counts, const char *way) {
    uint64_t total = 0;
    for (MessageType type = 0; type < MESSAGE_TYPES; type++) {
        total += counts[type];
        if (counts[type] > 0)
            buf_printf(out, "cluster_stats_messages_%s_%s:%" PRIu64 "\r\n", message_name(type), way,
                       counts[type]);
    }
    buf_printf(out, "cluster_stats_messages_%s:%" PRIu64 "\r\n", way, total);
}

void reports_write_info(Buf *out) {
    const ClusterView *view = cluster_view();
    Census census = view_census(view);
    buf_printf(out,
               "cluster_state:%s\r\ncluster_slots_assigned:%d\r\ncluster_slots_ok:%d\r\n"
               "cluster_slots_pfail:%d\r\ncluster_slots_fail:%d\r\n",
               view->is_up ? "ok" : "fail", census.slots_assigned,
               census.slots_assigned - census.slots_suspected - census.slots_failed,
               census.slots_suspected, census.slots_failed);
    buf_printf(out,
               "cluster_known_nodes:%zu\r\ncluster_size:%d\r\n"
               "cluster_current_epoch:%" PRIu64 "\r\ncluster_my_epoch:%" PRIu64 "\r\n",
               view->nodes.count, census.voters, view->current_epoch, node_epoch(view->myself));
    write_message_counts(out, agent_stats(host_agent())->sent, "sent");
    write_message_counts(out, agent_stats(host_agent())->received, "received");
    buf_printf(out, "total_cluster_links_buffer_limit_exceeded:%" PRIu64 "\r\n",
               bus_overflow_count());
}

/* CLUSTER INFO */
static void info(Call *call) {
    Buf text = {0};
    reports_write_info(&text);
    reply_text(call, &text);
}

/* CLUSTER NODES */
static void nodes(Call *call) {
    const ClusterView *view = cluster_view();
    Buf text = {0};
    for (size_t i = 0; i < view->nodes.count; i++) {
        nodes_text_describe(&text, view, view->nodes.items[i], endpoint_is_tls(call->client));
        buf_append_char(&text, '\n');
    }
    reply_text(call, &text);
}

/* ---- CLUSTER SLOTS */

static void reply_server(Call *call, const ClusterNode *node) {
    Reply *reply = call->reply;
    EndpointKind kind = settings_of_cluster()->endpoint_kind;
    NodeEndpoint endpoint = endpoint_of(node, call->client);
    reply_array(reply, 4);
    if (kind == ENDPOINT_UNKNOWN) reply_null(reply);
    else reply_bulk_text(reply, endpoint.host);
    reply_integer(reply, endpoint.port);
    reply_bulk_text(reply, node->id.text);

    bool adds_ip = kind != ENDPOINT_IP, adds_name = kind != ENDPOINT_HOSTNAME && *node->hostname;
    reply_map(reply, (size_t)adds_ip + adds_name);
    if (adds_ip) reply_text_field(reply, "ip", endpoint.ip);
    if (adds_name) reply_text_field(reply, "hostname", node->hostname);
}

static bool can_serve_reads(const ClusterNode *replica) {
    return !node_is(replica, NODE_FAILED) && host_offset_of(replica) != 0;
}

static void reply_run(Call *call, SlotRun run) {
    const ClusterNode *owner = cluster_view()->owner[run.first];
    const NodeList *replicas = &owner->replicas;
    size_t count = 0;
    for (size_t i = 0; i < replicas->count; i++) count += can_serve_reads(replicas->items[i]);

    reply_array(call->reply, 3 + count);
    reply_integer(call->reply, run.first);
    reply_integer(call->reply, run.last);
    reply_server(call, owner);
    for (size_t i = 0; i < replicas->count; i++)
        if (can_serve_reads(replicas->items[i])) reply_server(call, replicas->items[i]);
}

/* Moves on to the next run of slots that have one owner. */
static bool next_owned_run(SlotRun *run) {
    ClusterNode *const *owner = cluster_view()->owner;
    int slot = run->last + 1;
    while (slot < SLOT_COUNT && !owner[slot]) slot++;
    run->first = slot;
    while (slot + 1 < SLOT_COUNT && owner[slot + 1] == owner[slot]) slot++;
    run->last = slot;
    return slot < SLOT_COUNT;
}

static void slots(Call *call) {
    size_t count = 0;
    for (SlotRun run = SLOT_RUNS; next_owned_run(&run);) count++;
    reply_array(call->reply, count);
    for (SlotRun run = SLOT_RUNS; next_owned_run(&run);) reply_run(call, run);
}

/* ---- CLUSTER SHARDS */

static void reply_member(Call *call, const ClusterNode *node) {
    Reply *reply = call->reply;
    NodeEndpoint endpoint = endpoint_of(node, call->client);
    bool is_replica = node_is(node, NODE_REPLICA);
    int64_t offset = host_offset_of(node);
    const char *health = is_replica && offset == 0 ? "loading" : "online";

    reply_map(reply, (size_t)6 + !!endpoint.tcp_port + !!endpoint.tls_port + !!*node->hostname);
    reply_text_field(reply, "id", node->id.text);
    if (endpoint.tcp_port) reply_integer_field(reply, "port", endpoint.tcp_port);
    if (endpoint.tls_port) reply_integer_field(reply, "tls-port", endpoint.tls_port);
    reply_text_field(reply, "ip", endpoint.ip);
    reply_text_field(reply, "endpoint", endpoint.host);
    if (*node->hostname) reply_text_field(reply, "hostname", node->hostname);
    reply_text_field(reply, "role", is_replica ? "replica" : "master");
    reply_integer_field(reply, "replication-offset", offset);
    reply_text_field(reply, "health", node_is(node, NODE_FAILED) ? "fail" : health);
}

static void reply_ranges(Reply *reply, const SlotBits *bits) {
    size_t count = 0;
    for (SlotRun run = SLOT_RUNS; slot_bits_next_run(bits, &run);) count++;
    reply_array(reply, 2 * count);
    for (SlotRun run = SLOT_RUNS; slot_bits_next_run(bits, &run);) {
        reply_integer(reply, run.first);
        reply_integer(reply, run.last);
    }
}

static void reply_shard(Call *call, const ClusterNode *const *members, size_t count) {
    reply_map(call->reply, 2);
    reply_bulk_text(call->reply, "slots");
    reply_ranges(call->reply, &members[0]->slots);
    reply_bulk_text(call->reply, "nodes");
    reply_array(call->reply, count);
    for (size_t i = 0; i < count; i++) reply_member(call, members[i]);
}

/* Two primaries with slots are never one shard, whatever ids they have at the moment. */
static bool begins_shard(const ClusterNode *const *sorted, size_t at) {
    return at == 0 || sorted[at]->slot_count > 0 ||
           strcmp(sorted[at]->shard_id.text, sorted[at - 1]->shard_id.text) != 0;
}

/* By shard, and in each the owner of its slots first. */
static int compare_members(const void *left, const void *right) {
    const ClusterNode *a = *(const ClusterNode *const *)left,
                      *b = *(const ClusterNode *const *)right;
    int order = strcmp(a->shard_id.text, b->shard_id.text);
    if (order == 0) order = b->slot_count - a->slot_count;
    return order ? order : strcmp(a->id.text, b->id.text);
}

static void shards(Call *call) {
    const NodeList *all = &cluster_view()->nodes;
    const ClusterNode **sorted = mem_resize_array(NULL, all->count, sizeof(ClusterNode *));
    size_t count = 0, shard_count = 0;
    for (size_t i = 0; i < all->count; i++)
        if (!node_is(all->items[i], NODE_HANDSHAKE)) sorted[count++] = all->items[i];
    qsort(sorted, count, sizeof(ClusterNode *), compare_members);

    for (size_t i = 0; i < count; i++) shard_count += begins_shard(sorted, i);
    reply_array(call->reply, shard_count);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && !begins_shard(sorted, end)) end++;
        reply_shard(call, sorted + first, end - first);
    }
    mem_free(sorted);
}

/* ---- CLUSTER LINKS */

static void reply_link(Reply *reply, const BusLink *link) {
    if (!link) return;
    const Output *output = bus_output(link);
    int64_t unsent = (int64_t)output_size(output);
    reply_map(reply, 6);
    reply_text_field(reply, "direction", link->is_inbound ? "from" : "to");
    reply_text_field(reply, "node", link->node->id.text);
    reply_integer_field(reply, "create-time", link->created_ms);
    reply_text_field(reply, "events", !link->is_open ? "" : unsent ? "rw" : "r");
    reply_integer_field(reply, "send-buffer-allocated", unsent + (output->end - output->at));
    reply_integer_field(reply, "send-buffer-used", unsent);
}

static void links(Call *call) {
    const NodeList *all = &cluster_view()->nodes;
    size_t count = 0;
    for (size_t i = 0; i < all->count; i++)
        count += (size_t) !!all->items[i]->outbound + !!all->items[i]->inbound;
    reply_array(call->reply, count);
    for (size_t i = 0; i < all->count; i++) {
        reply_link(call->reply, all->items[i]->outbound);
        reply_link(call->reply, all->items[i]->inbound);
    }
}

/* ---- One node */

/* CLUSTER MYID */
static void myid(Call *call) { reply_bulk_text(call->reply, cluster_view()->myself->id.text); }

/* CLUSTER MYSHARDID */
static void myshardid(Call *call) {
    reply_bulk_text(call->reply, cluster_view()->myself->shard_id.text);
}

/* CLUSTER REPLICAS node-id */
static void replicas(Call *call) {
    const ClusterNode *node = find_node(call);
    if (!node) return;
    if (node_is(node, NODE_REPLICA)) {
        reply_error(call->reply, "ERR The specified node is not a master");
        return;
    }
    reply_array(call->reply, node->replicas.count);
    Buf line = {0};
    for (size_t i = 0; i < node->replicas.count; i++, line.len = 0) {
        nodes_text_describe(&line, cluster_view(), node->replicas.items[i],
                            endpoint_is_tls(call->client));
        reply_bulk(call->reply, buf_str(&line));
    }
    buf_free(&line);
}

/* CLUSTER COUNT-FAILURE-REPORTS node-id */
static void count_failure_reports(Call *call) {
    const ClusterNode *node = find_node(call);
    if (node) reply_integer(call->reply, (int64_t)agent_failure_reports(host_agent(), node));
}

enum { ANY_TIME = CMD_LOADING | CMD_STALE };

#define VARYING NO_KEYS, .tips = "nondeterministic_output"

static const CommandRow rows[] = {
    {"cluster", NULL, -2, 0, 0, "3.0.0", "", "Inspects and changes the cluster.", NO_KEYS},
    {"cluster|info", info, 2, ANY_TIME, 0, "3.0.0", "",
     "Sums up the cluster's health, epochs and traffic, as this node sees them.", VARYING},
    {"cluster|nodes", nodes, 2, ANY_TIME, 0, "3.0.0", "",
     "Describes each known node in a line of text.", VARYING},
    {"cluster|slots", slots, 2, ANY_TIME, 0, "3.0.0", "",
     "Lists each range of slots with the nodes that serve it.", VARYING},
    {"cluster|shards", shards, 2, ANY_TIME, 0, "7.0.0", "",
     "Lists each shard with its slots and its nodes.", VARYING},
    {"cluster|links", links, 2, ANY_TIME, 0, "7.0.0", "",
     "Lists this node's connections on the bus.", VARYING},
    {"cluster|myid", myid, 2, ANY_TIME, 0, "3.0.0", "", "Gives this node's id.", NO_KEYS},
    {"cluster|myshardid", myshardid, 2, ANY_TIME, 0, "7.2.0", "",
     "Gives the id that this node shares with its primary or its replicas.", VARYING},
    {"cluster|replicas", replicas, 3, CMD_ADMIN | ANY_TIME, 0, "5.0.0", "node-id",
     "Describes a primary's replicas, as CLUSTER NODES does.", VARYING},
    {"cluster|slaves", replicas, 3, CMD_ADMIN | ANY_TIME, 0, "3.0.0", "node-id",
     "An older name for CLUSTER REPLICAS.", VARYING},
    {"cluster|count-failure-reports", count_failure_reports, 3, CMD_ADMIN | ANY_TIME, 0, "3.0.0",
     "node-id", "Counts the other primaries that say they cannot reach a node.", VARYING},
    {"cluster|help", help_command, 2, ANY_TIME, 0, "5.0.0", "", "Lists the subcommands.", NO_KEYS},
};

void reports_register(void) { command_register("cluster", rows, COUNT_OF(rows)); }
