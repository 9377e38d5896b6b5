/* An area to search: which points it holds, and which parts of the grid they can lie in. */
#pragma once

#include "types/geo/geo.h"

/* In metres. A box holds the points that are within `reach_north` of the centre's latitude, and
 * within `reach_east` of the point that has their own latitude and the centre's longitude. A circle
 * has its radius in both. */
typedef struct {
    GeoPoint centre;
    bool is_box;
    double reach_east, reach_north;
} GeoArea;

/* ---- Judging points ----
 *
 * A point's remoteness is the sine of half its angle from the centre, so it rises with the
 * distance. A few multiplications give it to within geo_doubt, which decides nearly every question.
 * Only the rest need the true distance. */

typedef struct {
    GeoArea area;
    double centre_cosine; /* of its latitude */
    double limit;         /* `reach_east`, as a remoteness */
} GeoGauge;

GeoGauge geo_gauge(GeoArea area);

/* Returns whether the area holds the point. If so, it has set `remoteness`. */
bool geo_gauge_holds(const GeoGauge *gauge, GeoPoint point, double *remoteness);

/* Remotenesses that differ by more than this are in the order of their distances. */
static inline double geo_doubt(double remoteness) { return fabs(remoteness) * 1e-8 + 1e-14; }

/* ---- Covering ---- */

/* A rectangle of the grid, as the codes of its south-western and north-eastern cells. The codes of
 * all its cells lie between those, among others. */
typedef struct {
    uint64_t low, high;
} GeoTile;

static inline bool geo_tile_holds(GeoTile tile, uint64_t code) {
    uint64_t row = code & GEO_ROW_BITS, column = code & GEO_COLUMN_BITS;
    return (row >= (tile.low & GEO_ROW_BITS)) & (row <= (tile.high & GEO_ROW_BITS)) &
           (column >= (tile.low & GEO_COLUMN_BITS)) & (column <= (tile.high & GEO_COLUMN_BITS));
}

/* Cuts `tile` down to what it shares with `other`. Returns false if that is nothing. */
bool geo_tile_clip(GeoTile *tile, GeoTile other);

/* Raises `code` to the tile's next one. Returns false if there is none. */
bool geo_tile_next(GeoTile tile, uint64_t *code);

enum { GEO_MAX_STRIPS = 8 };

typedef struct {
    size_t count;
    GeoTile tiles[GEO_MAX_STRIPS * GEO_MAX_STRIPS];
} GeoCover;

/* Tiles that hold the whole area and do not overlap, in the order in which to report their points.
 */
void geo_cover(GeoCover *cover, const GeoGauge *gauge);

/* One tile that holds every point of that remoteness or less. */
GeoTile geo_tile_within(const GeoGauge *gauge, double remoteness);
