/* The histogram: how well a bucket stands for its values, and percentiles. */
#include "base/histogram.h"

#include "base/random.h"
#include "unit.h"

static void assert_near(uint64_t found, uint64_t value) {
    assert_true(MAX(found, value) - MIN(found, value) <= value / 16);
}

static void assert_kept(uint64_t value) {
    Histogram histogram = {0};
    histogram_add(&histogram, value, 3);
    assert_int_equal(histogram_total(&histogram), 3);
    assert_near(histogram_percentile(&histogram, 50), value);
}

static void any_value_comes_back_within_a_sixteenth(UNUSED void **state) {
    random_seed(1);
    for (uint64_t value = 0; value < 300; value++) assert_kept(value);
    for (int round = 0; round < 5000; round++) assert_kept(random_next() >> random_below(64));
    assert_kept(UINT64_MAX);
}

static void percentiles_go_by_rank(UNUSED void **state) {
    Histogram histogram = {0};
    for (uint64_t value = 1; value <= 1000; value++) histogram_add(&histogram, value, 1);
    assert_int_equal(histogram_percentile(&histogram, 0), 1);
    for (uint64_t percent = 1; percent <= 100; percent++)
        assert_near(histogram_percentile(&histogram, (double)percent), percent * 10);
}

static void fine_buckets_are_narrow_and_leave_no_gap(UNUSED void **state) {
    uint64_t bottom = 0;
    for (size_t bucket = 0; bucket < FINE_BUCKETS; bucket++) {
        uint64_t top = histogram_bucket_top(bucket, FINE_STEP_BITS);
        assert_int_equal(histogram_bucket(bottom, FINE_STEP_BITS), bucket);
        assert_int_equal(histogram_bucket(top, FINE_STEP_BITS), bucket);
        assert_true(top - bottom <= (bottom < 1024 ? 0 : bottom / 500));
        bottom = top + 1;
    }
    assert_int_equal(bottom - 1, UINT64_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_value_comes_back_within_a_sixteenth),
        cmocka_unit_test(percentiles_go_by_rank),
        cmocka_unit_test(fine_buckets_are_narrow_and_leave_no_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
