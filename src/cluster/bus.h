/* The sockets of the cluster's bus. What travels on them is the agent's business. */
#pragma once

#include "cluster/agent/agent.h"
#include "event/loop.h"
#include "exec/call.h"

/* Declares the statistics. */
void bus_register(void);

/* Listens, but turns everyone away until bus_start. Logs the cause of a failure. */
MUST_USE bool bus_open(Loop *loop);
/* `settle` is called whenever the agent has been told something. */
void bus_start(Agent *agent, void (*settle)(void));
/* Turns everyone away again. The agent closes its links itself. */
void bus_stop(void);

/* Follows a change in tls-cluster and in the number of nodes. */
void bus_review(void);

/* For the agent's table. What is sent leaves before the loop sleeps. */
void *bus_dial(void *host, BusLink *link, const char *ip, int port);
void bus_send(void *host, BusLink *link, Str bytes);
void bus_close(void *host, BusLink *link);

/* Sends it now. Not for the agent to call. */
void bus_flush(void);

/* Passes a PUBLISH or SPUBLISH on. A long message is kept once, however many links it waits on. */
void bus_publish(const Call *call, bool is_sharded);

/* The link's unsent bytes. */
const Output *bus_output(const BusLink *link);
/* How many links have been closed for passing cluster-link-sendbuf-limit. */
uint64_t bus_overflow_count(void);
