/* SLOWLOG: the latest commands that took long. */
#pragma once

#include "exec/call.h"

void slowlog_register(void);

/* Negative if nothing is logged. */
int64_t slowlog_threshold_us(void);

/* Logs a command that has finished, if it was slow enough. */
void slowlog_offer(const Call *call, int64_t duration_us);

enum { SLOW_VIEW_MAX_ARGC = 32 };

/* An entry, or of a long one the first arguments. It is valid until the log next changes. */
typedef struct {
    int64_t id, time_s, duration_us;
    Str argv[SLOW_VIEW_MAX_ARGC];
    size_t argc;
    Str address, client_name;
} SlowView;

size_t slowlog_length(void);
/* The newest entries first. Returns how many there are. */
size_t slowlog_view(SlowView *views, size_t most);
