/* The settings of the dump. The rules are kept as the text that CONFIG GET gives. */
#include "persist/dump_settings.h"

#include <stdlib.h>

#include "base/number.h"
#include "config/value.h"

static Buf file_name, rules;
static bool stops_writes;
static void (*on_change)(void);

const char *dump_file_name(void) { return file_name.ptr; }

bool dump_has_rules(void) { return rules.len > 0; }

bool dump_failure_stops_writes(void) { return stops_writes && dump_has_rules(); }

bool dump_find_rule(int64_t age_s, uint64_t changes, SaveRule *rule) {
    for (char *at = rules.ptr; at < rules.ptr + rules.len;) {
        rule->seconds = strtoll(at, &at, 10);
        rule->changes = strtoll(at, &at, 10);
        if (age_s >= rule->seconds && changes >= (uint64_t)rule->changes) return true;
    }
    return false;
}

static bool check_rules(const Str *words, size_t count, Buf *error) {
    bool ok = count % 2 == 0;
    for (size_t i = 0; ok && i < count; i++) {
        int64_t number, least = i % 2 == 0;
        ok = number_parse(words[i], &number) && number >= least;
    }
    return ok || value_refuse(error, "Invalid save parameters");
}

static bool check_file_name(const Str *words, UNUSED size_t count, Buf *error) {
    return value_check_no_path(words[0], "dbfilename", "filename", error);
}

static bool apply(UNUSED Buf *error) {
    on_change();
    return true;
}

void dump_settings_register(void (*changed)(void)) {
    static const Setting settings[] = {
        {"dbfilename", .type = SETTING_STRING, .value = &file_name, .initial = "dump.rdb",
         .flags = SETTING_PROTECTED | SETTING_AFTER_LOADING, .parse = check_file_name,
         .summary = "The name of the dump, which lies in `dir`."},
        {"save", .type = SETTING_STRING, .value = &rules, .initial = "3600 1 300 100 60 10000",
         .flags = SETTING_WORDS | SETTING_CUMULATIVE | SETTING_AFTER_LOADING, .parse = check_rules,
         .apply = apply,
         .summary = "Pairs of seconds and changes: the dump is saved once both of any pair have "
                    "gone by. Lines of a file add up, and an empty value means no rules."},
        {"stop-writes-on-bgsave-error", .type = SETTING_BOOL, .value = &stops_writes,
         .initial = "yes", .apply = apply,
         .summary = "With save rules, refuses writes from a failed background save until the next "
                    "successful save."},
    };
    on_change = changed;
    config_register(settings, COUNT_OF(settings));
}
