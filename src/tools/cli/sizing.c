/* A step takes two more round trips: one for all its keys' types, and one for their sizes. */
#include "tools/cli/sizing.h"

#include "base/mem.h"
#include "base/number.h"
#include "tools/cli/print.h"

enum { MAX_TYPE_NAME_LEN = 64 };

typedef struct {
    const char *type, *command, *unit;
} Measure;

static const Measure measures[] = {
    {"string", "STRLEN", "bytes"}, {"list", "LLEN", "items"},    {"set", "SCARD", "members"},
    {"hash", "HLEN", "fields"},    {"zset", "ZCARD", "members"}, {"stream", "XLEN", "entries"},
};

/* NULL for a key that has gone, or if the server names more types than any has. */
static TypeTally *tally_of(Sizing *sizing, Str type) {
    Buf name = {0};
    format_harmless(&name, str_head(type, MAX_TYPE_NAME_LEN));
    TypeTally *tally = sizing->tallies, *end = tally + sizing->type_count;
    while (tally < end && !str_equal(buf_str(&tally->type), buf_str(&name))) tally++;
    if (tally < end || str_is(type, "none") || sizing->type_count == SIZING_MAX_TYPES) {
        buf_free(&name);
        return tally < end ? tally : NULL;
    }
    sizing->type_count++;
    *tally = (TypeTally){
        name,
        .extents = {
            [GAUGE_LENGTH] = {.unit = "?"}, [GAUGE_MEMORY] = {"MEMORY USAGE", .unit = "bytes"}}};
    buf_cstr(&tally->type);
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        if (str_is(type, measures[i].type))
            tally->extents[GAUGE_LENGTH] = (Extent){measures[i].command, .unit = measures[i].unit};
    return tally;
}

static bool learn_types(Sizing *sizing, const Str *keys, size_t count, TypeTally **tallies) {
    Session *session = sizing->survey.session;
    for (size_t i = 0; i < count; i++) SESSION_SEND(session, STR("TYPE"), keys[i]);
    for (size_t i = 0; i < count; i++) {
        const Response *reply = session_next(session);
        if (!print_unless(RESPONSE_STATUS, reply, session, "TYPE")) return false;
        tallies[i] = tally_of(sizing, reply->text);
    }
    return true;
}

/* NULL if that size is not asked for. */
static const char *command_for(const Sizing *sizing, const TypeTally *tally, Gauge gauge) {
    return sizing->uses[gauge] ? tally->extents[gauge].command : NULL;
}

static void ask_sizes(Sizing *sizing, const TypeTally *tally, Str key) {
    Session *session = sizing->survey.session;
    const char *length = command_for(sizing, tally, GAUGE_LENGTH);
    if (length) SESSION_SEND(session, str_from(length), key);
    if (!sizing->uses[GAUGE_MEMORY]) return;
    int64_t samples = sizing->survey.options->memory_samples;
    char digits[NUMBER_MAX_LEN];
    Str usage[] = {
        STR("MEMORY"), STR("USAGE"), key, STR("SAMPLES"), {digits, number_format(digits, samples)}};
    session_send(session, usage, samples < 0 ? 3 : 5);
}

/* A key that has gone or changed its type meanwhile has no size. */
static bool receive_size(Session *session, const char *command, uint64_t *size) {
    const Response *reply = session_next(session);
    if (!reply) return print_loss(session);
    bool has_changed = reply->type == RESPONSE_NULL ||
                       str_is(str_head(reply->text, strlen("WRONGTYPE")), "WRONGTYPE");
    if (!has_changed && !print_unless(RESPONSE_INTEGER, reply, session, command)) return false;
    *size = (uint64_t)reply->integer;
    return true;
}

static void extend(Extent *extent, Str key, uint64_t size) {
    extent->total += size;
    if (size <= extent->biggest) return;
    extent->biggest = size;
    extent->biggest_key.len = 0;
    buf_append(&extent->biggest_key, key);
}

static bool count_key(Sizing *sizing, TypeTally *tally, Str key) {
    uint64_t sizes[GAUGE_COUNT] = {0};
    for (Gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        const char *command = command_for(sizing, tally, gauge);
        if (command && !receive_size(sizing->survey.session, command, &sizes[gauge])) return false;
    }
    sizing->note(sizing, tally, key, sizes);
    sizing->name_bytes += key.len;
    tally->key_count++;
    for (Gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
        extend(&tally->extents[gauge], key, sizes[gauge]);
    return true;
}

static bool inspect(Survey *survey, const Str *keys, size_t count) {
    Sizing *sizing = CONTAINER_OF(survey, Sizing, survey);
    TypeTally **tallies = mem_resize_array(NULL, count + 1, sizeof(TypeTally *));
    bool ok = learn_types(sizing, keys, count, tallies);
    for (size_t i = 0; ok && i < count; i++)
        if (tallies[i]) ask_sizes(sizing, tallies[i], keys[i]);
    for (size_t i = 0; ok && i < count; i++)
        ok = !tallies[i] || count_key(sizing, tallies[i], keys[i]);
    mem_free(tallies);
    return ok;
}

bool sizing_run(Sizing *sizing, const char *subject) {
    sizing->survey.inspect = inspect;
    for (size_t i = 0; i < COUNT_OF(measures); i++) tally_of(sizing, str_from(measures[i].type));
    bool ok = scan_survey(&sizing->survey, subject);
    for (size_t i = 0; i < sizing->type_count; i++) {
        buf_free(&sizing->tallies[i].type);
        for (Gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
            buf_free(&sizing->tallies[i].extents[gauge].biggest_key);
    }
    return ok;
}
