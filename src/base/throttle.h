/* Lets something happen at most once a period, such as a warning that would flood the log. */
#pragma once

#include "base/core.h"

/* A zeroed Throttle lets the first through. */
typedef struct {
    int64_t opens_ms;
} Throttle;

/* `now_ms` is by any clock that never goes back. */
static inline bool throttle_allows(Throttle *throttle, int64_t now_ms, int64_t period_ms) {
    if (now_ms < throttle->opens_ms) return false;
    throttle->opens_ms = now_ms + period_ms;
    return true;
}
