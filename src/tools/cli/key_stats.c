/* Sizes are counted in bands, each twice as wide as the last, so a table has few rows. */
#include "tools/cli/key_stats.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/stats.h"
#include "tools/cli/podium.h"
#include "tools/cli/sizing.h"

enum { BANDS = 63 };

/* Band n has the sizes up to 2^n that no earlier one has. */
typedef struct {
    uint64_t counts[BANDS], total;
} Spread;

typedef struct {
    Sizing sizing;
    Podium largest;
    Spread memory, names;
} KeyStats;

static void add_to(Spread *spread, uint64_t size) {
    size_t band = 0;
    while (band < BANDS - 1 && size > UINT64_C(1) << band) band++;
    spread->counts[band]++;
    spread->total++;
}

static void note(Sizing *sizing, const TypeTally *tally, Str key,
                 const uint64_t sizes[GAUGE_COUNT]) {
    KeyStats *stats = CONTAINER_OF(sizing, KeyStats, sizing);
    podium_offer(&stats->largest, key, sizes[GAUGE_MEMORY], tally->type.ptr);
    add_to(&stats->memory, sizes[GAUGE_MEMORY]);
    add_to(&stats->names, key.len);
}

/* ---- The report ---- */

static void print_bytes(uint64_t bytes) {
    Buf text = {0};
    stats_write_human_bytes(&text, bytes);
    printf("%9s ", buf_cstr(&text));
    buf_free(&text);
}

static void end_with_key(const char *type, const Buf *key) {
    printf("%-10s ", type);
    scan_print_key(buf_str(key));
    putchar('\n');
}

static void print_largest(const Podium *podium) {
    printf("\n--- Top %zu key sizes ---\n", podium->count);
    for (size_t i = 0; i < podium->count && podium->steps[i].score > 0; i++) {
        print_bytes(podium->steps[i].score);
        end_with_key(podium->steps[i].label, &podium->steps[i].key);
    }
}

static void print_biggest_of_types(const Sizing *sizing, Gauge gauge, const char *title) {
    printf("\n--- %s ---\n", title);
    for (size_t i = 0; i < sizing->type_count; i++) {
        const Extent *extent = &sizing->tallies[i].extents[gauge];
        if (extent->biggest == 0) continue;
        if (gauge == GAUGE_MEMORY) print_bytes(extent->biggest);
        else printf("%9" PRIu64 " %-8s", extent->biggest, extent->unit);
        end_with_key(sizing->tallies[i].type.ptr, &extent->biggest_key);
    }
}

static void print_spread(const Spread *spread, const char *title) {
    printf("\n--- %s ---\n%9s %12s %10s\n", title, "Up to", "Keys", "Percentile");
    uint64_t so_far = 0;
    for (size_t band = 0; band < BANDS; band++) {
        if (spread->counts[band] == 0) continue;
        so_far += spread->counts[band];
        print_bytes(UINT64_C(1) << band);
        printf("%12" PRIu64 " %9.4f%%\n", spread->counts[band],
               100 * sizing_ratio(so_far, spread->total));
    }
}

static void print_types(const Sizing *sizing, uint64_t key_count) {
    printf("\n--- Types ---\n%-10s %12s %7s %9s %9s %12s\n", "Type", "Keys", "Share", "Size",
           "Mean size", "Mean length");
    for (size_t i = 0; i < sizing->type_count; i++) {
        const TypeTally *tally = &sizing->tallies[i];
        const Extent *memory = &tally->extents[GAUGE_MEMORY],
                     *length = &tally->extents[GAUGE_LENGTH];
        if (tally->key_count == 0) continue;
        printf("%-10s %12" PRIu64 " %6.2f%% ", tally->type.ptr, tally->key_count,
               100 * sizing_ratio(tally->key_count, key_count));
        print_bytes(memory->total);
        print_bytes(memory->total / tally->key_count);
        if (length->command)
            printf("%12.2f %s", sizing_ratio(length->total, tally->key_count), length->unit);
        putchar('\n');
    }
}

static void summarise(Survey *survey) {
    const KeyStats *stats = CONTAINER_OF(survey, KeyStats, sizing.survey);
    print_largest(&stats->largest);
    print_biggest_of_types(&stats->sizing, GAUGE_MEMORY, "Top size per type");
    print_biggest_of_types(&stats->sizing, GAUGE_LENGTH, "Top length per type");
    print_spread(&stats->memory, "Key sizes");
    print_spread(&stats->names, "Lengths of names");
    print_types(&stats->sizing, stats->memory.total);
}

bool key_stats_run(Session *session, const Options *options) {
    KeyStats stats = {.sizing = {{session, options, .summarise = summarise},
                                 .uses = {[GAUGE_LENGTH] = true, [GAUGE_MEMORY] = true},
                                 .note = note},
                      .largest = podium_create((size_t)options->top_count)};
    bool ok = sizing_run(&stats.sizing, "their sizes");
    podium_free(&stats.largest);
    return ok;
}
