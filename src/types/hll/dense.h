/* The registers of a HyperLogLog: packed into six bits each, low bits first, or spread into a byte
 * each for work on all of them. */
#pragma once

#include "base/core.h"

enum {
    HLL_INDEX_BITS = 14,
    HLL_REGISTERS = 1 << HLL_INDEX_BITS,
    HLL_VALUES = 64, /* that a register can hold */
    HLL_PACKED_SIZE = HLL_REGISTERS / 4 * 3,
};

/* A register and a value for it. */
typedef struct {
    unsigned index, value;
} HllMark;

typedef struct {
    _Alignas(CACHE_LINE) uint8_t values[HLL_REGISTERS];
} HllRegisters;

/* How many registers hold each value. */
typedef struct {
    uint32_t counts[HLL_VALUES];
} HllHistogram;

/* All that an estimate needs of registers that are all low, in a form that adds up exactly: how
 * many are zero, and the sum over the others of 2^(HLL_LOW_MAX - value). */
typedef struct {
    uint64_t zeros, weight;
} HllWeight;

enum { HLL_LOW_MAX = 32 };

unsigned hll_dense_get(const char *packed, unsigned index);
void hll_dense_set(char *packed, HllMark mark);

/* Raises each of `registers` to the packed one's value. */
void hll_dense_merge(HllRegisters *registers, const char *packed);
void hll_dense_pack(char *packed, const HllRegisters *registers);
HllHistogram hll_dense_histogram(const HllRegisters *registers);
/* Much faster than the histogram. Returns false if it takes that: for a register above HLL_LOW_MAX,
 * or without acceleration. */
bool hll_dense_weigh(const HllRegisters *registers, HllWeight *weight);
