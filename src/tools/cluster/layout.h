/* The plan of a new cluster: which nodes get slots, and whom the rest follow. */
#pragma once

#include "tools/cluster/fleet.h"

/* Writes the plan into the members, and tells no node. Primaries are spread over the hosts, and a
 * replica is kept from its primary's host, and then from that of its primary's other replicas. */
void layout_propose(Fleet *fleet, size_t primary_count);
