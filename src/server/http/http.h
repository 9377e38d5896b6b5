/* The HTTP port: metrics, health checks and the status page. It only ever reads. */
#pragma once

#include "event/loop.h"

/* Declares the settings that the listener does not. */
void http_register(void);
/* Call before listener_start. Nothing is spent until `http-port` is set. */
void http_start(Loop *loop);
void http_stop(void);
