/* What the families that work on string values share. A NULL record is a missing key. */
#pragma once

#include "base/number.h"
#include "commands/span.h"
#include "exec/call.h"

/* Looks up the key at `index` for reading. Has replied WRONGTYPE when it returns false. */
MUST_USE static inline bool string_read(Call *call, size_t index, const Record **record) {
    *record = db_read(call->db, call_key(call, index));
    return call_check_type(call, *record, TYPE_STRING);
}

static inline Str string_or_empty(const Record *record) {
    return record ? record_string(record) : STR("");
}

static inline void string_reply(Reply *reply, const Record *record) {
    if (record) reply_bulk(reply, record_string(record));
    else reply_null(reply);
}

/* The part of `len` bytes or bits from `first` to `last`, where a negative position counts from the
 * end. Unlike in a list, a `last` that lies before the beginning means the first item. */
static inline Span string_span(int64_t first, int64_t last, uint64_t len) {
    return span_between(first, last < -(int64_t)len ? 0 : last, len);
}

/* The same, except that two negative positions in the wrong order never meet at the first item. */
static inline Span string_ordered_span(int64_t first, int64_t last, uint64_t len) {
    return last < first && first < 0 ? (Span){0, 0} : string_span(first, last, len);
}

#define STRING_PREFETCH(function) .prefetch = (function), .prefetch_type = TYPE_STRING

/* A whole prefetch, for an argument that counts bits or bytes. */
static inline bool string_prefetch_at(const Prefetch *prefetch, Str position, unsigned per_byte) {
    int64_t units;
    if (number_parse(position, &units) && (uint64_t)units / per_byte < prefetch->string.len)
        cache_load(prefetch->string.ptr + (uint64_t)units / per_byte);
    return false;
}
