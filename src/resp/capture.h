/* Replies kept as typed values instead of RESP, for a caller inside the server, such as a script.
 * They are read once the command is over, so nothing that the reader does can interrupt it. */
#pragma once

#include "base/buf.h"

typedef enum {
    /* These have `text`. A verbatim one's begins with its format and a colon: "txt:". */
    CAPTURED_BULK,
    CAPTURED_STATUS,
    CAPTURED_ERROR,
    CAPTURED_VERBATIM,
    CAPTURED_BIG_NUMBER,
    CAPTURED_DECIMAL, /* a double whose digits must be kept as they are */

    CAPTURED_NULL, /* `integer` says whether it stands for an array */
    CAPTURED_INTEGER,
    CAPTURED_BOOLEAN, /* in `integer` */
    CAPTURED_DOUBLE,

    /* These are followed by `count` values, or for a map, that many pairs. */
    CAPTURED_ARRAY,
    CAPTURED_SET,
    CAPTURED_MAP,
    CAPTURED_ATTRIBUTE, /* like a map, and then comes the value that it describes */
} CapturedType;

typedef struct {
    CapturedType type;
    union {
        int64_t integer;
        size_t count;
        double real;
    };
    Str text;
} Captured;

typedef struct {
    Buf values;
    size_t max_bytes;
} Capture;

/* A capture can take this many times its size: its buffer doubles, and its reader makes a copy. */
enum { CAPTURE_COPIES = 3 };

/* A value is its type in one byte, then its number or the length of its text, then the text. */
enum { CAPTURED_HEAD_BYTES = 1 + sizeof(int64_t) };

static inline bool captured_has_text(CapturedType type) { return type < CAPTURED_NULL; }

static inline void capture_put_head(char *at, Captured value) {
    *at = (char)value.type;
    memcpy(at + 1, &value.count, sizeof value.count);
}

static inline bool capture_has_room(const Capture *capture, size_t bytes) {
    return capture->values.len + bytes <= capture->max_bytes;
}

/* These two fail, adding nothing, if the capture would outgrow `max_bytes`. */
MUST_USE bool capture_append(Capture *capture, const Capture *more);

MUST_USE ALWAYS_INLINE bool capture_add(Capture *capture, Captured value) {
    Buf *values = &capture->values;
    size_t bytes = CAPTURED_HEAD_BYTES + value.text.len;
    if (UNLIKELY(!capture_has_room(capture, bytes))) return false;
    char *at = LIKELY(values->capacity - values->len >= bytes) ? values->ptr + values->len
                                                               : buf_reserve(values, bytes);
    if (captured_has_text(value.type)) value.count = value.text.len;
    values->len += bytes;
    capture_put_head(at, value);
    str_copy(at + CAPTURED_HEAD_BYTES, value.text);
    return true;
}

/* Takes the first value off `values`, which begins as a view of a capture's. */
static inline Captured capture_take(Str *values) {
    Captured value = {.type = (CapturedType)values->ptr[0], .count = load_u64(values->ptr + 1)};
    value.text =
        (Str){values->ptr + CAPTURED_HEAD_BYTES, captured_has_text(value.type) ? value.count : 0};
    *values = str_skip(*values, CAPTURED_HEAD_BYTES + value.text.len);
    return value;
}

/* How many values follow this one as parts of it. */
static inline size_t captured_parts(Captured value) {
    if (value.type < CAPTURED_ARRAY) return 0;
    return value.type < CAPTURED_MAP ? value.count
                                     : 2 * value.count + (value.type == CAPTURED_ATTRIBUTE);
}

/* Takes off `count` whole values. Returns how many were missing, which only a module can cause. */
size_t capture_skip(Str *values, size_t count);

/* The number in a double of either kind. */
double captured_real(Captured value);
