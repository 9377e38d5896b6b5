/* A survey that asks for each key's type and size, and keeps each type's totals and biggest key. */
#pragma once

#include "tools/cli/scan.h"

typedef enum { GAUGE_LENGTH, GAUGE_MEMORY, GAUGE_COUNT } Gauge;

typedef struct {
    const char *command, *unit; /* a module's type has no command for its length */
    uint64_t total, biggest;
    Buf biggest_key;
} Extent;

typedef struct {
    Buf type; /* fit for a terminal, and terminated */
    uint64_t key_count;
    Extent extents[GAUGE_COUNT];
} TypeTally;

enum { SIZING_MAX_TYPES = 256 };

typedef struct Sizing Sizing;

struct Sizing {
    Survey survey; /* all but `inspect` */
    bool uses[GAUGE_COUNT];
    /* Sees each key just before it is counted. */
    void (*note)(Sizing *sizing, const TypeTally *tally, Str key,
                 const uint64_t sizes[GAUGE_COUNT]);

    /* Kept up by sizing_run, and freed once it has summarised. */
    uint64_t name_bytes;
    TypeTally tallies[SIZING_MAX_TYPES];
    size_t type_count;
};

bool sizing_run(Sizing *sizing, const char *subject);

static inline double sizing_ratio(uint64_t amount, uint64_t count) {
    return count > 0 ? (double)amount / (double)count : 0;
}
