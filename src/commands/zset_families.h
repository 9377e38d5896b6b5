/* The parts of the sorted-set family, which zset_commands_register adds to the command table. */
#pragma once

#define ZSET_GROUP "sorted-set"

/* Ends a row that has a way to prefetch. */
#define ZSET_PREFETCH(function) .prefetch = (function), .prefetch_type = TYPE_ZSET

void zset_range_commands_register(void);
void zset_pop_commands_register(void);
void zset_algebra_commands_register(void);
void zset_browse_commands_register(void);
