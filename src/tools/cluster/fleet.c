/* Finding a cluster's nodes, asking them, and waiting for them to agree. */
#include "tools/cluster/fleet.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/mem.h"
#include "cluster/nodes_text.h"
#include "cluster/view_edit.h"
#include "tools/progress.h"

enum { FIRST_POLL_MS = 5, LONGEST_POLL_MS = 200 };
/* A node may take the whole timeout over a MIGRATE, and then has to say so. */
enum { REPLY_GRACE_MS = 2000 };

static bool contains(Str text, Str part) {
    return memmem(text.ptr, text.len, part.ptr, part.len) != NULL;
}

/* ---- Commands */

const Response *fleet_accept(const Member *member, const Response *response) {
    if (response && response->type != RESPONSE_ERROR) return response;
    Str cause = response ? response->text : str_from(session_error(member->session));
    dialog_say("[ERR] Node %s: %.*s", member->name, STR_ARG(cause));
    return NULL;
}

bool fleet_is_refusal(const Response *response, const char *words) {
    return response && response->type == RESPONSE_ERROR &&
           contains(response->text, str_from(words));
}

/* ---- Views */

ClusterView *fleet_fetch_view(Member *member) {
    const Response *lines = MEMBER_CALL(member, STR("CLUSTER"), STR("NODES"));
    if (!lines) return NULL;
    ClusterView *view = mem_zalloc(sizeof *view);
    Buf error = {0};
    /* A line has the port of this connection's kind, so `tcp_port` is the one to use, TLS or not.
     */
    if (!nodes_text_read(view, lines->text, false, &error) || !view->myself) {
        dialog_say("[ERR] Node %s: cannot read CLUSTER NODES: %s", member->name, buf_cstr(&error));
        fleet_free_view(view);
        view = NULL;
    }
    buf_free(&error);
    return view;
}

void fleet_free_view(ClusterView *view) {
    view_free(view);
    mem_free(view);
}

/* A node in a handshake has none. */
static bool has_role(const ClusterNode *node) { return node_is(node, NODE_PRIMARY | NODE_REPLICA); }

static void note_picture(Member *member, const ClusterView *view) {
    member->owners.len = member->roles.len = 0;
    member->known_count = view->nodes.count;
    NODES_EACH (node, &view->nodes) {
        if (!has_role(node)) continue;
        buf_printf(&member->roles, "%s>%s ", node->id.text, node_leader(node)->id.text);
        if (node->slot_count) buf_append(&member->owners, node_id_str(&node->id));
        for (SlotRun run = SLOT_RUNS; slot_bits_next_run(&node->slots, &run);)
            buf_printf(&member->owners, " %d-%d ", run.first, run.last);
    }
}

static bool refresh(Member *member) {
    ClusterView *view = fleet_fetch_view(member);
    if (!view) return false;
    const ClusterNode *self = view->myself;
    member->id = self->id;
    member->primary_id = self->primary ? self->primary->id : (NodeId){0};
    member->is_primary = node_is(self, NODE_PRIMARY);
    member->bus_port = self->address.bus_port;
    member->epoch = self->config_epoch;
    member->slots = self->slots;
    member->slot_count = self->slot_count;
    member->migrating = member->importing = (SlotBits){0};
    /* A replica of Valkey's repeats its primary's open slots. */
    SLOT_BITS_EACH (slot, &view->opened)
        slot_bits_put(view->migrating_to[slot] ? &member->migrating : &member->importing, slot,
                      member->is_primary);
    note_picture(member, view);
    fleet_free_view(view);
    return true;
}

/* ---- Membership */

static void free_member(Member *member) {
    session_close(member->session);
    buf_free(&member->owners);
    buf_free(&member->roles);
    mem_free(member);
}

static bool learn_kind(Member *member) {
    const Response *info = MEMBER_CALL(member, STR("INFO"), STR("server"));
    if (!info) return false;
    if (contains(info->text, STR("server_name:shrike"))) member->family = FAMILY_SHRIKE;
    else if (contains(info->text, STR("server_name:valkey"))) member->family = FAMILY_VALKEY;
    else member->family = FAMILY_REDIS;
    return contains(info->text, STR("_mode:cluster")) ||
           dialog_fail("[ERR] Node %s is not configured as a cluster node.", member->name);
}

static Member *connect_to(Fleet *fleet, const Target *target) {
    Buf error = {0};
    Session *session = session_open(target, &error);
    if (!session) dialog_say("[ERR] %s", buf_cstr(&error));
    buf_free(&error);
    if (!session) return NULL;
    session_set_timeout(session, fleet->timeout_ms + REPLY_GRACE_MS);

    Member *member = mem_alloc(sizeof *member);
    *member = (Member){.session = session, .name = session_name(session)};
    bool is_usable = learn_kind(member) && refresh(member);
    const Member *twin = is_usable ? fleet_find(fleet, fleet_id(member)) : NULL;
    if (twin) dialog_say("[ERR] %s and %s are the same node.", twin->name, member->name);
    if (!is_usable || twin) {
        free_member(member);
        return NULL;
    }
    fleet->members = mem_resize_array(fleet->members, fleet->count + 1, sizeof(Member *));
    return fleet->members[fleet->count++] = member;
}

Member *fleet_add(Fleet *fleet, const char *address) {
    Target target = *fleet->target;
    if (target_move_to(&target, str_from(address))) return connect_to(fleet, &target);
    dialog_say("[ERR] Invalid address '%s': it must be host:port.", target_without_login(address));
    return NULL;
}

/* Another node may have taken the address over, and must not be mistaken for a member. */
static bool reach(Fleet *fleet, const ClusterNode *node) {
    Target target = *session_target(fleet->members[0]->session);
    if (node_is(node, NODE_FAILED | NODE_NO_ADDRESS) ||
        !target_move(&target, str_from(node->address.ip), node->address.tcp_port))
        return false;
    Member *member = connect_to(fleet, &target);
    if (!member) return false;
    if (node_id_equal(&member->id, &node->id)) return true;
    free_member(fleet->members[--fleet->count]);
    return false;
}

bool fleet_load(Fleet *fleet, const char *address) {
    Member *entry = fleet_add(fleet, address);
    ClusterView *view = entry ? fleet_fetch_view(entry) : NULL;
    if (!view) return false;
    for (size_t i = 0; i < view->nodes.count; i++) {
        const ClusterNode *node = view->nodes.items[i];
        if (node == view->myself || !has_role(node) || reach(fleet, node)) continue;
        dialog_say("[WARNING] Node %s at %s:%d cannot be reached.", node->id.text, node->address.ip,
                   node->address.tcp_port);
        fleet->unreachable_count++;
        fleet->unreachable_primaries += node_is(node, NODE_PRIMARY);
    }
    fleet_free_view(view);
    return true;
}

void fleet_free(Fleet *fleet) {
    while (fleet->count) free_member(fleet->members[--fleet->count]);
    mem_free(fleet->members);
}

Member *fleet_find(const Fleet *fleet, Str id) {
    for (size_t i = 0; i < fleet->count; i++)
        if (str_is(id, fleet->members[i]->id.text)) return fleet->members[i];
    return NULL;
}

size_t fleet_count_replicas(const Fleet *fleet, const Member *primary) {
    size_t count = 0;
    MEMBERS_EACH (member, fleet) count += node_id_equal(&member->primary_id, &primary->id);
    return count;
}

/* ---- Waiting */

bool fleet_wait(Fleet *fleet, const char *goal, WaitState (*poll)(Fleet *, void *), void *context) {
    int64_t end_us = clock_monotonic_us() + fleet->timeout_ms * 1000;
    WaitState state = poll(fleet, context);
    for (int64_t pause_ms = FIRST_POLL_MS; state == WAIT_GOES_ON && clock_monotonic_us() < end_us;
         pause_ms = MIN(2 * pause_ms, LONGEST_POLL_MS)) {
        tool_sleep(pause_ms);
        state = poll(fleet, context);
    }
    if (state == WAIT_GOES_ON)
        dialog_say("[ERR] Gave up waiting for %s after %" PRId64
                   " ms. Can the nodes reach one another's bus ports?",
                   goal, fleet->timeout_ms);
    return state == WAIT_OVER;
}

bool fleet_agrees_on_owners(const Fleet *fleet) {
    MEMBERS_EACH (member, fleet)
        if (!str_equal(buf_str(&member->owners), buf_str(&fleet->members[0]->owners))) return false;
    return true;
}

static bool agrees_on_roles(const Fleet *fleet) {
    MEMBERS_EACH (member, fleet)
        if (!str_equal(buf_str(&member->roles), buf_str(&fleet->members[0]->roles))) return false;
    return true;
}

static WaitState poll_agreement(Fleet *fleet, void *context) {
    unsigned subjects = *(unsigned *)context;
    MEMBERS_EACH (member, fleet)
        if (!refresh(member)) return WAIT_FAILED;
    if (subjects & AGREE_ON_OWNERS && !fleet_agrees_on_owners(fleet)) return WAIT_GOES_ON;
    if (subjects & AGREE_ON_ROLES && !agrees_on_roles(fleet)) return WAIT_GOES_ON;
    if (!(subjects & AGREE_IT_IS_UP)) return WAIT_OVER;
    MEMBERS_EACH (member, fleet) {
        const Response *info = MEMBER_CALL(member, STR("CLUSTER"), STR("INFO"));
        if (!info) return WAIT_FAILED;
        if (!contains(info->text, STR("cluster_state:ok"))) return WAIT_GOES_ON;
    }
    return WAIT_OVER;
}

static void write_wait(Buf *line, void *began_us) {
    buf_printf(line, "Waiting for the nodes to agree: %" PRId64 " s",
               (clock_monotonic_us() - *(int64_t *)began_us) / 1000000);
}

bool fleet_await_agreement(Fleet *fleet, unsigned subjects) {
    int64_t began_us = clock_monotonic_us();
    progress_start(write_wait, &began_us);
    bool agrees = fleet_wait(fleet, "the nodes to agree", poll_agreement, &subjects);
    progress_stop();
    return agrees;
}
