/* Each order is parsed here and judged by the agent. It takes effect at once, but its reply waits
 * until nodes.conf has it, so that an order that was answered outlasts a crash. */
#include "cluster/orders.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/mem.h"
#include "base/number.h"
#include "cluster/cluster.h"
#include "cluster/host.h"
#include "cluster/nodes_file.h"
#include "exec/client.h"
#include "store/flush.h"

/* ---- Answering */

typedef struct {
    Client *client;
    Parking parking;
    SaveWaiter save;
    char status[sizeof "BUMPED " + NUMBER_MAX_LEN];
} Answer;

static void reply_saved(Reply *reply, const char *status, int error) {
    if (error) reply_error(reply, "ERR error saving the cluster node config: %s", strerror(error));
    else reply_status(reply, status);
}

static void give_answer(SaveWaiter *waiter, int error) {
    Answer *answer = CONTAINER_OF(waiter, Answer, save);
    client_resume(answer->client);
    reply_saved(client_reply(answer->client), answer->status, error);
    mem_free(answer);
}

static void cancel_answer(Parking *parking) {
    Answer *answer = CONTAINER_OF(parking, Answer, parking);
    nodes_file_cancel_wait(&answer->save);
    mem_free(answer);
}

static void answer_once_saved(Call *call, const char *status) {
    host_settle();
    Answer *answer = mem_alloc(sizeof *answer);
    *answer = (Answer){call->client, {.cancel = cancel_answer}, .save.done = give_answer};
    snprintf(answer->status, sizeof answer->status, "%s", status);
    if (!call->atomic && nodes_file_wait(&answer->save)) {
        client_park(call->client, &answer->parking);
    } else {
        reply_status(call->reply, status);
        mem_free(answer);
    }
}

/* `refusal` is the agent's, or NULL. */
static void conclude(Call *call, const char *refusal) {
    if (refusal) reply_error(call->reply, "ERR %s", refusal);
    else answer_once_saved(call, "OK");
}

static bool holds_keys(void) { return db_size(db_at(0)) > 0; }
static bool is_replica(void) { return node_is(cluster_view()->myself, NODE_REPLICA); }

/* Takes the subcommand's one optional keyword. `choice` is its index in `words`, where the first is
 * NULL and stands for none. */
static bool parse_option(Call *call, const char *const words[3], int *choice) {
    *choice = 0;
    if (call->argc == 2) return true;
    if (call->argc > 3) {
        call_subcommand_error(call);
        return false;
    }
    while (++*choice < 3)
        if (str_is(call->argv[2], words[*choice])) return true;
    call_syntax_error(call);
    return false;
}

/* ---- Membership and roles */

static bool parse_port(Call *call, size_t index, const char *kind, int64_t *port) {
    if (number_parse(call->argv[index], port)) return true;
    reply_error(call->reply, "ERR Invalid %s port specified: %.*s", kind,
                STR_ARG(call->argv[index]));
    return false;
}

/* CLUSTER MEET ip port [bus-port] */
static void meet(Call *call) {
    if (call->argc > 5) {
        call_subcommand_error(call);
        return;
    }
    int64_t port;
    if (!parse_port(call, 3, "base", &port)) return;
    int64_t bus_port = MIN(port, UINT16_MAX) + BUS_PORT_OFFSET;
    if (call->argc == 5 && !parse_port(call, 4, "bus", &bus_port)) return;
    if (agent_meet(host_agent(), call->argv[2], port, bus_port)) conclude(call, NULL);
    else
        reply_error(call->reply, "ERR Invalid node address specified: %.*s:%.*s",
                    STR_ARG(call->argv[2]), STR_ARG(call->argv[3]));
}

/* CLUSTER FORGET node-id */
static void forget(Call *call) { conclude(call, agent_forget(host_agent(), call->argv[2])); }

/* CLUSTER REPLICATE node-id */
static void replicate(Call *call) {
    conclude(call, agent_replicate(host_agent(), call->argv[2], holds_keys()));
}

/* CLUSTER FAILOVER [FORCE | TAKEOVER] */
static void failover(Call *call) {
    static const char *const words[] = {
        [FAILOVER_FORCED] = "force", [FAILOVER_TAKEOVER] = "takeover"};
    int manner;
    if (parse_option(call, words, &manner)) conclude(call, agent_fail_over(host_agent(), manner));
}

/* CLUSTER RESET [HARD | SOFT] */
static void reset(Call *call) {
    enum { HARD = 1, SOFT };
    static const char *const words[] = {[HARD] = "hard", [SOFT] = "soft"};
    int manner;
    if (!parse_option(call, words, &manner)) return;
    if (!is_replica() && holds_keys()) {
        conclude(call, "CLUSTER RESET can't be called with master nodes containing keys");
        return;
    }
    agent_reset(host_agent(), manner == HARD);
    host_settle();
    if (holds_keys()) {
        flush_aloud(NULL, false);
        EFFECT(db_at(0), STR("FLUSHDB"));
        call->client->wrote_at = effects_offset();
    }
    conclude(call, NULL);
}

/* ---- Slots */

static bool parse_slot(Call *call, size_t index, int *slot) {
    int64_t number;
    if (!number_parse(call->argv[index], &number) || number < 0 || number >= SLOT_COUNT)
        return call_refuse(call, "ERR Invalid or out of range slot");
    *slot = (int)number;
    return true;
}

static bool add_run(Call *call, SlotRun run, SlotBits *slots) {
    if (run.first > run.last) {
        reply_error(call->reply, "ERR start slot number %d is greater than end slot number %d",
                    run.first, run.last);
        return false;
    }
    for (int slot = run.first; slot <= run.last; slot++) {
        if (slot_bits_has(slots, slot)) {
            reply_error(call->reply, "ERR Slot %d specified multiple times", slot);
            return false;
        }
        slot_bits_put(slots, slot, true);
    }
    return true;
}

enum { SINGLE_SLOTS = 1, SLOT_RANGES = 2 }; /* the arguments that make one run */

static void change_slots(Call *call, size_t step,
                         const char *(*change)(Agent *agent, const SlotBits *slots)) {
    if (call->argc % step != 0) {
        call_arity_error(call);
        return;
    }
    SlotBits slots = {0};
    for (size_t i = 2; i < call->argc; i += step) {
        SlotRun run = {0};
        if (!parse_slot(call, i, &run.first) || !parse_slot(call, i + step - 1, &run.last) ||
            !add_run(call, run, &slots))
            return;
    }
    conclude(call, change(host_agent(), &slots));
}

static void addslots(Call *call) { change_slots(call, SINGLE_SLOTS, agent_add_slots); }
static void addslotsrange(Call *call) { change_slots(call, SLOT_RANGES, agent_add_slots); }
static void delslots(Call *call) { change_slots(call, SINGLE_SLOTS, agent_delete_slots); }
static void delslotsrange(Call *call) { change_slots(call, SLOT_RANGES, agent_delete_slots); }

/* CLUSTER FLUSHSLOTS */
static void flushslots(Call *call) {
    SlotBits own = cluster_view()->myself->slots;
    conclude(call, holds_keys() ? "DB must be empty to perform CLUSTER FLUSHSLOTS."
                                : agent_delete_slots(host_agent(), &own));
}

static const char *set_slot_as_asked(const Call *call, int slot) {
    static const char *const actions[] = {[SETSLOT_MIGRATING] = "migrating",
                                          [SETSLOT_IMPORTING] = "importing",
                                          [SETSLOT_STABLE] = "stable",
                                          [SETSLOT_NODE] = "node"};
    for (SetSlot action = 0; action < COUNT_OF(actions); action++)
        if (str_is(call->argv[3], actions[action]) &&
            call->argc == (action == SETSLOT_STABLE ? 4 : 5))
            return agent_set_slot(host_agent(), slot, action, call->argv[call->argc - 1]);
    return "Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP";
}

static bool owns(int slot) { return cluster_view()->owner[slot] == cluster_view()->myself; }

/* A reshard tells every primary of every slot, in turn, so only the slot's owner keeps it waiting
 * for the disk. After a crash, the bus tells a node who owns a slot, and keys that it imports one.
 */
static void move_slot(Call *call, int slot) {
    bool had_owned = owns(slot);
    const char *refusal = set_slot_as_asked(call, slot);
    if (refusal || had_owned || owns(slot)) {
        conclude(call, refusal);
        return;
    }
    host_settle();
    reply_ok(call->reply);
}

/* CLUSTER SETSLOT slot <IMPORTING node-id | MIGRATING node-id | NODE node-id | STABLE> */
static void setslot(Call *call) {
    int slot;
    if (is_replica()) conclude(call, "Please use SETSLOT only with masters.");
    else if (parse_slot(call, 2, &slot)) move_slot(call, slot);
}

/* ---- Epochs and the file */

/* CLUSTER BUMPEPOCH */
static void bumpepoch(Call *call) {
    const char *outcome = agent_bump_epoch(host_agent()) ? "BUMPED" : "STILL";
    Buf status = {0};
    buf_printf(&status, "%s %" PRIu64, outcome, cluster_view()->myself->config_epoch);
    answer_once_saved(call, buf_cstr(&status));
    buf_free(&status);
}

/* CLUSTER SET-CONFIG-EPOCH epoch */
static void set_config_epoch(Call *call) {
    int64_t epoch;
    if (!call_parse_integer(call, call->argv[2], &epoch)) return;
    if (epoch < 0) reply_error(call->reply, "ERR Invalid config epoch specified: %" PRId64, epoch);
    else conclude(call, agent_set_epoch(host_agent(), (uint64_t)epoch));
}

/* CLUSTER SAVECONFIG */
static void saveconfig(Call *call) {
    nodes_file_spoil();
    if (call->atomic) reply_saved(call->reply, "OK", nodes_file_save_now());
    else conclude(call, NULL);
}

enum { ORDER = CMD_ADMIN | CMD_STALE | CMD_NO_ASYNC_LOADING };

static const CommandRow rows[] = {
    {"cluster|meet", meet, -4, ORDER, 0, "3.0.0", "ip port:int [cluster-bus-port:int]",
     "Introduces this node to another, which joins their clusters.", NO_KEYS},
    {"cluster|forget", forget, 3, ORDER, 0, "3.0.0", "node-id",
     "Drops a node from the cluster, and ignores gossip about it for a while.", NO_KEYS},
    {"cluster|replicate", replicate, 3, ORDER, 0, "3.0.0", "node-id",
     "Makes this node a replica of that primary.", NO_KEYS},
    {"cluster|failover", failover, -2, ORDER, 0, "3.0.0", "[FORCE | TAKEOVER]",
     "Has this replica take its primary's place.", NO_KEYS},
    {"cluster|reset", reset, -2, CMD_ADMIN | CMD_NOSCRIPT | CMD_STALE, 0, "3.0.0", "[HARD | SOFT]",
     "Forgets all other nodes and all slots. HARD also gives a new id and zeroes the epochs.",
     NO_KEYS},
    {"cluster|addslots", addslots, -3, ORDER, 0, "3.0.0", "slot:int ...",
     "Claims slots that have no owner.", NO_KEYS},
    {"cluster|addslotsrange", addslotsrange, -4, ORDER, 0, "7.0.0",
     "<start-slot:int end-slot:int> ...", "Claims ranges of slots that have no owner.", NO_KEYS},
    {"cluster|delslots", delslots, -3, ORDER, 0, "3.0.0", "slot:int ...",
     "Makes this node forget who owns these slots.", NO_KEYS},
    {"cluster|delslotsrange", delslotsrange, -4, ORDER, 0, "7.0.0",
     "<start-slot:int end-slot:int> ...", "Makes this node forget who owns these ranges of slots.",
     NO_KEYS},
    {"cluster|flushslots", flushslots, 2, ORDER, 0, "3.0.0", "",
     "Gives up all the slots of this node, which must have no keys.", NO_KEYS},
    {"cluster|setslot", setslot, -4, ORDER, 0, "3.0.0",
     "slot:int <IMPORTING node-id | MIGRATING node-id | NODE node-id | STABLE>",
     "Begins, completes or calls off the move of a slot.", NO_KEYS},
    {"cluster|bumpepoch", bumpepoch, 2, ORDER, 0, "3.0.0", "",
     "Gives this node the greatest epoch, without a vote.", NO_KEYS,
     .tips = "nondeterministic_output"},
    {"cluster|set-config-epoch", set_config_epoch, 3, ORDER, 0, "3.0.0", "config-epoch:int",
     "Gives a new node its first epoch.", NO_KEYS},
    {"cluster|saveconfig", saveconfig, 2, ORDER, 0, "3.0.0", "",
     "Writes and syncs the node's cluster config file.", NO_KEYS},
};

void orders_register(void) { command_register("cluster", rows, COUNT_OF(rows)); }

static void refuse(Call *call) {
    reply_error(call->reply, "ERR This instance has cluster support disabled");
}

void orders_refuse_all(void) {
    for (Command *sub = command_find_original(STR("cluster"))->subcommands; sub; sub = sub->next)
        sub->row.handler = refuse;
}
