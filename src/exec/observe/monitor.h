/* MONITOR: clients that are sent a line for each command that runs. */
#pragma once

#include "exec/call.h"

void monitor_register(void);

bool monitor_is_on(void);

/* Call once a command has run. */
void monitor_show(const Call *call);
/* Shows a command ahead of the script that it is about to run, and so not afterwards. */
void monitor_show_script(const Call *call);

/* Whether a client that is a monitor is refused a command with these flags. */
static inline bool monitor_forbids(unsigned flags) {
    return flags & (CMD_READONLY | CMD_WRITE | CMD_MAY_WRITE) && !(flags & CMD_RUNS_QUEUE);
}
