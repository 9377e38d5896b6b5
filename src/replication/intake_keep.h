/* Kept dumps: a replica's old data, saved before a primary that seems to have lost its own wipes
 * it. */
#pragma once

#include "base/buf.h"

void keep_register(void);

/* Saves the data, which has so many keys, unless the folder is full of fuller dumps. It waits as
 * intake_wait.h does, and no snapshot may be running. A failure writes the cause. */
MUST_USE bool keep_data(uint64_t keys, Buf *error);

/* So many of gate_change_count's changes have left the data as it was. */
void keep_excuse(uint64_t changes);

/* Likewise saves it to a file that has no name. Returns a descriptor to read that by, or -1. */
MUST_USE int keep_spare(void);
