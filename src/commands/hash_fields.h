/* What the hash commands share: finding the fields among their arguments, and announcing the ones
 * that they changed. */
#pragma once

#include "commands/lifetime.h"
#include "types/hash.h"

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

/* Announces an event that concerns these fields. */
void fields_announce(Edit *edit, const char *event_name, HashNames names);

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

/* Announces them and ends the edit, unless there are none. */
void changed_commit(Changed *changed, Edit *edit, const char *event_name);
