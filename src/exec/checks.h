/* The checks that decide whether a command runs now, runs later or is refused. */
#pragma once

#include "exec/call.h"

#define CHECKS_OOM_ERROR "OOM command not allowed when used memory > 'maxmemory'."
#define CHECKS_READ_ONLY_ERROR "READONLY You can't write against a read only replica."
#define CHECKS_STALE_ERROR                                                                         \
    "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'."

typedef enum { VERDICT_RUN, VERDICT_ANSWERED, VERDICT_LATER } Verdict;

/* The first is enough for a client that has authenticated and is in no mode, under no condition. */
Verdict checks_apply_usual(Call *call);
Verdict checks_apply_all(Call *call);

/* The states of the whole server in which some commands are refused. */
typedef enum {
    CONDITION_LOADING = 1 << 0,
    CONDITION_BUSY = 1 << 1,   /* see checks_set_busy */
    CONDITION_PAUSED = 1 << 2, /* these are not refused, but wait: see exec/pause.h */
    CONDITION_REPLICA = 1 << 5,
    CONDITION_READ_ONLY = 1 << 6,
    CONDITION_STALE = 1 << 7,      /* a replica that must not answer without its primary */
    CONDITION_DETAINING = 1 << 10, /* see checks_set_detainer */
    CONDITION_WRAPPED = 1 << 11,   /* see dispatch_set_wrapper */
    CONDITION_FILTERED = 1 << 12,  /* see exec/filter.h */
    CONDITION_HEAT = 1 << 28,      /* refuses nothing: see exec/observe/heat.h */
    CONDITION_METERED = 1 << 29,   /* these two: see exec/routing.h. No ClientMode has their bits */
    CONDITION_CLUSTER = 1 << 30,
} Condition;

void checks_set_condition(Condition condition, bool holds);
unsigned checks_conditions(void);

/* Until `refusal` is NULL again, a command is halfway: all but those with CMD_ALLOW_BUSY get that
 * error, and sequels wait. */
void checks_set_busy(const char *refusal);
/* That error, or NULL. */
const char *checks_busy_refusal(void);
/* Until it is NULL again, commands that `detains` picks are stalled: see exec/traffic.h. */
void checks_set_detainer(bool (*detains)(const Call *call));

/* A script may or may not write, so it waits for pauses, eviction and the log as a write does,
 * but is refused nothing. Returns false if its handler must return without an answer, to be run
 * again. */
MUST_USE bool checks_prepare_script(Call *call);
/* Whether that found the data over maxmemory, with nothing to evict, or memory short. */
bool checks_script_lacks_room(void);
/* For a script that a module runs, which nothing prepares. */
void checks_set_script_lacks_room(bool lacks);
