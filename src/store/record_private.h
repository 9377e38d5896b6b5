/* Making and changing records, for the store alone: everyone else goes through the write gate. */
#pragma once

#include "store/record.h"
#include "types/table/table.h"

extern const TableKind record_table_kind;

/* record_key, in the form that table_find takes. */
Str record_item_key(const void *item);

/* A new record's access field is undefined. */
Record *record_create_string(Str key, Str value, Deadline deadline);
/* Copies the packed bytes, or takes over the large form. */
Record *record_create_value(Str key, ValueType type, Value value, Deadline deadline);
Record *record_copy(const Record *record, Str key);
void record_free(Record *record);

/* Each of these changes a record in place if it can, and returns whether it did. */
bool record_try_set_string(Record *record, Str value, Deadline deadline);
bool record_try_shorten_string(Record *record, size_t len);
bool record_try_set_deadline(Record *record, Deadline deadline);

/* Makes a record that takes over the value of `record`, which is then fit only for
 * record_free_shell. */
Record *record_take_value(Record *record, Str key, Deadline deadline);
void record_free_shell(Record *record);

/* Returns a string of at least `len` bytes, with any new ones undefined, that may be edited:
 * `record` itself, or a new one that has taken over its value. `record` may be NULL. */
Record *record_extend_string(Record *record, Str key, size_t len);

/* Likewise a string whose bytes lie in a block of their own, and have a terminator. */
Record *record_set_string_apart(Record *record, Str key);

/* Likewise a packed collection, with value_splice's change made. */
Record *record_splice(Record *record, Str key, ValueType type, size_t offset, size_t removed,
                      size_t added);

/* No later than the earliest deadline of a part of the value. `record` may be NULL. */
Deadline record_part_deadline(const Record *record);

enum { RECORD_ACCESS_MAX = (1 << 24) - 1 };
uint32_t record_access(const Record *record);
void record_set_access(Record *record, uint32_t access);

/* The large form, or the bytes of a string that lies in a block of its own, or NULL. */
void *record_outer_value(const Record *record);

/* The walk's mark. A record is made with it, and gets it when it is changed. Every record of every
 * database must have it when record_unmark_all is called. */
bool record_is_marked(const Record *record);
void record_mark(Record *record);
void record_unmark_all(void);

enum { RECORD_PREFETCH_BYTES = 512 }; /* from there on the processor notices a copy by itself */

/* Starts to load the rest of a record whose first bytes are in the cache. */
void record_prefetch_rest(const Record *record);
