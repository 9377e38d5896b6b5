/* Readiness. Too few replicas are no obstacle, though writes are refused: where the replicas find
 * their primary through a balancer, they could then never reach it. */
#include "server/http/readiness.h"

#include "cluster/cluster.h"
#include "exec/checks.h"
#include "replication/replication.h"
#include "store/durable.h"

const char *readiness_obstacle(void) {
    const char *refusal = durable_refusal();
    if (checks_conditions() & CONDITION_LOADING) return "loading the data";
    if (checks_conditions() & CONDITION_BUSY) return "busy with a slow script or command";
    if (refusal && str_is(str_head(str_from(refusal), strlen("MISCONF")), "MISCONF"))
        return "cannot write to the disk";
    if (replication_is_replica() && !replication_link_is_up())
        return "the link to the primary is down";
    if (cluster_is_enabled() && !cluster_view()->is_up) return "the cluster is down";
    return NULL;
}
