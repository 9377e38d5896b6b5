/* The server as the agent's host. For this folder only: others use cluster/cluster.h. */
#pragma once

#include "cluster/agent/agent.h"
#include "event/loop.h"

/* Opens the bus, and makes the agent from nodes.conf. Logs the cause of a failure. */
MUST_USE bool host_prepare(Loop *loop);

Agent *host_agent(void);

/* Call when a setting may have changed. */
void host_follow_settings(void);

/* Registers a function that is called after the slots' owners or migrations, this node's role or
 * the cluster's health may have changed: at once if a command did it, and never amid a script. */
void host_on_change(void (*changed)(void));

/* Call after acting on the agent. Does what it has asked for, and tells of what has changed. */
void host_settle(void);

/* For this node, its own. For another, the last that it has told. */
int64_t host_offset_of(const ClusterNode *node);
