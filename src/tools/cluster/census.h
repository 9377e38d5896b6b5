/* Counting the keys that a primary has in slots, whether or not those are its own. */
#pragma once

#include "tools/cluster/fleet.h"

/* Sets counts[slot] for each of the slots. */
MUST_USE bool census_count_keys(Member *member, const SlotBits *slots, int64_t *counts);

/* Fails if there are keys outside database 0, as Valkey allows. A move would leave them behind. */
MUST_USE bool census_check_databases(const Fleet *fleet);
