/* The pieces that packed forms are made of: numbers of 7 bits a byte, and strings after their
 * length. */
#pragma once

#include "base/buf.h"

enum { PACKED_NUMBER_MAX = 10, PACKED_PREFETCH_MAX = 2 * KIB };

/* Starts to load the bytes, up to that many. A search would otherwise wait for each line in turn.
 */
static inline void packed_prefetch(Str bytes) {
    for (size_t at = 0; at < MIN(bytes.len, PACKED_PREFETCH_MAX); at += CACHE_LINE)
        cache_load(bytes.ptr + at);
}

static inline size_t packed_number_size(uint64_t number) {
    return number < 0x80 ? 1 : (size_t)(70 - __builtin_clzl(number)) / 7;
}

/* Writers return the end of what they wrote. */
static inline char *packed_put_number(char *at, uint64_t number) {
    for (; number >= 0x80; number >>= 7) *at++ = (char)(number | 0x80);
    *at = (char)number;
    return at + 1;
}

/* Readers advance `*at`. They trust their input, which only Shrike writes. */
static inline uint64_t packed_take_number(const char **at) {
    uint64_t byte = (uint8_t) * (*at)++, number = byte & 0x7f;
    for (unsigned shift = 7; UNLIKELY(byte & 0x80); shift += 7) {
        byte = (uint8_t) * (*at)++;
        number |= (byte & 0x7f) << shift;
    }
    return number;
}

static inline size_t packed_str_size(Str str) { return packed_number_size(str.len) + str.len; }

static inline char *packed_put_str(char *at, Str str) {
    at = packed_put_number(at, str.len);
    str_copy(at, str);
    return at + str.len;
}

static inline Str packed_take_str(const char **at) {
    size_t len = packed_take_number(at);
    Str str = {*at, len};
    *at += len;
    return str;
}

/* The same pair for a list of strings that is gathered in a buffer. */
static inline void packed_append_str(Buf *list, Str str) {
    packed_put_str(buf_reserve(list, packed_str_size(str)), str);
    list->len += packed_str_size(str);
}

static inline Str packed_shift_str(Str *list) {
    const char *at = list->ptr;
    Str str = packed_take_str(&at);
    *list = str_skip(*list, (size_t)(at - list->ptr));
    return str;
}
