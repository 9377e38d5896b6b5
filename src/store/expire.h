/* The cron job that deletes keys and fields once they are due. */
#pragma once

#include "base/core.h"

/* While it is off, what is due goes only when a command looks it up. */
void expire_set_active(bool active);
