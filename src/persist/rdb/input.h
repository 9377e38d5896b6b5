/* The way in for every byte of an RDB or a payload: bounds checks, buffering, the checksum, and the
 * format's lengths and strings. Private to the reader, and to modules' types.
 *
 * Failure is sticky. The first one is kept, and every read after it gives zero or the empty string,
 * so a decoder need only ask before it loops again or acts on what it has read. */
#pragma once

#include "base/buf.h"
#include "persist/rdb/read.h"

/* Bytes that have yet to be read. */
typedef struct {
    const uint8_t *at, *end;
} Cursor;

static inline Cursor cursor_over(Str bytes) {
    return (Cursor){(const uint8_t *)bytes.ptr, (const uint8_t *)bytes.ptr + bytes.len};
}

static inline size_t cursor_left(Cursor cursor) { return (size_t)(cursor.end - cursor.at); }

/* The next `len` bytes, or NULL if there are not as many. */
ALWAYS_INLINE const uint8_t *cursor_take(Cursor *cursor, uint64_t len) {
    if (UNLIKELY(len > cursor_left(*cursor))) return NULL;
    const uint8_t *bytes = cursor->at;
    if (!bytes) __builtin_unreachable(); /* so that callers test only the length */
    cursor->at += len;
    return bytes;
}

/* Integers of 1 to 8 bytes. */
ALWAYS_INLINE uint64_t little_endian(const uint8_t *bytes, size_t width) {
    if (width == 3) return bytes[0] | bytes[1] << 8 | bytes[2] << 16; /* memcpy goes by the stack */
    uint64_t number = 0;
    memcpy(&number, bytes, width);
    return number;
}

ALWAYS_INLINE uint64_t big_endian(const uint8_t *bytes, size_t width) {
    return __builtin_bswap64(little_endian(bytes, width)) >> (64 - 8 * width);
}

ALWAYS_INLINE int64_t sign_extend(uint64_t number, size_t bits) {
    return (int64_t)(number << (64 - bits)) >> (64 - bits);
}

typedef struct {
    Cursor window;
    RdbSource *source;        /* NULL if the window is all there is */
    uint64_t window_end;      /* as an offset */
    struct InputBlock *block; /* that the window lies in */
    const uint8_t *unsummed;  /* the first byte that `checksum` does not cover */
    uint64_t checksum;

    Cursor scratch;                  /* room for strings that have to be decoded */
    struct InputBlock *held, *spare; /* lists: blocks that strings lie in, and ones to use again */
    size_t held_bytes;

    bool asks_for_room; /* set by the caller, if what it reads may be refused */
    size_t growth;

    bool has_failed, was_abandoned, lacks_room;
    uint64_t failure_offset;
    char cause[160];
} RdbInput;

void input_open(RdbInput *in, RdbSource *source);
void input_open_bytes(RdbInput *in, Str bytes);
void input_close(RdbInput *in);

COLD PRINTF_LIKE(2) void input_fail(RdbInput *in, const char *format, ...);

static inline uint64_t input_offset(const RdbInput *in) {
    return in->window_end - cursor_left(in->window);
}

/* That of all but the last RDB_CHECKSUM_LEN bytes read. */
uint64_t input_checksum(RdbInput *in);

/* As many of `count` items, of at least `size` bytes each, as the input is known to be able to
 * back. Memory may be set aside for so many. */
size_t input_credit(const RdbInput *in, uint64_t count, size_t size);

/* Call before making bytes that the input does not hold as they are. It is a failure if the input
 * asks for room, and memory has none for all such bytes so far. */
MUST_USE bool input_may_grow(RdbInput *in, size_t bytes);

/* ---- Strings. Each lasts until the next input_release. ---- */

void input_release_held(RdbInput *in);

static inline void input_release(RdbInput *in) {
    if (UNLIKELY(in->held)) input_release_held(in);
}

/* Any string, whatever its encoding. */
Str input_any_string(RdbInput *in);

ALWAYS_INLINE Str input_string(RdbInput *in) {
    if (LIKELY(cursor_left(in->window) > RDB_LENGTH_14 && *in->window.at < RDB_LENGTH_14)) {
        Str text = {(const char *)in->window.at + 1, *in->window.at};
        in->window.at += 1 + text.len;
        return text;
    }
    return input_any_string(in);
}

/* So many bytes, as they are. */
Str input_bytes(RdbInput *in, uint64_t len);
/* The text of a number. */
Str input_digits(RdbInput *in, int64_t number);

/* ---- Numbers ---- */

const uint8_t *input_refill_word(RdbInput *in, size_t width);

/* Up to 8 bytes. */
ALWAYS_INLINE const uint8_t *input_word(RdbInput *in, size_t width) {
    const uint8_t *bytes = cursor_take(&in->window, width);
    return LIKELY(bytes) ? bytes : input_refill_word(in, width);
}

ALWAYS_INLINE uint8_t input_byte(RdbInput *in) { return *input_word(in, 1); }
ALWAYS_INLINE int64_t input_int64(RdbInput *in) { return (int64_t)load_u64(input_word(in, 8)); }

uint64_t input_length(RdbInput *in);
