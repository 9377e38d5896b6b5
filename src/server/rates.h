/* INFO's instantaneous rates of commands and of traffic. */
#pragma once

void rates_register(void);

/* Registers the cron job that samples the counters. */
void rates_start(void);
