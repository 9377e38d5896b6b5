/* A hash: fields, each with a value and perhaps a deadline.
 *
 * A small hash is packed, and keeps its fields in the order of their arrival. Once it outgrows the
 * limits in forms.h it is a Dict, for good, and can be saved under change with dict_save_begin.
 *
 * A field whose deadline has passed is due. The store removes all of a packed hash's before anyone
 * sees it, but only so many of a large one's, so there every function but hash_count hides them. */
#pragma once

#include "types/dict.h"

/* The latest that Redis allows a field, in the year 4199. */
#define HASH_DEADLINE_MAX ((Deadline)(1ULL << 46) - 1)

extern const ValueClass hash_class;

/* Its strings last until the hash is changed. */
typedef struct {
    Str name, value;
    Deadline deadline;
} HashField;

/* Where a field is, or would go. It lasts until the hash is changed. */
typedef struct {
    HashField field; /* the name is the caller's; a missing field has no value and no deadline */
    bool exists;
    union {
        struct {
            size_t row, offset;
        } packed;
        struct {
            const Member *member; /* of a due field too */
            uint64_t hash;
        } large;
    };
} HashSlot;

/* `count` names, `step` apart, as a command's arguments have them. */
typedef struct {
    const Str *first;
    size_t count, step;
} HashNames;

/* The large form, or NULL while the hash is packed. */
static inline Dict *hash_dict(const Value *hash) { return (Dict *)hash->large; }

static inline HashField hash_field_of(const Dict *dict, const Member *member) {
    return (HashField){member_name(member), dict_value(dict, member), member_deadline(member)};
}

/* False if no field is due. It takes constant time. */
bool hash_may_have_due(const Value *hash);

/* Counts due fields too, and takes constant time. */
size_t hash_count(const Value *hash);
/* Leaves them out, and stops counting at `enough`. */
size_t hash_count_live(const Value *hash, size_t enough);

/* Both return whether the field exists. */
bool hash_get(const Value *hash, Str name, Str *value);
bool hash_find(const Value *hash, Str name, HashSlot *slot);
/* For going through names in order: it loads what the next ones will need. */
bool hash_find_nth(const Value *hash, HashNames names, size_t index, HashSlot *slot);

/* Call before setting many fields at once, to skip a packed form that could not hold them. */
void hash_expect(Value *hash, size_t count);

/* Adds the field or overwrites it. Neither its name nor `value` may lie in the hash. */
void hash_put(Value *hash, const HashSlot *slot, Str value, Deadline deadline);
/* For these the field must exist. */
void hash_set_deadline(Value *hash, const HashSlot *slot, Deadline deadline);
void hash_remove(Value *hash, const HashSlot *slot);

/* A visitor must not change the hash. */
typedef void HashVisitor(const HashField *field, void *context);

void hash_visit(const Value *hash, HashVisitor *visit, void *context);
/* Visits due fields too, and so as many as hash_count says. */
void hash_visit_all(const Value *hash, HashVisitor *visit, void *context);

/* As table_scan. A packed hash is visited whole, whatever the cursor. */
uint64_t hash_scan(const Value *hash, uint64_t cursor, size_t count, HashVisitor *visit,
                   void *context);

/* Returns false if it wants no more. */
typedef bool HashTaker(const HashField *field, void *context);

/* Gives `count` random fields. The hash must have as many, or if they may repeat, one. */
void hash_sample(const Value *hash, size_t count, bool repeats, HashTaker *take, void *context);

/* No later than any field's deadline, and NO_DEADLINE exactly if none has one. */
Deadline hash_earliest_deadline(const Value *hash);
/* Exactly the earliest, that of a due field included. */
Deadline hash_soonest_deadline(const Value *hash);
