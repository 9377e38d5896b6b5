/* Holding the data to maxmemory. */
#pragma once

#include "base/core.h"

typedef enum {
    ROOM_MADE,
    ROOM_UNFINISHED, /* a slice was not enough: ask again later */
    ROOM_IMPOSSIBLE, /* the policy finds nothing to evict */
} RoomResult;

/* Call before a command that may use more memory. Evicts if need be. */
MUST_USE RoomResult evict_make_room(void);

/* Whether that would find it impossible. This evicts nothing, so it is safe amid a command. */
bool evict_lacks_room(void);

/* For when the process runs short of memory below maxmemory: has about so much evicted before the
 * next write. Safe amid a command. Returns false if there is no limit, or no key to evict. */
bool evict_shed(size_t bytes);

/* maxmemory, or 0. */
size_t evict_limit(void);

/* What counts against maxmemory, as a share of it, or 0 if there is no limit. */
double evict_fullness(void);
/* Whether maxmemory-policy is any but noeviction. */
bool evict_has_policy(void);

/* Whether the policy picks keys by how lately or how often they were used. */
bool evict_goes_by_access(void);

/* How many keys have ever been evicted. Unlike the statistic, it is never reset. */
uint64_t evict_total(void);

/* Meanwhile serverCron evicts nothing. */
void evict_suspend(bool suspended);
/* Meanwhile nothing is evicted, and there is always room. */
void evict_leave_to_primary(bool left);
