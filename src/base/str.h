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

static inline bool str_equal(Str a, Str b) {
    return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

/* Whether `str` is the keyword `word`, in either case. */
static inline bool str_is(Str str, const char *word) {
    return str.len == strlen(word) && strncasecmp(str.ptr, word, str.len) == 0;
}
