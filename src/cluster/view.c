/* The nodes of a view, and the ties between them and the slots. */
#include <ctype.h>

#include "base/mem.h"
#include "cluster/view_edit.h"

/* ---- Names */

bool node_id_parse(NodeId *id, Str text) {
    if (text.len != NODE_ID_LEN) return false;
    uint8_t is_bad = false;
    for (size_t i = 0; i < NODE_ID_LEN; i++) /* no branches, so that it is done in vectors */
        is_bad |= ((uint8_t)(text.ptr[i] - '0') > 9) & ((uint8_t)(text.ptr[i] - 'a') > 25);
    if (is_bad) return false;
    memcpy(id->text, text.ptr, NODE_ID_LEN);
    id->text[NODE_ID_LEN] = '\0';
    return true;
}

static bool copy_field(char *out, size_t size, Str text, const char *punctuation) {
    *out = '\0';
    if (text.len >= size) return false;
    for (size_t i = 0; i < text.len; i++) {
        unsigned char byte = text.ptr[i];
        if (!isalnum(byte) && byte != '.' && !(byte && strchr(punctuation, byte))) return false;
    }
    str_copy(out, text);
    out[text.len] = '\0';
    return true;
}

bool node_ip_parse(char ip[NODE_IP_BYTES], Str text) {
    return copy_field(ip, NODE_IP_BYTES, text, ":-_%");
}

bool node_name_parse(char name[NODE_MAX_NAME_LEN + 1], Str text) {
    return copy_field(name, NODE_MAX_NAME_LEN + 1, text, "-_/");
}

/* ---- Lists, in the order of ids */

/* Where the id is, or belongs. */
static size_t position_of(const NodeList *list, const char *id) {
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (memcmp(list->items[middle]->id.text, id, NODE_ID_LEN) < 0) low = middle + 1;
        else high = middle;
    }
    return low;
}

static void enlist(NodeList *list, ClusterNode *node) {
    if (list->count == list->capacity) {
        list->capacity = MAX(list->capacity * 2, 4);
        list->items = mem_resize_array(list->items, list->capacity, sizeof(ClusterNode *));
    }
    size_t at = position_of(list, node->id.text);
    memmove(&list->items[at + 1], &list->items[at], (list->count++ - at) * sizeof(ClusterNode *));
    list->items[at] = node;
}

static void delist(NodeList *list, const ClusterNode *node) {
    size_t at = position_of(list, node->id.text);
    ASSERT(at < list->count && list->items[at] == node);
    memmove(&list->items[at], &list->items[at + 1], (--list->count - at) * sizeof(ClusterNode *));
}

ClusterNode *view_find(const ClusterView *view, Str id) {
    if (id.len != NODE_ID_LEN) return NULL;
    size_t at = position_of(&view->nodes, id.ptr);
    if (at == view->nodes.count) return NULL;
    ClusterNode *node = view->nodes.items[at];
    return str_equal(node_id_str(&node->id), id) ? node : NULL;
}

/* ---- Roles */

static void leave_primary(ClusterNode *node) {
    ClusterNode *primary = node->primary;
    if (!primary) return;
    delist(&primary->replicas, node);
    if (primary->replicas.count == 0) primary->flags &= ~NODE_HAD_REPLICAS;
    node->primary = NULL;
}

void node_make_primary(ClusterNode *node) {
    leave_primary(node);
    node->flags = (node->flags & ~NODE_REPLICA) | NODE_PRIMARY;
}

void node_make_replica(ClusterNode *node, ClusterNode *primary) {
    ASSERT(node->slot_count == 0 && node != primary);
    leave_primary(node);
    node->flags = (node->flags & ~(NODE_PRIMARY | NODE_HAD_REPLICAS)) | NODE_REPLICA;
    if (!primary) return;
    node->primary = primary;
    enlist(&primary->replicas, node);
    primary->flags |= NODE_HAD_REPLICAS;
    node->shard_id = primary->shard_id;
}

void node_set_shard(ClusterNode *node, NodeId shard_id) {
    node->shard_id = shard_id;
    NODES_EACH (replica, &node->replicas) replica->shard_id = shard_id;
}

/* ---- Reports of failure */

void node_drop_report(ClusterNode *node, const ClusterNode *reporter) {
    Peer *peer = peer_of(node);
    for (size_t i = 0; i < peer->report_count; i++) {
        if (peer->reports[i].reporter != reporter) continue;
        peer->reports[i] = peer->reports[--peer->report_count];
        return;
    }
}

void node_add_report(ClusterNode *node, ClusterNode *reporter, int64_t now_ms) {
    Peer *peer = peer_of(node);
    size_t at = 0;
    while (at < peer->report_count && peer->reports[at].reporter != reporter) at++;
    if (at == peer->report_count)
        peer->reports =
            mem_resize_array(peer->reports, ++peer->report_count, sizeof *peer->reports);
    peer->reports[at] = (FailureReport){reporter, now_ms};
}

/* ---- Slots */

bool view_has_claims(const ClusterView *view, const ClusterNode *node) {
    if (!peer_of(node)->has_disowned) return node->slot_count > 0;
    SlotBits claims = view_claims_of(view, node);
    return !slot_bits_is_empty(&claims);
}

void view_assign(ClusterView *view, int slot, ClusterNode *owner) {
    ClusterNode *former = view->owner[slot];
    if (former) {
        slot_bits_put(&former->slots, slot, false);
        former->slot_count--;
    }
    if (owner) {
        slot_bits_put(&owner->slots, slot, true);
        owner->slot_count++;
    }
    view->owner[slot] = owner;
}

void view_open_slot(ClusterView *view, int slot, bool is_leaving, ClusterNode *other) {
    (is_leaving ? view->migrating_to : view->importing_from)[slot] = other;
    slot_bits_put(&view->opened, slot, true);
}

void view_redirect_migrations(ClusterView *view, const ClusterNode *node, ClusterNode *successor) {
    SLOT_BITS_EACH (slot, &view->opened) {
        if (view->migrating_to[slot] == node) view->migrating_to[slot] = successor;
        if (view->importing_from[slot] == node) view->importing_from[slot] = successor;
    }
}

void view_end_migrations(ClusterView *view) {
    SLOT_BITS_EACH (slot, &view->opened)
        view->migrating_to[slot] = view->importing_from[slot] = NULL;
    view->opened = (SlotBits){0};
}

Census view_census(const ClusterView *view) {
    Census census = {0};
    NODES_EACH (node, &view->nodes) {
        if (!node_is_voter(node)) continue;
        census.voters++;
        census.slots_assigned += node->slot_count;
        if (node_is(node, NODE_FAILED)) census.slots_failed += node->slot_count;
        else if (node_is(node, NODE_SUSPECTED)) census.slots_suspected += node->slot_count;
        else census.reachable_voters++;
    }
    return census;
}

/* ---- Membership */

ClusterNode *view_add(ClusterView *view, NodeId id, unsigned flags) {
    ClusterNode *node = &((Peer *)mem_zalloc(sizeof(Peer)))->node;
    node->id = node->shard_id = id; /* a shard of its own, until it tells of another */
    node->flags = flags;
    enlist(&view->nodes, node);
    return node;
}

void view_rename(ClusterView *view, ClusterNode *node, NodeId id) {
    ASSERT(!node->primary);
    delist(&view->nodes, node);
    node->id = id;
    enlist(&view->nodes, node);
}

static void free_node(ClusterNode *node) {
    mem_free(node->replicas.items);
    mem_free(peer_of(node)->reports);
    mem_free(peer_of(node));
}

void view_remove(ClusterView *view, ClusterNode *node) {
    ASSERT(!node->outbound && !node->inbound);
    SLOT_BITS_EACH (slot, &node->slots) view_assign(view, slot, NULL);
    if (!node_is(node, NODE_HANDSHAKE)) view_redirect_migrations(view, node, NULL);
    leave_primary(node);
    NODES_EACH (replica, &node->replicas) replica->primary = NULL;
    delist(&view->nodes, node);
    NODES_EACH (other, &view->nodes) node_drop_report(other, node);
    free_node(node);
}

void view_free(ClusterView *view) {
    NODES_EACH (node, &view->nodes) free_node(node);
    mem_free(view->nodes.items);
}
