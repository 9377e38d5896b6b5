/* Byte strings that borrow their bytes. They are passed by value and have no terminator. */
#pragma once

#include <string.h>
#include <strings.h>

#include "base/core.h"

typedef struct {
    const char *ptr;
    size_t len;
} Str;

#define STR(literal) ((Str){"" literal, sizeof(literal) - 1})

/* The arguments for "%.*s". */
#define STR_ARG(str) (int)(str).len, (str).ptr

static inline Str str_from(const char *text) { return (Str){text, strlen(text)}; }

/* At most the first `len` bytes. */
static inline Str str_head(Str str, size_t len) { return (Str){str.ptr, MIN(len, str.len)}; }

/* All but the first `len` bytes, which must exist. */
static inline Str str_skip(Str str, size_t len) { return (Str){str.ptr + len, str.len - len}; }

/* Without the line breaks at its end. */
static inline Str str_chomp(Str text) {
    while (text.len > 0 && (text.ptr[text.len - 1] == '\r' || text.ptr[text.len - 1] == '\n'))
        text.len--;
    return text;
}

static inline bool str_equal(Str a, Str b) {
    return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

/* Orders by unsigned bytes, and a prefix first. The result has the sign of a - b. */
static inline int str_compare(Str a, Str b) {
    int order = a.len && b.len ? memcmp(a.ptr, b.ptr, MIN(a.len, b.len)) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

/* Whether `str` is the keyword `word`, in either case. */
static inline bool str_is(Str str, const char *word) {
    return str.len == strlen(word) && strncasecmp(str.ptr, word, str.len) == 0;
}

/* Unaligned loads, in the machine's byte order. */
static inline uint32_t load_u32(const void *from) {
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

static inline uint64_t load_u64(const void *from) {
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

/* memcpy, without the call for the lengths that most keys and values have: two fixed-size copies
 * that overlap cover every length between one size and twice that. */
ALWAYS_INLINE void str_copy(char *to, Str from) {
    size_t len = from.len;
#define COPY_BOTH_ENDS(size)                                                                       \
    (memcpy(to, from.ptr, size), memcpy(to + len - (size), from.ptr + len - (size), size))
    if (len > 64) memcpy(to, from.ptr, len);
    else if (len > 32) COPY_BOTH_ENDS(32);
    else if (len > 16) COPY_BOTH_ENDS(16);
    else if (len >= 8) COPY_BOTH_ENDS(8);
    else if (len >= 4) COPY_BOTH_ENDS(4);
    else if (len >= 2) COPY_BOTH_ENDS(2);
    else if (len == 1) *to = *from.ptr;
#undef COPY_BOTH_ENDS
}

/* str_equal for keys, likewise. */
ALWAYS_INLINE bool str_equal_short(Str a, Str b) {
    if (a.len != b.len) return false;
    if (a.len < 8 || a.len > 16) return str_equal(a, b);
    size_t tail = a.len - 8;
    return load_u64(a.ptr) == load_u64(b.ptr) && load_u64(a.ptr + tail) == load_u64(b.ptr + tail);
}
