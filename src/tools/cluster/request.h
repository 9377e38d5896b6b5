/* What the command line asks of the cluster manager, and the actions that carry it out. Each
 * returns whether it has succeeded, and has said why if not. */
#pragma once

#include "tools/cluster/fleet.h"

typedef struct {
    const char **words; /* those after the action and its first address */
    size_t word_count;
    const char **weights; /* as "id=weight" */
    size_t weight_count;

    const char *from, *to, *primary_id;
    int64_t replicas, slots, keys_at_once;
    double threshold_percent;
    bool says_yes, allows_small, as_replica, replaces, simulates, uses_empty_primaries;
    bool seeks_multiple_owners, ignores_unreachable, only_primaries, only_replicas;
} Request;

/* These two get an empty fleet, and all their addresses as words. */
bool manager_create(Fleet *fleet, const Request *request);
bool manager_add_node(Fleet *fleet, const Request *request);

bool manager_del_node(Fleet *fleet, const Request *request);
bool manager_info(Fleet *fleet, const Request *request);
bool manager_check(Fleet *fleet, const Request *request);
bool manager_fix(Fleet *fleet, const Request *request);
bool manager_reshard(Fleet *fleet, const Request *request);
bool manager_rebalance(Fleet *fleet, const Request *request);
bool manager_call(Fleet *fleet, const Request *request);
bool manager_set_timeout(Fleet *fleet, const Request *request);
