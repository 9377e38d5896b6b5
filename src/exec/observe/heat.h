/* Which keys the commands name, and at what cost, for whoever looks for hot keys. While nobody
 * listens, CONDITION_HEAT is off and no command comes here. */
#pragma once

#include "base/chain.h"
#include "exec/observe/meter.h"
#include "types/topk.h"

/* A command that has run. A transaction's commands come one by one. A script comes as a whole, with
 * the keys that it declares. A blocked command comes at each attempt. */
typedef struct {
    const Call *call;
    CallCost cost;
    size_t key_count;
    KeyRange keys[COMMAND_MAX_KEY_SPECS];
} Heat;

typedef struct {
    void (*hear)(const Heat *heat); /* may stop listening */
    Link link;
} HeatListener;

void heat_listen(HeatListener *listener, bool listens);
static inline bool heat_is_listening(const HeatListener *listener) {
    return chain_is_linked(&listener->link);
}

/* Adds each of its keys, with that weight. */
void heat_add_keys(const Heat *heat, TopK *top, uint64_t weight);
/* In a cluster: the slot of its keys, of which there must be some. */
unsigned heat_slot(const Heat *heat);

/* For dispatch. */
void heat_report(const Call *call, Meter start, bool has_waited);
