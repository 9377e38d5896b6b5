/* The keys that take the most memory. It scans only for a while after it was last asked, and that
 * is neither a use of any key nor a hit. */
#pragma once

#include "exec/client.h"

void big_keys_start(Loop *loop);

/* Writes, as JSON, how far the scan has got, and the biggest keys that the viewer may weigh. */
void big_keys_write(Buf *out, const char *name, const Client *viewer, size_t most);
