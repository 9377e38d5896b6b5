/* A server's latency is the time of a PING, a hundred of which are sent a second. */
#include "tools/cli/latency.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/fields.h"
#include "tools/cli/print.h"

enum { PAUSE_MS = 10, USUAL_PERIOD_MS = 1000, HISTORY_PERIOD_MS = 15000 };

bool latency_is_endless(const Options *options) {
    return options->mode == MODE_LATENCY_HISTORY || options->mode == MODE_LATENCY_SPECTRUM ||
           (options->mode == MODE_LATENCY && options->style.format == FORMAT_TERMINAL);
}

/* Pauses, and then times a PING. An error such as LOADING or BUSY passes, and is timed too. */
static bool sample(Session *session, int64_t *took_us) {
    if (!tool_sleep(PAUSE_MS)) return false;
    int64_t sent_us = clock_monotonic_us();
    const Response *reply = SESSION_CALL(session, STR("PING"));
    *took_us = clock_monotonic_us() - sent_us;
    Str rest = reply ? reply->text : STR(""), code = field_take(&rest, ' ');
    if (reply && !str_is(code, "NOAUTH") && !str_is(code, "NOPERM")) return true;
    return print_unless(RESPONSE_STATUS, reply, session, "PING");
}

/* ---- Figures ---- */

typedef struct {
    int64_t began_us, least_us, most_us, total_us, count;
} Period;

static Period period_begin(void) { return (Period){clock_monotonic_us(), .least_us = INT64_MAX}; }

/* For scripts, the least and the most are whole milliseconds, as redis-cli has them. */
static void print_period(const Period *period, Format format) {
    double least = (double)period->least_us / 1e3, most = (double)period->most_us / 1e3;
    double mean = (double)period->total_us / 1e3 / (double)period->count;
    if (format == FORMAT_TERMINAL)
        printf("\r\033[Kmin: %.2f, max: %.2f, avg: %.2f (%" PRId64 " samples)", least, most, mean,
               period->count);
    else
        printf(format == FORMAT_RAW   ? "%.0f %.0f %.2f %" PRId64 "\n"
               : format == FORMAT_CSV ? "%.0f,%.0f,%.2f,%" PRId64 "\n"
                                      : "{\"min\": %.0f, \"max\": %.0f, \"avg\": %.2f, "
                                        "\"count\": %" PRId64 "}\n",
               floor(least), ceil(most), mean, period->count);
}

bool latency_run(Session *session, const Options *options) {
    bool is_history = options->mode == MODE_LATENCY_HISTORY;
    bool is_endless = latency_is_endless(options);
    int64_t period_ms =
        options_interval_ms(options, is_history ? HISTORY_PERIOD_MS : USUAL_PERIOD_MS);
    Period period = period_begin();
    for (int64_t took_us; print_flush() && sample(session, &took_us);) {
        period.least_us = MIN(period.least_us, took_us);
        period.most_us = MAX(period.most_us, took_us);
        period.total_us += took_us;
        period.count++;
        int64_t age_us = clock_monotonic_us() - period.began_us;
        bool is_over = age_us >= period_ms * 1000;
        if (is_endless || is_over) print_period(&period, options->style.format);
        if (is_over && !is_endless) return true;
        if (is_over && is_history) {
            printf(" -- %.2f seconds range\n", (double)age_us / 1e6);
            period = period_begin();
        }
    }
    return false;
}

/* ---- The spectrum ---- */

/* Column n has the samples below 2^n of the first column's limit, and the last has all the rest. */
enum { COLUMNS = 16, FIRST_LIMIT_US = 32, COLUMN_WIDTH = 5, ROWS_PER_HEADING = 20 };

static size_t column_of(int64_t took_us) {
    size_t column = 0;
    while (column < COLUMNS - 1 && took_us >= (int64_t)FIRST_LIMIT_US << column) column++;
    return column;
}

static void print_spectrum_heading(void) {
    puts("Percent of samples, by the milliseconds that they were under:");
    for (size_t column = 0; column < COLUMNS - 1; column++) {
        double limit_ms = (double)((int64_t)FIRST_LIMIT_US << column) / 1e3;
        printf("%*.*f", COLUMN_WIDTH, limit_ms < 1 ? 2 : 0, limit_ms);
    }
    printf("%*s\n", COLUMN_WIDTH, "more");
}

/* A single sample shows as 1%, and never as nothing. The colours are the xterm palette's. */
static void print_spectrum_row(const int64_t counts[COLUMNS], int64_t total, bool has_colours) {
    static const int heat[] = {250, 229, 227, 220, 214, 208, 202, 196};
    for (size_t column = 0; column < COLUMNS; column++) {
        int64_t percent = (100 * counts[column] + total - 1) / total;
        if (percent == 0) printf("%*s", COLUMN_WIDTH, ".");
        else if (!has_colours) printf("%*" PRId64, COLUMN_WIDTH, percent);
        else
            printf("\033[30;48;5;%dm%*" PRId64 "\033[0m",
                   heat[(percent - 1) * COUNT_OF(heat) / 100], COLUMN_WIDTH, percent);
    }
    putchar('\n');
}

bool latency_run_spectrum(Session *session, const Options *options) {
    for (uint64_t row = 0; print_flush(); row++) {
        int64_t counts[COLUMNS] = {0}, total = 0, took_us;
        int64_t end_us =
            clock_monotonic_us() + options_interval_ms(options, USUAL_PERIOD_MS) * 1000;
        do {
            if (!sample(session, &took_us)) return false;
            counts[column_of(took_us)]++;
            total++;
        } while (clock_monotonic_us() < end_us);
        if (row % ROWS_PER_HEADING == 0) print_spectrum_heading();
        print_spectrum_row(counts, total, options->style.format == FORMAT_TERMINAL);
    }
    return false;
}

/* ---- This machine ---- */

/* It only reads the clock, so any gap between two readings is time that the system has taken. */
bool latency_run_intrinsic(const Options *options) {
    tool_catch_interrupt(true);
    int64_t began_us = clock_monotonic_us(), now_us = began_us, worst_us = 0, runs = 0;
    int64_t end_us = began_us + (int64_t)(options->intrinsic_seconds * 1e6);
    do {
        int64_t before_us = now_us;
        now_us = clock_monotonic_us();
        runs++;
        if (now_us - before_us <= worst_us) continue;
        worst_us = now_us - before_us;
        printf("Max latency so far: %" PRId64 " microseconds.\n", worst_us);
        if (!print_flush()) return false;
        now_us = clock_monotonic_us();
    } while (now_us <= end_us && !tool_is_interrupted());

    double mean_us = (double)MAX(now_us - began_us, 1) / (double)runs;
    printf("\n%" PRId64 " total runs (avg latency: %.4f microseconds / %.2f nanoseconds per run).\n"
           "Worst run took %.0fx longer than the average latency.\n",
           runs, mean_us, mean_us * 1e3, (double)worst_us / mean_us);
    return true;
}
