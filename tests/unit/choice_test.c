/* What a start loads: the table in docs/persistence.md, and the rules that hold in every state. */
#include "persist/ledger/choice.h"

#include "unit.h"

#define BOTH .has_log = true, .has_dump = true
#define KNOWN(standing) BOTH, .has_ledger = true, .dump = (standing)
#define LOG_ALONE(standing) .has_log = true, .has_ledger = true, .dump = (standing)

static void follows_the_table(UNUSED void **state) {
    static const struct {
        Findings found;
        Choice log_on, log_off;
    } rows[] = {
        {{0}, START_EMPTY, START_EMPTY},
        {{.has_dump = true}, START_FROM_DUMP, START_FROM_DUMP},
        {{BOTH}, START_FROM_LOG, START_FROM_DUMP},
        {{BOTH, .log_was_written_later = true}, START_FROM_LOG, STOP_NEWER_LOG},
        {{.has_log = true, .log_was_written_later = true}, START_FROM_LOG, STOP_NEWER_LOG},
        {{KNOWN(DUMP_LEVEL), .log_was_written_later = true}, START_FROM_LOG, START_FROM_DUMP},
        {{KNOWN(DUMP_BEHIND)}, START_FROM_LOG, STOP_NEWER_LOG},
        {{KNOWN(DUMP_BEHIND), .log_was_switched = true}, START_FROM_LOG, START_FROM_LOG},
        {{KNOWN(DUMP_AHEAD), .log_is_superseded = true}, START_FROM_DUMP, START_FROM_DUMP},
        {{KNOWN(DUMP_FOREIGN)}, STOP_FOREIGN_DUMP, STOP_FOREIGN_DUMP},
        {{KNOWN(DUMP_FOREIGN), .log_was_switched = true}, STOP_FOREIGN_DUMP, STOP_FOREIGN_DUMP},
        {{KNOWN(DUMP_FOREIGN), .log_is_superseded = true}, STOP_FOREIGN_DUMP, START_FROM_DUMP},
        {{LOG_ALONE(DUMP_LEVEL)}, START_FROM_LOG, START_EMPTY},
        {{LOG_ALONE(DUMP_BEHIND)}, START_FROM_LOG, STOP_NEWER_LOG},
        {{LOG_ALONE(DUMP_FOREIGN), .log_was_switched = true}, START_FROM_LOG, START_FROM_LOG},
        {{LOG_ALONE(DUMP_FOREIGN), .log_was_switched = true, .log_is_superseded = true},
         START_FROM_LOG,
         STOP_NEWER_LOG},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        Findings found = rows[i].found;
        if (choice_make(found) != rows[i].log_off) fail_msg("row %zu, with the log off", i);
        found.log_is_wanted = true;
        if (choice_make(found) != rows[i].log_on) fail_msg("row %zu, with the log on", i);
    }
}

static bool stops(Findings found) {
    return choice_make(found) == STOP_FOREIGN_DUMP || choice_make(found) == STOP_NEWER_LOG;
}

static void check_state(Findings found) {
    Choice choice = choice_make(found);
    if (choice == START_FROM_LOG) assert_true(found.has_log);
    if (choice == START_FROM_DUMP) assert_true(found.has_dump);
    if (choice == START_EMPTY) assert_false(found.has_dump);
    if (choice == STOP_NEWER_LOG) assert_false(found.log_is_wanted);
    if (found.has_dump && found.dump != DUMP_FOREIGN && found.has_ledger && found.log_was_switched)
        assert_false(stops(found));

    /* The two remedies. */
    Findings log_kept = found, dump_kept = found;
    log_kept.has_dump = dump_kept.has_log = false;
    log_kept.log_is_wanted = true;
    if (found.has_log) assert_int_equal(choice_make(log_kept), START_FROM_LOG);
    assert_false(stops(dump_kept));
}

static void holds_in_every_state(UNUSED void **state) {
    for (unsigned bits = 0; bits < (DUMP_AHEAD + 1) << 7; bits++)
        check_state((Findings){bits & 1, bits & 2, bits & 4, bits & 8, bits & 16, bits >> 7,
                               bits & 32, bits & 64});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_the_table),
        cmocka_unit_test(holds_in_every_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
