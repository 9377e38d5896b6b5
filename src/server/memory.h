/* INFO's totals of memory: in use, resident, at the peak, and in the machine. */
#pragma once

void memory_register(void);

/* Registers the cron job that watches for the peak. */
void memory_start(void);
