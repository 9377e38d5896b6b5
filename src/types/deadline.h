/* The moment at which something expires, in Unix milliseconds. */
#pragma once

#include "base/core.h"

/* At most INT64_MAX, or NO_DEADLINE, which compares later than any other. */
typedef uint64_t Deadline;
#define NO_DEADLINE UINT64_MAX
