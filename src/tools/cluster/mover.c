/* A slot moves in five steps, and each is answered before the next is sent:
 *
 *     1. The target imports it.       3. MIGRATE takes its keys over, until none is left.
 *     2. The source migrates it.      4. The target, and then 5. all others, learn the new owner.
 *
 * So wherever that is cut short, each key is on a node to which clients are led. Slots take the
 * steps in groups, with one round trip and one sync of nodes.conf for a whole group. A group has
 * few keys, because a command on several keys of an open slot may be told to try again. */
#include "tools/cluster/mover.h"

#include <inttypes.h>
#include <signal.h>

#include "base/fields.h"
#include "base/mem.h"
#include "base/words.h"
#include "cluster/view_edit.h"
#include "tools/cluster/census.h"
#include "tools/progress.h"

enum { GROUP_SLOTS = 512, GROUP_KEYS = 4096 };

static volatile sig_atomic_t must_stop;

static void note_stop(UNUSED int number) { must_stop = true; }

void mover_stop_gently(void) {
    struct sigaction action = {.sa_handler = note_stop, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

/* ---- Slots */

/* A primary becomes a replica as soon as it hears that its last slot has gone. */
static bool check_setslot(const Member *member, const Response *reply, bool may_be_replica) {
    return (may_be_replica && fleet_is_refusal(reply, "SETSLOT only with")) ||
           fleet_accept(member, reply);
}

/* Shrike syncs nodes.conf before it answers an order, unless that is in a transaction. */
static void send_setslots(Member *member, const SlotBits *slots, Str state, const Member *other) {
    if (member->family == FAMILY_SHRIKE) SESSION_SEND(member->session, STR("MULTI"));
    SLOT_BITS_EACH (slot, slots) {
        Str argv[] = {STR("CLUSTER"), STR("SETSLOT"), NUMBER_TEXT(slot), state,
                      other ? fleet_id(other) : STR("")};
        session_send(member->session, argv, COUNT_OF(argv) - !other);
    }
    if (member->family == FAMILY_SHRIKE) {
        SESSION_SEND(member->session, STR("EXEC"));
        SESSION_SEND(member->session, STR("CLUSTER"), STR("SAVECONFIG"));
    }
    session_flush(member->session);
}

static bool collect_setslots(Member *member, const SlotBits *slots, bool may_be_replica) {
    if (member->family == FAMILY_SHRIKE && !MEMBER_NEXT(member)) return false;
    SLOT_BITS_EACH (slot, slots)
        if (!check_setslot(member, session_next(member->session), may_be_replica)) return false;
    if (member->family != FAMILY_SHRIKE) return true;
    const Response *replies = MEMBER_NEXT(member);
    if (!replies) return false;
    for (size_t i = 1; i < replies->span; i++)
        if (!check_setslot(member, replies + i, may_be_replica)) return false;
    return MEMBER_NEXT(member);
}

bool mover_set_slots(Member *member, const SlotBits *slots, Str state, const Member *other) {
    send_setslots(member, slots, state, other);
    return collect_setslots(member, slots, !other);
}

bool mover_announce(const Fleet *fleet, const SlotBits *slots, const Member *owner) {
    MEMBERS_EACH (member, fleet)
        if (member->is_primary && member != owner) send_setslots(member, slots, STR("NODE"), owner);
    MEMBERS_EACH (member, fleet)
        if (member->is_primary && member != owner && !collect_setslots(member, slots, true))
            return false;
    return true;
}

/* ---- Keys */

typedef struct {
    Mover *mover;
    Member *source, *target;
    NodeAddress address; /* the target's, as the source knows it */
} Route;

static bool find_route(Route *route) {
    ClusterView *view = fleet_fetch_view(route->source);
    if (!view) return false;
    const ClusterNode *node = view_find(view, fleet_id(route->target));
    if (node) route->address = node->address;
    else dialog_say("[ERR] Node %s does not know %s.", route->source->name, route->target->name);
    fleet_free_view(view);
    return route->address.tcp_port != 0;
}

static void send_migrate(const Route *route, const Response *keys, bool replaces) {
    enum { MOST_OTHER_WORDS = 11 };
    const Fleet *fleet = route->mover->fleet;
    const char *user = fleet->target->user, *password = fleet->target->password;
    Str *argv = mem_resize_array(NULL, keys->count + MOST_OTHER_WORDS, sizeof *argv), *end = argv;
    *end++ = STR("MIGRATE");
    *end++ = str_from(route->address.ip);
    *end++ = NUMBER_TEXT(route->address.tcp_port);
    *end++ = STR("");
    *end++ = STR("0");
    *end++ = NUMBER_TEXT(fleet->timeout_ms);
    if (replaces) *end++ = STR("REPLACE");
    if (password) *end++ = user ? STR("AUTH2") : STR("AUTH");
    if (password && user) *end++ = str_from(user);
    if (password) *end++ = str_from(password);
    *end++ = STR("KEYS");
    for (size_t i = 1; i <= keys->count; i++) *end++ = keys[i].text;
    session_send(route->source->session, argv, (size_t)(end - argv));
    mem_free(argv);
}

static void send_getkeys(const Route *route, int slot, int64_t count) {
    SESSION_SEND(route->source->session, STR("CLUSTER"), STR("GETKEYSINSLOT"), NUMBER_TEXT(slot),
                 NUMBER_TEXT(count));
}

/* A key that has just gone gives an empty text, as does a redirection for it. */
static bool fetch_value(Member *member, Str key, Str *value) {
    if (!MEMBER_CALL(member, STR("ASKING"))) return false;
    const Response *dump = SESSION_CALL(member->session, STR("DUMP"), key);
    *value = dump && dump->type == RESPONSE_BULK ? dump->text : STR("");
    return fleet_is_refusal(dump, "ASK ") || fleet_accept(member, dump);
}

/* Of two equal copies, the one that clients are led to must win, since they may be changing it. */
static bool drop_copy(const Route *route, int slot, Str key) {
    Member *source = route->source;
    if (!slot_bits_has(&source->slots, slot))
        return MEMBER_CALL(source, STR("ASKING")) && MEMBER_CALL(source, STR("DEL"), key);
    send_migrate(route, (Response[]){{.count = 1}, {.text = key}}, true);
    return MEMBER_NEXT(source);
}

static bool settle_duplicate(const Route *route, int slot, Str key) {
    Str here, there;
    if (!fetch_value(route->source, key, &here) || !fetch_value(route->target, key, &there))
        return false;
    if (here.len == 0 || there.len == 0) return true; /* the next MIGRATE will do */
    if (str_equal(here, there)) return drop_copy(route, slot, key);
    Buf name = {0};
    words_quote_always(&name, str_head(key, FIELD_MAX_SHOWN));
    dialog_say("[ERR] The key %s is on both %s and %s, and its values may differ.\n"
               "*** Delete one of them, or keep the first by running fix with --cluster-replace.",
               buf_cstr(&name), route->source->name, route->target->name);
    buf_free(&name);
    return false;
}

/* A MIGRATE that timed out may have left copies on the target. This deals with one of them. */
static bool move_duplicate(const Route *route, int slot) {
    send_getkeys(route, slot, 1);
    const Response *keys = MEMBER_NEXT(route->source);
    if (!keys || keys->count == 0) return keys != NULL;
    char *copy = mem_strdup(keys[1].text);
    bool ok = settle_duplicate(route, slot, (Str){copy, keys[1].text.len});
    mem_free(copy);
    return ok;
}

/* Moves some keys of each slot, and drops the slots that have none. */
static bool drain_some(const Route *route, SlotBits *slots) {
    const Request *request = route->mover->request;
    SLOT_BITS_EACH (slot, slots) send_getkeys(route, slot, request->keys_at_once);
    int64_t key_count = 0;
    SLOT_BITS_EACH (slot, slots) {
        const Response *keys = MEMBER_NEXT(route->source);
        if (!keys) return false;
        if (keys->count) send_migrate(route, keys, request->replaces);
        else slot_bits_put(slots, slot, false);
        key_count += (int64_t)keys->count;
    }
    SlotBits clashing = {0};
    SLOT_BITS_EACH (slot, slots) {
        const Response *reply = session_next(route->source->session);
        if (fleet_is_refusal(reply, "BUSYKEY")) slot_bits_put(&clashing, slot, true);
        else if (!fleet_accept(route->source, reply)) return false;
    }
    SLOT_BITS_EACH (slot, &clashing)
        if (!move_duplicate(route, slot)) return false;
    route->mover->keys_moved += key_count;
    return true;
}

static bool drain(const Route *route, SlotBits slots) {
    while (!slot_bits_is_empty(&slots))
        if (!drain_some(route, &slots)) return false;
    return true;
}

bool mover_drain(Mover *mover, Member *source, Member *target, const SlotBits *slots) {
    Route route = {.mover = mover, .source = source, .target = target};
    return find_route(&route) && drain(&route, *slots);
}

/* ---- The whole move */

typedef struct {
    int64_t own, current;
} Epochs;

static bool fetch_epochs(Member *member, Epochs *epochs) {
    const Response *info = MEMBER_CALL(member, STR("CLUSTER"), STR("INFO"));
    if (!info) return false;
    for (Str rest = info->text; rest.len;) {
        Str value = field_take_line(&rest), name = field_take(&value, ':');
        int64_t number;
        if (!number_parse(value, &number)) continue;
        if (str_is(name, "cluster_my_epoch")) epochs->own = number;
        if (str_is(name, "cluster_current_epoch")) epochs->current = number;
    }
    return true;
}

/* The target claims a slot with the greatest epoch that it knows of. Were the source's as great, a
 * packet of the source's could win the slot back, and the target would delete the keys. */
static WaitState poll_epochs(UNUSED Fleet *fleet, void *context) {
    const Route *route = context;
    Epochs source = {0}, target = {0};
    if (!fetch_epochs(route->source, &source) || !fetch_epochs(route->target, &target))
        return WAIT_FAILED;
    return target.current >= source.own && target.own != source.own ? WAIT_OVER : WAIT_GOES_ON;
}

/* After a failover, or another's SETSLOT, keys may be made in slots that were found empty. */
static bool check_still_migrates(const Route *route, const SlotBits *group) {
    ClusterView *view = fleet_fetch_view(route->source);
    if (!view) return false;
    const ClusterNode *target = view_find(view, fleet_id(route->target));
    bool ok = target && node_is(view->myself, NODE_PRIMARY);
    SLOT_BITS_EACH (slot, group) ok &= view->migrating_to[slot] == target;
    fleet_free_view(view);
    return ok || dialog_fail("[ERR] Node %s no longer migrates the slots.", route->source->name);
}

static void write_progress(Buf *line, void *context) {
    const Mover *mover = context;
    progress_write_bar(line, (uint64_t)mover->slots_moved, (uint64_t)mover->slots_to_move);
    buf_printf(line, "  %d of %d slots, %" PRId64 " keys", mover->slots_moved, mover->slots_to_move,
               mover->keys_moved);
}

static bool move_group(Route *route, const SlotBits *group) {
    Member *source = route->source, *target = route->target;
    Fleet *fleet = route->mover->fleet;
    return mover_set_slots(target, group, STR("IMPORTING"), source) &&
           mover_set_slots(source, group, STR("MIGRATING"), target) && drain(route, *group) &&
           fleet_wait(fleet, "the target to learn the source's epoch", poll_epochs, route) &&
           census_check_databases(fleet) && check_still_migrates(route, group) &&
           mover_set_slots(target, group, STR("NODE"), target) &&
           mover_announce(fleet, group, target);
}

static SlotBits take_group(SlotBits *slots, const int64_t *key_counts) {
    SlotBits group = {0};
    int64_t keys = 0;
    int size = 0;
    SLOT_BITS_EACH (slot, slots) {
        keys += key_counts[slot];
        if (size == GROUP_SLOTS || (size > 0 && keys > GROUP_KEYS)) break;
        slot_bits_put(slots, slot, false);
        slot_bits_put(&group, slot, true);
        size++;
    }
    return group;
}

static void note_moved(const Route *route, const SlotBits *group) {
    SLOT_BITS_EACH (slot, group) {
        slot_bits_put(&route->source->slots, slot, false);
        slot_bits_put(&route->target->slots, slot, true);
        route->source->slot_count--;
        route->target->slot_count++;
        route->mover->slots_moved++;
    }
}

static bool move_groups(Route *route, SlotBits slots, const int64_t *key_counts) {
    while (!slot_bits_is_empty(&slots)) {
        if (must_stop)
            return dialog_fail("*** Interrupted after %d slots. None is left open.",
                               route->mover->slots_moved);
        SlotBits group = take_group(&slots, key_counts);
        if (!move_group(route, &group))
            return dialog_fail("*** Slots may be left open. Run --cluster fix to close them.");
        note_moved(route, &group);
    }
    return true;
}

bool mover_move(Mover *mover, Member *source, Member *target, const SlotBits *slots) {
    static int64_t key_counts[SLOT_COUNT];
    Route route = {.mover = mover, .source = source, .target = target};
    if (!find_route(&route) || !census_count_keys(source, slots, key_counts)) return false;
    progress_start(write_progress, mover);
    bool ok = move_groups(&route, *slots, key_counts);
    progress_stop();
    return ok;
}
