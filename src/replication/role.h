/* Whether this server is a primary or a replica. replication.h has what others may ask of it. */
#pragma once

#include "event/loop.h"

#define ROLE_UNBLOCKED_ERROR                                                                       \
    "UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)"

/* Declares REPLICAOF, ROLE, a replica's settings, and the first lines of INFO's section. */
void role_register(void);
void role_start(Loop *loop);

bool role_is_left_to_cluster(void);
