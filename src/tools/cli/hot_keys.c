/* A step takes one more round trip, for the OBJECT FREQ of all its keys. */
#include "tools/cli/hot_keys.h"

#include <inttypes.h>
#include <stdio.h>

#include "tools/cli/print.h"
#include "tools/cli/scan.h"

enum { PLACES = 16 };

typedef struct {
    int64_t counter; /* 0 while the place is empty */
    Buf key;
} Place;

typedef struct {
    Survey survey;
    Place places[PLACES]; /* the hottest first */
} Chart;

static void rank(Chart *chart, Str key, int64_t counter) {
    Place *places = chart->places;
    size_t at = PLACES;
    while (at > 0 && places[at - 1].counter < counter) at--;
    if (at == PLACES) return;
    buf_free(&places[PLACES - 1].key);
    memmove(places + at + 1, places + at, (PLACES - at - 1) * sizeof *places);
    places[at] = (Place){.counter = counter};
    buf_append(&places[at].key, key);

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
    const Place *places = CONTAINER_OF(survey, Chart, survey)->places;
    for (size_t i = 0; i < PLACES && places[i].counter > 0; i++) {
        printf("hot key found with counter: %" PRId64 "\tkeyname: ", places[i].counter);
        scan_print_key(buf_str(&places[i].key));
        putchar('\n');
    }
}

bool hot_keys_run(Session *session, const Options *options) {
    Chart chart = {.survey = {session, options, .inspect = inspect, .summarise = summarise}};
    bool ok = scan_survey(&chart.survey, "the most used");
    for (size_t i = 0; i < PLACES; i++) buf_free(&chart.places[i].key);
    return ok;
}
