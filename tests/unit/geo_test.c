/* Searches, against a model that measures the true distance to every member. The points crowd where
 * a cover or a shortcut could go wrong: on the area's rim, the map's edges and each other. */
#include <stdlib.h>

#include "base/hash.h"
#include "base/number.h"
#include "base/random.h"
#include "types/forms.h"
#include "types/geo/search.h"
#include "unit.h"

enum { SETS = 150, SEARCHES = 40, MAX_POINTS = 1500 };

static double between(double low, double high) {
    return low + (high - low) * ldexp((double)(random_next() >> 11), -53);
}

static GeoPoint random_centre(void) {
    static const double longitudes[] = {-180, 180, 0, 90, 179.999};
    static const double latitudes[] = {-GEO_MAX_LATITUDE, GEO_MAX_LATITUDE, 0, 84, -79};
    return (GeoPoint){
        random_below(2) ? between(-180, 180) : longitudes[random_below(COUNT_OF(longitudes))],
        random_below(2) ? between(-85, 85) : latitudes[random_below(COUNT_OF(latitudes))]};
}

static GeoPoint random_near(GeoPoint centre, double degrees) {
    double longitude = centre.longitude + (random_below(8) ? between(-degrees, degrees) : 0);
    double latitude = centre.latitude + (random_below(8) ? between(-degrees, degrees) : 0);
    return (GeoPoint){remainder(longitude, 360),
                      fmax(fmin(latitude, GEO_MAX_LATITUDE), -GEO_MAX_LATITUDE)};
}

static double reach_east_for(GeoArea area, GeoPoint point) {
    return area.is_box ? geo_distance(point, (GeoPoint){area.centre.longitude, point.latitude})
                       : geo_distance(area.centre, point);
}

static bool model_holds(GeoArea area, GeoPoint point) {
    return reach_east_for(area, point) <= area.reach_east &&
           (!area.is_box || geo_latitude_distance(point, area.centre) <= area.reach_north);
}

/* The rim passes through `rim`, or just short of it, or the area has no bound. */
static GeoQuery random_query(GeoPoint centre, GeoPoint rim) {
    GeoArea area = {.centre = centre, .is_box = random_below(2)};
    area.reach_east = reach_east_for(area, rim);
    if (random_below(3) == 0) area.reach_east = nextafter(area.reach_east, 0);
    if (random_below(20) == 0) area.reach_east = INFINITY;
    area.reach_north = area.is_box ? geo_latitude_distance(rim, centre) : area.reach_east;
    GeoQuery query = {area, random_below(3), SIZE_MAX, random_below(6) == 0};
    if (query.takes_any || (query.order != GEO_UNSORTED && random_below(2)))
        query.limit = 1 + random_below(random_below(2) ? 5 : 200);
    return query;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void check_search(const Value *zset, const double *scores, size_t count, GeoQuery query) {
    double sign = query.order == GEO_FARTHEST_FIRST ? -1 : 1, expected[MAX_POINTS];
    size_t inside = 0;
    for (size_t i = 0; i < count; i++)
        if (model_holds(query.area, geo_point(scores[i])))
            expected[inside++] = sign * geo_distance(query.area.centre, geo_point(scores[i]));
    qsort(expected, inside, sizeof *expected, compare_doubles);

    GeoHits found;
    geo_search(zset, &query, &found);
    assert_int_equal(found.count, MIN(inside, query.limit));
    bool seen[MAX_POINTS] = {0};
    double previous = -INFINITY;
    for (size_t i = 0; i < found.count; i++) {
        ZsetItem item = found.hits[i].item;
        int64_t number = 0;
        assert_true(number_parse(item.name, &number) && item.score == scores[number]);
        assert_true(!seen[number] && model_holds(query.area, geo_point(item.score)));
        seen[number] = true;
        if (query.order == GEO_UNSORTED) continue;
        double distance = sign * geo_distance(query.area.centre, geo_point(item.score));
        assert_true(query.takes_any ? distance >= previous : distance == expected[i]);
        previous = distance;
    }
    geo_hits_free(&found);
}

static void searches_match_the_model(UNUSED void **state) {
    for (int set = 0; set < SETS; set++) {
        GeoPoint middle = random_centre();
        double degrees = random_below(3) ? 360 * pow(2, -between(0, 26)) : between(1, 180);
        double scores[MAX_POINTS];
        size_t count = 1 + random_below(random_below(4) ? MAX_POINTS : 20);
        LooseValue zset = value_loose();
        for (size_t i = 0; i < count; i++) {
            char name[NUMBER_MAX_LEN];
            scores[i] = geo_score(random_near(middle, degrees));
            zset_add(&zset.value, (Str){name, number_format_unsigned(name, i)}, &scores[i], 0);
        }
        for (int search = 0; search < SEARCHES; search++) {
            GeoPoint centre = random_below(2) ? random_near(middle, degrees)
                                              : geo_point(scores[random_below(count)]);
            GeoPoint rim = geo_point(scores[random_below(count)]);
            check_search(&zset.value, scores, count, random_query(centre, rim));
        }
        value_free_loose(&zset);
    }
}

static void a_tile_knows_its_next_code(UNUSED void **state) {
    enum { SIDE = 32 };
    for (int round = 0; round < 300; round++) {
        uint32_t column = random_below(SIDE), row = random_below(SIDE);
        GeoTile tile = {geo_code(column, row), geo_code(column + random_below(SIDE - column),
                                                        row + random_below(SIDE - row))};
        uint64_t expected = 0;
        for (uint64_t code = (uint64_t)SIDE * SIDE; code-- > 0;) {
            uint64_t next = code;
            assert_int_equal(geo_tile_next(tile, &next), expected != 0);
            if (expected) assert_int_equal(next, expected);
            if (geo_tile_holds(tile, code)) expected = code;
        }
    }
}

static void a_score_keeps_its_place_to_within_a_metre(UNUSED void **state) {
    for (int round = 0; round < 10000; round++) {
        GeoPoint point = random_centre(), kept = geo_point(geo_score(point));
        assert_true(geo_is_on_map(kept) && geo_distance(point, kept) < 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(searches_match_the_model),
        cmocka_unit_test(a_tile_knows_its_next_code),
        cmocka_unit_test(a_score_keeps_its_place_to_within_a_metre),
    };
    random_seed(1);
    hash_init();
    forms_register();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
