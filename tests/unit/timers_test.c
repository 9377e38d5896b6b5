/* The timers' heap and index, at size, against a plain array. */
#include "event/timers.h"

#include "base/clock.h"
#include "base/random.h"
#include "unit.h"

/* Delays are whole days, so that the time the test itself takes cannot change their order. */
enum { COUNT = 100000, DAYS = 500, DAY_MS = 24 * 3600 * 1000 };

typedef struct {
    TimerId id;
    int64_t day;
    bool deleted;
    int runs, finalizations;
} Model;

static Model models[COUNT];
static const Model *last_run;

static int64_t check_order(UNUSED Loop *loop, void *context) {
    Model *model = context;
    if (last_run)
        assert_true(last_run->day == model->day ? last_run < model : last_run->day < model->day);
    last_run = model;
    model->runs++;
    return TIMER_DONE;
}

static void count_finalization(void *context) { ((Model *)context)->finalizations++; }

static void timers_run_in_order_unless_deleted(UNUSED void **state) {
    random_seed(1);
    Timers timers = {0};
    for (size_t i = 0; i < COUNT; i++) {
        Model *model = &models[i];
        model->day = (int64_t)random_below(DAYS);
        model->id =
            timers_add(&timers, model->day * DAY_MS, check_order, model, count_finalization);
        assert_true(model->id > (i ? models[i - 1].id : 0));
        Model *victim = &models[random_below(i + 1)];
        assert_int_equal(timers_delete(&timers, victim->id), !victim->deleted);
        victim->deleted = true;
    }

    int64_t halfway_us = clock_monotonic_us() + DAYS / 2 * (DAY_MS * 1000LL);
    timers_run(&timers, NULL, halfway_us, timers.serial);
    assert_true(timers_next_us(&timers) > halfway_us);
    timers_free(&timers);
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_equal(models[i].runs, !models[i].deleted && models[i].day <= DAYS / 2);
        assert_int_equal(models[i].finalizations, 1);
    }
}

static void deleted_timers_do_not_pile_up(UNUSED void **state) {
    Timers timers = {0};
    assert_false(timers_delete(&timers, 1));
    TimerId oldest = timers_add(&timers, DAY_MS, check_order, NULL, NULL);
    for (size_t i = 0; i < COUNT; i++)
        assert_true(timers_delete(&timers, timers_add(&timers, 1, check_order, NULL, NULL)));
    assert_in_range(timers.capacity, 1, 100);
    assert_true(timers_delete(&timers, oldest));
    timers_free(&timers);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timers_run_in_order_unless_deleted),
        cmocka_unit_test(deleted_timers_do_not_pile_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
