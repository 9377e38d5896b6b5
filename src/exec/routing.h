/* In a cluster, a command runs only on a node that serves its keys. cluster/ decides that, through
 * the Router that it registers here. Commands from the log or from a primary are never asked about.
 */
#pragma once

#include "exec/client.h"
#include "exec/observe/meter.h"

/* Each function that returns false has written the error. */
typedef struct {
    /* For a client's own command, which `writes` if it is known to. Sets the client's `slot`. */
    bool (*admits)(const Call *call, bool writes, Buf *error);
    /* For a script's. Unless `slot` is NULL, its keys must be in that one, or set it if it is
     * SLOT_ANY. */
    bool (*admits_in_script)(const Call *call, unsigned *slot, Buf *error);
    /* While CONDITION_METERED holds, hears what each command in a slot has cost. */
    void (*charge)(unsigned slot, uint64_t ticks, size_t input_bytes, size_t output_bytes);
} Router;

/* Sets CONDITION_CLUSTER. Only under that may the rest be called. */
void routing_start(const Router *router);

/* A slot is settled while this node serves it to anyone, and it is neither coming nor going. */
void routing_set_settled(unsigned slot, bool is_settled);
bool routing_slot_is_settled(unsigned slot);
/* Whether the call has one key, in such a slot, or none, so that the router need not be asked. */
bool routing_is_settled(const Call *call);

MUST_USE bool routing_admits(const Call *call, Buf *error);

/* These have replied with the error when they return false. The first is for a command that has
 * waited, or for a script that turns out to be one that `writes`. */
MUST_USE bool routing_check_again(Call *call, bool writes);
MUST_USE bool routing_check_in_script(Call *call, unsigned *slot);

/* The two halves of charging a call to its client's slot. */
Meter routing_begin_meter(const Call *call);
void routing_end_meter(const Call *call, Meter start, bool has_waited);
