/* The server forks for no module, and has no second connection for a full sync. Dashboards
 * expect their figures all the same. */
#include "server/alone.h"

#include "base/stats.h"

static uint64_t none(void) { return 0; }

static const Stat stats[] = {
    {"Memory", "mem_replica_full_sync_buffer", .gauge = none},

    {"Persistence", "module_fork_in_progress", .gauge = none},
    {"Persistence", "module_fork_last_cow_size", .gauge = none},

};

void alone_register(void) { stats_register(stats, COUNT_OF(stats)); }
