/* The packed form of a hash. Here a due field is like any other. */
#pragma once

#include "types/hash/hash.h"

size_t packed_hash_count(Str bytes);
/* Whether it has room for deadlines, which it makes when it is first given one. */
bool packed_hash_is_timed(Str bytes);
/* No field's deadline is earlier than this. It is NO_DEADLINE if none has one. */
Deadline packed_hash_earliest(Str bytes);

/* The slot must come filled in as for a missing field. */
void packed_hash_find(Str bytes, HashSlot *slot);
HashField packed_hash_at(Str bytes, size_t row);
/* Skips the fields whose deadline is before `now`. */
void packed_hash_visit(Str bytes, Deadline now, HashVisitor *visit, void *context);

/* Whether the form itself, whatever the settings, can take a put of this field. */
bool packed_hash_can_take(Str bytes, Str name, Str value);

/* Fills an empty hash. Returns false, having changed nothing, if the form cannot take them. */
bool packed_hash_fill(Value *hash, const HashField *fields, size_t count);

void packed_hash_put(Value *hash, const HashSlot *slot, Str value, Deadline deadline);
void packed_hash_set_deadline(Value *hash, size_t row, Deadline deadline);
void packed_hash_remove(Value *hash, const HashSlot *slot);
void packed_hash_expire(Value *hash, Deadline now, ValueExpiring *expiring, void *context);
