/* A step takes one more round trip, for the OBJECT FREQ of all its keys. */
#include "tools/cli/hot_keys.h"

#include <inttypes.h>
#include <stdio.h>

#include "tools/cli/podium.h"
#include "tools/cli/print.h"
#include "tools/cli/scan.h"

enum { PLACES = 16 };

typedef struct {
    Survey survey;
    Podium podium;
} Chart;

static void rank(Chart *chart, Str key, int64_t counter) {
    if (!podium_offer(&chart->podium, key, (uint64_t)counter, NULL)) return;
    scan_print_stage(&chart->survey);
    fputs("Hot key ", stdout);
    scan_print_key(key);
    printf(" found so far with counter %" PRId64 "\n", counter);
}

static bool inspect(Survey *survey, const Str *keys, size_t count) {
    Session *session = survey->session;
    for (size_t i = 0; i < count; i++) SESSION_SEND(session, STR("OBJECT"), STR("FREQ"), keys[i]);
    for (size_t i = 0; i < count; i++) {
        const Response *reply = session_next(session);
        if (!reply) return print_loss(session);
        if (reply->type == RESPONSE_NULL) continue;
        if (!print_unless(RESPONSE_INTEGER, reply, session, "OBJECT FREQ")) return false;
        rank(CONTAINER_OF(survey, Chart, survey), keys[i], reply->integer);
    }
    return true;
}

static void summarise(Survey *survey) {
    const PodiumStep *places = CONTAINER_OF(survey, Chart, survey)->podium.steps;
    for (size_t i = 0; i < PLACES && places[i].score > 0; i++) {
        printf("hot key found with counter: %" PRIu64 "\tkeyname: ", places[i].score);
        scan_print_key(buf_str(&places[i].key));
        putchar('\n');
    }
}

bool hot_keys_run(Session *session, const Options *options) {
    Chart chart = {{session, options, .inspect = inspect, .summarise = summarise},
                   podium_create(PLACES)};
    bool ok = scan_survey(&chart.survey, "the most used");
    podium_free(&chart.podium);
    return ok;
}
