/* The cluster's settings. */
#pragma once

#include "cluster/agent/agent.h"

typedef enum { ENDPOINT_IP, ENDPOINT_HOSTNAME, ENDPOINT_UNKNOWN } EndpointKind;

typedef struct {
    bool is_enabled, allows_reads_when_down, allows_shard_channels_when_down;
    int endpoint_kind;
    int64_t send_limit_bytes; /* 0 for none */
    Buf file_name;
    AgentSettings agent; /* as of the last settings_refresh */
} ClusterSettings;

/* `changed` is called after CONFIG SET of one that concerns the agent. */
void settings_register(void (*changed)(void));

const ClusterSettings *settings_of_cluster(void);

/* Gathers the agent's settings anew, some of which are other subsystems'. Returns whether any has
 * changed. */
bool settings_refresh(void);

/* Where the bus is to listen. If there can be no such port, logs why and returns 0. */
int settings_choose_bus_port(void);
