/* The progress of loading, which the readers of files report, and INFO and the log show. */
#pragma once

#include "base/core.h"

/* A reader has consumed this many more bytes. At start this is when waiting clients get -LOADING
 * and signals are heard, so call it every 256 KiB or so, even inside one huge value, and never with
 * a key half made in the store. Returns false if the load is to be abandoned. */
MUST_USE bool progress_advance(size_t bytes);
