/* TRIMSLOTS RANGES count first last ..., and CLUSTER FLUSHSLOT slot [SYNC | ASYNC]. */
#include "replication/trim.h"

#include "base/number.h"
#include "store/slots.h"

enum { SLOT_ARG = 2, COUNT_ARG = 2, FIRST_RANGE_ARG };

typedef struct {
    int64_t first, last;
} Range;

static size_t count_ranges(const Str *argv, size_t argc) {
    int64_t count;
    if (argc <= SLOT_ARG) return 0;
    if (str_is(argv[0], "cluster")) return str_is(argv[1], "flushslot");
    bool is_trim = str_is(argv[0], "trimslots") && str_is(argv[1], "ranges") &&
                   number_parse(argv[COUNT_ARG], &count) && count > 0 &&
                   argc == FIRST_RANGE_ARG + 2 * (size_t)count;
    return is_trim ? (size_t)count : 0;
}

static bool read_range(const Str *argv, size_t index, Range *range) {
    bool is_pair = !str_is(argv[0], "cluster");
    const Str *words = is_pair ? &argv[FIRST_RANGE_ARG + 2 * index] : &argv[SLOT_ARG];
    return number_parse(words[0], &range->first) && number_parse(words[is_pair], &range->last) &&
           range->first >= 0 && range->first <= range->last && range->last < SLOT_COUNT;
}

bool trim_is_order(const Str *argv, size_t argc) {
    size_t count = db_has_slots() ? count_ranges(argv, argc) : 0;
    for (size_t i = 0; i < count; i++)
        if (!read_range(argv, i, &(Range){0})) return false;
    return count > 0;
}

bool trim_obey(const Str *argv, size_t argc, bool is_at_once) {
    Slice slice = is_at_once ? SLICE_ENDLESS : (Slice){0};
    Range range;
    for (size_t i = 0, count = count_ranges(argv, argc); i < count; i++) {
        ASSERT(read_range(argv, i, &range));
        for (int64_t slot = range.first; slot <= range.last; slot++) {
            if (slots_count_keys((unsigned)slot) == 0) continue;
            /* Passing the slots that are done must not use up every slice. */
            if (!slice.end_us) slice = slice_begin();
            if (!slots_delete_keys((unsigned)slot, slice)) return false;
        }
    }
    return true;
}
