/* A record is one key, its deadline and its value, in one allocation:
 *
 *   short:  shape:2 access:3                    key [deadline:8] value
 *   wide:   shape:2 access:3 kind:1 key_len:2   key [deadline:8] value
 *
 * The short form is for the common case, a plain string whose lengths both fit in `shape`. In the
 * wide form a large key or value lies in a block of its own, and the record points to it. */
#pragma once

#include "base/str.h"
#include "types/value.h"

typedef struct Record Record;

ValueType record_type(const Record *record);
/* As TYPE answers. */
const char *record_type_name(const Record *record);
Str record_key(const Record *record);
Deadline record_deadline(const Record *record);

/* For strings: the value, and whether it was last changed in place rather than set whole. */
Str record_string(const Record *record);
bool record_was_edited(const Record *record);

/* For collections: a view for reading. A NULL record gives the empty collection. */
Value record_value(const Record *record);

/* The bytes that the key and its value take, with their share of the table. */
size_t record_memory(const Record *record);
