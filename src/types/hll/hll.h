/* HyperLogLog strings, in Redis's format. They estimate how many different elements were added.
 *
 *   "HYLL"  form:1  unused:3  count:8  registers
 *
 * The registers are packed (dense.h) or in runs (sparse.h). The count is the last estimate,
 * low byte first, and its top bit says that it is stale. Any client can write such a string, so
 * hll_form and hll_is_sound take any bytes. The rest take only what both have passed, but for those
 * that read the header alone. */
#pragma once

#include "types/hll/sparse.h"

enum { HLL_HEADER_SIZE = 16, HLL_DENSE_SIZE = HLL_HEADER_SIZE + HLL_PACKED_SIZE };

typedef enum { HLL_DENSE, HLL_SPARSE, HLL_NEITHER } HllForm;

HllForm hll_form(Str string);
bool hll_is_sound(Str hll);

static inline Str hll_body(Str hll) { return str_skip(hll, HLL_HEADER_SIZE); }

/* The HyperLogLog of no elements. */
Str hll_empty(void);

/* The register that an element falls in, and the value that it raises it to. */
HllMark hll_mark(Str element);

/* Returns false if the count is stale. */
bool hll_cached_count(Str hll, uint64_t *count);
void hll_cache_count(char *hll, uint64_t count);
void hll_forget_count(char *hll);

/* Registers that no elements could have produced may give 2^63, for infinity. */
uint64_t hll_count(Str hll);
uint64_t hll_count_registers(const HllRegisters *registers);

/* Raises each of `registers` to that of `hll`. */
void hll_merge(HllRegisters *registers, Str hll);
/* Makes HLL_DENSE_SIZE bytes that begin with a header the dense form of these registers. */
void hll_pack(char *hll, const HllRegisters *registers);

/* A copy that is being changed, which may change its length and form. It must not be moved. */
typedef struct {
    HllForm form;
    HllRuns runs;
    size_t max_runs_len;
    char bytes[HLL_HEADER_SIZE + HLL_SPARSE_MAX_SIZE];
} HllDraft;

/* It turns dense rather than grow past `max_sparse_len`. */
void hll_draft_open(HllDraft *draft, Str hll, size_t max_sparse_len);
Str hll_draft_string(const HllDraft *draft);
void hll_draft_make_dense(HllDraft *draft);
/* Returns whether the register was lower. */
bool hll_draft_raise(HllDraft *draft, HllMark mark);
/* Gives it these registers, of which none may be lower than its own. */
void hll_draft_raise_all(HllDraft *draft, const HllRegisters *registers);

/* Checks the forms against each other, and estimates against the truth. Returns what failed, or
 * NULL. */
const char *hll_self_test(void);
