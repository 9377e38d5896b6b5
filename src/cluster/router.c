/* A request is first surveyed: which slot its keys are in and, if that slot is on the move, which
 * of them are here. The survey and the view then give a ruling, which clients and scripts are told
 * in different words. */
#include "cluster/router.h"

#include "base/mem.h"
#include "cluster/cluster.h"
#include "cluster/endpoint.h"
#include "cluster/host.h"
#include "cluster/moving.h"
#include "cluster/settings.h"
#include "cluster/slot_commands.h"
#include "cluster/slot_stats.h"
#include "exec/blocking.h"
#include "exec/routing.h"
#include "exec/saved.h"
#include "exec/transaction.h"

typedef enum {
    RULED_HERE,
    RULED_MOVED,
    RULED_ASK,
    RULED_CROSS_SLOT,
    RULED_TRY_AGAIN,
    RULED_UNSERVED,
    RULED_DOWN,
    RULED_DOWN_FOR_WRITES,
} Ruling;

typedef struct {
    unsigned slot;  /* of the first key, or SLOT_ANY */
    unsigned flags; /* of the commands */
    bool spans_slots, has_channels;
    /* These are noted only for a slot that is on the move. */
    Str first_key;
    bool has_several_keys, has_present_keys, has_absent_keys;
} Survey;

/* ---- Surveying ---- */

static bool is_leaving(unsigned slot) {
    const ClusterView *view = cluster_view();
    return view->migrating_to[slot] && view->owner[slot] == view->myself;
}

static bool is_arriving(unsigned slot) {
    return cluster_view()->importing_from[slot] && !is_leaving(slot);
}

/* A moving key counts as here even if it has expired or been deleted. Otherwise a write could be
 * sent on to the target, and get there before the old value. */
static void note_presence(Survey *survey, Db *db, Key key) {
    if (!survey->first_key.ptr) survey->first_key = key.name;
    else if (!str_equal(survey->first_key, key.name)) survey->has_several_keys = true;
    if (db_glance(db, key) || moving_has(key)) survey->has_present_keys = true;
    else survey->has_absent_keys = true;
}

static void survey_range(Survey *survey, const Call *call, KeyRange keys) {
    for (size_t i = keys.first; i < keys.end; i += keys.step) {
        Key key = call_key(call, i);
        unsigned slot = db_hash_slot(key.hash);
        if (survey->slot == SLOT_ANY) survey->slot = slot;
        if (slot != survey->slot) survey->spans_slots = true;
        else if (!routing_slot_is_settled(slot) && !survey->has_channels &&
                 (is_leaving(slot) || is_arriving(slot)))
            note_presence(survey, call->db, key);
    }
}

static COLD void survey_found_keys(Survey *survey, const Call *call) {
    Places keys = {0};
    command_list_keys(call->command, call->argv, call->argc, &keys);
    for (size_t i = 0; i < keys.count; i++)
        survey_range(survey, call, (KeyRange){keys.all[i].index, keys.all[i].index + 1, 1});
    mem_free(keys.all);
}

/* A request whose keys cannot be told has none, and is left to its handler to refuse. A shard
 * channel may be left on any node. */
static void survey_call(Survey *survey, const Call *call) {
    const CommandRow *row = &call->command->row;
    KeyRange ranges[COMMAND_MAX_KEY_SPECS];
    survey->flags |= row->flags;
    if (UNLIKELY(call->command->find_keys)) survey_found_keys(survey, call);
    if (row->keys[0].flags & KEY_NOT_KEY) {
        if (row->channels == CHANNELS_NONE) return;
        survey->has_channels = true;
    }
    if (!command_find_keys(call->command, call->argv, call->argc, ranges)) return;
    for (size_t i = 0; i < COMMAND_MAX_KEY_SPECS && row->keys[i].kind; i++) {
        bool lacks_value = ranges[i].end + ranges[i].step - 1 > call->argc;
        if (row->keys[i].kind != SPEC_COUNTED || !lacks_value)
            survey_range(survey, call, ranges[i]);
    }
}

static Survey survey_request(const Call *call) {
    Survey survey = {.slot = SLOT_ANY};
    survey_call(&survey, call);
    if (survey.flags & CMD_RUNS_QUEUE && call->client->mode & MODE_MULTI) {
        const Buf *queue = transaction_requests(call->client);
        for (size_t offset = 0; offset < queue->len;) {
            Call queued = saved_take(queue, &offset, call->client);
            survey_call(&survey, &queued);
        }
        survey.flags &= ~(unsigned)CMD_ASKING; /* which speaks only for its own command */
    }
    return survey;
}

/* ---- Ruling ---- */

/* Whether this node answers for the slot as a replica of its owner. */
static bool serves_as_replica(const Survey *survey, const Client *client) {
    const ClusterView *view = cluster_view();
    bool reads = survey->has_channels || client->mode & MODE_READONLY;
    return reads && !(survey->flags & CMD_WRITE) && node_is(view->myself, NODE_REPLICA) &&
           view->myself->primary == view->owner[survey->slot];
}

static Ruling rule_on_health(const Survey *survey) {
    if (cluster_view()->is_up) return RULED_HERE;
    const ClusterSettings *settings = settings_of_cluster();
    if (survey->has_channels && !(survey->flags & CMD_WRITE))
        return settings->allows_shard_channels_when_down ? RULED_HERE : RULED_DOWN;
    if (!settings->allows_reads_when_down) return RULED_DOWN;
    return survey->flags & CMD_WRITE ? RULED_DOWN_FOR_WRITES : RULED_HERE;
}

static Ruling rule(const Survey *survey, const Call *call) {
    const ClusterView *view = cluster_view();
    unsigned slot = survey->slot;
    if (survey->spans_slots) return RULED_CROSS_SLOT;
    if (slot == SLOT_ANY || routing_slot_is_settled(slot)) return RULED_HERE;
    if (!view->owner[slot]) return RULED_UNSERVED;
    Ruling health = rule_on_health(survey);
    if (health != RULED_HERE) return health;

    /* MIGRATE is what moves an open slot's keys, so it runs whichever of them are here. */
    if (command_moves_keys(call->command) && (is_leaving(slot) || is_arriving(slot)))
        return RULED_HERE;
    if (is_leaving(slot) && survey->has_absent_keys)
        return survey->has_present_keys ? RULED_TRY_AGAIN : RULED_ASK;
    if (is_arriving(slot) && (call->client->mode & MODE_ASKING || survey->flags & CMD_ASKING))
        return survey->has_several_keys && survey->has_absent_keys ? RULED_TRY_AGAIN : RULED_HERE;
    bool is_here = view->owner[slot] == view->myself || serves_as_replica(survey, call->client);
    return is_here ? RULED_HERE : RULED_MOVED;
}

/* ---- Telling ---- */

static bool tell_client(Ruling ruling, unsigned slot, const Client *client, Buf *error) {
    static const char *const errors[] = {
        [RULED_MOVED] = "MOVED",
        [RULED_ASK] = "ASK",
        [RULED_CROSS_SLOT] = "CROSSSLOT Keys in request don't hash to the same slot",
        [RULED_TRY_AGAIN] = "TRYAGAIN Multiple keys request during rehashing of slot",
        [RULED_UNSERVED] = "CLUSTERDOWN Hash slot not served",
        [RULED_DOWN] = "CLUSTERDOWN The cluster is down",
        [RULED_DOWN_FOR_WRITES] = "CLUSTERDOWN The cluster is down and only accepts read commands",
    };
    if (ruling == RULED_HERE) return true;
    buf_append(error, str_from(errors[ruling]));
    if (ruling == RULED_MOVED || ruling == RULED_ASK) {
        const ClusterView *view = cluster_view();
        NodeEndpoint endpoint =
            endpoint_of(ruling == RULED_ASK ? view->migrating_to[slot] : view->owner[slot], client);
        buf_printf(error, " %u %s:%d", slot, endpoint.host, endpoint.port);
    }
    return false;
}

static bool tell_script(Ruling ruling, const Command *command, Buf *error) {
    static const char *const attempts[] = {
        [RULED_MOVED] = "access a non local key in a cluster node",
        [RULED_ASK] = "access a non local key in a cluster node",
        [RULED_UNSERVED] = "access a slot not served",
        [RULED_DOWN] = "execute a command while the cluster is down",
        [RULED_DOWN_FOR_WRITES] = "execute a write command while the cluster is down and readonly",
    };
    if (ruling == RULED_HERE) return true;
    if (ruling == RULED_CROSS_SLOT)
        buf_printf(error,
                   "ERR Command '%s' in script attempted to access keys that don't hash to the "
                   "same slot",
                   command->row.name);
    else if (ruling == RULED_TRY_AGAIN)
        buf_printf(error,
                   "ERR Unable to execute command '%s' in script because undeclared keys were "
                   "accessed during rehashing of the slot",
                   command->row.name);
    else buf_printf(error, "ERR Script attempted to %s", attempts[ruling]);
    return false;
}

static FLATTEN bool admits(const Call *call, bool writes, Buf *error) {
    Survey survey = survey_request(call);
    if (writes) survey.flags |= CMD_WRITE;
    Ruling ruling = rule(&survey, call);
    call->client->slot = ruling == RULED_HERE ? survey.slot : SLOT_ANY;
    return tell_client(ruling, survey.slot, call->client, error);
}

static bool admits_in_script(const Call *call, unsigned *slot, Buf *error) {
    Survey survey = survey_request(call);
    if (!tell_script(rule(&survey, call), call->command, error)) return false;
    if (!slot || survey.slot == SLOT_ANY) return true;
    if (*slot == SLOT_ANY) *slot = survey.slot;
    if (*slot == survey.slot) return true;
    buf_append(error, STR("ERR Script attempted to access keys that do not hash to the same slot"));
    return false;
}

/* ---- Following the view ---- */

/* A slot that is only on the move keeps its waiters. */
static bool may_wait_on(const Call *call, Buf *error) {
    const ClusterView *view = cluster_view();
    Survey survey = survey_request(call);
    unsigned slot = survey.slot;
    if (!view->is_up) return tell_client(RULED_DOWN, slot, call->client, error);
    if (slot == SLOT_ANY || view->owner[slot] == view->myself || view->importing_from[slot] ||
        (view->owner[slot] && serves_as_replica(&survey, call->client)))
        return true;
    return tell_client(view->owner[slot] ? RULED_MOVED : RULED_UNSERVED, slot, call->client, error);
}

static SlotBits settled_slots;
static SlotBits shard_slots; /* those that this node's shard serves or imports */

/* A reshard runs this for each of thousands of orders, so it visits only open and changed slots. */
static void follow_view(void) {
    const ClusterView *view = cluster_view();
    SlotBits settled = view->is_up ? view->myself->slots : (SlotBits){0};
    SlotBits ours = node_leader(view->myself)->slots;
    SLOT_BITS_EACH (slot, &view->opened) {
        if (view->migrating_to[slot] || view->importing_from[slot])
            slot_bits_put(&settled, slot, false);
        if (view->importing_from[slot]) slot_bits_put(&ours, slot, true);
    }
    SlotBits gained = slot_bits_without(&settled, &settled_slots);
    SlotBits lost = slot_bits_without(&settled_slots, &settled);
    SlotBits gone = slot_bits_without(&shard_slots, &ours);
    SLOT_BITS_EACH (slot, &gained) routing_set_settled((unsigned)slot, true);
    SLOT_BITS_EACH (slot, &lost) routing_set_settled((unsigned)slot, false);
    SLOT_BITS_EACH (slot, &gone) slot_stats_forget((unsigned)slot);
    settled_slots = settled;
    shard_slots = ours;
    blocking_review(may_wait_on);
}

/* ---- Commands ---- */

static bool check_enabled(Call *call) {
    return cluster_is_enabled() ||
           call_refuse(call, "ERR This instance has cluster support disabled");
}

/* ASKING. In a transaction or a script it comes too late for any command. */
static void asking(Call *call) {
    if (!check_enabled(call)) return;
    if (!call->atomic) client_set_for_next_command(call->client, MODE_ASKING);
    reply_ok(call->reply);
}

static void set_reading(Call *call, unsigned mode) {
    if (!check_enabled(call)) return;
    bool is_scripted = call->reply->capture;
    if (!is_scripted) call->client->mode = (call->client->mode & ~(unsigned)MODE_READONLY) | mode;
    reply_ok(call->reply);
}

static void readonly(Call *call) { set_reading(call, MODE_READONLY); }
static void readwrite(Call *call) { set_reading(call, 0); }

static void forget_modes(Client *client) {
    client->mode &= ~(unsigned)(MODE_ASKING | MODE_READONLY);
}

static const CommandRow rows[] = {
    {"asking", asking, 1, CMD_FAST, ACL_CONNECTION, "3.0.0", "",
     "Lets the next command use a slot that this node is importing.", NO_KEYS},
    {"readonly", readonly, 1, CMD_LOADING | CMD_STALE | CMD_FAST, ACL_CONNECTION, "3.0.0", "",
     "Lets this connection read from a cluster's replica.", NO_KEYS},
    {"readwrite", readwrite, 1, CMD_LOADING | CMD_STALE | CMD_FAST, ACL_CONNECTION, "3.0.0", "",
     "Has a cluster's replica redirect this connection's reads again.", NO_KEYS},
};

void router_register(void) {
    command_register("cluster", rows, COUNT_OF(rows));
    client_on_reset(forget_modes);
    slot_commands_register();
    slot_stats_register();
}

void router_start(void) {
    static const Router router = {admits, admits_in_script, slot_stats_charge};
    routing_start(&router);
    slot_stats_start();
    host_on_change(follow_view);
    follow_view();
}
