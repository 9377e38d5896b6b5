/* Sorted sets: each operation, in terms of the two forms. */
#include "types/zset/private.h"

static bool is_empty(const Value *zset) { return zset_count(zset) == 0; }

static const char *encoding(const Value *zset) { return zset->large ? "skiplist" : "listpack"; }

const ValueClass zset_class = {.is_empty = is_empty, .encoding = encoding};

size_t zset_count(const Value *zset) {
    return zset->large ? dict_count(&zset_large(zset)->dict) : zset_packed_count(zset->packed);
}

bool zset_score(const Value *zset, Str name, double *score) {
    const LargeZset *large = zset_large(zset);
    size_t rank;
    if (large) *score = zset_large_score(large, dict_find(&large->dict, key_named(name)));
    else *score = zset_packed_find(zset->packed, name, &rank);
    return !isnan(*score);
}

bool zset_rank(const Value *zset, Str name, size_t *rank, double *score) {
    const LargeZset *large = zset_large(zset);
    if (!large) return !isnan(*score = zset_packed_find(zset->packed, name, rank));
    const Member *member = dict_find(&large->dict, key_named(name));
    *score = zset_large_score(large, member);
    if (member) *rank = ranking_rank(&large->ranking, *score, member);
    return member != NULL;
}

static void score_batch(const Value *zset, const Str *names, size_t count, double *scores) {
    const LargeZset *large = zset_large(zset);
    for (size_t i = 0; i < count; i++) scores[i] = NAN;
    if (!large) {
        zset_packed_scores(zset->packed, names, count, scores);
        return;
    }
    const Member *members[DICT_PREFETCH_MANY];
    for (uint32_t left = dict_find_many(&large->dict, names, count, members); left;
         left &= left - 1)
        scores[__builtin_ctz(left)] = zset_large_score(large, members[__builtin_ctz(left)]);
}

void zset_scores(const Value *zset, const Str *names, size_t count, double *scores) {
    for (size_t done = 0; done < count; done += DICT_PREFETCH_MANY)
        score_batch(zset, names + done, MIN(count - done, DICT_PREFETCH_MANY), scores + done);
}

size_t zset_count_below(const Value *zset, double score, bool or_equal) {
    if (score == INFINITY && or_equal) return zset_count(zset);
    if (score == -INFINITY && !or_equal) return 0;
    if (zset->large) return ranking_count_below(&zset_large(zset)->ranking, score, or_equal);
    return zset_packed_count_below(zset->packed, score, or_equal);
}

size_t zset_count_below_name(const Value *zset, Str name, bool or_equal) {
    if (zset->large) return ranking_count_below_name(&zset_large(zset)->ranking, name, or_equal);
    return zset_packed_count_below_name(zset->packed, name, or_equal);
}

/* ---- Changing ---- */

ZsetOutcome zset_add(Value *zset, Str name, double *score, unsigned options) {
    if (!zset->large) {
        ZsetOutcome outcome;
        if (zset_packed_add(zset, name, score, options, &outcome)) return outcome;
        value_promote(zset, &zset_large_copy(zset)->dict.large);
    }
    return zset_large_add(zset_large(zset), name, score, options);
}

bool zset_remove(Value *zset, Str name) {
    if (zset->large) return zset_large_remove(zset_large(zset), name);
    size_t rank;
    if (isnan(zset_packed_find(zset->packed, name, &rank))) return false;
    zset_packed_remove_ranks(zset, rank, 1);
    return true;
}

void zset_remove_ranks(Value *zset, size_t first, size_t count) {
    if (zset->large) zset_large_remove_ranks(zset_large(zset), first, count);
    else if (count > 0) zset_packed_remove_ranks(zset, first, count);
}

void zset_fill(Value *zset, const ZsetItem *items, size_t count) {
    if (count > 0 && !zset_packed_fill(zset, items, count))
        value_promote(zset, &zset_large_of(items, count)->dict.large);
}

/* ---- Reading in order ---- */

void zset_read(ZsetReader *reader, const Value *zset, size_t first, size_t count, unsigned how) {
    reader->zset = *zset;
    reader->how = how;
    reader->first = first;
    reader->count = count;
    reader->taken = reader->filled = 0;
    reader->packed_next = NULL;
}

/* A batch is in rising order, whichever way it is read. Its members are loaded all at once. */
static NOINLINE bool next_batch(ZsetReader *reader) {
    size_t count = MIN(reader->count, (size_t)ZSET_READER_BATCH), first = reader->first;
    if (count == 0) return false;
    reader->count -= count;
    if (reader->how & ZSET_BACKWARDS) first += reader->count;
    else reader->first += count;
    reader->taken = 0;
    reader->filled = count;

    const LargeZset *large = zset_large(&reader->zset);
    if (!large) {
        zset_packed_read(reader, first, count);
        return true;
    }
    ranking_read(&large->ranking, first, count, reader->scores, reader->members);
    if (reader->how & ZSET_FEW_NAMES) return true;
    for (size_t i = 0; i < count; i++) table_prefetch_item(reader->members[i]);
    return true;
}

ALWAYS_INLINE size_t current_index(const ZsetReader *reader) {
    return reader->how & ZSET_BACKWARDS ? reader->filled - reader->taken : reader->taken - 1;
}

bool zset_next_score(ZsetReader *reader, double *score) {
    if (reader->taken == reader->filled && !next_batch(reader)) return false;
    reader->taken++;
    *score = reader->scores[current_index(reader)];
    return true;
}

Str zset_current_name(const ZsetReader *reader) {
    size_t index = current_index(reader);
    return reader->zset.large ? member_name(reader->members[index]) : reader->names[index];
}

bool zset_next(ZsetReader *reader, ZsetItem *item) {
    if (!zset_next_score(reader, &item->score)) return false;
    item->name = zset_current_name(reader);
    return true;
}

void zset_gather(const Value *zset, size_t first, size_t count, ZsetItem *items) {
    ZsetReader reader;
    zset_read(&reader, zset, first, count, 0);
    for (size_t i = 0; i < count; i++) zset_next(&reader, &items[i]);
}

ZsetItem zset_item(const Value *zset, const Member *member) {
    return (ZsetItem){member_name(member), zset_large_score(zset_large(zset), member)};
}
