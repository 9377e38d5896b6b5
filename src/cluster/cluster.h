/* Cluster mode, as the rest of the server sees it. */
#pragma once

#include "cluster/view.h"
#include "event/loop.h"

/* Declares the settings, the statistics and CLUSTER. Afterwards other files may add subcommands
 * with command_register. Without cluster mode, each of those is refused before its handler runs. */
void cluster_register(void);

/* Reads the node's state and opens the bus. Call before the data is loaded, with or without cluster
 * mode. Logs the cause of a failure. */
MUST_USE bool cluster_prepare(Loop *loop);
/* Call once the data is loaded: checks it against the slots, and joins the cluster. */
void cluster_start(void);
void cluster_stop(void);

/* Settled once the config is loaded. All below is only for a server that has it on. */
bool cluster_is_enabled(void);

/* What this node knows, from cluster_prepare on. The view stays where it is. */
const ClusterView *cluster_view(void);
