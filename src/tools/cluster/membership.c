/* The actions create, add-node and del-node. */
#include <inttypes.h>

#include "base/mem.h"
#include "cluster/view_edit.h"
#include "tools/cluster/layout.h"
#include "tools/cluster/survey.h"

enum { FEWEST_PRIMARIES = 3 }; /* of which most can outvote a failed one */

/* ---- Joining */

static bool check_is_new(Member *member) {
    const Response *size = MEMBER_CALL(member, STR("DBSIZE"));
    if (!size) return false;
    if (member->known_count == 1 && member->slot_count == 0 && size->integer == 0) return true;
    return dialog_fail("[ERR] Node %s is not empty. It knows other nodes, owns slots or has keys.",
                       member->name);
}

/* CLUSTER MEET takes no host name. Of a name's addresses, nodes most often listen on IPv4's. */
static bool introduce(Member *newcomer, const Member *host) {
    const Target *target = session_target(host->session);
    Addresses found = address_look_up(target->host, (int)target->port);
    if (found.failure) return dialog_fail("[ERR] %s: %s", target->host, found.failure);
    int family = target->family == AF_UNSPEC ? AF_INET : target->family;
    size_t chosen = found.count - 1;
    while (chosen > 0 && found.items[chosen].any.sa_family != family) chosen--;
    char ip[ADDRESS_HOST_BYTES];
    address_format_host(&found.items[chosen], ip);
    return MEMBER_CALL(newcomer, STR("CLUSTER"), STR("MEET"), str_from(ip),
                       NUMBER_TEXT(target->port), NUMBER_TEXT(host->bus_port));
}

static bool follow(Member *replica, const NodeId *primary) {
    return MEMBER_CALL(replica, STR("CLUSTER"), STR("REPLICATE"), node_id_str(primary));
}

/* The primary with the fewest replicas. One with slots is preferred. */
static Member *find_neediest(const Fleet *fleet, const Member *except) {
    Member *best = NULL;
    size_t best_rank = SIZE_MAX;
    MEMBERS_EACH (member, fleet) {
        if (!member->is_primary || member == except) continue;
        size_t rank = 2 * fleet_count_replicas(fleet, member) + (member->slot_count == 0);
        if (rank >= best_rank) continue;
        best = member;
        best_rank = rank;
    }
    return best;
}

/* ---- create */

static bool check_size(const Request *request, size_t primaries) {
    int64_t fewest = request->allows_small ? 1 : FEWEST_PRIMARIES;
    if ((int64_t)primaries >= fewest && primaries <= SLOT_COUNT) return true;
    return dialog_fail("*** ERROR: Invalid configuration for cluster creation.\n"
                       "*** With %" PRId64 " replicas per node, %zu nodes give %zu masters.\n"
                       "*** At least %" PRId64 " nodes are required.",
                       request->replicas, request->word_count, primaries,
                       fewest * (request->replicas + 1));
}

/* A node that was reset softly still has an epoch. Nodes settle equal ones among themselves. */
static bool take_place(Member *member, int64_t epoch) {
    if (member->epoch == 0 &&
        !MEMBER_CALL(member, STR("CLUSTER"), STR("SET-CONFIG-EPOCH"), NUMBER_TEXT(epoch)))
        return false;
    SlotRun run = SLOT_RUNS;
    return !slot_bits_next_run(&member->slots, &run) ||
           MEMBER_CALL(member, STR("CLUSTER"), STR("ADDSLOTSRANGE"), NUMBER_TEXT(run.first),
                       NUMBER_TEXT(run.last));
}

static bool form(Fleet *fleet) {
    NodeId *primaries = mem_resize_array(NULL, fleet->count, sizeof *primaries);
    bool ok = true;
    for (size_t i = 0; ok && i < fleet->count; i++) {
        primaries[i] = fleet->members[i]->primary_id; /* which a wait overwrites */
        ok = take_place(fleet->members[i], (int64_t)i + 1);
    }
    if (ok) dialog_say(">>> Sending CLUSTER MEET messages to join the cluster");
    for (size_t i = 1; ok && i < fleet->count; i++)
        ok = introduce(fleet->members[i], fleet->members[0]);
    ok = ok && fleet_await_agreement(fleet, AGREE_ON_ROLES);
    for (size_t i = 0; ok && i < fleet->count; i++)
        if (*primaries[i].text) ok = follow(fleet->members[i], &primaries[i]);
    mem_free(primaries);
    return ok && fleet_await_agreement(fleet, AGREE_ON_OWNERS | AGREE_ON_ROLES | AGREE_IT_IS_UP);
}

bool manager_create(Fleet *fleet, const Request *request) {
    size_t primaries = request->word_count / ((size_t)request->replicas + 1);
    if (!check_size(request, primaries)) return false;
    for (size_t i = 0; i < request->word_count; i++) {
        Member *member = fleet_add(fleet, request->words[i]);
        if (!member || !check_is_new(member)) return false;
    }
    dialog_say(">>> Performing hash slots allocation on %zu nodes...", fleet->count);
    layout_propose(fleet, primaries);
    MEMBERS_EACH (member, fleet) survey_show_member(fleet, member);
    Consent consent = dialog_confirm("Can I set the above configuration? (type 'yes' to accept): ",
                                     request->says_yes);
    if (consent != CONSENT_GIVEN) return consent == CONSENT_REFUSED;
    return form(fleet) && survey_report(fleet, request);
}

/* ---- add-node */

/* A replica gets them from its primary. */
static bool copy_functions(Member *from, Member *to) {
    const Response *own = MEMBER_CALL(to, STR("FUNCTION"), STR("LIST"));
    if (!own) return false;
    if (own->count)
        return dialog_fail("[ERR] Node %s has functions of its own. Use FUNCTION FLUSH first.",
                           to->name);
    const Response *dump = MEMBER_CALL(from, STR("FUNCTION"), STR("DUMP"));
    return dump && MEMBER_CALL(to, STR("FUNCTION"), STR("RESTORE"), dump->text);
}

static Member *choose_primary(const Fleet *fleet, const char *id) {
    Member *primary = id ? fleet_find(fleet, str_from(id)) : find_neediest(fleet, NULL);
    if (!primary || !primary->is_primary) {
        dialog_say("[ERR] No such master ID %s", id ? id : "");
        return NULL;
    }
    if (!id) dialog_say("Automatically selected master %s", primary->name);
    return primary;
}

bool manager_add_node(Fleet *fleet, const Request *request) {
    if (request->primary_id && !request->as_replica)
        return dialog_fail("[ERR] --cluster-master-id needs --cluster-slave.");
    dialog_say(">>> Adding node %s to cluster %s", request->words[0], request->words[1]);
    if (!fleet_load(fleet, request->words[1]) || !survey_report(fleet, request)) return false;
    Member *entry = fleet->members[0], *primary = NULL;
    if (request->as_replica && !(primary = choose_primary(fleet, request->primary_id)))
        return false;
    Member *newcomer = fleet_add(fleet, request->words[0]);
    if (!newcomer || !check_is_new(newcomer)) return false;
    if (!primary && !copy_functions(entry, newcomer)) return false;

    dialog_say(">>> Send CLUSTER MEET to node %s to make it join the cluster.", newcomer->name);
    if (!introduce(newcomer, entry) || !fleet_await_agreement(fleet, AGREE_ON_ROLES)) return false;
    if (primary) {
        dialog_say(">>> Configure node as replica of %s.", primary->name);
        if (!follow(newcomer, &primary->id)) return false;
    }
    if (!fleet_await_agreement(fleet, AGREE_ON_OWNERS | AGREE_ON_ROLES | AGREE_IT_IS_UP))
        return false;
    dialog_say("[OK] New node added correctly.");
    return true;
}

/* ---- del-node */

static bool check_is_drained(Member *member) {
    if (!member->is_primary) return true;
    const Response *size = MEMBER_CALL(member, STR("DBSIZE"));
    if (!size) return false;
    return (member->slot_count == 0 && size->integer == 0 &&
            slot_bits_is_empty(&member->importing)) ||
           dialog_fail("[ERR] Node %s is not empty! Reshard data away and try again.",
                       member->name);
}

/* A node that is gone for good can be removed too, on the word of another. */
static bool check_is_dispensable(const Fleet *fleet, Str id) {
    Faults faults = survey_faults(fleet);
    if (!slot_bits_is_empty(&faults.open))
        return dialog_fail("[ERR] Slots are open, and %s may have keys of theirs. Run fix first.",
                           id.ptr);
    ClusterView *view = fleet_fetch_view(fleet->members[0]);
    if (!view) return false;
    const ClusterNode *node = view_find(view, id);
    bool ok = node && node->slot_count == 0;
    if (!node) dialog_say("[ERR] No such node ID %s", id.ptr);
    else if (!ok) dialog_say("[ERR] Node %s cannot be reached, and still has slots.", id.ptr);
    fleet_free_view(view);
    return ok;
}

static bool forget(Fleet *fleet, Member *member, Str id, const Member *leaver) {
    if (str_is(id, member->primary_id.text)) {
        const Member *primary = find_neediest(fleet, leaver);
        if (!primary) return dialog_fail("[ERR] No master is left for %s.", member->name);
        dialog_say(">>> %s as replica of %s", member->name, primary->name);
        if (!follow(member, &primary->id)) return false;
        member->primary_id = primary->id;
    }
    const Response *reply = SESSION_CALL(member->session, STR("CLUSTER"), STR("FORGET"), id);
    return fleet_is_refusal(reply, "ERR Unknown node") || fleet_accept(member, reply);
}

bool manager_del_node(Fleet *fleet, const Request *request) {
    Str id = str_from(request->words[0]);
    dialog_say(">>> Removing node %s from cluster %s", id.ptr, fleet->members[0]->name);
    Member *leaver = fleet_find(fleet, id);
    if (!(leaver ? check_is_drained(leaver) : check_is_dispensable(fleet, id))) return false;
    if (leaver) id = fleet_id(leaver);

    dialog_say(">>> Sending CLUSTER FORGET messages to the cluster...");
    /* Its replicas go first, since the news spreads by itself and would leave them no primary. */
    for (int pass = 0; pass < 2; pass++)
        MEMBERS_EACH (member, fleet)
            if (member != leaver && (pass || str_is(id, member->primary_id.text)) &&
                !forget(fleet, member, id, leaver))
                return false;
    if (!leaver) return true;
    dialog_say(">>> Sending CLUSTER RESET SOFT to the deleted node.");
    return MEMBER_CALL(leaver, STR("CLUSTER"), STR("RESET"), STR("SOFT"));
}
