/* The RDB format's lengths, numbers and strings, for the encoder's own files. They are inline
 * because a snapshot is little else. */
#pragma once

#include "base/number.h"
#include "persist/rdb/write.h"

enum {
    RDB_LENGTH_MAX_LEN = 9,
    /* A shorter string gains too little, and a longer one would keep the compressor too long. */
    RDB_COMPRESSED_MIN = 64,
    RDB_COMPRESSED_MAX = MIB,
};

/* An item of RdbOutput.places: a string's length lies at `start`, and its bytes end at `end`. */
typedef struct {
    size_t start, end, len;
} RdbPlace;

ALWAYS_INLINE char *rdb_format_length(char *at, uint64_t length) {
    if (LIKELY(length < RDB_LENGTH_14)) {
        *at = (char)length;
        return at + 1;
    }
    if (length < 1 << 14) {
        at[0] = (char)(RDB_LENGTH_14 | length >> 8);
        at[1] = (char)length;
        return at + 2;
    }
    bool is_wide = length > UINT32_MAX;
    uint64_t swapped = __builtin_bswap64(is_wide ? length : length << 32);
    *at = (char)(is_wide ? RDB_LENGTH_64 : RDB_LENGTH_32);
    memcpy(at + 1, &swapped, sizeof swapped);
    return at + (is_wide ? 9 : 5);
}

/* buf_reserve, with no call while there is room. */
ALWAYS_INLINE char *rdb_room(RdbOutput *out, size_t len) {
    Buf *bytes = &out->bytes;
    return LIKELY(bytes->capacity - bytes->len >= len) ? bytes->ptr + bytes->len
                                                       : buf_reserve(bytes, len);
}

ALWAYS_INLINE void rdb_put_byte(RdbOutput *out, unsigned byte) {
    *rdb_room(out, 1) = (char)byte;
    out->bytes.len++;
}

/* Eight bytes, the lowest first: a time or a double. */
ALWAYS_INLINE void rdb_put_word(RdbOutput *out, uint64_t word) {
    memcpy(rdb_room(out, sizeof word), &word, sizeof word);
    out->bytes.len += sizeof word;
}

ALWAYS_INLINE void rdb_put_length(RdbOutput *out, uint64_t length) {
    char *at = rdb_room(out, RDB_LENGTH_MAX_LEN);
    out->bytes.len += (size_t)(rdb_format_length(at, length) - at);
}

/* Whether it is worth asking number_parse. */
ALWAYS_INLINE bool rdb_may_be_integer(Str text, size_t max_len) {
    return text.len - 1 < max_len && (uint8_t)(text.ptr[0] - '-') <= '9' - '-';
}

void rdb_put_any_string(RdbOutput *out, Str text);

ALWAYS_INLINE void rdb_put_verbatim(RdbOutput *out, Str text) {
    char *start = rdb_room(out, RDB_LENGTH_MAX_LEN + text.len);
    char *at = rdb_format_length(start, text.len);
    out->bytes.len += (size_t)(at - start) + text.len;
    str_copy(at, text);
}

ALWAYS_INLINE void rdb_put_string(RdbOutput *out, Str text) {
    if (text.len >= RDB_COMPRESSED_MIN ||
        (!out->is_payload && rdb_may_be_integer(text, sizeof "-2147483648" - 1)))
        rdb_put_any_string(out, text);
    else rdb_put_verbatim(out, text);
}
