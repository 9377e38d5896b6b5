/* Finding the members of a sorted set that lie in an area. */
#pragma once

#include "types/geo/area.h"
#include "types/zset/zset.h"

typedef enum { GEO_UNSORTED, GEO_NEAREST_FIRST, GEO_FARTHEST_FIRST } GeoOrder;

typedef struct {
    GeoArea area;
    GeoOrder order;
    size_t limit;   /* at least 1; SIZE_MAX unless there is an order or `takes_any` */
    bool takes_any; /* the first `limit` found, rather than the first in order */
} GeoQuery;

typedef struct {
    ZsetItem item;
    double key; /* for sorting: the remoteness, or its negative */
} GeoHit;

enum { GEO_FEW_HITS = 64 };

/* It must not be copied. The names are valid until the set changes. */
typedef struct {
    GeoHit *hits;
    size_t count, capacity;
    GeoHit few[GEO_FEW_HITS];
} GeoHits;

/* Members at equal distances stay in the order in which they were found. A member whose score is no
 * code of the grid is never found. */
void geo_search(const Value *zset, const GeoQuery *query, GeoHits *found);
void geo_hits_free(GeoHits *found);
