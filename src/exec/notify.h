/* Keyspace notifications, and their setting. */
#pragma once

#include "base/core.h"

void notify_register(void);

/* Meanwhile no event is published. */
void notify_suspend(bool suspended);
