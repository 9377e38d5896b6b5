/* What a record remembers of its use, in 24 bits: when it was last used or, under an LFU policy,
 * how often. */
#pragma once

#include "store/record.h"

bool access_tracks_frequency(void);

/* Meanwhile a lookup leaves a record as it is. Returns what was so before. */
bool access_ignore_uses(bool ignores);

/* Each is meaningful only in its own mode. */
int64_t access_idle_seconds(const Record *record);
int access_frequency(const Record *record);
