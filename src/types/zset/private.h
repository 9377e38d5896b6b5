/* The two forms of a sorted set, between which zset.c chooses. Their functions are those of zset.h.
 */
#pragma once

#include <math.h>

#include "types/sorting.h"
#include "types/zset/ranking.h"
#include "types/zset/zset.h"

/* What zset_add should do, given the member's score, or NaN if it is new. */
static inline ZsetOutcome zset_decide(double old, double *score, unsigned options) {
    if (isnan(old)) return options & ZSET_ONLY_EXISTING ? ZSET_SKIPPED : ZSET_ADDED;
    if (options & ZSET_ONLY_NEW) return ZSET_SKIPPED;
    if (options & ZSET_INCREMENT) *score += old;
    if (isnan(*score)) return ZSET_NOT_A_NUMBER;
    if (options & ZSET_ONLY_GREATER && *score <= old) return ZSET_SKIPPED;
    if (options & ZSET_ONLY_LESS && *score >= old) return ZSET_SKIPPED;
    return *score == old ? ZSET_UNCHANGED : ZSET_UPDATED;
}

static inline bool zset_is_before(ZsetItem a, ZsetItem b) {
    return a.score < b.score || (a.score == b.score && str_compare(a.name, b.name) < 0);
}

/* As zset_sort, for Members with the ranking_key of their scores. */
void zset_sort_members(Keyed *keyed, size_t count);

/* ---- Packed ---- */

size_t zset_packed_count(Str packed);
/* NaN if there is no such member. */
double zset_packed_find(Str packed, Str name, size_t *rank);
/* For up to 32 names. It writes only the scores that it finds. */
void zset_packed_scores(Str packed, const Str *names, size_t count, double *scores);
size_t zset_packed_count_below(Str packed, double score, bool or_equal);
size_t zset_packed_count_below_name(Str packed, Str name, bool or_equal);
/* Fills the reader's batch with the ranks from `first` on. */
void zset_packed_read(ZsetReader *reader, size_t first, size_t count);

/* These two return false, having changed nothing, if the result needs the large form. */
bool zset_packed_add(Value *zset, Str name, double *score, unsigned options, ZsetOutcome *outcome);
bool zset_packed_fill(Value *zset, const ZsetItem *items, size_t count);
void zset_packed_remove_ranks(Value *zset, size_t first, size_t count);

/* ---- Large ---- */

typedef struct {
    Dict dict;
    Ranking ranking;
    size_t next_to_compact; /* a rank, or SIZE_MAX while it is the turn of `dict` */
} LargeZset;

static inline LargeZset *zset_large(const Value *zset) { return (LargeZset *)zset->large; }

/* NaN for NULL. */
static inline double zset_large_score(const LargeZset *zset, const Member *member) {
    double score = NAN;
    if (member) memcpy(&score, dict_value(&zset->dict, member).ptr, sizeof score);
    return score;
}

LargeZset *zset_large_create(void);
/* A large set with the members of a set of either form. */
LargeZset *zset_large_copy(const Value *from);
LargeZset *zset_large_of(const ZsetItem *items, size_t count);
ZsetOutcome zset_large_add(LargeZset *zset, Str name, double *score, unsigned options);
bool zset_large_remove(LargeZset *zset, Str name);
void zset_large_remove_ranks(LargeZset *zset, size_t first, size_t count);
