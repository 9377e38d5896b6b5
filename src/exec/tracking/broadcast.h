/* CLIENT TRACKING's BCAST mode: trackers hear of every changed key that has one of their prefixes,
 * many keys to a message. */
#pragma once

#include "exec/roster.h"
#include "exec/tracking/tracker.h"

/* The topics of a tracker's seats are its prefixes. Joining twice does nothing. */
void broadcast_join(Tracker *tracker, Str prefix);
void broadcast_leave_all(Tracker *tracker);
uint64_t broadcast_prefix_count(void);

void broadcast_note_change(Str key, uint64_t writer_id);

/* Sends what has been noted. Call at the end of each loop pass. */
void broadcast_send(void);
