/* Searching and combining packed integers. Comparisons of such data are unpredictable, so the loops
 * avoid branching on them. Each is compiled once for each width, and the vectors are the compilers'
 * generic ones, which become SSE2 or NEON. */
#include "types/set/integers.h"

#include "types/packed.h"

#define OF_WIDTH(integers, width) ((Integers){(integers).bytes, (integers).count, width})

/* Calls a function with a width that the compiler knows. */
#define BY_WIDTH(function, integers, ...)                                                          \
    ((integers).width == 2   ? function(OF_WIDTH(integers, 2), __VA_ARGS__)                        \
     : (integers).width == 4 ? function(OF_WIDTH(integers, 4), __VA_ARGS__)                        \
                             : function(OF_WIDTH(integers, 8), __VA_ARGS__))

/* One step of a binary search among `left` integers from `first` on. */
ALWAYS_INLINE size_t narrow(Integers integers, size_t first, size_t left, int64_t value) {
    return first + (left / 2 & -(size_t)(integers_at(integers, first + left / 2) <= value));
}

ALWAYS_INLINE bool find(Integers integers, int64_t value, size_t *index) {
    Str bytes = {integers.bytes, integers.count * integers.width};
    if (bytes.len <= PACKED_PREFETCH_MAX) packed_prefetch(bytes);
    size_t first = 0;
    for (size_t left = integers.count; left > 1; left -= left / 2)
        first = narrow(integers, first, left, value);
    int64_t nearest = integers_at(integers, first);
    *index = first + (nearest < value);
    return nearest == value;
}

bool integers_find(Integers integers, int64_t value, size_t *index) {
    *index = 0;
    return integers.count > 0 && BY_WIDTH(find, integers, value, index);
}

/* The searches go in step, so that none waits for another. */
ALWAYS_INLINE uint32_t find_many(Integers integers, const int64_t *values, size_t count) {
    size_t firsts[32] = {0};
    uint32_t found = 0;
    for (size_t left = integers.count; left > 1; left -= left / 2)
        for (size_t i = 0; i < count; i++) firsts[i] = narrow(integers, firsts[i], left, values[i]);
    for (size_t i = 0; i < count; i++)
        found |= (uint32_t)(integers_at(integers, firsts[i]) == values[i]) << i;
    return found;
}

uint32_t integers_find_many(Integers integers, const int64_t *values, size_t count) {
    return integers.count ? BY_WIDTH(find_many, integers, values, count) : 0;
}

ALWAYS_INLINE void unpack(Integers integers, int64_t *values) {
    for (size_t i = 0; i < integers.count; i++) values[i] = integers_at(integers, i);
}

void integers_unpack(Integers integers, int64_t *values) { BY_WIDTH(unpack, integers, values); }

/* ---- Sifting ---- */

typedef int16_t Shorts __attribute__((vector_size(16), aligned(1), may_alias));
typedef int32_t Ints __attribute__((vector_size(16), aligned(1), may_alias));
typedef int64_t Longs __attribute__((vector_size(16), aligned(1), may_alias));

enum { BLOCK_BYTES = 2 * sizeof(Longs), SPARSE_RATIO = 64 };

#define MATCHES(Vector, block, value)                                                              \
    (Longs)((((const Vector *)(block))[0] == (value)) | (((const Vector *)(block))[1] == (value)))

ALWAYS_INLINE bool block_holds(const char *block, size_t width, int64_t value) {
    Longs matches = width == 2   ? MATCHES(Shorts, block, (int16_t)value)
                    : width == 4 ? MATCHES(Ints, block, (int32_t)value)
                                 : MATCHES(Longs, block, value);
    return ((matches[0] | matches[1]) != 0) & (integers_width_for(value) <= width);
}

/* Slides a block along the sieve, and compares each value with the whole of it. */
ALWAYS_INLINE size_t sift_by_blocks(Integers sieve, int64_t *values, size_t count,
                                    bool keeps_members) {
    size_t lanes = BLOCK_BYTES / sieve.width, last = sieve.count - lanes, first = 0, kept = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t value = values[i];
        while (first < last && integers_at(sieve, first + lanes - 1) < value)
            first = MIN(first + lanes, last);
        values[kept] = value;
        kept += block_holds(sieve.bytes + first * sieve.width, sieve.width, value) == keeps_members;
    }
    return kept;
}

size_t integers_sift(int64_t *values, size_t count, Integers sieve, bool keeps_members) {
    if (sieve.count * sieve.width >= BLOCK_BYTES && sieve.count / SPARSE_RATIO <= count)
        return BY_WIDTH(sift_by_blocks, sieve, values, count, keeps_members);
    size_t kept = 0;
    for (size_t i = 0, index; i < count; i++) {
        values[kept] = values[i];
        kept += integers_find(sieve, values[i], &index) == keeps_members;
    }
    return kept;
}

size_t integers_merge(const int64_t *a, size_t a_count, const int64_t *b, size_t b_count,
                      int64_t *out) {
    size_t i = 0, j = 0, count = 0;
    while (i < a_count && j < b_count) {
        int64_t from_a = a[i], from_b = b[j];
        out[count++] = MIN(from_a, from_b);
        i += from_a <= from_b;
        j += from_b <= from_a;
    }
    while (i < a_count) out[count++] = a[i++];
    while (j < b_count) out[count++] = b[j++];
    return count;
}
