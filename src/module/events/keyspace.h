/* Keyspace events for modules, and the jobs that they ask for in return. */
#pragma once

#include "module/api.h"

/* Delivers the events that are waiting. Call it only where modules may change keys. If the whole
 * command, transaction, script or callback `is_over`, the jobs run too. */
void keyspace_events_settle(bool is_over);

/* Meanwhile that does nothing. Calls may nest. */
void keyspace_events_hold(bool is_held);

/* For another part whose callbacks come in the middle of changes: whether there are any such, and
 * whether one is running. Meanwhile events are held, and the data may only be read. */
void keyspace_events_expect_intrusions(bool are_expected);
void keyspace_events_intrude(bool has_begun);
bool keyspace_events_is_intruded(void);
