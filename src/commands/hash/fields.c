/* What the hash commands share. */
#include "commands/hash/fields.h"

#include "base/mem.h"
#include "base/number.h"
#include "types/bulk.h"

ALWAYS_INLINE bool prefetch_from(Prefetch *prefetch, const Str *argv, size_t argc, size_t first,
                                 size_t step) {
    if (first + step > argc) return false;
    size_t count = (argc - first) / step;
    return dict_prefetch(prefetch, argv + first, MIN(count, DICT_PREFETCH_NAMES), step);
}

/* A guess, which is right unless the request is odd. */
static size_t first_in_clause(const Str *argv, size_t argc) {
    enum { LATEST_KEYWORD = 5 };
    size_t at = 2;
    while (at < MIN(argc, LATEST_KEYWORD) && !str_is(argv[at], "fields")) at++;
    return at + 2;
}

bool fields_prefetch(Prefetch *prefetch, const Str *argv, size_t argc) {
    return prefetch_from(prefetch, argv, argc, 2, 1);
}

bool fields_prefetch_pairs(Prefetch *prefetch, const Str *argv, size_t argc) {
    return prefetch_from(prefetch, argv, argc, 2, 2);
}

bool fields_prefetch_clause(Prefetch *prefetch, const Str *argv, size_t argc) {
    return prefetch_from(prefetch, argv, argc, first_in_clause(argv, argc), 1);
}

bool fields_prefetch_clause_pairs(Prefetch *prefetch, const Str *argv, size_t argc) {
    return prefetch_from(prefetch, argv, argc, first_in_clause(argv, argc), 2);
}

bool fields_parse(Call *call, HashNames *names) {
    int64_t count;
    *names = fields_from(call, 4, 1);
    if (!str_is(call->argv[2], "fields"))
        reply_error(call->reply,
                    "ERR Mandatory argument FIELDS is missing or not at the right position");
    else if (!number_parse(call->argv[3], &count) || count < 1)
        reply_error(call->reply, "ERR Number of fields must be a positive integer");
    else if ((size_t)count != names->count)
        reply_error(call->reply,
                    "ERR The `numfields` parameter must match the number of arguments");
    else return true;
    return false;
}

size_t fields_set(Value *hash, HashNames pairs, Deadline deadline, bool keeps_deadlines) {
    if (bulk_try_hash(hash, pairs.first, pairs.count, deadline)) return pairs.count;
    hash_expect(hash, pairs.count);
    size_t added = 0;
    for (size_t i = 0; i < pairs.count; i++) {
        HashSlot slot;
        added += !hash_find_nth(hash, pairs, i, &slot);
        hash_put(hash, &slot, pairs.first[2 * i + 1],
                 keeps_deadlines ? slot.field.deadline : deadline);
    }
    return added;
}

void fields_announce(Edit *edit, const char *event_name, HashNames names) {
    edit_announce(edit, (Event){EVENT_HASH, event_name, .fields = names.first,
                                .field_count = names.count, .field_step = names.step});
}

const char *fields_deadline_event(Deadline deadline) {
    if (deadline == NO_DEADLINE) return "hpersist";
    return fields_deadline_has_come(deadline) ? "hdel" : "hexpire";
}

static void restate(const Edit *edit, HashNames names, Deadline deadline) {
    bool deletes = deadline == FIELDS_DELETED;
    effects_begin(edit->entry.db, (deletes ? 2 : 5) + names.count);
    effects_word(deletes ? STR("HDEL") : STR("HPEXPIREAT"));
    effects_word(edit->entry.key.name);
    if (!deletes) {
        effects_integer((int64_t)deadline);
        effects_word(STR("FIELDS"));
        effects_integer((int64_t)names.count);
    }
    for (size_t i = 0; i < names.count; i++) effects_word(names.first[i * names.step]);
}

/* Redis 8.8 ignores a logged HPERSIST once the old deadline has passed, and so loses the field. */
static void restate_as_lasting(const Edit *edit, HashNames names) {
    effects_begin(edit->entry.db, 2 + 2 * names.count);
    effects_word(STR("HSET"));
    effects_word(edit->entry.key.name);
    for (size_t i = 0; i < names.count; i++) {
        Str name = names.first[i * names.step], value = STR("");
        ASSERT(hash_get(&edit->value, name, &value));
        effects_word(name);
        effects_word(value);
    }
}

void fields_restate_deadline(const Edit *edit, HashNames names, Deadline deadline) {
    if (deadline == NO_DEADLINE) restate_as_lasting(edit, names);
    else restate(edit, names, fields_deadline_has_come(deadline) ? FIELDS_DELETED : deadline);
}

void fields_restate_kept_deadline(const Edit *edit, const HashSlot *slot) {
    if (slot->field.deadline != NO_DEADLINE)
        restate(edit, (HashNames){&slot->field.name, 1, 1}, slot->field.deadline);
}

void changed_begin(Changed *changed, HashNames candidates) {
    bool fits = candidates.count <= COUNT_OF(changed->room);
    changed->names = fits ? changed->room : mem_resize_array(NULL, candidates.count, sizeof(Str));
    changed->count = 0;
}

void changed_commit(Call *call, Changed *changed, Edit *edit, Deadline deadline) {
    if (changed->count > 0) {
        HashNames names = {changed->names, changed->count, 1};
        fields_announce(edit, fields_deadline_event(deadline), names);
        if (call_own_effects(call)) fields_restate_deadline(edit, names, deadline);
        edit_finish(edit);
    }
    if (changed->names != changed->room) mem_free(changed->names);
}
