/* A player of logs that runs nothing, and sums up what it is given on standard output. */
#pragma once

#include "persist/aof/parts.h"

typedef struct Census Census;

/* It refuses what a replay would, and also the first "#TS:" line that is later than `until_s`. */
Census *census_create(int64_t until_s);
AofPlayer *census_player(Census *census);

bool census_has_reached_time(const Census *census);
/* Whether it has seen neither an RDB nor a command. */
bool census_is_empty(const Census *census);

/* Prints what is left to say, and frees it. */
void census_finish(Census *census);
