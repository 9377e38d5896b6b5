/* BGREWRITEAOF and WAITAOF. */
#pragma once

#include "event/loop.h"

void aof_commands_register(void);
void aof_commands_start(Loop *loop);
