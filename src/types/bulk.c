/* Building collections in bulk. One that comes whole and is small is checked for repeats and packed
 * in one go. One that will be large gets a table of its final size, so that nothing is rehashed.
 * What lies between, which is rare, is added in the usual way. */
#include "types/bulk.h"

#include <stdlib.h>

#include "base/mem.h"
#include "types/forms.h"
#include "types/hash/packed.h"
#include "types/set/private.h"
#include "types/zset/private.h"

/* The names in an array of structures that each begin with one. */
typedef struct {
    const char *first;
    size_t count, stride;
} Names;

#define NAMES_OF(array, count) ((Names){(const char *)(array), count, sizeof *(array)})
_Static_assert(offsetof(HashField, name) == 0 && offsetof(ZsetItem, name) == 0, "see NAMES_OF");

static Str name_at(Names names, size_t index) {
    return *(const Str *)(names.first + index * names.stride);
}

static FLATTEN bool are_distinct(Names names) {
    enum { SLOTS_PER_NAME = 4 };
    uint16_t slots[SLOTS_PER_NAME * BULK_BATCH]; /* each holds an index plus one */
    size_t size = SLOTS_PER_NAME * names.count;
    memset(slots, 0, size * sizeof *slots);
    for (size_t i = 0; i < names.count; i++) {
        Str name = name_at(names, i);
        size_t at = (uint32_t)hash_bytes(name) * size >> 32;
        for (; slots[at]; at = at + 1 == size ? 0 : at + 1)
            if (str_equal_short(name_at(names, slots[at] - 1U), name)) return false;
        slots[at] = (uint16_t)(i + 1);
    }
    return true;
}

/* ---- Large forms ---- */

static void make_large(Value *value, Dict *dict, size_t count) {
    table_reserve(&dict->table, count);
    value_promote(value, &dict->large);
}

/* Hashes the names, and loads the bucket of each a little before its turn. */
typedef struct {
    Dict *dict;
    Names names;
    uint64_t hashes[BULK_BATCH];
} Lookahead;

enum { AHEAD = 16 };

static void lookahead_begin(Lookahead *ahead, Dict *dict, Names names) {
    ahead->dict = dict;
    ahead->names = names;
    for (size_t i = 0; i < names.count; i++) ahead->hashes[i] = hash_bytes(name_at(names, i));
    for (size_t i = 0; i < MIN(names.count, AHEAD); i++)
        table_prefetch_room(&dict->table, ahead->hashes[i]);
}

/* Returns NULL if the name is taken. */
static const Member *lookahead_add(Lookahead *ahead, size_t index, Str value, Deadline deadline) {
    if (index + AHEAD < ahead->names.count)
        table_prefetch_room(&ahead->dict->table, ahead->hashes[index + AHEAD]);
    Key name = {name_at(ahead->names, index), ahead->hashes[index]};
    return dict_find(ahead->dict, name) ? NULL : dict_add(ahead->dict, name, value, deadline);
}

/* ---- Hashes ---- */

static bool suit_packed_hash(const HashField *fields, size_t count, size_t more) {
    if (count + more > (size_t)forms()->hash_max_entries) return false;
    for (size_t i = 0; i < count; i++)
        if (MAX(fields[i].name.len, fields[i].value.len) > (size_t)forms()->hash_max_value)
            return false;
    return true;
}

bool bulk_hash(Value *hash, const HashField *fields, size_t count, size_t more) {
    if (!value_exists(hash) && count > 0) {
        if (!suit_packed_hash(fields, count, more))
            make_large(hash, dict_create(DICT_ANY_VALUE), count + more);
        else if (packed_hash_fill(hash, fields, count))
            return are_distinct(NAMES_OF(fields, count));
    }
    for (; count > 0 && !hash->large; fields++, count--) {
        HashSlot slot;
        if (hash_find(hash, fields->name, &slot)) return false;
        hash_put(hash, &slot, fields->value, fields->deadline);
    }
    if (!hash->large) return true;

    Lookahead ahead;
    lookahead_begin(&ahead, hash_dict(hash), NAMES_OF(fields, count));
    for (size_t i = 0; i < count; i++)
        if (!lookahead_add(&ahead, i, fields[i].value, fields[i].deadline)) return false;
    if (more == 0) table_trim(&ahead.dict->table);
    return true;
}

/* ---- Sets ---- */

static FLATTEN bool pack_text(Value *set, const Str *members, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        if (members[i].len > (size_t)forms()->set_max_value) return false;
        size += packed_str_size(members[i]);
    }
    if (size > SMALL_STRINGS_MAX_BYTES) return false;
    char *at = small_splice(set, 0, 0, size, count, SMALL_STRINGS);
    for (size_t i = 0; i < count; i++) at = packed_put_str(at, members[i]);
    return true;
}

bool bulk_set_of_text(Value *set, const Str *members, size_t count, size_t more) {
    if (!value_exists(set) && count > 0) {
        if (count + more <= (size_t)forms()->set_max_entries && pack_text(set, members, count))
            return are_distinct(NAMES_OF(members, count));
        make_large(set, dict_create(0), count + more);
    }
    if (!set->large) return set_add(set, members, count) == count;

    Lookahead ahead;
    lookahead_begin(&ahead, set_dict(set), NAMES_OF(members, count));
    for (size_t i = 0; i < count; i++)
        if (!lookahead_add(&ahead, i, STR(""), NO_DEADLINE)) return false;
    return true;
}

static int compare_integers(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static bool are_rising(const int64_t *values, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (values[i - 1] >= values[i]) return false;
    return true;
}

bool bulk_set(Value *set, const Str *members, size_t count, size_t more) {
    int64_t values[BULK_BATCH];
    size_t parsed = 0;
    if (!value_exists(set) && count + more <= (size_t)forms()->set_max_integers)
        while (parsed < count && number_parse(members[parsed], &values[parsed])) parsed++;
    if (parsed < count) return bulk_set_of_text(set, members, count, more);

    if (!are_rising(values, count)) qsort(values, count, sizeof *values, compare_integers);
    set_assign_integers(set, values, count);
    return are_rising(values, count);
}

/* ---- Sorted sets ---- */

static bool add_unranked(LargeZset *zset, Unranked *unranked, const ZsetItem *items, size_t count,
                         size_t more) {
    if (unranked->count + count > unranked->capacity) {
        unranked->capacity = unranked->count + count + more;
        unranked->members = mem_resize_array(unranked->members, unranked->capacity, sizeof(Keyed));
    }
    Lookahead ahead;
    lookahead_begin(&ahead, &zset->dict, NAMES_OF(items, count));
    for (size_t i = 0; i < count; i++) {
        double score = items[i].score + 0.0;
        const Member *member =
            lookahead_add(&ahead, i, (Str){(const char *)&score, sizeof score}, NO_DEADLINE);
        if (!member) return false;
        unranked->members[unranked->count++] = (Keyed){ranking_key(score), member};
    }
    return true;
}

static void rank(LargeZset *zset, Keyed *keyed, size_t count) {
    zset_sort_members(keyed, count);
    for (size_t done = 0; done < count; done += ZSET_READER_BATCH) {
        const Member *members[ZSET_READER_BATCH];
        double scores[ZSET_READER_BATCH];
        size_t batch = MIN(count - done, COUNT_OF(members));
        for (size_t i = 0; i < batch; i++) {
            members[i] = keyed[done + i].item;
            scores[i] = ranking_score(keyed[done + i].key);
        }
        ranking_append(&zset->ranking, scores, members, batch);
    }
}

bool bulk_zset(Value *zset, Unranked *unranked, ZsetItem *items, size_t count, size_t more) {
    if (!value_exists(zset) && count > 0) {
        if (count + more <= (size_t)forms()->zset_max_entries) {
            zset_sort(items, count);
            if (zset_packed_fill(zset, items, count)) return are_distinct(NAMES_OF(items, count));
        }
        make_large(zset, &zset_large_create()->dict, count + more);
    }
    if (zset->large && dict_count(zset_dict(zset)) == unranked->count) {
        if (!add_unranked(zset_large(zset), unranked, items, count, more)) return false;
        if (more == 0) rank(zset_large(zset), unranked->members, unranked->count);
        return true;
    }
    for (size_t i = 0; i < count; i++)
        if (zset_add(zset, items[i].name, &items[i].score, ZSET_ONLY_NEW) != ZSET_ADDED)
            return false;
    return true;
}

void bulk_zset_end(Unranked *unranked) { mem_free(unranked->members); }

/* ---- From a command's arguments ---- */

static bool is_worth_trying(const Value *value, size_t count) {
    enum { FEW = 3 };
    return count > FEW && !value_exists(value);
}

static bool finish(LooseValue *built, bool is_sound, Value *value) {
    if (is_sound) value_move_loose(built, value);
    value_free_loose(built);
    return is_sound;
}

static NOINLINE bool build_hash(Value *hash, const Str *pairs, size_t count, Deadline deadline) {
    LooseValue built = value_loose();
    bool is_sound = true;
    for (size_t batch; is_sound && count > 0; count -= batch) {
        HashField fields[BULK_BATCH];
        batch = MIN(count, BULK_BATCH);
        for (size_t i = 0; i < batch; i++, pairs += 2)
            fields[i] = (HashField){pairs[0], pairs[1], deadline};
        is_sound = bulk_hash(&built.value, fields, batch, count - batch);
    }
    return finish(&built, is_sound, hash);
}

bool bulk_try_hash(Value *hash, const Str *pairs, size_t count, Deadline deadline) {
    return is_worth_trying(hash, count) && build_hash(hash, pairs, count, deadline);
}

static NOINLINE bool build_set(Value *set, const Str *members, size_t count) {
    LooseValue built = value_loose();
    bool is_sound = true;
    for (size_t done = 0, batch; is_sound && done < count; done += batch) {
        batch = MIN(count - done, BULK_BATCH);
        is_sound = bulk_set(&built.value, members + done, batch, count - done - batch);
    }
    /* Added one by one, the integers before the first text would have been sorted. */
    bool is_text = !built.value.large && !set_is_integers(&built.value);
    return finish(&built, is_sound && !(is_text && number_parse(*members, &(int64_t){0})), set);
}

bool bulk_try_set(Value *set, const Str *members, size_t count) {
    return is_worth_trying(set, count) && build_set(set, members, count);
}

static NOINLINE bool build_zset(Value *zset, const Str *pairs, const double *scores, size_t count) {
    LooseValue built = value_loose();
    Unranked unranked = {0};
    bool is_sound = true;
    for (size_t batch; is_sound && count > 0; count -= batch) {
        ZsetItem items[BULK_BATCH];
        batch = MIN(count, BULK_BATCH);
        for (size_t i = 0; i < batch; i++, pairs += 2) items[i] = (ZsetItem){pairs[1], *scores++};
        is_sound = bulk_zset(&built.value, &unranked, items, batch, count - batch);
    }
    bulk_zset_end(&unranked);
    return finish(&built, is_sound, zset);
}

bool bulk_try_zset(Value *zset, const Str *pairs, const double *scores, size_t count) {
    return is_worth_trying(zset, count) && build_zset(zset, pairs, scores, count);
}
