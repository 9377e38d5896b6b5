/* The members of a large sorted set, in order. It refers to members but does not own them, and
 * reads their names only to break ties. Every operation takes logarithmic time. */
#pragma once

#include "types/dict.h"

/* A zeroed Ranking is empty and ready, and an empty one owns no memory. */
typedef struct {
    struct RankNode *root;
    size_t count, bytes;
    unsigned height; /* the level of the root; leaves are at level 0 */
} Ranking;

enum { RANKING_LEAF_MAX = 63 };

/* A number that orders as the score does. */
static inline uint64_t ranking_key(double score) {
    score += 0.0; /* so that both zeros give one key */
    uint64_t bits = load_u64(&score);
    return bits ^ ((uint64_t)((int64_t)bits >> 63) | 1UL << 63);
}

static inline double ranking_score(uint64_t key) {
    uint64_t bits = key ^ ((uint64_t)((int64_t)~key >> 63) | 1UL << 63);
    double score;
    memcpy(&score, &bits, sizeof score);
    return score;
}

void ranking_insert(Ranking *ranking, double score, const Member *member);
/* The same for members that are in order, and belong after all others. */
void ranking_append(Ranking *ranking, const double *scores, const Member *const *members,
                    size_t count);

/* For these, the member must be there with that score. */
void ranking_remove(Ranking *ranking, double score, const Member *member);
size_t ranking_rank(const Ranking *ranking, double score, const Member *member);

/* As zset_count_below and zset_count_below_name. */
size_t ranking_count_below(const Ranking *ranking, double score, bool or_equal);
size_t ranking_count_below_name(const Ranking *ranking, Str name, bool or_equal);

/* Writes the `count` members from rank `first` on, which must exist, and their scores. */
void ranking_read(const Ranking *ranking, size_t first, size_t count, double *scores,
                  const Member **members);

/* Removes the member at rank `first`, and those that follow it in its leaf, up to `limit` in all.
 * Writes them, and returns how many. */
size_t ranking_take(Ranking *ranking, size_t first, size_t limit,
                    const Member *members[RANKING_LEAF_MAX]);

/* Starts to load the leaf where a score belongs: its scores, and if asked, its references too. */
void ranking_prefetch(const Ranking *ranking, double score, bool with_references);

/* Compacts the leaf that holds rank `first`, which must exist, and the nodes above it. Its members
 * go through `relocate`. Returns the first rank of the next leaf. */
typedef const Member *RankingRelocate(const Member *member, void *context);
size_t ranking_compact(Ranking *ranking, size_t first, RankingRelocate *relocate, void *context);

/* Frees some of the nodes, without touching a member. Returns false once none is left. Until then
 * the ranking is of no other use. */
bool ranking_dismantle(Ranking *ranking);
