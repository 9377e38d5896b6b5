/* INFO's instantaneous rates of commands and of traffic. */
#pragma once

#include "event/loop.h"

void rates_register(void);

/* Registers the cron job that samples the counters. */
void rates_start(const Loop *loop);
