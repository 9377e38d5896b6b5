/* A search scans each tile of the area's cover in the order of codes. That order wanders in and out
 * of a tile: a short excursion is cheapest read through, at a few comparisons a member, and after a
 * long one the scan seeks to where the order comes back. So the work follows the density of the
 * data, and no cell size has to be guessed.
 *
 * A search for the nearest few keeps only the best so far, and shrinks its tiles to the distance of
 * the worst of those. It takes its first such distance from the centre's neighbours in the set, so
 * its time hardly depends on the size of the area. */
#include "types/geo/search.h"

#include "base/mem.h"

enum {
    FIRST_READ = 4,
    MISSES_BEFORE_SEEKING = 32,
    SPARE_HITS = 16, /* at least this many are gathered between two prunings */
    SHORT_SORT = 8,
};

typedef struct {
    const Value *zset;
    const GeoQuery *query;
    GeoHits *found;
    GeoGauge gauge;
    double sign;     /* from a remoteness to a key */
    size_t capacity; /* with this many hits it is time to stop, or to prune */
    double cutoff;   /* no higher key can be among the results */
    GeoTile window;  /* nor any place outside this */
} Search;

/* ---- Sorting ---- */

static NOINLINE bool truly_precedes(const Search *search, const GeoHit *a, const GeoHit *b) {
    if (a->item.score == b->item.score) return false;
    GeoPoint centre = search->query->area.centre;
    return search->sign * geo_distance(centre, geo_point(a->item.score)) <
           search->sign * geo_distance(centre, geo_point(b->item.score));
}

ALWAYS_INLINE bool precedes(const Search *search, const GeoHit *a, const GeoHit *b) {
    if (UNLIKELY(fabs(a->key - b->key) <= geo_doubt(a->key))) return truly_precedes(search, a, b);
    return a->key < b->key;
}

/* A merge sort, for its stability. `spare` has room for half the hits. */
// NOLINTNEXTLINE(misc-no-recursion): its depth is the logarithm of the count
static void sort_hits(const Search *search, GeoHit *hits, size_t count, GeoHit *spare) {
    if (count <= SHORT_SORT) {
        for (size_t i = 1; i < count; i++) {
            GeoHit hit = hits[i], *at = hits + i;
            for (; at > hits && precedes(search, &hit, at - 1); at--) *at = at[-1];
            *at = hit;
        }
        return;
    }
    size_t half = count / 2;
    sort_hits(search, hits, half, spare);
    sort_hits(search, hits + half, count - half, spare);
    const GeoHit *left = memcpy(spare, hits, half * sizeof *hits), *right = hits + half;
    for (const GeoHit *end = hits + count; left < spare + half && right < end;) {
        bool takes_right = precedes(search, right, left);
        *hits++ = *(takes_right ? right : left);
        right += takes_right;
        left += !takes_right;
    }
    memcpy(hits, left, (size_t)(spare + half - left) * sizeof *hits);
}

static void keep_best(Search *search) {
    GeoHits *found = search->found;
    GeoHit few[GEO_FEW_HITS], *spare = few;
    if (found->count / 2 > GEO_FEW_HITS)
        spare = mem_resize_array(NULL, found->count / 2, sizeof *few);
    sort_hits(search, found->hits, found->count, spare);
    if (spare != few) mem_free(spare);
    found->count = MIN(found->count, search->query->limit);
}

/* There must be at least `limit` hits. */
static void prune(Search *search) {
    keep_best(search);
    double worst = search->found->hits[search->found->count - 1].key;
    search->cutoff = worst + geo_doubt(worst);
    if (search->query->order == GEO_NEAREST_FIRST)
        search->window = geo_tile_within(&search->gauge, search->cutoff);
}

/* ---- Gathering ---- */

static NOINLINE void grow(GeoHits *found) {
    bool were_few = found->hits == found->few;
    found->capacity *= 4;
    found->hits = mem_resize_array(were_few ? NULL : found->hits, found->capacity, sizeof(GeoHit));
    if (were_few) memcpy(found->hits, found->few, sizeof found->few);
}

void geo_hits_free(GeoHits *found) {
    if (found->hits != found->few) mem_free(found->hits);
}

/* Returns the new hit, which still lacks its name, or NULL. */
ALWAYS_INLINE GeoHit *consider(Search *search, double score) {
    double remoteness;
    if (!geo_gauge_holds(&search->gauge, geo_point(score), &remoteness)) return NULL;
    double key = search->sign * remoteness;
    if (key > search->cutoff) return NULL;
    GeoHits *found = search->found;
    if (UNLIKELY(found->count == found->capacity)) grow(found);
    found->hits[found->count] = (GeoHit){{.score = score}, key};
    return &found->hits[found->count++];
}

/* Most tiles of a small area hold next to nothing, so a reader is first asked for only a few. */
typedef struct {
    ZsetReader reader;
    size_t end; /* the rank at which it will run out */
} Scores;

static void read_from(Scores *scores, const Value *zset, uint64_t code) {
    size_t rank = zset_count_below(zset, (double)code, false);
    scores->end = MIN(rank + FIRST_READ, zset_count(zset));
    zset_read(&scores->reader, zset, rank, scores->end - rank, ZSET_FEW_NAMES);
}

ALWAYS_INLINE bool next_score(Scores *scores, const Value *zset, double *score) {
    if (LIKELY(zset_next_score(&scores->reader, score))) return true;
    size_t rank = scores->end;
    scores->end = zset_count(zset);
    zset_read(&scores->reader, zset, rank, scores->end - rank, ZSET_FEW_NAMES);
    return zset_next_score(&scores->reader, score);
}

/* Returns false if the search has all that it needs. */
static bool scan(Search *search, GeoTile tile) {
    if (!geo_tile_clip(&tile, search->window)) return true;
    Scores scores;
    read_from(&scores, search->zset, tile.low);
    double score;
    for (size_t misses = 0; next_score(&scores, search->zset, &score) && score < 0x1p63;) {
        uint64_t code = (uint64_t)(int64_t)score;
        if (code > tile.high) break;
        if (!geo_tile_holds(tile, code)) {
            if (++misses < MISSES_BEFORE_SEEKING) continue;
            if (!geo_tile_next(tile, &code)) break;
            /* Above 2^53 a code may be rounded back to this very score. */
            if ((double)code > score) read_from(&scores, search->zset, code);
            misses = 0;
            continue;
        }
        misses = 0;
        GeoHit *hit = consider(search, score);
        if (!hit) continue;
        hit->item.name = zset_current_name(&scores.reader);
        if (search->found->count < search->capacity) continue;
        if (search->query->takes_any) return false;
        prune(search);
        if (!geo_tile_clip(&tile, search->window)) break;
    }
    return true;
}

/* Sets a cutoff from the members whose codes are nearest to the centre's, and forgets them again.
 */
static void sample_centre(Search *search) {
    size_t count = search->capacity, total = zset_count(search->zset);
    if (total / 8 < count) return;
    size_t rank = zset_count_below(search->zset, geo_score(search->query->area.centre), false);
    size_t first = MIN(rank - MIN(rank, count / 2), total - count);
    ZsetReader reader;
    zset_read(&reader, search->zset, first, count, ZSET_FEW_NAMES);
    for (double score; zset_next_score(&reader, &score);)
        if (score >= 0 && score < 0x1p52) consider(search, score);
    if (search->found->count >= search->query->limit) prune(search);
    search->found->count = 0;
}

static size_t capacity_for(const GeoQuery *query) {
    if (query->takes_any) return query->limit;
    return query->limit < SIZE_MAX / 2 ? query->limit + MAX(query->limit, SPARE_HITS) : SIZE_MAX;
}

void geo_search(const Value *zset, const GeoQuery *query, GeoHits *found) {
    found->hits = found->few;
    found->count = 0;
    found->capacity = GEO_FEW_HITS;
    Search search = {.zset = zset,
                     .query = query,
                     .found = found,
                     .gauge = geo_gauge(query->area),
                     .sign = query->order == GEO_FARTHEST_FIRST ? -1 : 1,
                     .capacity = capacity_for(query),
                     .cutoff = INFINITY,
                     .window = {0, UINT64_MAX}};
    if (query->order == GEO_NEAREST_FIRST && !query->takes_any) sample_centre(&search);

    GeoCover cover;
    geo_cover(&cover, &search.gauge);
    for (size_t i = 0; i < cover.count && scan(&search, cover.tiles[i]);) i++;
    if (query->order != GEO_UNSORTED) keep_best(&search);
}
