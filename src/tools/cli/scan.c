/* Each step's keys are copied, since a survey's own commands overwrite the reply. */
#include "tools/cli/scan.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "base/words.h"
#include "tools/cli/phrase.h"
#include "tools/cli/print.h"
#include "tools/progress.h"

enum { SURVEY_STEPS_PER_PAUSE = 100 };

/* A zeroed one is at the start. */
typedef struct {
    Buf cursor, bytes;
    Phrase keys;
} Scan;

static bool is_over(const Scan *scan) { return str_is(buf_str(&scan->cursor), "0"); }

static void scan_free(Scan *scan) {
    buf_free(&scan->cursor);
    buf_free(&scan->bytes);
    phrase_free(&scan->keys);
}

static void keep_page(Scan *scan, Str cursor, const Response *keys) {
    scan_free(scan);
    buf_append(&scan->cursor, cursor);
    for (size_t i = 1; i <= keys->count; i++) buf_append(&scan->bytes, keys[i].text);
    Str rest = buf_str(&scan->bytes);
    for (size_t i = 1; i <= keys->count; rest = str_skip(rest, keys[i++].text.len))
        phrase_add(&scan->keys, str_head(rest, keys[i].text.len));
}

static bool step(Scan *scan, Session *session, const Options *options) {
    char digits[NUMBER_MAX_LEN];
    Str argv[] = {
        STR("SCAN"),  scan->cursor.len > 0 ? buf_str(&scan->cursor) : str_from(options->cursor),
        STR("COUNT"), {digits, number_format(digits, options->scan_count)},
        STR("MATCH"), buf_str(&options->pattern)};
    const Response *page = session_call(session, argv, options->has_pattern ? 6 : 4);
    if (!print_unless(RESPONSE_ARRAY, page, session, "SCAN")) return false;
    if (page->count != 2 || page[1].text.len == 0)
        return tool_complain("SCAN failed: an unexpected reply");
    keep_page(scan, page[1].text, response_item(page, 1));
    return true;
}

/* ---- Listing ---- */

static void write_listed(Buf *line, void *count) {
    buf_printf(line, "%" PRIu64 " keys so far", *(uint64_t *)count);
}

static bool print_keys(const Phrase *keys, bool quotes) {
    Buf text = {0};
    for (size_t i = 0; i < keys->argc; i++) {
        (quotes ? words_quote_always : buf_append)(&text, keys->argv[i]);
        buf_append_char(&text, '\n');
    }
    if (text.len > 0) print_text(&text);
    return print_flush();
}

bool scan_list(Session *session, const Options *options) {
    Scan scan = {0};
    uint64_t count = 0;
    bool ok;
    progress_start(write_listed, &count);
    do {
        ok = step(&scan, session, options) &&
             print_keys(&scan.keys, options->style.format == FORMAT_TERMINAL);
        count += scan.keys.argc;
    } while (ok && !is_over(&scan) &&
             (options->interval_seconds == 0 || tool_sleep(options_interval_ms(options, 0))));
    progress_stop();
    scan_free(&scan);
    return ok;
}

/* ---- Surveying ---- */

static void write_surveyed(Buf *line, void *context) {
    const Survey *survey = context;
    if (!survey->options->has_pattern) {
        progress_write_bar(line, MIN(survey->seen_count, survey->total_count), survey->total_count);
        buf_append_char(line, ' ');
    }
    write_listed(line, &(uint64_t){survey->seen_count});
}

void scan_print_stage(const Survey *survey) {
    double share = (double)survey->seen_count / (double)MAX(survey->total_count, 1);
    progress_hide();
    printf("[%05.2f%%] ", 100 * MIN(share, 1));
}

void scan_print_key(Str key) {
    Buf text = {0};
    words_quote_always(&text, key);
    print_text(&text);
}

/* READONLY lets a cluster's replica answer. Any other server refuses it, which does no harm. */
static bool prepare(Survey *survey) {
    Session *session = survey->session;
    if (!SESSION_CALL(session, STR("READONLY"))) return print_loss(session);
    const Response *size = SESSION_CALL(session, STR("DBSIZE"));
    if (!print_unless(RESPONSE_INTEGER, size, session, "DBSIZE")) return false;
    survey->total_count = (uint64_t)size->integer;
    return true;
}

/* `resumption` is left as the cursor after the last step that is counted, if there is one. */
static bool go_through(Survey *survey, Scan *scan, Buf *resumption) {
    int64_t pause_ms = options_interval_ms(survey->options, 0);
    for (uint64_t steps = 0; !is_over(scan); steps++) {
        bool pauses = pause_ms > 0 && steps > 0 && steps % SURVEY_STEPS_PER_PAUSE == 0;
        if ((pauses && !tool_sleep(pause_ms)) || !step(scan, survey->session, survey->options) ||
            !survey->inspect(survey, scan->keys.argv, scan->keys.argc) || !print_flush())
            return false;
        survey->seen_count += scan->keys.argc;
        resumption->len = 0;
        format_harmless(resumption, buf_str(&scan->cursor));
    }
    return true;
}

bool scan_survey(Survey *survey, const char *subject) {
    if (!prepare(survey)) return false;
    printf("\n# Looking through all keys for %s. To go easier on the server,\n"
           "# -i 0.1 pauses for 0.1 s after every %d steps.\n\n",
           subject, SURVEY_STEPS_PER_PAUSE);
    Scan scan = {0};
    tool_catch_interrupt(true);
    progress_start(write_surveyed, survey);
    Buf resumption = {0};
    bool ok = go_through(survey, &scan, &resumption);
    progress_stop();
    if (!ok && resumption.len > 0)
        tool_complain("--cursor %s goes on from here", buf_cstr(&resumption));
    buf_free(&resumption);
    scan_free(&scan);
    if (!ok && !tool_is_interrupted()) return false;

    puts("\n-------- summary -------\n");
    if (!ok) scan_print_stage(survey);
    printf("Sampled %" PRIu64 " keys in the keyspace!\n", survey->seen_count);
    survey->summarise(survey);
    return ok;
}
