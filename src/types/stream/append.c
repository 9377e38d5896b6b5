/* Appending to a stream.
 *
 * Approximate trimming removes whole blocks, so programs can see where blocks end. They end where
 * Redis's nodes would, which takes a running count of the size of the listpack that it would build.
 */
#include "base/heap.h"
#include "base/number.h"
#include "types/forms.h"
#include "types/stream/block.h"

/* An entry on its way into a block. */
typedef struct {
    StreamId id;
    const Str *fields;
    size_t pairs;
    size_t text_len;                /* of all names and values */
    size_t names_size, values_size; /* packed */
} Addition;

/* ---- Sizes in a listpack ---- */

static size_t listpack_integer(int64_t number) {
    if (number >= 0 && number < 128) return 2;
    uint64_t magnitude = (uint64_t)(number < 0 ? ~number : number);
    if (magnitude < 1 << 12) return 3;
    if (magnitude < 1 << 15) return 4;
    if (magnitude < 1 << 23) return 5;
    return magnitude <= INT32_MAX ? 6 : 10;
}

/* Of every second string. It need not be exact for those that fill a block anyway. */
static size_t listpack_strings(const Str *strings, size_t count) {
    size_t size = 0;
    for (const Str *text = strings; count--; text += 2) {
        int64_t number;
        if (number_parse(*text, &number)) size += listpack_integer(number);
        else
            size += text->len + (text->len < 64     ? 2
                                 : text->len < 126  ? 3
                                 : text->len < 4096 ? 4
                                                    : 7);
    }
    return size;
}

static size_t listpack_names(const Addition *entry) {
    return listpack_integer((int64_t)entry->pairs) + listpack_strings(entry->fields, entry->pairs);
}

static size_t listpack_entry(const Addition *entry, StreamId base, bool same_names) {
    size_t elements = same_names ? entry->pairs + 3 : 2 * entry->pairs + 4;
    return listpack_integer(0) + listpack_integer((int64_t)(entry->id.ms - base.ms)) +
           listpack_integer((int64_t)(entry->id.seq - base.seq)) +
           (same_names ? 0 : listpack_names(entry)) +
           listpack_strings(entry->fields + 1, entry->pairs) + listpack_integer((int64_t)elements);
}

/* Its frame, two counters, the names and their terminator. */
static size_t listpack_header(const Addition *entry) {
    return 7 + 3 * listpack_integer(0) + listpack_names(entry);
}

/* ---- Blocks ---- */

ALWAYS_INLINE Addition measure(StreamId id, const Str *fields, size_t pairs) {
    Addition entry = {.id = id, .fields = fields, .pairs = pairs};
    for (const Str *pair = fields; pair < fields + 2 * pairs; pair += 2) {
        entry.text_len += pair[0].len + pair[1].len;
        entry.names_size += packed_str_size(pair[0]);
        entry.values_size += packed_str_size(pair[1]);
    }
    return entry;
}

bool stream_can_hold(const Str *fields, size_t pairs) {
    size_t text_len = 0;
    for (size_t i = 0; i < 2 * pairs; i++) text_len += fields[i].len;
    return text_len <= GIB && pairs <= GIB;
}

/* At most what it adds to a block. */
static size_t room_for(const Addition *entry, bool own_names) {
    enum { ID_AND_MARK = 2 * PACKED_NUMBER_MAX + sizeof(uint16_t), NAMES_HEADER = 10 };
    return ID_AND_MARK + (own_names ? NAMES_HEADER + entry->names_size : 0) + entry->values_size;
}

static size_t bytes_in_use(const Span *span) {
    return sizeof(Block) + span->block->used + span->count * sizeof(uint16_t);
}

static bool is_full(const Span *span, const Addition *entry) {
    uint64_t max_bytes = (uint64_t)forms()->stream_node_max_bytes;
    int64_t max_entries = forms()->stream_node_max_entries;
    return (max_entries && span->count >= max_entries) ||
           (max_bytes && span->block->listpack_bytes + entry->text_len >= max_bytes) ||
           bytes_in_use(span) + room_for(entry, true) > BLOCK_MAX_BYTES;
}

bool block_names_match(const char *names, const Str *fields, size_t pairs) {
    packed_take_number(&names); /* their size */
    if (packed_take_number(&names) != pairs) return false;
    for (size_t i = 0; i < pairs; i++)
        if (!str_equal(packed_take_str(&names), fields[2 * i])) return false;
    return true;
}

Block *block_allocate(Stream *stream, size_t *size) {
    *size = heap_block_size((*size + 7) & ~(size_t)7);
    stream->block_bytes += *size;
    return heap_alloc(*size);
}

void span_resize(Stream *stream, Span *span, size_t size) {
    Span old = *span;
    span->block = block_allocate(stream, &size);
    span->size = (uint32_t)size;
    memcpy(span->block, old.block, sizeof(Block) + old.block->used);
    span->block->refs = 1;
    size_t last = old.count - 1U;
    memcpy(span_mark(span, last), span_mark(&old, last), old.count * sizeof(uint16_t));
    stream->block_bytes -= old.size;
    span_kind.release(&old);
}

/* A block is likely to grow as large as the one before it, which now gives up any room to spare. */
static NOINLINE Span *start_block(Stream *stream, Span *previous, const Addition *entry) {
    size_t size = sizeof(Block) + room_for(entry, true);
    if (previous && previous->count > 1) {
        size_t used = bytes_in_use(previous);
        size = MAX(size, used + used / 64 + room_for(entry, false) - entry->values_size);
        if (previous->size - used > used / 16) span_resize(stream, previous, used);
    }
    Block *block = block_allocate(stream, &size);
    *block =
        (Block){.refs = 1, .listpack_bytes = (uint32_t)listpack_header(entry), .base = entry->id};
    Span *span = cow_insert(&stream->blocks, COW_ID(entry->id));
    *span = (Span){.last = entry->id, .block = block, .size = (uint32_t)size};
    return span;
}

static void put_entry(Span *span, const Addition *entry, bool own_names) {
    Block *block = span->block;
    char *at = block_put_entry(block->bytes + block->used, block->base, entry->id, entry->fields,
                               entry->pairs, own_names);
    block->listpack_bytes += listpack_entry(entry, block->base, !own_names || !span->count);
    *span_mark(span, span->count++) = (uint16_t)(block->used | (own_names ? MARK_OWN_NAMES : 0));
    block->used = (uint32_t)(at - block->bytes);
    span->last = entry->id;
    span->live++;
    cache_load_to_write(at + (size_t)4 * CACHE_LINE);
}

void stream_append(Stream *stream, StreamId id, const Str *fields, size_t pairs) {
    DEBUG_ASSERT(id_less(stream->last_id, id));
    Addition entry = measure(id, fields, pairs);
    Span *span = cow_edit_last(&stream->blocks);
    bool own_names = true;
    if (!span || is_full(span, &entry)) {
        span = start_block(stream, span, &entry);
    } else {
        own_names = !block_names_match(block_names(span->block), fields, pairs);
        size_t needed = bytes_in_use(span) + room_for(&entry, own_names);
        if (UNLIKELY(needed > span->size || span->block->refs > 1))
            span_resize(stream, span, needed + needed / 4);
    }
    put_entry(span, &entry, own_names);
    if (stream->length++ == 0) stream->first_id = id;
    stream->last_id = id;
    stream->added++;
}
