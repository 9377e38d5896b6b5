/* Counting the keys that a primary has in slots, whether or not those are its own. */
#pragma once

#include "tools/cluster/fleet.h"

/* Sets counts[slot] for each of the slots. */
MUST_USE bool census_count_keys(Member *member, const SlotBits *slots, int64_t *counts);
