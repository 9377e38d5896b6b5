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

/* A command has looked the record up. */
void access_note_use(Record *record);
/* Gives it a past. The figure for the other mode is ignored. */
void access_recall(Record *record, int64_t idle_s, int64_t frequency);
