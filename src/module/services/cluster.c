/* What a module may learn of the cluster. */
#include "cluster/cluster.h"

#include "base/mem.h"
#include "module/parts.h"
#include "module/string.h"

static const char *get_my_cluster_id(void) {
    return cluster_is_enabled() ? cluster_view()->myself->id.text : NULL;
}

static size_t get_cluster_size(void) {
    return cluster_is_enabled() ? cluster_view()->nodes.count : 0;
}

/* ---- Nodes ---- */

static bool is_member(const ClusterNode *node) {
    return node && !node_is(node, NODE_HANDSHAKE | NODE_NO_ADDRESS);
}

/* One block holds the pointers, and after them the ids. */
static char **get_nodes_list(UNUSED RedisModuleCtx *ctx, size_t *count) {
    if (!cluster_is_enabled()) return NULL;
    const NodeList *nodes = &cluster_view()->nodes;
    char **list = mem_zalloc((nodes->count + 1) * (sizeof(char *) + sizeof(NodeId)));
    NodeId *ids = (NodeId *)(list + nodes->count + 1);
    *count = 0;
    for (size_t i = 0; i < nodes->count; i++) {
        if (!is_member(nodes->items[i])) continue;
        ids[i] = nodes->items[i]->id;
        list[(*count)++] = ids[i].text;
    }
    return list;
}

static void free_nodes_list(char **list) { mem_free(list); }

static int flags_of(const ClusterNode *node) {
    return (node_is(node, NODE_MYSELF) ? REDISMODULE_NODE_MYSELF : 0) |
           (node_is(node, NODE_PRIMARY) ? REDISMODULE_NODE_MASTER : 0) |
           (node_is(node, NODE_REPLICA) ? REDISMODULE_NODE_SLAVE : 0) |
           (node_is(node, NODE_SUSPECTED) ? REDISMODULE_NODE_PFAIL : 0) |
           (node_is(node, NODE_FAILED) ? REDISMODULE_NODE_FAIL : 0) |
           (node_is(node, NODE_NO_FAILOVER) ? REDISMODULE_NODE_NOFAILOVER : 0);
}

/* Neither id has a terminator. */
static int get_node_info(UNUSED RedisModuleCtx *ctx, const char *id, char *ip, char *primary_id,
                         int *port, int *flags) {
    if (!cluster_is_enabled()) return REDISMODULE_ERR;
    const ClusterNode *node = view_find(cluster_view(), (Str){id, strnlen(id, NODE_ID_LEN)});
    if (!is_member(node)) return REDISMODULE_ERR;
    if (ip) memcpy(ip, node->address.ip, strlen(node->address.ip) + 1);
    if (primary_id)
        memcpy(primary_id, (node->primary ? node->primary->id : (NodeId){0}).text, NODE_ID_LEN);
    if (port) *port = node_port(node, !node->address.tcp_port);
    if (flags) *flags = flags_of(node);
    return REDISMODULE_OK;
}

/* ---- Slots ---- */

static unsigned key_slot_c(const char *key, size_t len) { return slot_of((Str){key, len}); }

static unsigned key_slot(RedisModuleString *key) { return key_slot_c(key->ptr, key->len); }

static bool is_local(int slot) {
    return !cluster_is_enabled() ||
           cluster_view()->owner[slot] == node_leader(cluster_view()->myself);
}

static int can_access_keys_in_slot(int slot) {
    if (slot < 0 || slot >= SLOT_COUNT) return false;
    return is_local(slot) || cluster_view()->importing_from[slot] ||
           cluster_view()->migrating_to[slot];
}

static RedisModuleSlotRangeArray *get_local_slot_ranges(RedisModuleCtx *ctx) {
    RedisModuleSlotRangeArray *all =
        mem_alloc(sizeof *all + SLOT_COUNT / 2 * sizeof(RedisModuleSlotRange));
    all->num_ranges = 0;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        if (!is_local(slot)) continue;
        if (slot == 0 || !is_local(slot - 1)) all->ranges[all->num_ranges++].start = (uint16_t)slot;
        all->ranges[all->num_ranges - 1].end = (uint16_t)slot;
    }
    all = mem_realloc(all, sizeof *all + (size_t)all->num_ranges * sizeof(RedisModuleSlotRange));
    context_adopt(ctx, all, mem_free);
    return all;
}

static void free_slot_ranges(RedisModuleCtx *ctx, RedisModuleSlotRangeArray *ranges) {
    context_disown(ctx, ranges);
    mem_free(ranges);
}

/* Counts in base 36 until every slot has a name, which takes a few milliseconds, once. */
static const char *canonical_key_name_in_slot(unsigned slot) {
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyz";
    enum { BASE = sizeof digits - 1, MAX_LEN = 5 };
    static char names[SLOT_COUNT][MAX_LEN + 1];
    static size_t named_count;
    for (size_t number = 1; named_count < SLOT_COUNT; number++) {
        char name[MAX_LEN + 1] = {0};
        for (size_t rest = number, len = 0; rest; rest /= BASE) name[len++] = digits[rest % BASE];
        char *place = names[slot_of(str_from(name))];
        if (*place) continue;
        memcpy(place, name, sizeof name);
        named_count++;
    }
    return slot < SLOT_COUNT ? names[slot] : NULL;
}

void module_register_cluster(void) {
    static const ApiRow rows[] = {
        API(GetMyClusterID, get_my_cluster_id),
        API(GetClusterSize, get_cluster_size),
        API(GetClusterNodesList, get_nodes_list),
        API(FreeClusterNodesList, free_nodes_list),
        API(GetClusterNodeInfo, get_node_info),
        API(ClusterKeySlot, key_slot),
        API(ClusterKeySlotC, key_slot_c),
        API(ClusterCanAccessKeysInSlot, can_access_keys_in_slot),
        API(ClusterGetLocalSlotRanges, get_local_slot_ranges),
        API(ClusterFreeSlotRanges, free_slot_ranges),
        API(ClusterCanonicalKeyNameInSlot, canonical_key_name_in_slot),
    };
    api_register(rows, COUNT_OF(rows));
}
