/* Reading the packed arrays that an RDB holds inside strings. Private to the reader. */
#pragma once

#include "persist/rdb/input.h"

typedef enum {
    BLOB_NONE,
    BLOB_LISTPACK,
    BLOB_ZIPLIST, /* its forerunner */
    BLOB_ZIPMAP,  /* older still; names and values count as an item each */
} BlobKind;

/* It lasts as the input's strings do, and reports its failures there. */
typedef struct {
    RdbInput *in;
    BlobKind kind;
    Cursor items;
    size_t left;          /* items */
    size_t previous_size; /* of the item before, or 0 */
} Blob;

/* For blob_read, which reads the input's next string as a blob. */
Blob blob_open(RdbInput *in, BlobKind kind);

/* The functions that are not inline get a copy of the blob, and this takes over what they have
 * changed. The caller's can then stay in registers, and its kind be known to the compiler. It goes
 * word by word, since a wider load would have to wait for the stores. */
ALWAYS_INLINE void blob_follow(Blob *blob, const Blob *copy) {
    blob->items.at = copy->items.at;
    blob->items.end = copy->items.end;
    blob->left = copy->left;
    blob->previous_size = copy->previous_size;
}

#define BLOB_COPY(blob)                                                                            \
    {                                                                                              \
        (blob)->in, (blob)->kind, {(blob)->items.at, (blob)->items.end}, (blob)->left,             \
            (blob)->previous_size                                                                  \
    }

ALWAYS_INLINE Blob blob_read(RdbInput *in, BlobKind kind) {
    Blob blob = {.in = in, .kind = kind}, copy = blob_open(in, kind);
    blob_follow(&blob, &copy);
    return blob;
}

/* Each takes the next item. It is a failure if there is none, or if it is not of that kind. */
Str blob_any_string(Blob *blob);
int64_t blob_any_integer(Blob *blob);
double blob_score(Blob *blob);
/* Takes so many. */
void blob_strings(Blob *blob, Str *strings, size_t count);

/* Most items are short, and in a listpack. This is the first byte of a listpack's next item, or
 * of what follows its last. For the other kinds it is one that begins no short item. */
ALWAYS_INLINE uint8_t blob_peek(const Blob *blob) {
    return blob->kind == BLOB_LISTPACK ? *blob->items.at : UINT8_MAX;
}

/* Takes an item of `size` bytes, if that is the size that follows it and it is not the last. */
ALWAYS_INLINE bool blob_take_short(Blob *blob, size_t size) {
    if (blob->left <= 1 || cursor_left(blob->items) <= size + 1 || blob->items.at[size] != size)
        return false;
    blob->items.at += size + 1;
    blob->left--;
    return true;
}

ALWAYS_INLINE Str blob_string(Blob *blob) {
    enum { SHORT_TEXT = 0x80, SHORT_TEXT_MAX = 63 };
    Str text = {(const char *)blob->items.at + 1, blob_peek(blob) ^ SHORT_TEXT};
    if (LIKELY(text.len <= SHORT_TEXT_MAX && blob_take_short(blob, 1 + text.len))) return text;
    Blob copy = BLOB_COPY(blob);
    text = blob_any_string(&copy);
    blob_follow(blob, &copy);
    return text;
}

ALWAYS_INLINE int64_t blob_integer(Blob *blob) {
    enum { INT_13 = 0xc0, INT_13_HIGH_MAX = 0x1f };
    const uint8_t *item = blob->items.at;
    uint8_t first = blob_peek(blob);
    if (LIKELY(first <= INT8_MAX && blob_take_short(blob, 1))) return first;
    if ((first ^ INT_13) <= INT_13_HIGH_MAX && blob_take_short(blob, 2))
        return sign_extend(big_endian(item, 2), 13);
    Blob copy = BLOB_COPY(blob);
    int64_t number = blob_any_integer(&copy);
    blob_follow(blob, &copy);
    return number;
}

/* A score that is written as text. NaN is a failure. */
double input_parse_score(RdbInput *in, Str text);
