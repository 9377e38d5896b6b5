/* A set of hash slots, laid out as on the bus. A zeroed one is empty. */
#pragma once

#include "base/slot.h"

typedef struct {
    uint8_t bytes[SLOT_COUNT / 8];
} SlotBits;

static inline bool slot_bits_has(const SlotBits *bits, int slot) {
    return bits->bytes[slot / 8] >> (slot % 8) & 1;
}

static inline void slot_bits_put(SlotBits *bits, int slot, bool is_member) {
    if (slot_bits_has(bits, slot) != is_member) bits->bytes[slot / 8] ^= 1 << (slot % 8);
}

static inline bool slot_bits_equal(const SlotBits *a, const SlotBits *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

/* The first slot from `from` on that is, or is not, a member. SLOT_COUNT if there is none. */
int slot_bits_find(const SlotBits *bits, int from, bool is_member);

static inline bool slot_bits_is_empty(const SlotBits *bits) {
    return slot_bits_find(bits, 0, true) == SLOT_COUNT;
}

/* The members of `a` that `b` lacks. */
SlotBits slot_bits_without(const SlotBits *a, const SlotBits *b);

/* Visits the members in order. The body may remove the current one. */
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared
#define SLOT_BITS_EACH(slot, bits)                                                                 \
    for (int slot = slot_bits_find(bits, 0, true); slot < SLOT_COUNT;                              \
         slot = slot_bits_find(bits, slot + 1, true))
// NOLINTEND(bugprone-macro-parentheses)

typedef struct {
    int first, last;
} SlotRun;

/* Moves on to the next run of members, and returns false after the last. Begin with SLOT_RUNS. */
#define SLOT_RUNS ((SlotRun){.last = -1})
bool slot_bits_next_run(const SlotBits *bits, SlotRun *run);
