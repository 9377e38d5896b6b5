/* The progress of loading. */
#include "persist/progress.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/stats.h"
#include "event/news.h"

enum { PAUSE_PERIOD_US = 1000, LOG_PERIOD_US = 2 * 1000 * 1000, NEWS_PERIOD_BYTES = 2 * MIB };

static struct {
    bool is_loading, is_aside, is_abandoned;
    bool (*pause)(void);
    uint64_t total_bytes, loaded_bytes;
    int64_t started_s; /* Unix time */
    int64_t started_us, pause_due_us, log_due_us;
} load;

void progress_begin(uint64_t total_bytes, bool (*pause)(void)) {
    load.is_loading = true;
    load.is_aside = load.is_abandoned = false;
    load.pause = pause;
    load.total_bytes = total_bytes;
    load.loaded_bytes = 0;
    load.started_s = clock_wall_us() / 1000000;
    load.started_us = load.pause_due_us = clock_monotonic_us();
    load.log_due_us = load.started_us + LOG_PERIOD_US;
}

void progress_begin_aside(uint64_t total_bytes) {
    progress_begin(total_bytes, NULL);
    load.is_aside = true;
}

void progress_end(void) { load.is_loading = load.is_aside = false; }

bool progress_is_loading(void) { return load.is_loading; }

static double percent_loaded(void) {
    return load.total_bytes ? 100 * (double)load.loaded_bytes / (double)load.total_bytes : 0;
}

static double seconds_left(void) {
    if (load.loaded_bytes == 0 || load.total_bytes == 0) return 1;
    double spent_s = (double)(clock_monotonic_us() - load.started_us) / 1e6;
    return spent_s * (double)(load.total_bytes - load.loaded_bytes) / (double)load.loaded_bytes;
}

bool progress_advance(size_t bytes) {
    if (!load.is_loading) return true;
    bool is_news = load.loaded_bytes % NEWS_PERIOD_BYTES + bytes >= NEWS_PERIOD_BYTES;
    load.loaded_bytes += bytes;
    if (load.total_bytes) load.loaded_bytes = MIN(load.loaded_bytes, load.total_bytes);
    if (is_news && !load.is_aside) {
        int parts = load.total_bytes ? (int)(percent_loaded() * 10.24) : -1;
        news_tell((News){NEWS_LOAD_ADVANCED, .number = parts});
    }
    int64_t now_us = clock_monotonic_us();
    if (now_us >= load.log_due_us && load.total_bytes) {
        load.log_due_us = now_us + LOG_PERIOD_US;
        log_notice("Loaded %.0f%% of %" PRIu64 " bytes, with about %.0f s to go", percent_loaded(),
                   load.total_bytes, seconds_left());
    }
    if (load.pause && !load.is_abandoned && now_us >= load.pause_due_us) {
        load.is_abandoned = !load.pause();
        load.pause_due_us = clock_monotonic_us() + PAUSE_PERIOD_US;
    }
    return !load.is_abandoned;
}

static void write_progress(Buf *out) {
    buf_printf(out, "loading:%d\r\nasync_loading:%d\r\n", load.is_loading && !load.is_aside,
               load.is_aside);
    if (!load.is_loading) return;
    buf_printf(out,
               "loading_start_time:%" PRId64 "\r\nloading_total_bytes:%" PRIu64 "\r\n"
               "loading_loaded_bytes:%" PRIu64 "\r\nloading_loaded_perc:%.2f\r\n"
               "loading_eta_seconds:%.0f\r\n",
               load.started_s, load.total_bytes, load.loaded_bytes, percent_loaded(),
               seconds_left());
}

void progress_register(void) {
    static const Stat stats[] = {{"Persistence", "loading", .lines = write_progress}};
    stats_register(stats, COUNT_OF(stats));
}
