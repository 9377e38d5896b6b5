/* INFO's totals of memory: in use, resident, at the peak, and in the machine. */
#pragma once

#include "base/mem.h"

/* How one amount of memory compares with another that it should hold. */
typedef struct {
    double ratio;
    int64_t bytes;
} Excess;

/* In bytes. Replying takes memory, so they are read at once, and agree with each other. */
typedef struct {
    size_t used, peak, resident, dataset;
    double peak_percent;    /* of the peak, that is in use */
    double dataset_percent; /* of what has come into use since the start */
    MemPages pages;         /* of the allocator and the data heap together */
    /* Active over allocated, resident over active, the process over that, and over `used`. */
    Excess in_pages, in_allocator, in_process, overall;
} MemoryTotals;

MemoryTotals memory_totals(void);

void memory_register(void);

/* Registers the cron job that watches for the peak. */
void memory_start(void);
