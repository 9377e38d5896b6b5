/* Writing pieces of RESP to memory that is known to have room. Each function returns the end. */
#pragma once

#include "base/buf.h"
#include "base/number.h"

enum { ENCODE_HEADER_MAX = 1 + NUMBER_MAX_LEN + 2, ENCODE_BULK_EXTRA = ENCODE_HEADER_MAX + 2 };

ALWAYS_INLINE char *encode_line_end(char *at) {
    at[0] = '\r';
    at[1] = '\n';
    return at + 2;
}

/* A line such as "*3\r\n". */
ALWAYS_INLINE char *encode_header(char *at, char type, int64_t number) {
    *at++ = type;
    if (number >= 0 && number < 100) {
        if (number >= 10) *at++ = (char)('0' + (unsigned)number / 10);
        *at++ = (char)('0' + (unsigned)number % 10);
    } else {
        at += number_format(at, number);
    }
    return encode_line_end(at);
}

ALWAYS_INLINE char *encode_bulk(char *at, Str value) {
    at = encode_header(at, '$', (int64_t)value.len);
    str_copy(at, value);
    return encode_line_end(at + value.len);
}

/* These make the room themselves. */

static inline void encode_append_header(Buf *out, char type, int64_t number) {
    char *end = encode_header(buf_reserve(out, ENCODE_HEADER_MAX), type, number);
    out->len = (size_t)(end - out->ptr);
}

static inline void encode_append_bulk(Buf *out, Str value) {
    char *end = encode_bulk(buf_reserve(out, ENCODE_BULK_EXTRA + value.len), value);
    out->len = (size_t)(end - out->ptr);
}
