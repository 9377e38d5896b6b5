/* A step takes two more round trips: one for all its keys' types, and one for their sizes. */
#include "tools/cli/big_keys.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/mem.h"
#include "base/number.h"
#include "tools/cli/print.h"
#include "tools/cli/scan.h"

enum { MAX_TYPES = 256, MAX_TYPE_NAME_LEN = 64 };

typedef struct {
    const char *type, *command, *unit;
} Measure;

static const Measure measures[] = {
    {"string", "STRLEN", "bytes"}, {"list", "LLEN", "items"},    {"set", "SCARD", "members"},
    {"hash", "HLEN", "fields"},    {"zset", "ZCARD", "members"}, {"stream", "XLEN", "entries"},
};

typedef struct {
    Buf type;
    const char *command, *unit; /* a module's type has no command for its length */
    uint64_t key_count, total_size, biggest_size;
    Buf biggest_key;
} Tally;

typedef struct {
    Survey survey;
    bool weighs_memory;
    uint64_t name_bytes;
    Tally tallies[MAX_TYPES];
    size_t type_count;
} Census;

/* NULL for a key that has gone, or if the server names more types than any has. */
static Tally *tally_of(Census *census, Str type) {
    Buf name = {0};
    format_harmless(&name, str_head(type, MAX_TYPE_NAME_LEN));
    Tally *tally = census->tallies, *end = tally + census->type_count;
    while (tally < end && !str_equal(buf_str(&tally->type), buf_str(&name))) tally++;
    if (tally < end || str_is(type, "none") || census->type_count == MAX_TYPES) {
        buf_free(&name);
        return tally < end ? tally : NULL;
    }
    census->type_count++;
    *tally = (Tally){.type = name, .unit = "?"};
    buf_cstr(&tally->type);
    for (size_t i = 0; i < COUNT_OF(measures); i++) {
        if (!str_is(type, measures[i].type)) continue;
        tally->command = measures[i].command;
        tally->unit = measures[i].unit;
    }
    if (census->weighs_memory) {
        tally->command = "MEMORY USAGE";
        tally->unit = "bytes";
    }
    return tally;
}

static bool learn_types(Census *census, const Str *keys, size_t count, Tally **tallies) {
    Session *session = census->survey.session;
    for (size_t i = 0; i < count; i++) SESSION_SEND(session, STR("TYPE"), keys[i]);
    for (size_t i = 0; i < count; i++) {
        const Response *reply = session_next(session);
        if (!print_unless(RESPONSE_STATUS, reply, session, "TYPE")) return false;
        tallies[i] = tally_of(census, reply->text);
    }
    return true;
}

static void ask_size(Census *census, const Tally *tally, Str key) {
    Session *session = census->survey.session;
    int64_t samples = census->survey.options->memory_samples;
    char digits[NUMBER_MAX_LEN];
    Str usage[] = {
        STR("MEMORY"), STR("USAGE"), key, STR("SAMPLES"), {digits, number_format(digits, samples)}};
    if (census->weighs_memory) session_send(session, usage, samples < 0 ? 3 : 5);
    else SESSION_SEND(session, str_from(tally->command), key);
}

/* A key that has gone or changed its type meanwhile has no size. */
static bool receive_size(Session *session, const Tally *tally, uint64_t *size) {
    const Response *reply = session_next(session);
    if (!reply) return print_loss(session);
    bool has_changed = reply->type == RESPONSE_NULL ||
                       str_is(str_head(reply->text, strlen("WRONGTYPE")), "WRONGTYPE");
    if (!has_changed && !print_unless(RESPONSE_INTEGER, reply, session, tally->command))
        return false;
    *size = (uint64_t)reply->integer;
    return true;
}

static void count_key(Census *census, Tally *tally, Str key, uint64_t size) {
    census->name_bytes += key.len;
    tally->key_count++;
    tally->total_size += size;
    if (size <= tally->biggest_size) return;
    tally->biggest_size = size;
    tally->biggest_key.len = 0;
    buf_append(&tally->biggest_key, key);
    scan_print_stage(&census->survey);
    printf("Biggest %-6s found so far ", tally->type.ptr);
    scan_print_key(key);
    printf(" with %" PRIu64 " %s\n", size, tally->unit);
}

static bool inspect(Survey *survey, const Str *keys, size_t count) {
    Census *census = CONTAINER_OF(survey, Census, survey);
    Tally **tallies = mem_resize_array(NULL, count + 1, sizeof(Tally *));
    bool ok = learn_types(census, keys, count, tallies);
    for (size_t i = 0; ok && i < count; i++)
        if (tallies[i] && tallies[i]->command) ask_size(census, tallies[i], keys[i]);
    for (size_t i = 0; ok && i < count; i++) {
        uint64_t size = 0;
        if (!tallies[i]) continue;
        ok = !tallies[i]->command || receive_size(survey->session, tallies[i], &size);
        if (ok) count_key(census, tallies[i], keys[i], size);
    }
    mem_free(tallies);
    return ok;
}

static double ratio(uint64_t amount, uint64_t count) {
    return count > 0 ? (double)amount / (double)count : 0;
}

static void summarise(Survey *survey) {
    const Census *census = CONTAINER_OF(survey, Census, survey);
    const Tally *end = census->tallies + census->type_count;
    printf("Total key length in bytes is %" PRIu64 " (avg len %.2f)\n\n", census->name_bytes,
           ratio(census->name_bytes, survey->seen_count));
    for (const Tally *tally = census->tallies; tally < end; tally++) {
        if (tally->biggest_size == 0) continue;
        printf("Biggest %6s found ", tally->type.ptr);
        scan_print_key(buf_str(&tally->biggest_key));
        printf(" has %" PRIu64 " %s\n", tally->biggest_size, tally->unit);
    }
    putchar('\n');
    for (const Tally *tally = census->tallies; tally < end; tally++)
        printf("%" PRIu64 " %ss with %" PRIu64 " %s (%05.2f%% of keys, avg size %.2f)\n",
               tally->key_count, tally->type.ptr, tally->total_size, tally->unit,
               100 * ratio(tally->key_count, survey->seen_count),
               ratio(tally->total_size, tally->key_count));
}

bool big_keys_run(Session *session, const Options *options) {
    Census census = {.survey = {session, options, .inspect = inspect, .summarise = summarise},
                     .weighs_memory = options->mode == MODE_MEMORY_KEYS};
    for (size_t i = 0; i < COUNT_OF(measures); i++) tally_of(&census, str_from(measures[i].type));
    bool ok = scan_survey(&census.survey, "the biggest of each type");
    for (size_t i = 0; i < census.type_count; i++) {
        buf_free(&census.tallies[i].type);
        buf_free(&census.tallies[i].biggest_key);
    }
    return ok;
}
