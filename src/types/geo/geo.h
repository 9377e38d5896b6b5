/* Places on the Earth, as the scores of a sorted set.
 *
 * A grid of 2^26 columns and rows covers the map. A place's code is its column and row with their
 * bits interleaved, the column's in the odd positions, so near places mostly have near codes. The
 * eastern and northern edges themselves fall in one more column and row. Scores, coordinates and
 * distances are rounded exactly as in Redis, which fixes the order of the arithmetic. */
#pragma once

#include <math.h>

#include "base/core.h"

#define GEO_MAX_LONGITUDE 180.0
#define GEO_MAX_LATITUDE 85.05112878
#define GEO_EARTH_RADIUS_M 6372797.560856

#define GEO_ROW_BITS UINT64_C(0x5555555555555555)
#define GEO_COLUMN_BITS (~GEO_ROW_BITS)

enum { GEO_LEVELS = 26, GEO_EDGE = 1 << GEO_LEVELS, GEO_HASH_LEN = 11 };

/* In degrees. */
typedef struct {
    double longitude, latitude;
} GeoPoint;

static inline double geo_radians(double degrees) { return degrees * (M_PI / 180); }

bool geo_is_on_map(GeoPoint point);

/* From 0 to GEO_EDGE. A coordinate beyond the map gives the nearest. */
uint32_t geo_column(double longitude);
uint32_t geo_row(double latitude);
uint64_t geo_code(uint32_t column, uint32_t row);

double geo_score(GeoPoint point);
/* The code that a score stands for. Any score has one, though perhaps not of the grid. */
uint64_t geo_code_of_score(double score);
/* The middle of a score's cell, or the nearest point of the map. */
GeoPoint geo_point(double score);

/* In metres: along a great circle, and along a meridian. */
double geo_distance(GeoPoint from, GeoPoint to);
double geo_latitude_distance(GeoPoint from, GeoPoint to);

/* The usual geohash, whose grid reaches the poles. It has no terminator. */
void geo_hash(GeoPoint point, char text[GEO_HASH_LEN]);
