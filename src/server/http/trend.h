/* The last ten minutes, second by second, so that the page's plots are full when it opens. */
#pragma once

#include "base/buf.h"

void trend_register(void);
/* Samples are taken while the HTTP port is open. */
void trend_start(void);

/* Writes the samples whose numbers are above `since`, oldest first, as JSON. */
void trend_write(Buf *out, const char *name, uint64_t since);
