/* INFO's figures on clients' recent activity and largest buffers. */
#pragma once

#include "exec/client.h"

void client_stats_register(void);

/* Call for each client about once a second. */
void client_stats_sample(const Client *client);
