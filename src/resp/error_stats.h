/* INFO errorstats: the errors that have been replied, by code. */
#pragma once

#include "base/str.h"

void error_stats_register(void);

/* `text` is the whole error: "WRONGTYPE Operation against...". */
void error_stats_count(Str text);
