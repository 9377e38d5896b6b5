/* What one command costs, for those who share that out among slots or keys. */
#pragma once

#include "exec/call.h"

typedef struct {
    uint64_t ticks, output_bytes;
} Meter;

typedef struct {
    uint64_t ticks, input_bytes, output_bytes;
} CallCost;

Meter meter_begin(const Call *call);
/* A call that has waited is not charged for its request again. */
CallCost meter_read(const Call *call, Meter start, bool has_waited);
