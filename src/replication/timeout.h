/* repl-timeout, by which both ends of a link give it up. */
#pragma once

#include "base/core.h"

void timeout_register(void);
int64_t replication_timeout_ms(void);
