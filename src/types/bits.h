/* Strings as arrays of bits. Bit 0 is the most significant bit of the first byte. */
#pragma once

#include "base/str.h"

/* The `width` bits from `offset` on, 1 to 64 of them, as a number. Bits past the end are zeros. */
uint64_t bits_get(Str bytes, uint64_t offset, unsigned width);

/* Stores the low `width` bits of `value`. The bytes that they fall in must exist. */
void bits_put(char *bytes, uint64_t offset, unsigned width, uint64_t value);

/* These two look at the bits from `start` up to but not including `end`, which must exist. */
uint64_t bits_count(const char *bytes, uint64_t start, uint64_t end);
/* The offset of the first bit that equals `bit`, or `end`. */
uint64_t bits_find(const char *bytes, uint64_t start, uint64_t end, bool bit);

typedef enum {
    BITS_AND,
    BITS_OR,
    BITS_XOR,
    BITS_ONE,   /* set in exactly one source */
    BITS_NOT,   /* clear in the only source */
    BITS_DIFF,  /* set in the first source and in no other */
    BITS_DIFF1, /* clear in the first source and set in another */
    BITS_ANDOR, /* set in the first source and in another */
} BitsOperation;

/* Fills `len` bytes, which is the length of the longest source: the others are padded with zeros.
 * A source may begin at `out`. The array of sources, at least one, is left in disorder. */
void bits_combine(BitsOperation operation, char *out, size_t len, Str *sources, size_t count);
