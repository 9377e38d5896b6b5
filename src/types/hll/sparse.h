/* The sparse form of a HyperLogLog's registers: runs of equal ones.
 *
 *   00nnnnnn            n + 1 zeros
 *   01nnnnnn nnnnnnnn   the same in 14 bits, high bits first
 *   1vvvvvnn            n + 1 registers that hold v + 1 */
#pragma once

#include "base/str.h"
#include "types/hll/dense.h"

enum { HLL_SPARSE_MAX_SIZE = 2 * HLL_REGISTERS }; /* of any sound runs */

typedef struct {
    unsigned value, length;
    unsigned size; /* in bytes */
} HllRun;

/* Whether the bytes are whole runs that cover the registers exactly. Any bytes may be given to this
 * function, and only those that it has passed to the others. */
bool hll_sparse_is_sound(Str runs);

/* Removes the first run. */
HllRun hll_sparse_take(Str *runs);

void hll_sparse_merge(HllRegisters *registers, Str runs);
HllWeight hll_sparse_weigh(Str runs);

/* The start of a run: its byte, and its first register. */
typedef struct {
    size_t offset;
    unsigned index;
} HllPlace;

/* Runs that are being changed, with room for HLL_SPARSE_MAX_SIZE bytes. */
typedef struct {
    char *bytes;
    size_t len;
    HllPlace recent; /* searches resume here if they can; it begins as zero */
} HllRuns;

typedef enum {
    HLL_KEPT, /* the register was that high already */
    HLL_RAISED,
    HLL_OUTGROWN, /* only the dense form can take the mark; nothing has changed */
} HllOutcome;

/* Raises a register to the mark's value, unless the runs would have to grow past `max_len`. */
HllOutcome hll_sparse_raise(HllRuns *runs, HllMark mark, size_t max_len);
