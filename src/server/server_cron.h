/* serverCron: the timer that drives every subsystem's periodic jobs, `hz` times a second. */
#pragma once

#include "event/loop.h"

void server_cron_register(void);
void server_cron_start(Loop *loop);
