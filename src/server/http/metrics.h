/* /metrics: the server's statistics for Prometheus, under the names that redis_exporter gives. */
#pragma once

#include "exec/client.h"
#include "server/http/exchange.h"

/* Call when the server starts. */
void metrics_start(void);

/* The viewer must be allowed INFO. What another command would give needs that command. */
void metrics_answer(Exchange *exchange, const Client *viewer);
