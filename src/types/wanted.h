/* Up to 32 names, to be looked for all at once in one pass over a packed form. */
#pragma once

#include "base/str.h"

enum { WANTED_SKETCH_BITS = 8 };
enum { WANTED_FEW = 2 }; /* a pass for each of so many is cheaper */

typedef struct {
    const Str *names;
    uint32_t candidates[1 << WANTED_SKETCH_BITS];
} Wanted;

/* A hash that costs next to nothing. Collisions only make the search as slow as a plain one. */
ALWAYS_INLINE size_t wanted_sketch(Str name) {
    uint32_t ends = (uint32_t)name.len;
    if (name.len >= 4) ends += load_u32(name.ptr + name.len - 4) + 31 * load_u32(name.ptr);
    else if (name.len > 0)
        ends += (uint8_t)name.ptr[0] << 8 | (uint8_t)name.ptr[name.len - 1] << 16;
    return ends * 0x9e3779b1U >> (32 - WANTED_SKETCH_BITS);
}

static inline void wanted_begin(Wanted *wanted, const Str *names, size_t count) {
    *wanted = (Wanted){.names = names};
    for (size_t i = 0; i < count; i++) wanted->candidates[wanted_sketch(names[i])] |= 1U << i;
}

/* A bit for each of the names that equals `stored`. */
ALWAYS_INLINE uint32_t wanted_match(const Wanted *wanted, Str stored) {
    uint32_t found = 0;
    for (uint32_t left = wanted->candidates[wanted_sketch(stored)]; left; left &= left - 1)
        if (str_equal_short(stored, wanted->names[__builtin_ctz(left)])) found |= left & -left;
    return found;
}
