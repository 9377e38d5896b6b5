/* A listpack is
 *
 *   size:4 count:2 item... 0xff
 *
 * and an item is a head, perhaps some bytes, and the size of those two, to be read backwards. */
#include "persist/rdb/listpack_write.h"

#include "persist/rdb/put.h"
#include "types/packed.h"

enum { USUAL_BYTES = 4 * KIB, HEAD_MAX_LEN = 9, BACKWARD_MAX_LEN = 5, END = 0xff };

/* The first byte of a head, whose low bits may begin the number or length. */
enum {
    HEAD_STRING_6 = 0x80,
    HEAD_INT_13 = 0xc0,
    HEAD_STRING_12 = 0xe0,
    HEAD_STRING_32 = 0xf0,
    HEAD_INT_16 = 0xf1, /* followed by those for 24, 32 and 64 bits */
};

/* By value, so that a caller's draft can stay in registers. */
static NOINLINE Buf with_room(Buf bytes, size_t len) {
    buf_reserve(&bytes, len);
    return bytes;
}

static uint8_t *open_item(ListpackDraft *draft, size_t text_len) {
    size_t most = HEAD_MAX_LEN + text_len + BACKWARD_MAX_LEN;
    if (UNLIKELY(draft->bytes.capacity - draft->bytes.len < most))
        draft->bytes = with_room(draft->bytes, most);
    return (uint8_t *)draft->bytes.ptr + draft->bytes.len;
}

void listpack_begin(ListpackDraft *draft) {
    draft->bytes.len = draft->count = 0;
    open_item(draft, USUAL_BYTES);
    draft->bytes.len = RDB_LISTPACK_HEADER_LEN;
}

/* Readers work out the width from the size. Older ones expect a byte more where it is 2^14 - 1,
 * 2^21 - 1 or 2^28 - 1, and no bytes suit both: these are Redis 8.8's and Valkey 9.1's. */
static void close_item(ListpackDraft *draft, size_t size) {
    size_t width = packed_number_size(size);
    uint8_t *at = (uint8_t *)draft->bytes.ptr + draft->bytes.len + size;
    at[0] = (uint8_t)(size >> 7 * (width - 1));
    for (size_t i = 1; UNLIKELY(i < width); i++)
        at[i] = (uint8_t)(size >> 7 * (width - 1 - i) | 0x80);
    draft->bytes.len += size + width;
    draft->count++;
}

static bool fits_bits(int64_t value, unsigned bits) {
    return value >= -(INT64_C(1) << (bits - 1)) && value < INT64_C(1) << (bits - 1);
}

void listpack_add_integer(ListpackDraft *draft, int64_t value) {
    uint8_t *at = open_item(draft, 0);
    if ((uint64_t)value < HEAD_STRING_6) {
        at[0] = (uint8_t)value;
        close_item(draft, 1);
    } else if (fits_bits(value, 13)) {
        at[0] = HEAD_INT_13 | ((uint64_t)value >> 8 & 0x1f);
        at[1] = (uint8_t)value;
        close_item(draft, 2);
    } else {
        static const uint8_t widths[] = {2, 3, 4, 8};
        unsigned kind = 3U - fits_bits(value, 32) - fits_bits(value, 24) - fits_bits(value, 16);
        at[0] = (uint8_t)(HEAD_INT_16 + kind);
        memcpy(at + 1, &value, sizeof value);
        close_item(draft, 1U + widths[kind]);
    }
}

void listpack_add_string(ListpackDraft *draft, Str text) {
    int64_t number;
    if (!draft->keeps_digits && rdb_may_be_integer(text, NUMBER_MAX_LEN) &&
        number_parse(text, &number)) {
        listpack_add_integer(draft, number);
        return;
    }
    uint8_t *at = open_item(draft, text.len);
    size_t head_len = text.len < 1 << 6 ? 1 : text.len < 1 << 12 ? 2 : 5;
    if (head_len == 1) {
        at[0] = (uint8_t)(HEAD_STRING_6 | text.len);
    } else if (head_len == 2) {
        at[0] = (uint8_t)(HEAD_STRING_12 | text.len >> 8);
        at[1] = (uint8_t)text.len;
    } else {
        at[0] = HEAD_STRING_32;
        memcpy(at + 1, &(uint32_t){(uint32_t)text.len}, sizeof(uint32_t));
    }
    str_copy((char *)at + head_len, text);
    close_item(draft, head_len + text.len);
}

Str listpack_finish(ListpackDraft *draft) {
    *open_item(draft, 0) = END;
    draft->bytes.len++;
    ASSERT(draft->bytes.len <= UINT32_MAX);
    uint32_t size = (uint32_t)draft->bytes.len;
    uint16_t count = (uint16_t)MIN(draft->count, UINT16_MAX); /* which stands for "count them" */
    memcpy(draft->bytes.ptr, &size, sizeof size);
    memcpy(draft->bytes.ptr + sizeof size, &count, sizeof count);
    return (Str){draft->bytes.ptr, draft->bytes.len};
}
