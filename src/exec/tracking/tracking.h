/* Client-side caching: telling clients when keys that they may have cached change. As in Redis, a
 * key is known by its name alone, whatever its database. */
#pragma once

#include "exec/tracking/tracker.h"

/* Declares the setting and the statistics. */
void tracking_register(void);

/* Turns tracking on, or changes its options. `redirect_id` may be 0. */
Tracker *tracking_enable(Client *client, unsigned options, uint64_t redirect_id);
void tracking_disable(Client *client);

/* Call after each command of a client in MODE_TRACKING, however it came to run. */
void tracking_note_reads(const Call *call);
