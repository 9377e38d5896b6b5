/* The grid, and distances on a sphere. */
#include "types/geo/geo.h"

bool geo_is_on_map(GeoPoint point) {
    return fabs(point.longitude) <= GEO_MAX_LONGITUDE && fabs(point.latitude) <= GEO_MAX_LATITUDE;
}

static double clamp(double degrees, double limit) {
    return degrees > limit ? limit : MAX(degrees, -limit);
}

static uint32_t cell_of(double degrees, double limit) {
    return (uint32_t)((clamp(degrees, limit) + limit) / (2 * limit) * GEO_EDGE);
}

ALWAYS_INLINE double middle_of(uint32_t cell, double limit) {
    double low = (double)cell / GEO_EDGE * (2 * limit) - limit;
    double high = (double)(cell + 1) / GEO_EDGE * (2 * limit) - limit;
    return clamp((low + high) / 2, limit);
}

uint32_t geo_column(double longitude) { return cell_of(longitude, GEO_MAX_LONGITUDE); }

uint32_t geo_row(double latitude) { return cell_of(latitude, GEO_MAX_LATITUDE); }

/* Trades the bits of `mask` for those `distance` above them. */
static uint64_t trade(uint64_t word, uint64_t mask, unsigned distance) {
    uint64_t differing = (word ^ word >> distance) & mask;
    return word ^ differing ^ differing << distance;
}

/* Interleaving the halves of a word takes five trades: of its middle quarters, then of the middle
 * quarters of each half, and so on. The reverse order undoes it. */
static const uint64_t second_quarters[] = {0x2222222222222222, 0x0c0c0c0c0c0c0c0c,
                                           0x00f000f000f000f0, 0x0000ff000000ff00,
                                           0x00000000ffff0000};

uint64_t geo_code(uint32_t column, uint32_t row) {
    uint64_t word = (uint64_t)column << 32 | row;
#pragma GCC unroll 5
    for (int i = COUNT_OF(second_quarters) - 1; i >= 0; i--)
        word = trade(word, second_quarters[i], 1u << i);
    return word;
}

double geo_score(GeoPoint point) {
    return (double)geo_code(geo_column(point.longitude), geo_row(point.latitude));
}

/* C leaves a conversion out of range undefined. These are the results that Redis has on x86-64. */
uint64_t geo_code_of_score(double score) {
    if (LIKELY(fabs(score) < 0x1p63)) return (uint64_t)(int64_t)score;
    if (score < 0) return UINT64_C(1) << 63;
    return score < 0x1p64 ? (uint64_t)score : 0;
}

GeoPoint geo_point(double score) {
    uint64_t word = geo_code_of_score(score);
#pragma GCC unroll 5
    for (size_t i = 0; i < COUNT_OF(second_quarters); i++)
        word = trade(word, second_quarters[i], 1u << i);
    return (GeoPoint){middle_of(word >> 32, GEO_MAX_LONGITUDE),
                      middle_of((uint32_t)word, GEO_MAX_LATITUDE)};
}

double geo_latitude_distance(GeoPoint from, GeoPoint to) {
    return GEO_EARTH_RADIUS_M * fabs(geo_radians(to.latitude) - geo_radians(from.latitude));
}

double geo_distance(GeoPoint from, GeoPoint to) {
    double across = sin((geo_radians(to.longitude) - geo_radians(from.longitude)) / 2);
    if (across == 0) return geo_latitude_distance(from, to);
    double start = geo_radians(from.latitude), end = geo_radians(to.latitude);
    double along = sin((end - start) / 2);
    double haversine = along * along + cos(start) * cos(end) * across * across;
    return 2 * GEO_EARTH_RADIUS_M * asin(sqrt(MIN(haversine, 1)));
}

/* The code has bits for ten letters. Redis makes the eleventh a zero. */
void geo_hash(GeoPoint point, char text[GEO_HASH_LEN]) {
    uint64_t code = geo_code(geo_column(point.longitude), cell_of(point.latitude, 90));
    for (int i = 0; i < GEO_HASH_LEN - 1; i++)
        text[i] = "0123456789bcdefghjkmnpqrstuvwxyz"[code >> (2 * GEO_LEVELS - 5 * (i + 1)) & 31];
    text[GEO_HASH_LEN - 1] = '0';
}
