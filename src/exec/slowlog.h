/* SLOWLOG: the latest commands that took long. */
#pragma once

#include "exec/call.h"

void slowlog_register(void);

/* Negative if nothing is logged. */
int64_t slowlog_threshold_us(void);

/* Logs a command that has finished, if it was slow enough. */
void slowlog_offer(const Call *call, int64_t duration_us);
