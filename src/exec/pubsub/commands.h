/* SUBSCRIBE, PUBLISH, PUBSUB and their variants. */
#pragma once

#include "exec/call.h"

void pubsub_commands_register(void);

/* Sets the function that is told of each PUBLISH and SPUBLISH, to pass it on to other servers. */
void pubsub_commands_on_publish(void (*published)(const Call *call, bool is_sharded));
