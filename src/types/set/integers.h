/* Sorted arrays of distinct integers, packed at one width. */
#pragma once

#include "base/str.h"

typedef struct {
    const char *bytes; /* unaligned */
    size_t count;
    size_t width; /* 2, 4 or 8 bytes */
} Integers;

static inline size_t integers_width_for(int64_t value) {
    if (value == (int16_t)value) return 2;
    return value == (int32_t)value ? 4 : 8;
}

ALWAYS_INLINE int64_t integers_at(Integers integers, size_t index) {
    const char *at = integers.bytes + index * integers.width;
    if (integers.width == 8) return (int64_t)load_u64(at);
    if (integers.width == 4) return (int32_t)load_u32(at);
    int16_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

ALWAYS_INLINE void integers_put(char *bytes, size_t width, size_t index, int64_t value) {
    char *at = bytes + index * width;
    if (width == 8) memcpy(at, &value, 8);
    else if (width == 4) memcpy(at, &(int32_t){(int32_t)value}, 4);
    else memcpy(at, &(int16_t){(int16_t)value}, 2);
}

/* Writes the index at which `value` is, or belongs. */
bool integers_find(Integers integers, int64_t value, size_t *index);

/* Returns a bit for each of up to 32 values, in any order, that is there. */
uint32_t integers_find_many(Integers integers, const int64_t *values, size_t count);

void integers_unpack(Integers integers, int64_t *values);

/* Keeps those of the rising `values` that are in `sieve`, or those that are not. Returns how many.
 */
size_t integers_sift(int64_t *values, size_t count, Integers sieve, bool keeps_members);

/* Writes the union of two rising runs, and returns its length. */
size_t integers_merge(const int64_t *a, size_t a_count, const int64_t *b, size_t b_count,
                      int64_t *out);
