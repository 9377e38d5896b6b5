/* What the data needs of the RDB format, for an RDB whose version must be known beforehand. */
#pragma once

#include "base/clock.h"
#include "persist/rdb/format.h"

/* Each came with a later version than the one before. */
typedef enum {
    NEEDS_NOTHING,
    NEEDS_FIELD_DEADLINES,
    NEEDS_PRODUCERS,
    NEEDS_RELEASED_ENTRIES,
} RdbNeeds;

/* Finds the newest feature that any key uses. Returns false if the slice ended first: ask again. */
MUST_USE bool rdb_needs_of_data(Slice slice, RdbNeeds *needs);

/* Of streams alone, which is known at once. Valkey's dialect meets none of these. */
RdbNeeds rdb_needs_of_streams(void);

/* The oldest version that meets them, or the dialect's newest. */
int rdb_version_for(RdbNeeds needs, RdbDialect dialect);
