/* A hash in either form: chooses between them, and hides the fields that are due. */
#include "types/hash/hash.h"

#include "base/mem.h"
#include "base/random.h"
#include "types/forms.h"
#include "types/hash/packed.h"
#include "types/picks.h"

static Dict *dict_of(const Value *hash) { return CONTAINER_OF(hash->large, Dict, large); }

static Deadline now(void) { return (Deadline)clock_expiry_ms(); }

size_t hash_count(const Value *hash) {
    return hash->large ? dict_count(dict_of(hash)) : packed_hash_count(hash->packed);
}

static Deadline next_deadline(const Value *hash) {
    if (!hash->large) return packed_hash_earliest(hash->packed);
    return dict_of(hash)->timed_count ? table_earliest(&dict_of(hash)->table) : NO_DEADLINE;
}

static bool may_have_due(const Value *hash) { return next_deadline(hash) < now(); }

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
    const Member *member = slot->large.member = dict_find(dict_of(hash), key);
    slot->large.hash = key.hash;
    if (!member || member_deadline(member) < now()) return false;
    slot->field = (HashField){name, dict_value(dict_of(hash), member), member_deadline(member)};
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
        prefetch_from(dict_of(hash), names, index);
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
        put_in_dict(dict_of(hash), slot, value, deadline);
    } else if (LIKELY(stays_packed(hash, slot, value))) {
        packed_hash_put(hash, slot, value, deadline);
    } else {
        promote(hash);
        HashSlot moved;
        hash_find(hash, slot->field.name, &moved);
        put_in_dict(dict_of(hash), &moved, value, deadline);
    }
}

void hash_set_deadline(Value *hash, const HashSlot *slot, Deadline deadline) {
    if (hash->large) put_in_dict(dict_of(hash), slot, slot->field.value, deadline);
    else packed_hash_set_deadline(hash, slot->packed.row, deadline);
}

void hash_remove(Value *hash, const HashSlot *slot) {
    if (hash->large) dict_remove(dict_of(hash), slot->large.hash, slot->large.member);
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
    HashField field = {member_name(member), dict_value(tour->dict, member),
                       member_deadline(member)};
    tour->visit(&field, tour->context);
}

static void visit_if_live(void *member, void *tour) {
    if (member_deadline(member) >= now()) visit_field(member, tour);
}

void hash_visit(const Value *hash, HashVisitor *visit, void *context) {
    if (!hash->large) packed_hash_visit(hash->packed, now(), visit, context);
    else dict_visit(dict_of(hash), visit_if_live, &(Tour){dict_of(hash), visit, context});
}

void hash_visit_all(const Value *hash, HashVisitor *visit, void *context) {
    if (!hash->large) packed_hash_visit(hash->packed, 0, visit, context);
    else dict_visit(dict_of(hash), visit_field, &(Tour){dict_of(hash), visit, context});
}

uint64_t hash_scan(const Value *hash, uint64_t cursor, size_t count, HashVisitor *visit,
                   void *context) {
    if (!hash->large) {
        hash_visit(hash, visit, context);
        return 0;
    }
    Tour tour = {dict_of(hash), visit, context};
    return table_scan(&tour.dict->table, cursor, count, visit_if_live, &tour);
}

static void count_if_live(void *member, void *count) {
    *(size_t *)count += member_deadline(member) >= now();
}

static void count_field(UNUSED const HashField *field, void *count) { ++*(size_t *)count; }

size_t hash_count_live(const Value *hash, size_t enough) {
    size_t count = 0;
    if (LIKELY(!may_have_due(hash))) {
        count = hash_count(hash);
    } else if (!hash->large) {
        hash_visit(hash, count_field, &count);
    } else {
        uint64_t from = 0;
        while (count < enough && table_walk(&dict_of(hash)->table, &from, count_if_live, &count)) {
        }
    }
    return MIN(count, enough);
}

/* ---- Random fields ---- */

/* Calls `pick` with `count` random indexes below `total`. */
static void pick_indexes(size_t count, size_t total, bool repeats,
                         void (*pick)(size_t index, void *context), void *context) {
    if (repeats || count == 1) {
        for (size_t i = 0; i < count; i++) pick(random_below(total), context);
        return;
    }
    Picks picks;
    picks_choose(&picks, count, total);
    for (size_t i = 0; i < count; i++) pick(picks.indexes[i], context);
    picks_free(&picks);
}

typedef struct {
    Tour tour;
    Str packed;             /* either this, */
    const Member **members; /* or these */
} Pool;

static void pick_from_pool(size_t index, void *context) {
    Pool *pool = context;
    if (pool->members) {
        visit_if_live((void *)pool->members[index], &pool->tour);
    } else {
        HashField field = packed_hash_at(pool->packed, index);
        pool->tour.visit(&field, pool->tour.context);
    }
}

/* Fills the pool with different random members that are not due: at least `count`, or all there
 * are. Returns how many. */
static size_t fill_pool(Pool *pool, size_t count) {
    const Dict *dict = pool->tour.dict;
    for (size_t draws = count;; draws *= 2) {
        draws = MIN(draws, dict_count(dict));
        pool->members = mem_resize_array(pool->members, draws, sizeof(const Member *));
        dict_sample(dict, draws, pool->members);
        size_t live = 0;
        for (size_t i = 0; i < draws; i++)
            if (member_deadline(pool->members[i]) >= now())
                pool->members[live++] = pool->members[i];
        if (live >= count || draws == dict_count(dict)) return live;
    }
}

/* In groups, so that their cache misses overlap. No field may be due. */
static void draw_members(Tour *tour, size_t count) {
    void *members[DICT_PREFETCH_MANY];
    for (size_t group; count > 0; count -= group) {
        group = MIN(count, COUNT_OF(members));
        for (size_t i = 0; i < group; i++) {
            members[i] = table_random(&tour->dict->table);
            member_prefetch(members[i]);
        }
        for (size_t i = 0; i < group; i++) visit_if_live(members[i], tour);
    }
}

typedef struct {
    Tour tour;
    HashField *fields;
    size_t count;
} FieldPool;

static void add_to_field_pool(const HashField *field, void *context) {
    FieldPool *pool = context;
    pool->fields[pool->count++] = *field;
}

static void pick_from_field_pool(size_t index, void *context) {
    const FieldPool *pool = context;
    pool->tour.visit(&pool->fields[index], pool->tour.context);
}

static COLD void sample_packed_with_due(const Value *hash, size_t count, bool repeats, Tour tour) {
    FieldPool pool = {tour, mem_resize_array(NULL, hash_count(hash), sizeof(HashField)), 0};
    hash_visit(hash, add_to_field_pool, &pool);
    pick_indexes(count, pool.count, repeats, pick_from_field_pool, &pool);
    mem_free(pool.fields);
}

void hash_sample(const Value *hash, size_t count, bool repeats, HashVisitor *visit, void *context) {
    if (count == 0) return;
    Pool pool = {{hash->large ? dict_of(hash) : NULL, visit, context}, .packed = hash->packed};
    if (!repeats && count == hash_count(hash)) {
        hash_visit(hash, visit, context);
    } else if (!hash->large && may_have_due(hash)) {
        sample_packed_with_due(hash, count, repeats, pool.tour);
    } else if (!hash->large) {
        pick_indexes(count, hash_count(hash), repeats, pick_from_pool, &pool);
    } else if ((repeats || count == 1) && !may_have_due(hash)) {
        draw_members(&pool.tour, count);
    } else {
        pick_indexes(count, fill_pool(&pool, count), repeats, pick_from_pool, &pool);
        mem_free(pool.members);
    }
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
    size_t count = table_find_due(&dict_of(hash)->table, before, members);
    for (size_t i = 0; i < count; i++) names[i] = member_name(members[i]);
    if (count > 0) expiring(names, count, context);
    for (size_t i = 0; i < count; i++) dict_remove(dict_of(hash), hash_bytes(names[i]), members[i]);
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
    if (!hash->large || dict_of(hash)->timed_count == 0) return hash_earliest_deadline(hash);
    void *soonest[TABLE_SAMPLE_MAX];
    while (table_sample(&dict_of(hash)->table, SAMPLE_SOONEST, soonest) == 0) continue;
    return member_deadline(soonest[0]);
}
