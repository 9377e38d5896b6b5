/* The keys that recent commands have named most often. It has nothing to do with a session of
 * HOTKEYS, and samples only for a while after it was last asked. */
#pragma once

#include "exec/client.h"

void hot_keys_start(void);

/* Writes, as JSON, the hottest of those that the viewer may read. */
void hot_keys_write(Buf *out, const char *name, const Client *viewer, size_t most);
