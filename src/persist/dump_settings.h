/* The settings of the dump. */
#pragma once

#include "base/buf.h"

/* `changed` is called after CONFIG SET has changed the rules, or what a failure does. */
void dump_settings_register(void (*changed)(void));

/* dbfilename, which lies in the working directory. Valid until the setting changes. */
const char *dump_file_name(void);

/* There are rules by default, so only `save ""` leaves none. */
bool dump_has_rules(void);

typedef struct {
    int64_t seconds, changes;
} SaveRule;

/* Finds the first rule that a dump of this age meets, with so many changes since. */
bool dump_find_rule(int64_t age_s, uint64_t changes, SaveRule *rule);

/* stop-writes-on-bgsave-error, which counts only if there are rules. */
bool dump_failure_stops_writes(void);
