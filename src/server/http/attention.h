/* Work that is done only while someone is looking at its results. */
#pragma once

#include "base/clock.h"

enum { ATTENTION_SPAN_MS = 10 * 1000 };

typedef struct {
    int64_t until_ms;
} Attention;

static inline void attention_renew(Attention *attention) {
    attention->until_ms = clock_steady_ms() + ATTENTION_SPAN_MS;
}

static inline bool attention_has_lapsed(const Attention *attention) {
    return clock_steady_ms() >= attention->until_ms;
}
