/* Clearing away the keys and shard channels of slots that this node has lost. */
#pragma once

#include "cluster/view.h"

void leftovers_start(const ClusterView *view);

/* For the agent's table. The last two only take note. */
bool leftovers_has_keys(void *host, int slot);
void leftovers_drop_keys(void *host, int slot);
void leftovers_drop_channels(void *host, int slot);

/* Call after the view has changed, and not amid a script. Ends the subscriptions at once, and has
 * the keys deleted in slices. */
void leftovers_settle(void);
