/* The cover of an area is its bounding rectangle, to the precision of the grid, in two parts if it
 * crosses the date line.
 *
 * The rectangle is then cut along the lines of a coarser grid. Unsorted results have no promised
 * order, but examples and client libraries' tests show Redis's: by cells of about the area's size,
 * the centre's first and then its neighbours. The cuts give that order. They also fall where the
 * codes jump furthest, which is where a scan would have to seek anyway. */
#include "types/geo/area.h"

/* ---- Judging points ---- */

/* Taylor's series, whose relative error is below 1e-9 for angles up to a right one. */
ALWAYS_INLINE double quick_sine(double x) {
    double x2 = x * x, x4 = x2 * x2;
    double low = 1 - x2 * (1.0 / 6) + x4 * (1.0 / 120 - x2 * (1.0 / 5040));
    double high = 1.0 / 362880 - x2 * (1.0 / 39916800) + x4 * (1.0 / 6227020800);
    return x * (low + x4 * x4 * high);
}

ALWAYS_INLINE double quick_cosine(double latitude) {
    return quick_sine(geo_radians(90 - fabs(latitude)));
}

GeoGauge geo_gauge(GeoArea area) {
    double half_angle = area.reach_east / (2 * GEO_EARTH_RADIUS_M);
    return (GeoGauge){area, quick_cosine(area.centre.latitude),
                      half_angle < M_PI_2 ? quick_sine(half_angle) : 2};
}

static NOINLINE bool truly_reaches(const GeoArea *area, GeoPoint point) {
    GeoPoint level = {area->centre.longitude, point.latitude};
    double distance = area->is_box ? geo_distance(point, level) : geo_distance(area->centre, point);
    return distance <= area->reach_east;
}

bool geo_gauge_holds(const GeoGauge *gauge, GeoPoint point, double *remoteness) {
    const GeoArea *area = &gauge->area;
    if (area->is_box && geo_latitude_distance(point, area->centre) > area->reach_north)
        return false;
    double turn = fabs(point.longitude - area->centre.longitude);
    double across = quick_sine(geo_radians(MIN(turn, 360 - turn)) / 2);
    double along = quick_sine(geo_radians(point.latitude - area->centre.latitude) / 2);
    double cosine = quick_cosine(point.latitude);
    *remoteness = sqrt(along * along + gauge->centre_cosine * cosine * across * across);

    double excess = (area->is_box ? cosine * across : *remoteness) - gauge->limit;
    return LIKELY(fabs(excess) > geo_doubt(gauge->limit)) ? excess < 0 : truly_reaches(area, point);
}

/* ---- Tiles ---- */

bool geo_tile_clip(GeoTile *tile, GeoTile other) {
    GeoTile shared = {0};
    for (uint64_t axis = GEO_ROW_BITS, i = 0; i < 2; axis = ~axis, i++) {
        uint64_t low = MAX(tile->low & axis, other.low & axis);
        uint64_t high = MIN(tile->high & axis, other.high & axis);
        if (low > high) return false;
        shared = (GeoTile){shared.low | low, shared.high | high};
    }
    *tile = shared;
    return true;
}

/* The codes above a given one form blocks, one for each of its zero bits: those that agree with it
 * above that bit and have the bit set. Each block is a rectangle, and the lowest comes first. */
bool geo_tile_next(GeoTile tile, uint64_t *code) {
    for (uint64_t zeros = ~*code; zeros; zeros &= zeros - 1) {
        uint64_t bit = zeros & -zeros, start = (*code | bit) & -bit;
        if (start > tile.high) break;
        GeoTile block = {start, start | (bit - 1)};
        if (geo_tile_clip(&block, tile)) {
            *code = block.low;
            return true;
        }
    }
    return false;
}

/* ---- Bounds ---- */

/* How far an area extends from its centre, in degrees. */
typedef struct {
    double east, north;
} Extent;

static double degrees_of(double radians) { return radians * (180 / M_PI); }

static double angle_of(double metres) { return metres / GEO_EARTH_RADIUS_M; }

/* Generous enough for any rounding. */
static Extent padded(double east, double north) {
    return (Extent){degrees_of(east) * (1 + 1e-8) + 1e-9, degrees_of(north) * (1 + 1e-8) + 1e-9};
}

/* Here and for a box, an angle stands in for its sine, which errs on the wide side. A circle that
 * holds a pole spans every longitude. */
static Extent circle_extent(const GeoGauge *gauge, double angle) {
    double sine = angle / gauge->centre_cosine;
    return padded(sine < 1 ? asin(sine) : M_PI, angle);
}

/* A box is widest at the edge nearest a pole. */
static Extent box_extent(const GeoArea *area) {
    double north = angle_of(area->reach_north);
    double latitude = fabs(area->centre.latitude) + degrees_of(north);
    double sine = angle_of(area->reach_east) / 2 / quick_cosine(MIN(latitude, GEO_MAX_LATITUDE));
    return padded(sine < 1 ? 2 * asin(sine) : M_PI, north);
}

/* Columns or rows. If `first` is above `last`, they wrap around the date line. */
typedef struct {
    uint32_t first, last;
} Band;

static const Band whole_band = {0, GEO_EDGE};

static Band columns_of(GeoPoint centre, Extent extent) {
    if (extent.east > GEO_MAX_LONGITUDE - 1) return whole_band;
    double west = centre.longitude - extent.east, east = centre.longitude + extent.east;
    return (Band){geo_column(west < -GEO_MAX_LONGITUDE ? west + 360 : west),
                  geo_column(east > GEO_MAX_LONGITUDE ? east - 360 : east)};
}

static Band rows_of(GeoPoint centre, Extent extent) {
    return (Band){geo_row(centre.latitude - extent.north), geo_row(centre.latitude + extent.north)};
}

static GeoTile tile_of(Band columns, Band rows) {
    return (GeoTile){geo_code(columns.first, rows.first), geo_code(columns.last, rows.last)};
}

GeoTile geo_tile_within(const GeoGauge *gauge, double remoteness) {
    Extent extent = circle_extent(gauge, 2 * asin(MIN(remoteness, 1)));
    Band columns = columns_of(gauge->area.centre, extent);
    return tile_of(columns.first <= columns.last ? columns : whole_band,
                   rows_of(gauge->area.centre, extent));
}

/* ---- The order of the tiles ---- */

/* Whether a coarse cell and its two neighbours hold all that is within `extent` of `degrees`. */
static bool neighbours_reach(double degrees, double extent, double limit, int level) {
    double cells = 1 << level, size = 2 * limit / cells, cell = floor((degrees + limit) / size);
    double next = cell + 1 - (cell + 1 >= cells ? cells : 0), previous = (cell ? cell : cells) - 1;
    return (next + 1) * size - limit >= degrees + extent &&
           previous * size - limit <= degrees - extent;
}

/* How many times Redis halves the map for an area: until a cell at the equator is four to eight
 * times its radius, less near the poles, and once less if nine cells would then fall short. */
static int coarse_level(const GeoArea *area) {
    const double half_equator_m = 20037726.37;
    double east = area->reach_east, north = area->reach_north;
    double radius = area->is_box ? sqrt(east * east + north * north) : east;
    if (radius == 0) return GEO_LEVELS;
    if (radius >= half_equator_m) return 1;
    int exponent, half_equator_exponent;
    bool is_short = frexp(radius, &exponent) < frexp(half_equator_m, &half_equator_exponent);
    double latitude = fabs(area->centre.latitude);
    int level = half_equator_exponent - exponent + is_short - 1 - (latitude > 66) - (latitude > 80);
    if (level <= 1) return 1;
    level = MIN(level, GEO_LEVELS);

    north = degrees_of(angle_of(north));
    east = degrees_of(angle_of(east) / cos(geo_radians(latitude + north)));
    return level - !(neighbours_reach(area->centre.longitude, east, GEO_MAX_LONGITUDE, level) &&
                     neighbours_reach(area->centre.latitude, north, GEO_MAX_LATITUDE, level));
}

/* Where a coarse column or row lies, seen from the centre's. */
typedef enum { SIDE_SAME, SIDE_NEXT, SIDE_PREVIOUS, SIDE_BEYOND, SIDES } Side;

/* The bands of one axis. Each has a side of its own, but for those that meet at the map's edge. */
typedef struct {
    uint32_t centre;
    int level;
    size_t count;
    Band bands[GEO_MAX_STRIPS];
    Side sides[GEO_MAX_STRIPS];
} Strips;

static void cut(Strips *strips, Band band) {
    unsigned shift = GEO_LEVELS - strips->level;
    uint32_t own = strips->centre >> shift, mask = (1u << strips->level) - 1;
    for (uint32_t first = band.first; first <= band.last;) {
        uint32_t cell = first >> shift, last = MIN(((cell + 1) << shift) - 1, band.last);
        Side side = cell == own                  ? SIDE_SAME
                    : cell == ((own + 1) & mask) ? SIDE_NEXT
                    : cell == ((own - 1) & mask) ? SIDE_PREVIOUS
                                                 : SIDE_BEYOND;
        if (first > band.first && strips->sides[strips->count - 1] == side) {
            strips->bands[strips->count - 1].last = last;
        } else {
            ASSERT(strips->count < GEO_MAX_STRIPS);
            strips->sides[strips->count] = side;
            strips->bands[strips->count++] = (Band){first, last};
        }
        first = last + 1;
    }
}

static Strips strips_of(Band band, uint32_t centre, int level) {
    Strips strips = {.centre = centre, .level = level};
    if (band.first > band.last) {
        cut(&strips, (Band){0, band.last});
        band.last = GEO_EDGE;
    }
    cut(&strips, band);
    return strips;
}

void geo_cover(GeoCover *cover, const GeoGauge *gauge) {
    /* By row and column: the centre, north, south, east, west, the corners, and then the rest. */
    static const uint8_t turns[SIDES][SIDES] = {
        {0, 3, 4, 9}, {1, 5, 6, 9}, {2, 7, 8, 9}, {9, 9, 9, 9}};
    const GeoArea *area = &gauge->area;
    GeoPoint centre = area->centre;
    Extent extent =
        area->is_box ? box_extent(area) : circle_extent(gauge, angle_of(area->reach_east));
    int level = coarse_level(area);
    Strips columns = strips_of(columns_of(centre, extent), geo_column(centre.longitude), level);
    Strips rows = strips_of(rows_of(centre, extent), geo_row(centre.latitude), level);

    uint8_t tile_turns[COUNT_OF(cover->tiles)];
    cover->count = 0;
    for (size_t row = 0; row < rows.count; row++) {
        for (size_t column = 0; column < columns.count; column++) {
            uint8_t turn = turns[rows.sides[row]][columns.sides[column]];
            size_t at = cover->count++;
            for (; at > 0 && tile_turns[at - 1] > turn; at--) {
                tile_turns[at] = tile_turns[at - 1];
                cover->tiles[at] = cover->tiles[at - 1];
            }
            tile_turns[at] = turn;
            cover->tiles[at] = tile_of(columns.bands[column], rows.bands[row]);
        }
    }
}
