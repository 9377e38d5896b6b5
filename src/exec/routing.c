/* The way from the request path to the cluster's router, and the short cut past it. */
#include "exec/routing.h"

#include "exec/checks.h"

static const Router *router;
static uint64_t settled[SLOT_COUNT / 64];

void routing_start(const Router *new_router) {
    router = new_router;
    checks_set_condition(CONDITION_CLUSTER, true);
}

void routing_set_settled(unsigned slot, bool is_settled) {
    settled[slot / 64] &= ~(UINT64_C(1) << slot % 64);
    settled[slot / 64] |= (uint64_t)is_settled << slot % 64;
}

bool routing_slot_is_settled(unsigned slot) { return settled[slot / 64] >> slot % 64 & 1; }

bool routing_is_settled(const Call *call) {
    const Command *command = call->command;
    if (UNLIKELY(!command)) return false;
    if (UNLIKELY(!command->has_sole_key))
        return !command->row.keys[0].kind && !(command->row.flags & CMD_RUNS_QUEUE);
    return call->argc > 1 && routing_slot_is_settled(db_hash_slot(call_key(call, 1).hash));
}

static bool is_obeyed(const Call *call) { return call->client->mode & MODE_REPLAY; }

bool routing_admits(const Call *call, Buf *error) {
    return is_obeyed(call) || router->admits(call, false, error);
}

static bool refuse(Call *call, Buf *error) {
    call_refuse(call, buf_cstr(error));
    buf_free(error);
    return false;
}

bool routing_check_again(Call *call, bool writes) {
    Buf error = {0};
    unsigned slot = call->client->slot;
    bool is_admitted = is_obeyed(call) || router->admits(call, writes, &error);
    if (call->atomic) call->client->slot = slot; /* that of the whole transaction */
    return is_admitted || refuse(call, &error);
}

bool routing_check_in_script(Call *call, unsigned *slot) {
    Buf error = {0};
    return is_obeyed(call) || router->admits_in_script(call, slot, &error) || refuse(call, &error);
}

/* ---- Metering ---- */

Meter routing_begin_meter(const Call *call) {
    call->client->slot = SLOT_ANY;
    return meter_begin(call);
}

void routing_end_meter(const Call *call, Meter start, bool has_waited) {
    unsigned slot = call->client->slot;
    if (slot == SLOT_ANY) return;
    CallCost cost = meter_read(call, start, has_waited);
    if (call->command->row.flags & CMD_RUNS_QUEUE)
        cost.input_bytes += STR("*1\r\n$5\r\nMULTI\r\n").len;
    router->charge(slot, cost.ticks, cost.input_bytes, cost.output_bytes);
}
