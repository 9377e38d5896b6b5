/* The latency monitor's threshold, and the bound on its spikes. */
#include "event/latency.h"

#include "unit.h"

static void only_what_reaches_the_threshold_is_kept(UNUSED void **state) {
    latency_report("work", 5000);
    latency_set_threshold_ms(5);
    latency_report("work", 4999);
    assert_null(latency_find(STR("work")));
    latency_report("work", 5000);
    LatencyEvent *event = latency_find(STR("work"));
    assert_int_equal(event->worst_ms, 5);
    latency_forget(event);
    assert_null(latency_events()->first);
}

static void the_oldest_spikes_are_dropped(UNUSED void **state) {
    enum { WORST_MS = 1000, EXTRA = 10 };
    latency_set_threshold_ms(1);
    LatencyEvent *event = NULL;
    for (int64_t i = 0; i < LATENCY_MAX_SPIKES + EXTRA; i++) {
        latency_report("work", (WORST_MS - i) * 1000);
        event = latency_find(STR("work"));
        event->spikes[event->count - 1].time_s = i; /* so that the next is in another second */
    }
    assert_int_equal(event->count, LATENCY_MAX_SPIKES);
    assert_int_equal(event->worst_ms, WORST_MS);
    for (size_t i = 0; i < event->count; i++)
        assert_int_equal(event->spikes[i].duration_ms, WORST_MS - EXTRA - i);
    latency_forget(event);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_reaches_the_threshold_is_kept),
        cmocka_unit_test(the_oldest_spikes_are_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
