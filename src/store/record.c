/* The layout of records. */
#include "base/hash.h"
#include "base/heap.h"
#include "base/mem.h"
#include "store/store_private.h"
#include "types/custom.h"

/* The bits of `shape`. Its low 13 hold the lengths: a short record's key and value, or the size of
 * a wide record's body. */
enum {
    SHAPE_WIDE = 1 << 15,
    SHAPE_TIMED = 1 << 14,
    SHAPE_MARK = 1 << 13,
    SHORT_VALUE_BITS = 7,
    SHORT_VALUE_MAX = (1 << SHORT_VALUE_BITS) - 1,
    SHORT_KEY_MAX = 63,
    WIDE_BODY_MAX = (1 << 13) - 1,
};

/* The bits of `kind`. A short record's is 0. */
enum { KIND_TYPE = 7, KIND_APART = 1 << 3, KIND_EDITED = 1 << 4, KIND_LARGE = 1 << 5 };

enum {
    WIDE_KEY_MAX = 4 * KIB,
    KEY_APART = UINT16_MAX,  /* as `key_len` */
    EDITED_INLINE_MAX = KIB, /* a string that grows past this gets room to grow further */
};

struct __attribute__((packed)) Record {
    uint16_t shape;
    uint8_t access[3];
    uint8_t kind; /* from here on, only in the wide form */
    uint16_t key_len;
};

enum { SHORT_HEADER = offsetof(Record, kind), WIDE_HEADER = sizeof(Record) };

/* A key or string in a block of its own. */
typedef struct __attribute__((packed)) {
    char *ptr;
    size_t len, capacity;
} Apart;

_Static_assert(WIDE_HEADER + WIDE_KEY_MAX + sizeof(Deadline) + WIDE_BODY_MAX <= HEAP_SMALL_MAX,
               "a table must be able to refer to any record");

/* The sizes of a record's parts, in order. */
typedef struct {
    size_t header, key, deadline, body;
} Layout;

static uint16_t current_mark; /* SHAPE_MARK or 0 */

static bool is_wide(const Record *record) { return record->shape & SHAPE_WIDE; }

static unsigned kind_of(const Record *record) { return is_wide(record) ? record->kind : 0; }

static bool key_is_apart(const Record *record) {
    return is_wide(record) && record->key_len == KEY_APART;
}

ALWAYS_INLINE Layout layout_of(const Record *record) {
    size_t shape = record->shape, deadline = shape & SHAPE_TIMED ? sizeof(Deadline) : 0;
    if (LIKELY(!is_wide(record)))
        return (Layout){SHORT_HEADER, shape >> SHORT_VALUE_BITS & SHORT_KEY_MAX, deadline,
                        shape & SHORT_VALUE_MAX};
    return (Layout){WIDE_HEADER, key_is_apart(record) ? sizeof(Apart) : record->key_len, deadline,
                    shape & WIDE_BODY_MAX};
}

ALWAYS_INLINE Layout layout_for(size_t key_len, Deadline deadline, unsigned kind, size_t body) {
    bool is_short = kind == 0 && key_len <= SHORT_KEY_MAX && body <= SHORT_VALUE_MAX;
    return (Layout){is_short ? SHORT_HEADER : WIDE_HEADER,
                    key_len > WIDE_KEY_MAX ? sizeof(Apart) : key_len,
                    deadline == NO_DEADLINE ? 0 : sizeof(Deadline), body};
}

static size_t size_of(Layout layout) {
    return layout.header + layout.key + layout.deadline + layout.body;
}

static char *deadline_in(const Record *record, Layout layout) {
    return (char *)record + layout.header + layout.key;
}

static char *body_in(const Record *record, Layout layout) {
    return deadline_in(record, layout) + layout.deadline;
}

static Apart *apart_key(const Record *record) { return (Apart *)((char *)record + WIDE_HEADER); }

static Apart *apart_value(const Record *record) {
    return (Apart *)body_in(record, layout_of(record));
}

static Apart apart_create(Str bytes, size_t capacity) {
    return (Apart){memcpy(heap_alloc_pinned(capacity), bytes.ptr, bytes.len), bytes.len, capacity};
}

/* ---- Reading ---- */

ValueType record_type(const Record *record) { return (ValueType)(kind_of(record) & KIND_TYPE); }

bool record_was_edited(const Record *record) { return kind_of(record) & KIND_EDITED; }

Str record_key(const Record *record) {
    if (UNLIKELY(key_is_apart(record)))
        return (Str){apart_key(record)->ptr, apart_key(record)->len};
    Layout layout = layout_of(record);
    return (Str){(const char *)record + layout.header, layout.key};
}

Deadline record_deadline(const Record *record) {
    return record->shape & SHAPE_TIMED ? load_u64(deadline_in(record, layout_of(record)))
                                       : NO_DEADLINE;
}

/* Those of a string or a packed collection. */
ALWAYS_INLINE Str bytes_of(const Record *record) {
    if (UNLIKELY(kind_of(record) & KIND_APART))
        return (Str){apart_value(record)->ptr, apart_value(record)->len};
    Layout layout = layout_of(record);
    return (Str){body_in(record, layout), layout.body};
}

static Large *large_of(const Record *record) {
    Large *large = NULL;
    if (kind_of(record) & KIND_LARGE) memcpy(&large, bytes_of(record).ptr, sizeof(Large *));
    return large;
}

const char *record_type_name(const Record *record) {
    ValueType type = record_type(record);
    return type == TYPE_MODULE ? ((Custom *)large_of(record))->type->name : value_type_name(type);
}

Str record_string(const Record *record) {
    DEBUG_ASSERT(record_type(record) == TYPE_STRING);
    return bytes_of(record);
}

Value record_value(const Record *record) {
    Large *large = record ? large_of(record) : NULL;
    return (Value){.packed = record && !large ? bytes_of(record) : STR(""), .large = large};
}

void *record_outer_value(const Record *record) {
    if (kind_of(record) & KIND_LARGE) return large_of(record);
    bool is_apart = record_type(record) == TYPE_STRING && kind_of(record) & KIND_APART;
    return is_apart ? apart_value(record)->ptr : NULL;
}

Deadline record_part_deadline(const Record *record) {
    if (!record || LIKELY(record_type(record) == TYPE_STRING)) return NO_DEADLINE;
    const ValueClass *class = value_class(record_type(record));
    if (!class->next_deadline) return NO_DEADLINE;
    Value value = record_value(record);
    return value_exists(&value) ? class->next_deadline(&value) : NO_DEADLINE;
}

size_t record_memory(const Record *record) {
    const Large *large = large_of(record);
    return TABLE_BYTES_PER_ITEM + heap_size_of(record) +
           (key_is_apart(record) ? apart_key(record)->capacity : 0) +
           (kind_of(record) & KIND_APART ? apart_value(record)->capacity : 0) +
           (large ? large->kind->memory(large) : 0);
}

uint32_t record_access(const Record *record) {
    return load_u32((const char *)record + offsetof(Record, access) - 1) >> 8;
}

void record_set_access(Record *record, uint32_t access) {
    memcpy(record->access, &access, sizeof record->access);
}

bool record_is_marked(const Record *record) { return (record->shape & SHAPE_MARK) == current_mark; }

void record_mark(Record *record) { record->shape = (record->shape & ~SHAPE_MARK) | current_mark; }

void record_unmark_all(void) { current_mark ^= SHAPE_MARK; }

void record_prefetch_rest(const Record *record) {
    const char *start = (const char *)record;
    size_t size = size_of(layout_of(record));
    if (LIKELY(size <= CACHE_LINE)) return;
    size = MIN(size, RECORD_PREFETCH_BYTES);
    for (size_t at = (size_t)2 * CACHE_LINE; at < size + CACHE_LINE - 1; at += CACHE_LINE)
        cache_load(start + MIN(at, size - 1));
}

Str record_item_key(const void *item) { return record_key(item); }

static uint64_t item_hash(const void *item) { return hash_bytes(record_key(item)); }

static Deadline item_deadline(const void *item) { return record_deadline(item); }

const TableKind record_table_kind = {item_hash, item_deadline};

/* ---- Writing ---- */

/* Writes all that `layout` decides, and returns the body. */
ALWAYS_INLINE char *write_layout(Record *record, Layout layout, Deadline deadline, unsigned kind) {
    size_t shape = layout.body | current_mark | (layout.deadline ? SHAPE_TIMED : 0);
    if (LIKELY(layout.header == SHORT_HEADER)) {
        record->shape = (uint16_t)(shape | layout.key << SHORT_VALUE_BITS);
    } else {
        record->shape = (uint16_t)(shape | SHAPE_WIDE);
        record->kind = (uint8_t)kind;
    }
    if (layout.deadline) memcpy(deadline_in(record, layout), &deadline, sizeof deadline);
    return body_in(record, layout);
}

/* The body is `body_len` bytes long, and begins with `body`. */
static Record *create(Str key, Deadline deadline, unsigned kind, Str body, size_t body_len) {
    Layout layout = layout_for(key.len, deadline, kind, body_len);
    Record *record = heap_alloc(size_of(layout));
    str_copy(write_layout(record, layout, deadline, kind), body);
    if (is_wide(record)) record->key_len = key.len > WIDE_KEY_MAX ? KEY_APART : (uint16_t)key.len;
    if (key_is_apart(record)) *apart_key(record) = apart_create(key, key.len);
    else str_copy((char *)record + layout.header, key);
    return record;
}

static Record *create_apart(Str key, Deadline deadline, unsigned kind, Apart value) {
    return create(key, deadline, kind | KIND_APART, (Str){(char *)&value, sizeof value},
                  sizeof value);
}

static Record *create_bytes(Str key, Str value, Deadline deadline, unsigned kind) {
    if (LIKELY(value.len <= WIDE_BODY_MAX)) return create(key, deadline, kind, value, value.len);
    return create_apart(key, deadline, kind, apart_create(value, value.len));
}

NOINLINE Record *record_create_string(Str key, Str value, Deadline deadline) {
    return create_bytes(key, value, deadline, TYPE_STRING);
}

Record *record_create_value(Str key, ValueType type, Value value, Deadline deadline) {
    if (!value.large) return create_bytes(key, value.packed, deadline, type);
    return create_bytes(key, (Str){(char *)&value.large, sizeof(Large *)}, deadline,
                        type | KIND_LARGE);
}

Record *record_copy(const Record *record, Str key) {
    const Large *large = large_of(record);
    Deadline deadline = record_deadline(record);
    if (!large) return create_bytes(key, bytes_of(record), deadline, kind_of(record) & ~KIND_APART);
    return record_create_value(key, record_type(record), (Value){.large = large->kind->copy(large)},
                               deadline);
}

Record *record_take_value(Record *record, Str key, Deadline deadline) {
    Layout layout = layout_of(record);
    return create(key, deadline, kind_of(record), (Str){body_in(record, layout), layout.body},
                  layout.body);
}

void record_free_shell(Record *record) {
    if (UNLIKELY(key_is_apart(record))) heap_free_pinned(apart_key(record)->ptr);
    heap_free(record, heap_size_of(record));
}

static NOINLINE void free_value(Record *record) {
    if (hold_adopt(record_outer_value(record))) return;
    if (kind_of(record) & KIND_APART) heap_free_pinned(apart_value(record)->ptr);
    else large_free(large_of(record));
}

void record_free(Record *record) {
    if (UNLIKELY(kind_of(record) & (KIND_APART | KIND_LARGE))) free_value(record);
    record_free_shell(record);
}

/* Whether the record's block suits `layout`, with the key staying where it is. */
ALWAYS_INLINE bool fits(const Record *record, Layout layout) {
    Layout old = layout_of(record);
    return layout.header == old.header &&
           (size_of(layout) == size_of(old) ||
            heap_block_size(size_of(layout)) == heap_block_size(size_of(old)));
}

bool record_try_set_deadline(Record *record, Deadline deadline) {
    Layout layout = layout_of(record);
    if (deadline == NO_DEADLINE || !layout.deadline) return deadline == record_deadline(record);
    memcpy(deadline_in(record, layout), &deadline, sizeof deadline);
    return true;
}

static NOINLINE bool try_set_apart(Record *record, Str value, Deadline deadline) {
    if ((kind_of(record) & ~KIND_EDITED) != (TYPE_STRING | KIND_APART)) return false;
    Apart *apart = apart_value(record);
    bool is_of_like_size = value.len <= apart->capacity && value.len >= apart->capacity / 8 * 7;
    if (!is_of_like_size || hold_exists(apart->ptr) || !record_try_set_deadline(record, deadline))
        return false;
    record->kind = TYPE_STRING | KIND_APART;
    memcpy(apart->ptr, value.ptr, apart->len = value.len);
    return true;
}

bool record_try_set_string(Record *record, Str value, Deadline deadline) {
    if (UNLIKELY(value.len > WIDE_BODY_MAX || kind_of(record) & ~KIND_EDITED))
        return try_set_apart(record, value, deadline);
    Layout layout = layout_for(record_key(record).len, deadline, TYPE_STRING, value.len);
    if (!fits(record, layout)) return false;
    str_copy(write_layout(record, layout, deadline, TYPE_STRING), value);
    return true;
}

bool record_try_shorten_string(Record *record, size_t len) {
    if (!(kind_of(record) & KIND_APART) || len < apart_value(record)->capacity / 2) return false;
    apart_value(record)->len = len;
    return true;
}

/* Room for half as much again keeps appending linear, but a first big jump gets no more. */
static size_t capacity_to_grow(size_t old_len, size_t len) {
    return MAX(len, old_len + old_len / 2);
}

Record *record_extend_string(Record *record, Str key, size_t len) {
    Str old = record ? record_string(record) : STR("");
    Deadline deadline = record ? record_deadline(record) : NO_DEADLINE;
    unsigned kind = TYPE_STRING | KIND_EDITED;
    len = MAX(len, old.len);

    if (record && kind_of(record) & KIND_APART) {
        Apart *apart = apart_value(record);
        if (len > apart->capacity) apart->capacity = mem_size(apart->ptr); /* it is rounded up */
        if (len > apart->capacity) {
            apart->capacity = capacity_to_grow(old.len, len);
            apart->ptr = hold_realloc(apart->ptr, apart->capacity);
        }
        apart->len = len;
        record->kind |= KIND_EDITED;
    } else if (len > MAX(old.len, EDITED_INLINE_MAX)) {
        Apart apart = apart_create(old, capacity_to_grow(old.len, len));
        apart.len = len;
        record = create_apart(key, deadline, kind, apart);
    } else {
        Layout layout = layout_for(key.len, deadline, kind, len);
        if (record && fits(record, layout)) write_layout(record, layout, deadline, kind);
        else record = create(key, deadline, kind, old, len);
    }
    return record;
}

Record *record_set_string_apart(Record *record, Str key) {
    Str old = record_string(record);
    if (!(kind_of(record) & KIND_APART))
        record = create_apart(key, record_deadline(record), TYPE_STRING | KIND_EDITED,
                              apart_create(old, old.len + 1));
    Apart *apart = apart_value(record);
    if (apart->capacity == apart->len) apart->ptr = hold_realloc(apart->ptr, ++apart->capacity);
    apart->ptr[apart->len] = '\0';
    return record;
}

/* The allocator's sizes are far enough apart to keep growing linear, so this adds no room of its
 * own. */
static void resize_apart(Apart *apart, size_t len) {
    apart->ptr = heap_realloc_pinned(apart->ptr, len);
    apart->capacity = mem_size(apart->ptr);
}

static void splice_apart(Apart *apart, size_t offset, size_t removed, size_t added) {
    size_t len = apart->len - removed + added;
    if (len > apart->capacity) resize_apart(apart, len);
    memmove(apart->ptr + offset + added, apart->ptr + offset + removed, len - offset - added);
    apart->len = len;
    if (len < apart->capacity / 2) resize_apart(apart, len);
}

/* A collection keeps its block until it has lost an eighth, so that members can go and come without
 * the whole being copied each time. */
static bool suits_collection(const Record *record, Layout layout) {
    size_t room = heap_size_of(record);
    return size_of(layout) <= room && size_of(layout) >= room - room / 8;
}

Record *record_splice(Record *record, Str key, ValueType type, size_t offset, size_t removed,
                      size_t added) {
    Str old = record ? bytes_of(record) : STR(""), tail = str_skip(old, offset + removed);
    Deadline deadline = record ? record_deadline(record) : NO_DEADLINE;
    size_t len = old.len - removed + added;
    if (len > WIDE_BODY_MAX && !(record && kind_of(record) & KIND_APART))
        record = create_apart(key, deadline, type, apart_create(old, len));
    if (record && kind_of(record) & KIND_APART) {
        splice_apart(apart_value(record), offset, removed, added);
        return record;
    }
    Layout layout = layout_for(key.len, deadline, type, len);
    if (record && suits_collection(record, layout)) write_layout(record, layout, deadline, type);
    else record = create(key, deadline, type, str_head(old, offset), len);
    memmove(body_in(record, layout) + offset + added, tail.ptr, tail.len);
    return record;
}
