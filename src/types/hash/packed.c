/* A packed hash is a little table, stored by columns, followed by the text of its fields:
 *
 *   flags:1 count:2 [earliest:6] | lengths... | [tags...] | [deadlines...] | name value name
 * value...
 *
 * A field costs its two lengths, of a byte each, and the other columns exist only once they are of
 * use. Past a few fields, a tag holds a byte of each name's hash. A search then runs memchr over
 * the tags and adds up the lengths before a match, both many bytes at a time, and reads no text but
 * the match's: it takes little longer among 512 fields than among 16. */
#include "types/hash/packed.h"

#include "base/mem.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { WIDE = 1 /* lengths take two bytes */, TAGGED = 2, TIMED = 4 };
enum { LENGTHS, TAGS, DEADLINES, COLUMNS, TEXT = COLUMNS };

enum {
    COUNT_AT = 1,
    EARLIEST_AT = 3,
    DEADLINE_BYTES = 6,
    UNTAGGED_MAX = 16,
    BYTES_MAX = 1 * MIB, /* since a change may move them all */
};

/* What is left of NO_DEADLINE in DEADLINE_BYTES. */
#define STORED_NO_DEADLINE (NO_DEADLINE >> (64 - 8 * DEADLINE_BYTES))
_Static_assert(HASH_DEADLINE_MAX < STORED_NO_DEADLINE, "every deadline can be stored");

static uint16_t load_u16(const void *from) {
    uint16_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

static void store_u16(void *to, size_t number) { memcpy(to, &(uint16_t){(uint16_t)number}, 2); }

static Deadline load_deadline(const char *from) {
    Deadline deadline = load_u32(from) | (Deadline)load_u16(from + 4) << 32;
    return deadline == STORED_NO_DEADLINE ? NO_DEADLINE : deadline;
}

static void store_deadline(char *to, Deadline deadline) {
    DEBUG_ASSERT(deadline <= HASH_DEADLINE_MAX || deadline == NO_DEADLINE);
    memcpy(to, &(uint32_t){(uint32_t)deadline}, 4);
    store_u16(to + 4, deadline >> 32);
}

static uint8_t tag_of(Str name) { return (uint8_t)hash_bytes(name); }

/* ---- The layout ---- */

typedef struct {
    unsigned flags;
    size_t count;
    size_t width[COLUMNS];     /* 0 for a column that is absent */
    size_t start[COLUMNS + 1]; /* of each column, and of the text */
} Layout;

ALWAYS_INLINE Layout layout_for(unsigned flags, size_t count) {
    size_t deadline = flags & TIMED ? DEADLINE_BYTES : 0;
    Layout layout = {flags, count, .width = {flags & WIDE ? 4 : 2, !!(flags & TAGGED), deadline}};
    layout.start[LENGTHS] = EARLIEST_AT + deadline;
    layout.start[TAGS] = layout.start[LENGTHS] + count * layout.width[LENGTHS];
    layout.start[DEADLINES] = layout.start[TAGS] + count * layout.width[TAGS];
    layout.start[TEXT] = layout.start[DEADLINES] + count * deadline;
    return layout;
}

static unsigned flags_of(Str bytes) { return bytes.len ? (uint8_t)bytes.ptr[0] : 0; }

size_t packed_hash_count(Str bytes) { return bytes.len ? load_u16(bytes.ptr + COUNT_AT) : 0; }

bool packed_hash_is_timed(Str bytes) { return flags_of(bytes) & TIMED; }

Deadline packed_hash_earliest(Str bytes) {
    return packed_hash_is_timed(bytes) ? load_deadline(bytes.ptr + EARLIEST_AT) : NO_DEADLINE;
}

ALWAYS_INLINE Layout layout_of(Str bytes) {
    return layout_for(flags_of(bytes), packed_hash_count(bytes));
}

ALWAYS_INLINE size_t cell(const Layout *layout, size_t column, size_t row) {
    return layout->start[column] + row * layout->width[column];
}

/* ---- Reading ---- */

ALWAYS_INLINE Deadline deadline_at(const char *bytes, const Layout *layout, size_t row) {
    if (!(layout->flags & TIMED)) return NO_DEADLINE;
    return load_deadline(bytes + cell(layout, DEADLINES, row));
}

/* `offset` is that of the row's text. */
ALWAYS_INLINE HashField field_at(const char *bytes, const Layout *layout, size_t row,
                                 size_t offset) {
    const uint8_t *lengths = (const uint8_t *)bytes + cell(layout, LENGTHS, row);
    size_t name_len = lengths[0], value_len = lengths[1];
    if (UNLIKELY(layout->flags & WIDE)) {
        name_len = load_u16(lengths);
        value_len = load_u16(lengths + 2);
    }
    return (HashField){{bytes + offset, name_len},
                       {bytes + offset + name_len, value_len},
                       deadline_at(bytes, layout, row)};
}

static size_t text_size(HashField field) { return field.name.len + field.value.len; }

static size_t sum_bytes(const uint8_t *at, const uint8_t *end) {
    size_t sum = 0;
#ifdef __SSE2__
    __m128i zero = _mm_setzero_si128(), sums = zero;
    for (; end - at >= 16; at += 16)
        sums = _mm_add_epi64(sums, _mm_sad_epu8(_mm_loadu_si128((const __m128i *)at), zero));
    sum = (size_t)_mm_cvtsi128_si32(_mm_add_epi64(sums, _mm_srli_si128(sums, 8)));
#endif
    for (; at < end; at += 2) sum += (size_t)at[0] + at[1];
    return sum;
}

/* Of the rows from `first` up to `end`. */
ALWAYS_INLINE size_t text_between(const char *bytes, const Layout *layout, size_t first,
                                  size_t end) {
    const uint8_t *at = (const uint8_t *)bytes + cell(layout, LENGTHS, first);
    const uint8_t *stop = (const uint8_t *)bytes + cell(layout, LENGTHS, end);
    if (LIKELY(!(layout->flags & WIDE))) return sum_bytes(at, stop);
    size_t sum = 0;
    for (; at < stop; at += 2) sum += load_u16(at);
    return sum;
}

/* Fills in the slot if the row is the one that it names. */
ALWAYS_INLINE bool try_row(const char *bytes, const Layout *layout, size_t row, size_t offset,
                           HashSlot *slot) {
    HashField field = field_at(bytes, layout, row, offset);
    Str name = slot->field.name;
    if (field.name.len != name.len) return false;
    /* Names of one length most often differ at the end. */
    if (name.len > 0 && field.name.ptr[name.len - 1] != name.ptr[name.len - 1]) return false;
    if (!str_equal_short(field.name, name)) return false;
    *slot = (HashSlot){{name, field.value, field.deadline}, true, .packed = {row, offset}};
    return true;
}

ALWAYS_INLINE void find_by_walking(const char *bytes, const Layout *layout, HashSlot *slot) {
    size_t offset = layout->start[TEXT];
    for (size_t row = 0; row < layout->count && !try_row(bytes, layout, row, offset, slot); row++)
        offset += text_size(field_at(bytes, layout, row, offset));
}

static NOINLINE void find_by_tag(Str bytes, HashSlot *slot) {
    Layout layout = layout_of(bytes);
    const char *tags = bytes.ptr + layout.start[TAGS], *end = tags + layout.count;
    uint8_t tag = tag_of(slot->field.name);
    size_t row = 0, offset = layout.start[TEXT];
    for (const char *match = tags; (match = memchr(match, tag, (size_t)(end - match))); match++) {
        offset += text_between(bytes.ptr, &layout, row, (size_t)(match - tags));
        row = (size_t)(match - tags);
        if (try_row(bytes.ptr, &layout, row, offset, slot)) return;
    }
}

void packed_hash_find(Str bytes, HashSlot *slot) {
    if (flags_of(bytes) & TAGGED) {
        find_by_tag(bytes, slot);
        return;
    }
    Layout layout = layout_of(bytes);
    find_by_walking(bytes.ptr, &layout, slot);
}

HashField packed_hash_at(Str bytes, size_t row) {
    Layout layout = layout_of(bytes);
    size_t offset = layout.start[TEXT] + text_between(bytes.ptr, &layout, 0, row);
    return field_at(bytes.ptr, &layout, row, offset);
}

void packed_hash_visit(Str bytes, Deadline now, HashVisitor *visit, void *context) {
    Layout layout = layout_of(bytes);
    for (size_t row = 0, offset = layout.start[TEXT]; row < layout.count; row++) {
        HashField field = field_at(bytes.ptr, &layout, row, offset);
        offset += text_size(field);
        if (field.deadline >= now) visit(&field, context);
    }
}

/* ---- Writing ---- */

ALWAYS_INLINE void write_header(char *bytes, const Layout *layout) {
    bytes[0] = (char)layout->flags;
    store_u16(bytes + COUNT_AT, layout->count);
}

ALWAYS_INLINE void write_lengths(char *bytes, const Layout *layout, size_t row, Str name,
                                 Str value) {
    char *lengths = bytes + cell(layout, LENGTHS, row);
    if (UNLIKELY(layout->flags & WIDE)) {
        store_u16(lengths, name.len);
        store_u16(lengths + 2, value.len);
    } else {
        lengths[0] = (char)name.len;
        lengths[1] = (char)value.len;
    }
}

/* `earliest` only ever falls here. Expiry makes it exact again. */
ALWAYS_INLINE void write_deadline(char *bytes, const Layout *layout, size_t row,
                                  Deadline deadline) {
    if (!(layout->flags & TIMED)) return;
    store_deadline(bytes + cell(layout, DEADLINES, row), deadline);
    if (deadline < load_deadline(bytes + EARLIEST_AT))
        store_deadline(bytes + EARLIEST_AT, deadline);
}

ALWAYS_INLINE void write_row(char *bytes, const Layout *layout, size_t row, size_t offset,
                             HashField field) {
    write_lengths(bytes, layout, row, field.name, field.value);
    if (layout->flags & TAGGED) bytes[cell(layout, TAGS, row)] = (char)tag_of(field.name);
    write_deadline(bytes, layout, row, field.deadline);
    str_copy(bytes + offset, field.name);
    str_copy(bytes + offset + field.name.len, field.value);
}

typedef struct {
    char *bytes;
    Layout layout;
    size_t row, offset;
} Copy;

static void copy_field(const HashField *field, void *context) {
    Copy *copy = context;
    write_row(copy->bytes, &copy->layout, copy->row++, copy->offset, *field);
    copy->offset += text_size(*field);
}

/* Lays the hash out afresh, with only the `count` fields whose deadline is not before `now`. */
static NOINLINE void rewrite(Value *hash, unsigned flags, size_t count, Deadline now) {
    Copy copy = {.layout = layout_for(flags, count)};
    copy.offset = copy.layout.start[TEXT];
    copy.bytes = mem_alloc(copy.offset + hash->packed.len);
    write_header(copy.bytes, &copy.layout);
    if (flags & TIMED) store_deadline(copy.bytes + EARLIEST_AT, NO_DEADLINE);
    packed_hash_visit(hash->packed, now, copy_field, &copy);
    memcpy(value_splice(hash, 0, hash->packed.len, copy.offset), copy.bytes, copy.offset);
    mem_free(copy.bytes);
}

/* Returns the layout, once it has these flags too. */
ALWAYS_INLINE Layout require(Value *hash, unsigned flags) {
    unsigned present = flags_of(hash->packed);
    if (UNLIKELY(flags & ~present))
        rewrite(hash, flags | present, packed_hash_count(hash->packed), 0);
    return layout_of(hash->packed);
}

static unsigned flags_needed_by(HashField field) {
    return ((field.name.len | field.value.len) > UINT8_MAX ? WIDE : 0) |
           (field.deadline != NO_DEADLINE ? TIMED : 0);
}

bool packed_hash_can_take(Str bytes, Str name, Str value) {
    return (name.len | value.len) <= UINT16_MAX && bytes.len < BYTES_MAX &&
           packed_hash_count(bytes) < UINT16_MAX;
}

FLATTEN bool packed_hash_fill(Value *hash, const HashField *fields, size_t count) {
    unsigned flags = count > UNTAGGED_MAX ? TAGGED : 0;
    size_t text = 0;
    for (size_t i = 0; i < count; i++) {
        if (!packed_hash_can_take(STR(""), fields[i].name, fields[i].value)) return false;
        flags |= flags_needed_by(fields[i]);
        text += text_size(fields[i]);
    }
    if (count > UINT16_MAX || text > BYTES_MAX) return false;
    Copy copy = {.layout = layout_for(flags, count)};
    copy.offset = copy.layout.start[TEXT];
    copy.bytes = value_splice(hash, 0, 0, copy.offset + text);
    write_header(copy.bytes, &copy.layout);
    if (flags & TIMED) store_deadline(copy.bytes + EARLIEST_AT, NO_DEADLINE);
    for (size_t i = 0; i < count; i++) copy_field(&fields[i], &copy);
    return true;
}

static NOINLINE void append(Value *hash, HashField field) {
    bool is_long = packed_hash_count(hash->packed) >= UNTAGGED_MAX;
    Layout old = require(hash, flags_needed_by(field) | (is_long ? TAGGED : 0));
    Layout new = layout_for(old.flags, old.count + 1);
    size_t len = hash->packed.len, text = len ? len - old.start[TEXT] : 0;
    value_splice(hash, len, 0, new.start[TEXT] + text + text_size(field) - len);

    char *bytes = value_bytes(hash);
    memmove(bytes + new.start[TEXT], bytes + old.start[TEXT], text);
    for (size_t column = DEADLINES; column > LENGTHS; column--)
        if (old.width[column])
            memmove(bytes + new.start[column], bytes + old.start[column],
                    old.count * old.width[column]);
    write_header(bytes, &new);
    write_row(bytes, &new, old.count, new.start[TEXT] + text, field);
}

/* A field has lost its deadline. If it was the last to have one, the bound goes too. */
static NOINLINE void review_earliest(Value *hash) {
    Layout layout = layout_of(hash->packed);
    for (size_t row = 0; row < layout.count; row++)
        if (deadline_at(hash->packed.ptr, &layout, row) != NO_DEADLINE) return;
    store_deadline(value_bytes(hash) + EARLIEST_AT, NO_DEADLINE);
}

void packed_hash_put(Value *hash, const HashSlot *slot, Str value, Deadline deadline) {
    HashField field = {slot->field.name, value, deadline};
    if (!slot->exists) {
        append(hash, field);
        return;
    }
    /* New columns would move the text as a whole. */
    size_t from_end = hash->packed.len - slot->packed.offset - field.name.len;
    Layout layout = require(hash, flags_needed_by(field));
    str_copy(value_splice(hash, hash->packed.len - from_end, slot->field.value.len, value.len),
             value);
    write_lengths(value_bytes(hash), &layout, slot->packed.row, field.name, value);
    write_deadline(value_bytes(hash), &layout, slot->packed.row, deadline);
    if (UNLIKELY(slot->field.deadline != NO_DEADLINE) && deadline == NO_DEADLINE)
        review_earliest(hash);
}

void packed_hash_set_deadline(Value *hash, size_t row, Deadline deadline) {
    Layout layout = require(hash, deadline != NO_DEADLINE ? TIMED : 0);
    write_deadline(value_bytes(hash), &layout, row, deadline);
    if (layout.flags & TIMED && deadline == NO_DEADLINE) review_earliest(hash);
}

void packed_hash_remove(Value *hash, const HashSlot *slot) {
    Layout layout = layout_of(hash->packed);
    char *bytes = value_bytes(hash);
    store_u16(bytes + COUNT_AT, layout.count - 1);

    /* The row's cells are squeezed out, so that one gap is left, around its text. */
    size_t to = cell(&layout, LENGTHS, slot->packed.row), from = to + layout.width[LENGTHS];
    for (size_t column = TAGS; column < COLUMNS; column++) {
        if (!layout.width[column]) continue;
        size_t kept = cell(&layout, column, slot->packed.row) - from;
        memmove(bytes + to, bytes + from, kept);
        to += kept;
        from += kept + layout.width[column];
    }
    size_t kept = slot->packed.offset - from;
    memmove(bytes + to, bytes + from, kept);
    value_splice(hash, to + kept, from - to + text_size(slot->field), 0);
    if (UNLIKELY(slot->field.deadline != NO_DEADLINE)) review_earliest(hash);
}

void packed_hash_expire(Value *hash, Deadline now, ValueExpiring *expiring, void *context) {
    if (packed_hash_earliest(hash->packed) >= now) return;
    Layout layout = layout_of(hash->packed);
    Str *names = mem_resize_array(NULL, layout.count + 1, sizeof *names);
    size_t due = 0;
    Deadline earliest = NO_DEADLINE;
    for (size_t row = 0, offset = layout.start[TEXT]; row < layout.count; row++) {
        HashField field = field_at(hash->packed.ptr, &layout, row, offset);
        offset += text_size(field);
        if (field.deadline < now) names[due++] = field.name;
        else earliest = MIN(earliest, field.deadline);
    }
    if (due > 0) {
        expiring(names, due, context);
        rewrite(hash, layout.flags, layout.count - due, now);
    } else {
        store_deadline(value_bytes(hash) + EARLIEST_AT, earliest);
    }
    mem_free(names);
}
