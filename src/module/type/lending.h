/* Keeps modules' changes to their values out of a running snapshot. */
#pragma once

#include "module/string.h"
#include "types/custom.h"

/* The key's value if that is a module's, or NULL. The module may change it from now until the
 * handle is closed. */
Custom *lending_take_in_hand(RedisModuleKey *key);

/* The same for all the keys of a command, whose values a thread may have until it is answered.
 * Either may have NULL for the loans. */
typedef struct Loans Loans;
Loans *lending_begin(const Call *call);
void lending_end(Loans *loans);

/* Call before a module's command runs, and with each effect that a module composes. */
void lending_before_command(const Call *call);
void lending_judge_effect(const Call *effect);

/* Call at a snapshot's first instant. */
void lending_begin_walk(void);
