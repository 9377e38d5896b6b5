/* Moves slots and their keys between primaries, while clients go on. */
#pragma once

#include "tools/cluster/request.h"

/* Set the first three fields, and leave the rest zero. */
typedef struct {
    Fleet *fleet;
    const Request *request;
    int slots_to_move; /* in all, for the line of progress */
    int slots_moved;
    int64_t keys_moved;
} Mover;

/* From here on, the first SIGINT or SIGTERM lets the open slots finish, and opens no more. */
void mover_stop_gently(void);

/* Also updates the two members. After a failure some of the slots may be open, and no key is lost.
 */
MUST_USE bool mover_move(Mover *mover, Member *source, Member *target, const SlotBits *slots);

/* The steps of that, for repairs. */

/* Sends CLUSTER SETSLOT for each slot. `other` is NULL for STABLE. */
MUST_USE bool mover_set_slots(Member *member, const SlotBits *slots, Str state,
                              const Member *other);
/* Tells all the other primaries who the owner is. */
MUST_USE bool mover_announce(const Fleet *fleet, const SlotBits *slots, const Member *owner);
/* The slots must be open on the source, and the target must own or import them. */
MUST_USE bool mover_drain(Mover *mover, Member *source, Member *target, const SlotBits *slots);
