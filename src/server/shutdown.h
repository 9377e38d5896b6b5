/* The requests to stop: SHUTDOWN, SIGTERM and SIGINT. Each ends the loop after its current pass. */
#pragma once

#include "event/loop.h"

void shutdown_register(void);

/* Logs the cause of a failure. */
MUST_USE bool shutdown_start(Loop *loop);
