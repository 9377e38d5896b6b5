/* A hash in either form: chooses between them, and hides the fields that are due. */
#include "types/hash/hash.h"

#include "types/forms.h"
#include "types/hash/packed.h"

static Deadline now(void) { return (Deadline)clock_expiry_ms(); }

size_t hash_count(const Value *hash) {
    return hash->large ? dict_count(hash_dict(hash)) : packed_hash_count(hash->packed);
}

static Deadline next_deadline(const Value *hash) {
    if (!hash->large) return packed_hash_earliest(hash->packed);
    return hash_dict(hash)->timed_count ? table_earliest(&hash_dict(hash)->table) : NO_DEADLINE;
}

bool hash_may_have_due(const Value *hash) { return next_deadline(hash) < now(); }

/* ---- One field ---- */

static HashSlot missing(Str name) { return (HashSlot){.field = {name, STR(""), NO_DEADLINE}}; }

/* A lookup of its key clears a packed hash of due fields, unless the store is frozen. So a packed
 * hash has some to hide only while nothing writes. */
bool hash_find(const Value *hash, Str name, HashSlot *slot) {
    *slot = missing(name);
    if (!hash->large) {
        packed_hash_find(hash->packed, slot);
        if (UNLIKELY(slot->field.deadline < now())) *slot = missing(name);
        return slot->exists;
    }
    Key key = key_named(name);
    const Member *member = slot->large.member = dict_find(hash_dict(hash), key);
    slot->large.hash = key.hash;
    if (!member || member_deadline(member) < now()) return false;
    slot->field = (HashField){name, dict_value(hash_dict(hash), member), member_deadline(member)};
    slot->exists = true;
    return true;
}

bool hash_get(const Value *hash, Str name, Str *value) {
    HashSlot slot;
    hash_find(hash, name, &slot);
    *value = slot.field.value;
    return slot.exists;
}

static NOINLINE void prefetch_from(const Dict *dict, HashNames names, size_t index) {
    Key keys[DICT_PREFETCH_MANY];
    size_t count = MIN(names.count - index, COUNT_OF(keys));
    for (size_t i = 0; i < count; i++) keys[i] = key_named(names.first[(index + i) * names.step]);
    dict_prefetch_many(dict, keys, count);
}

bool hash_find_nth(const Value *hash, HashNames names, size_t index, HashSlot *slot) {
    /* A batch has already loaded the first few. */
    if (hash->large && index % DICT_PREFETCH_MANY == DICT_PREFETCH_NAMES)
        prefetch_from(hash_dict(hash), names, index);
    return hash_find(hash, names.first[index * names.step], slot);
}

static void add_to_dict(const HashField *field, void *dict) {
    dict_add(dict, key_named(field->name), field->value, field->deadline);
}

static NOINLINE void promote(Value *hash) {
    Dict *dict = dict_create(DICT_ANY_VALUE);
    packed_hash_visit(hash->packed, 0, add_to_dict, dict);
    value_promote(hash, &dict->large);
}

void hash_expect(Value *hash, size_t count) {
    if (UNLIKELY(count > (size_t)forms()->hash_max_entries) && !hash->large) promote(hash);
}

static bool stays_packed(const Value *hash, const HashSlot *slot, Str value) {
    return packed_hash_count(hash->packed) + !slot->exists <= (size_t)forms()->hash_max_entries &&
           MAX(slot->field.name.len, value.len) <= (size_t)forms()->hash_max_value &&
           packed_hash_can_take(hash->packed, slot->field.name, value);
}

static void put_in_dict(Dict *dict, const HashSlot *slot, Str value, Deadline deadline) {
    if (slot->large.member)
        dict_update(dict, slot->large.hash, slot->large.member, value, deadline);
    else dict_add(dict, (Key){slot->field.name, slot->large.hash}, value, deadline);
}

void hash_put(Value *hash, const HashSlot *slot, Str value, Deadline deadline) {
    if (hash->large) {
        put_in_dict(hash_dict(hash), slot, value, deadline);
    } else if (LIKELY(stays_packed(hash, slot, value))) {
        packed_hash_put(hash, slot, value, deadline);
    } else {
        promote(hash);
        HashSlot moved;
        hash_find(hash, slot->field.name, &moved);
        put_in_dict(hash_dict(hash), &moved, value, deadline);
    }
}

void hash_set_deadline(Value *hash, const HashSlot *slot, Deadline deadline) {
    if (hash->large) put_in_dict(hash_dict(hash), slot, slot->field.value, deadline);
    else packed_hash_set_deadline(hash, slot->packed.row, deadline);
}

void hash_remove(Value *hash, const HashSlot *slot) {
    if (hash->large) dict_remove(hash_dict(hash), slot->large.hash, slot->large.member);
    else packed_hash_remove(hash, slot);
}

/* ---- Many fields ---- */

typedef struct {
    const Dict *dict;
    HashVisitor *visit;
    void *context;
} Tour;

static void visit_field(void *member, void *context) {
    const Tour *tour = context;
    HashField field = hash_field_of(tour->dict, member);
    tour->visit(&field, tour->context);
}

static void visit_if_live(void *member, void *tour) {
    if (member_deadline(member) >= now()) visit_field(member, tour);
}

void hash_visit(const Value *hash, HashVisitor *visit, void *context) {
    if (!hash->large) packed_hash_visit(hash->packed, now(), visit, context);
    else dict_visit(hash_dict(hash), visit_if_live, &(Tour){hash_dict(hash), visit, context});
}

void hash_visit_all(const Value *hash, HashVisitor *visit, void *context) {
    if (!hash->large) packed_hash_visit(hash->packed, 0, visit, context);
    else dict_visit(hash_dict(hash), visit_field, &(Tour){hash_dict(hash), visit, context});
}

uint64_t hash_scan(const Value *hash, uint64_t cursor, size_t count, HashVisitor *visit,
                   void *context) {
    if (!hash->large) {
        hash_visit(hash, visit, context);
        return 0;
    }
    Tour tour = {hash_dict(hash), visit, context};
    return table_scan(&tour.dict->table, cursor, count, visit_if_live, &tour);
}

static void count_if_live(void *member, void *count) {
    *(size_t *)count += member_deadline(member) >= now();
}

static void count_field(UNUSED const HashField *field, void *count) { ++*(size_t *)count; }

size_t hash_count_live(const Value *hash, size_t enough) {
    size_t count = 0;
    if (LIKELY(!hash_may_have_due(hash))) {
        count = hash_count(hash);
    } else if (!hash->large) {
        hash_visit(hash, count_field, &count);
    } else {
        uint64_t from = 0;
        while (count < enough &&
               table_walk(&hash_dict(hash)->table, &from, count_if_live, &count)) {
        }
    }
    return MIN(count, enough);
}

/* ---- What the store needs ---- */

static bool is_empty(const Value *hash) { return hash_count(hash) == 0; }

static const char *encoding(const Value *hash) {
    if (hash->large) return "hashtable";
    return packed_hash_is_timed(hash->packed) ? "listpackex" : "listpack";
}

_Static_assert((int)TABLE_DUE_MAX <= (int)VALUE_EXPIRE_STEP, "a step of the table is short enough");

static void expire(Value *hash, Deadline before, ValueExpiring *expiring, void *context) {
    if (!hash->large) {
        packed_hash_expire(hash, before, expiring, context);
        return;
    }
    void *members[TABLE_DUE_MAX];
    Str names[TABLE_DUE_MAX];
    size_t count = table_find_due(&hash_dict(hash)->table, before, members);
    for (size_t i = 0; i < count; i++) names[i] = member_name(members[i]);
    if (count > 0) expiring(names, count, context);
    for (size_t i = 0; i < count; i++)
        dict_remove(hash_dict(hash), hash_bytes(names[i]), members[i]);
}

const ValueClass hash_class = {is_empty, encoding, next_deadline, expire};

static void note_deadline(const HashField *field, void *earliest) {
    *(Deadline *)earliest = MIN(*(Deadline *)earliest, field->deadline);
}

/* What a hash keeps is only a bound, which may outlive the deadline that set it. */
Deadline hash_earliest_deadline(const Value *hash) {
    Deadline bound = next_deadline(hash), earliest = NO_DEADLINE;
    if (hash->large || bound == NO_DEADLINE) return bound;
    hash_visit_all(hash, note_deadline, &earliest);
    return earliest;
}

Deadline hash_soonest_deadline(const Value *hash) {
    if (!hash->large || hash_dict(hash)->timed_count == 0) return hash_earliest_deadline(hash);
    void *soonest[TABLE_SAMPLE_MAX];
    while (table_sample(&hash_dict(hash)->table, SAMPLE_SOONEST, soonest) == 0) continue;
    return member_deadline(soonest[0]);
}
