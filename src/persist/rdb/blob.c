/* The three layouts, whose integers are little-endian unless noted. Each ends with the byte 255.
 *
 *   listpack:  size:4 count:2               then for each item:  encoding data own_size
 *   ziplist:   size:4 last_offset:4 count:2                      previous_size encoding data
 *   zipmap:    pairs:1                            for each pair: len name len slack:1 value slack
 *
 * A count that does not fit its field is left at the field's highest. */
#include "persist/rdb/blob.h"

#include "base/double.h"
#include "base/number.h"

enum { END_MARK = 0xff, LONG_SIZE_MARK = 0xfe /* four bytes follow */ };

/* An item is a number if it has no text. */
typedef struct {
    Str text;
    int64_t number;
} Item;

#define NO_ITEM ((Item){STR(""), 0})

static COLD void reject(Blob *blob) {
    static const char *const names[] = {
        [BLOB_LISTPACK] = "listpack", [BLOB_ZIPLIST] = "ziplist", [BLOB_ZIPMAP] = "zipmap"};
    input_fail(blob->in, "a %s is damaged", names[blob->kind]);
    blob->items = cursor_over(STR(""));
    blob->left = 0;
}

/* Up to 8 bytes. */
ALWAYS_INLINE const uint8_t *take_word(Blob *blob, size_t width) {
    static const uint8_t zeros[sizeof(uint64_t)];
    const uint8_t *bytes = cursor_take(&blob->items, width);
    if (LIKELY(bytes)) return bytes;
    reject(blob);
    return zeros;
}

ALWAYS_INLINE uint64_t take_unsigned(Blob *blob, size_t width) {
    return little_endian(take_word(blob, width), width);
}

ALWAYS_INLINE Item take_number(Blob *blob, size_t width) {
    return (Item){.number = sign_extend(take_unsigned(blob, width), 8 * width)};
}

ALWAYS_INLINE Item take_text(Blob *blob, uint64_t len) {
    const uint8_t *bytes = cursor_take(&blob->items, len);
    if (LIKELY(bytes)) return (Item){.text = {(const char *)bytes, len}};
    reject(blob);
    return NO_ITEM;
}

/* ---- Listpacks ---- */

ALWAYS_INLINE Item listpack_data(Blob *blob) {
    uint64_t first = take_unsigned(blob, 1);
    if (first < 0x80) return (Item){.number = (int64_t)first};
    if (first < 0xc0) return take_text(blob, first & 0x3f);
    if (first < 0xe0) return (Item){.number = sign_extend(first << 8 | take_unsigned(blob, 1), 13)};
    if (first < 0xf0) return take_text(blob, (first & 0x0f) << 8 | take_unsigned(blob, 1));
    switch (first) {
    case 0xf0: return take_text(blob, take_unsigned(blob, 4));
    case 0xf1: return take_number(blob, 2);
    case 0xf2: return take_number(blob, 3);
    case 0xf3: return take_number(blob, 4);
    case 0xf4: return take_number(blob, 8);
    default: reject(blob); return NO_ITEM;
    }
}

/* The size comes in groups of 7 bits, highest first. Some writers put a zero group before a size
 * whose groups are all full. */
ALWAYS_INLINE Item listpack_item(Blob *blob) {
    const uint8_t *start = blob->items.at;
    Item item = listpack_data(blob);
    uint64_t size = (uint64_t)(blob->items.at - start), stated = take_unsigned(blob, 1);
    while (UNLIKELY(stated < size) && !blob->in->has_failed)
        stated = stated << 7 | (take_unsigned(blob, 1) & 0x7f);
    if (UNLIKELY(stated != size)) reject(blob);
    return item;
}

/* ---- Ziplists and zipmaps ---- */

static uint64_t take_size(Blob *blob) {
    uint64_t first = take_unsigned(blob, 1);
    if (first == END_MARK) reject(blob);
    return first == LONG_SIZE_MARK ? take_unsigned(blob, 4) : first;
}

/* The lengths of its texts are big-endian. */
static Item ziplist_data(Blob *blob) {
    uint64_t first = take_unsigned(blob, 1);
    if (first < 0x40) return take_text(blob, first);
    if (first < 0x80) return take_text(blob, (first & 0x3f) << 8 | take_unsigned(blob, 1));
    if (first < 0xc0) return take_text(blob, big_endian(take_word(blob, 4), 4));
    if (first >= 0xf1 && first <= 0xfd) return (Item){.number = (int64_t)first - 0xf1};
    switch (first) {
    case 0xfe: return take_number(blob, 1);
    case 0xc0: return take_number(blob, 2);
    case 0xf0: return take_number(blob, 3);
    case 0xd0: return take_number(blob, 4);
    case 0xe0: return take_number(blob, 8);
    default: reject(blob); return NO_ITEM;
    }
}

static NOINLINE Item ziplist_item(Blob *blob) {
    const uint8_t *start = blob->items.at;
    if (take_size(blob) != blob->previous_size) reject(blob);
    Item item = ziplist_data(blob);
    blob->previous_size = (size_t)(blob->items.at - start);
    return item;
}

/* `previous_size` is not 0 between a name and its value. */
static NOINLINE Item zipmap_item(Blob *blob) {
    bool is_value = blob->previous_size > 0;
    uint64_t len = take_size(blob), slack = is_value ? take_unsigned(blob, 1) : 0;
    Item item = take_text(blob, len);
    take_text(blob, slack);
    blob->previous_size = is_value ? 0 : 1 + len;
    return item;
}

/* ---- Any kind ---- */

ALWAYS_INLINE Item decode_item(Blob *blob) {
    if (LIKELY(blob->kind == BLOB_LISTPACK)) return listpack_item(blob);
    return blob->kind == BLOB_ZIPLIST ? ziplist_item(blob) : zipmap_item(blob);
}

static size_t count_items(Blob blob) {
    size_t count = 0;
    for (; cursor_left(blob.items) > 0; count++) decode_item(&blob);
    return count;
}

/* Returns the count of items, or SIZE_MAX if it is not given. */
static size_t take_header(Blob *blob, size_t size) {
    if (blob->kind == BLOB_ZIPMAP) {
        uint64_t pairs = take_unsigned(blob, 1);
        return pairs < LONG_SIZE_MARK ? 2 * pairs : SIZE_MAX;
    }
    if (take_unsigned(blob, 4) != size) reject(blob);
    if (blob->kind == BLOB_ZIPLIST && take_unsigned(blob, 4) >= size) reject(blob);
    uint64_t count = take_unsigned(blob, 2);
    return count < UINT16_MAX ? count : SIZE_MAX;
}

NOINLINE Blob blob_open(RdbInput *in, BlobKind kind) {
    Str bytes = input_string(in);
    Blob blob = {.in = in, .kind = kind, .items = cursor_over(bytes)};
    if (bytes.len > 0 && (uint8_t)bytes.ptr[bytes.len - 1] == END_MARK) blob.items.end--;
    else reject(&blob);
    size_t count = take_header(&blob, bytes.len), len = cursor_left(blob.items);
    blob.left = count == SIZE_MAX ? count_items(blob) : count;
    if (in->has_failed || blob.left > len || (blob.left == 0 && len > 0)) reject(&blob);
    return blob;
}

/* The count and the bytes must run out together. */
ALWAYS_INLINE Item next_item(Blob *blob) {
    blob->left--;
    Item item = decode_item(blob);
    if (UNLIKELY((blob->left == 0) != (cursor_left(blob->items) == 0))) reject(blob);
    return item;
}

ALWAYS_INLINE Str next_string(Blob *blob) {
    Item item = next_item(blob);
    return item.text.ptr ? item.text : input_digits(blob->in, item.number);
}

NOINLINE FLATTEN Str blob_any_string(Blob *blob) { return next_string(blob); }

NOINLINE FLATTEN void blob_strings(Blob *blob, Str *strings, size_t count) {
    for (size_t i = 0; i < count; i++) strings[i] = next_string(blob);
}

NOINLINE int64_t blob_any_integer(Blob *blob) {
    Item item = next_item(blob);
    if (UNLIKELY(item.text.ptr) && !number_parse(item.text, &item.number)) reject(blob);
    return item.number;
}

double input_parse_score(RdbInput *in, Str text) {
    double score;
    if (text.len > 0 && double_parse_loosely(text, &score)) return score;
    input_fail(in, "a score is not a number");
    return 0;
}

double blob_score(Blob *blob) {
    Item item = next_item(blob);
    return item.text.ptr ? input_parse_score(blob->in, item.text) : (double)item.number;
}
