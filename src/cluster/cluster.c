/* Wires the parts of cluster mode together. */
#include "cluster/cluster.h"

#include "base/stats.h"
#include "cluster/bus.h"
#include "cluster/host.h"
#include "cluster/orders.h"
#include "cluster/reports.h"
#include "cluster/router.h"
#include "cluster/settings.h"
#include "exec/identity.h"
#include "replication/replication.h"
#include "store/slots.h"

static uint64_t enabled(void) { return cluster_is_enabled(); }

void cluster_register(void) {
    static const Stat stats[] = {{"Cluster", "cluster_enabled", .gauge = enabled}};
    stats_register(stats, COUNT_OF(stats));
    settings_register(host_follow_settings);
    bus_register();
    reports_register();
    orders_register();
    router_register();
}

bool cluster_prepare(Loop *loop) {
    if (!cluster_is_enabled()) {
        orders_refuse_all();
        return true;
    }
    if (replication_is_replica()) {
        log_warning("replicaof directive not allowed in cluster mode");
        return false;
    }
    identity_set_mode("cluster");
    slots_enable();
    replication_leave_to_cluster();
    if (!host_prepare(loop)) return false;
    router_start();
    return true;
}
