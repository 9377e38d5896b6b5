/* Random fields of a hash, which must not be among those that are due. */
#include "base/random.h"
#include "base/mem.h"
#include "types/hash/packed.h"
#include "types/picks.h"

typedef struct {
    const Value *hash;
    HashTaker *take;
    void *context;
    size_t left;     /* to give */
    HashField *pool; /* fields that are not due, once they have had to be gathered */
    size_t pooled;
} Sample;

static bool is_live(const HashField *field) {
    return field->deadline >= (Deadline)clock_expiry_ms();
}

static void give(Sample *sample, const HashField *field) {
    sample->left = sample->take(field, sample->context) ? sample->left - 1 : 0;
}

/* Chooses among the pool if there is one, and otherwise among the rows of the packed form. */
static void give_by_index(Sample *sample, size_t total, bool repeats) {
    Picks picks;
    bool is_distinct = !repeats && sample->left > 1;
    if (is_distinct) picks_choose(&picks, sample->left, total);
    for (size_t i = 0; sample->left > 0; i++) {
        size_t index = is_distinct ? picks.indexes[i] : random_below(total);
        HashField field =
            sample->pool ? sample->pool[index] : packed_hash_at(sample->hash->packed, index);
        give(sample, &field);
    }
    if (is_distinct) picks_free(&picks);
}

static bool give_live(const Member *const *members, size_t count, void *context) {
    Sample *sample = context;
    for (size_t i = 0; i < count && sample->left > 0; i++) {
        HashField field = hash_field_of(hash_dict(sample->hash), members[i]);
        if (is_live(&field)) give(sample, &field);
    }
    return sample->left > 0;
}

static void pool_field(const HashField *field, void *context) {
    Sample *sample = context;
    sample->pool[sample->pooled++] = *field;
}

static bool pool_live(const Member *const *members, size_t count, void *context) {
    Sample *sample = context;
    for (size_t i = 0; i < count; i++) {
        HashField field = hash_field_of(hash_dict(sample->hash), members[i]);
        if (is_live(&field)) pool_field(&field, sample);
    }
    return true;
}

static void pool_reset(Sample *sample, size_t capacity) {
    sample->pool = mem_resize_array(sample->pool, capacity, sizeof(HashField));
    sample->pooled = 0;
}

/* Draws from a large hash until it has what it needs. Returns false if so many are due that going
 * through all is less work. */
static bool draw_past_due(Sample *sample, bool repeats) {
    const Dict *dict = hash_dict(sample->hash);
    for (size_t draws = sample->left; draws < dict_count(dict) / 4; draws *= 2) {
        if (repeats) {
            dict_sample(dict, draws, true, give_live, sample);
        } else {
            pool_reset(sample, draws);
            dict_sample(dict, draws, false, pool_live, sample);
            if (sample->pooled >= sample->left) give_by_index(sample, sample->pooled, false);
        }
        if (sample->left == 0) return true;
    }
    return false;
}

void hash_sample(const Value *hash, size_t count, bool repeats, HashTaker *take, void *context) {
    if (count == 0) return;
    Sample sample = {hash, take, context, .left = count};
    if (LIKELY(!hash_may_have_due(hash))) {
        if (hash->large) dict_sample(hash_dict(hash), count, repeats, give_live, &sample);
        else give_by_index(&sample, hash_count(hash), repeats);
        return;
    }
    if (!hash->large || !draw_past_due(&sample, repeats || count == 1)) {
        pool_reset(&sample, hash_count_live(hash, SIZE_MAX));
        hash_visit(hash, pool_field, &sample);
        give_by_index(&sample, sample.pooled, repeats);
    }
    mem_free(sample.pool);
}
