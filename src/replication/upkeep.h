/* Serving replicas, as a whole. */
#pragma once

#include "event/loop.h"

/* Declares PSYNC, SYNC and REPLCONF, the settings, and INFO's lines from connected_slaves on. */
void upkeep_register(void);
void upkeep_start(Loop *loop);
/* Sends what can be sent without waiting, and closes them all. */
void upkeep_stop(void);
