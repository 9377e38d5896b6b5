/* What the hash commands share: finding the fields among their arguments, and announcing and
 * logging the ones that they changed.
 *
 * A replay suspends expiry, and so sees the due fields that a large hash hides. Effects therefore
 * name only the fields that have changed, and set one that was missing with HSET. */
#pragma once

#include "commands/lifetime.h"
#include "types/hash/hash.h"

/* The arguments from `first` on, as names `step` apart. */
static inline HashNames fields_from(const Call *call, size_t first, size_t step) {
    return (HashNames){call->argv + first, (call->argc - first) / step, step};
}

/* A row's `prefetch`, for fields that begin at argument 2, or that follow FIELDS and a count. The
 * pairs are of a name and a value. */
bool fields_prefetch(Prefetch *prefetch, const Str *argv, size_t argc);
bool fields_prefetch_pairs(Prefetch *prefetch, const Str *argv, size_t argc);
bool fields_prefetch_clause(Prefetch *prefetch, const Str *argv, size_t argc);
bool fields_prefetch_clause_pairs(Prefetch *prefetch, const Str *argv, size_t argc);

#define FIELDS_PREFETCH(function) .prefetch = (function), .prefetch_type = TYPE_HASH
#define FIELDS_SYNTAX "FIELDS numfields:int field ..."

/* Reads `FIELDS count field ...`, which must be all that follows the key. Has replied with an error
 * when it returns false. */
MUST_USE bool fields_parse(Call *call, HashNames *names);

/* The field's value, or a null. */
static inline void fields_reply(Reply *reply, const HashSlot *slot) {
    if (slot->exists) reply_bulk(reply, slot->field.value);
    else reply_null(reply);
}

/* Sets each name to the value after it, and returns how many are new. Deadlines can be kept only
 * with NO_DEADLINE for the new fields. */
size_t fields_set(Value *hash, HashNames pairs, Deadline deadline, bool keeps_deadlines);

/* Announces an event that concerns these fields. */
void fields_announce(Edit *edit, const char *event_name, HashNames names);

/* Adds the effect of giving fields a deadline: HDEL for one that has come, HSET for none. */
void fields_restate_deadline(const Edit *edit, HashNames names, Deadline deadline);
/* Gives back the deadline, if any, that an HSET in the stream has cleared. It may be this very
 * millisecond, which a field lives through. */
void fields_restate_kept_deadline(const Edit *edit, const HashSlot *slot);

static inline bool fields_deadline_has_come(Deadline deadline) {
    return deadline <= (Deadline)clock_expiry_ms();
}

/* The event for giving fields that deadline. */
const char *fields_deadline_event(Deadline deadline);

/* Those of a command's fields that it has changed. It must not be copied. */
typedef struct {
    Str *names;
    size_t count;
    Str room[32];
} Changed;

void changed_begin(Changed *changed, HashNames candidates);

static inline void changed_add(Changed *changed, const HashSlot *slot) {
    changed->names[changed->count++] = slot->field.name;
}

enum { FIELDS_DELETED = 0 }; /* a deadline that has always come */

/* Announces and logs that they have got this deadline, and ends the edit, unless there are none. */
void changed_commit(Call *call, Changed *changed, Edit *edit, Deadline deadline);
