/* Scripts can make up codes without end. As in Redis, one too many ends the counting until the
 * statistics are reset, and a code of its own says so. */
#include "resp/error_stats.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/stats.h"

enum { MAX_CODES = 128, CODE_MAX_LEN = 31 };

typedef struct {
    char code[CODE_MAX_LEN + 1];
    uint64_t count;
} Tally;

static Tally tallies[MAX_CODES]; /* in the order of their codes */
static size_t tally_count;
static bool has_overflowed;

/* The first word, with `_` for each byte that would upset a reader of INFO. */
static Tally tally_for(Str text) {
    const char *space = memchr(text.ptr, ' ', MIN(text.len, CODE_MAX_LEN + 1));
    Str code = space ? str_head(text, (size_t)(space - text.ptr)) : STR("ERR");
    Tally tally = {.count = 1};
    for (size_t i = 0; i < code.len; i++) {
        char byte = code.ptr[i];
        tally.code[i] = (char)(strchr("#:\r\n", byte) ? '_' : byte);
    }
    return tally;
}

static COLD void overflow(void) {
    log_warning("Errors have had over %d different codes, so INFO errorstats stops counting them "
                "until CONFIG RESETSTAT",
                MAX_CODES);
    has_overflowed = true;
    tallies[0] = (Tally){"ERRORSTATS_DISABLED", 1};
    tally_count = 1;
}

void error_stats_count(Str text) {
    if (has_overflowed) return;
    Tally tally = tally_for(text);
    size_t at = 0;
    while (at < tally_count && strcmp(tallies[at].code, tally.code) < 0) at++;
    if (at < tally_count && strcmp(tallies[at].code, tally.code) == 0) {
        tallies[at].count++;
    } else if (tally_count == MAX_CODES) {
        overflow();
    } else {
        memmove(tallies + at + 1, tallies + at, (tally_count++ - at) * sizeof tally);
        tallies[at] = tally;
    }
}

static void write_tallies(Buf *out) {
    for (size_t i = 0; i < tally_count; i++)
        buf_printf(out, "errorstat_%s:count=%" PRIu64 "\r\n", tallies[i].code, tallies[i].count);
}

static void reset(void) {
    tally_count = 0;
    has_overflowed = false;
}

void error_stats_register(void) {
    static const Stat rows[] = {{"Errorstats", "errors", .lines = write_tallies, .reset = reset}};
    stats_register(rows, COUNT_OF(rows));
}
