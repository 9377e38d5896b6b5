/* The lines are redis-cli's. */
#include "tools/cli/big_keys.h"

#include <inttypes.h>
#include <stdio.h>

#include "tools/cli/sizing.h"

static Gauge gauge_of(const Options *options) {
    return options->mode == MODE_MEMORY_KEYS ? GAUGE_MEMORY : GAUGE_LENGTH;
}

static void note(Sizing *sizing, const TypeTally *tally, Str key,
                 const uint64_t sizes[GAUGE_COUNT]) {
    Gauge gauge = gauge_of(sizing->survey.options);
    if (sizes[gauge] <= tally->extents[gauge].biggest) return;
    scan_print_stage(&sizing->survey);
    printf("Biggest %-6s found so far ", tally->type.ptr);
    scan_print_key(key);
    printf(" with %" PRIu64 " %s\n", sizes[gauge], tally->extents[gauge].unit);
}

static void summarise(Survey *survey) {
    const Sizing *sizing = CONTAINER_OF(survey, Sizing, survey);
    const TypeTally *end = sizing->tallies + sizing->type_count;
    Gauge gauge = gauge_of(survey->options);
    printf("Total key length in bytes is %" PRIu64 " (avg len %.2f)\n\n", sizing->name_bytes,
           sizing_ratio(sizing->name_bytes, survey->seen_count));
    for (const TypeTally *tally = sizing->tallies; tally < end; tally++) {
        const Extent *extent = &tally->extents[gauge];
        if (extent->biggest == 0) continue;
        printf("Biggest %6s found ", tally->type.ptr);
        scan_print_key(buf_str(&extent->biggest_key));
        printf(" has %" PRIu64 " %s\n", extent->biggest, extent->unit);
    }
    putchar('\n');
    for (const TypeTally *tally = sizing->tallies; tally < end; tally++) {
        const Extent *extent = &tally->extents[gauge];
        printf("%" PRIu64 " %ss with %" PRIu64 " %s (%05.2f%% of keys, avg size %.2f)\n",
               tally->key_count, tally->type.ptr, extent->total, extent->unit,
               100 * sizing_ratio(tally->key_count, survey->seen_count),
               sizing_ratio(extent->total, tally->key_count));
    }
}

bool big_keys_run(Session *session, const Options *options) {
    Sizing sizing = {{session, options, .summarise = summarise}, .note = note};
    sizing.uses[gauge_of(options)] = true;
    return sizing_run(&sizing, "the biggest of each type");
}
