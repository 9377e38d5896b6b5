/* What is wrong with a cluster, from what its members say. */
#pragma once

#include "tools/cluster/request.h"

typedef struct {
    SlotBits open, uncovered, contested;
} Faults;

Faults survey_faults(const Fleet *fleet);
/* Adds the slots in which a primary has keys without being their owner. */
MUST_USE bool survey_find_strays(const Fleet *fleet, SlotBits *slots);

/* Prints the members and their faults. Returns whether there are none. */
bool survey_report(const Fleet *fleet, const Request *request);
void survey_show_member(const Fleet *fleet, const Member *member);
