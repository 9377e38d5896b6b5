/* serverCron: the timer that drives every subsystem's periodic jobs. */
#include "server/server_cron.h"

#include <limits.h>

#include "base/log.h"
#include "base/stats.h"
#include "config/config.h"
#include "event/cron.h"
#include "event/news.h"
#include "exec/client.h"
#include "replication/replicas.h"
#include "store/store.h"

enum { MIN_HZ = 1, MAX_HZ = 500, CLIENTS_PER_TICK = 500, REPORT_PERIOD_MS = 5000 };

static int64_t configured_hz;
static bool dynamic_hz;
static uint64_t loop_count;

static uint64_t current_hz(void) {
    uint64_t hz = (uint64_t)configured_hz;
    while (dynamic_hz && hz < MAX_HZ && client_count() / hz > CLIENTS_PER_TICK) hz *= 2;
    return MIN(hz, MAX_HZ);
}

static int64_t server_cron(UNUSED Loop *loop, UNUSED void *context) {
    clock_advance();
    cron_tick();
    loop_count++;
    news_tell((News){NEWS_CRON, .number = (int)current_hz()});
    return (int64_t)(1000 / current_hz());
}

static JobResult report(UNUSED Slice slice) {
    size_t replica_count = 0;
    for (const Link *link = replicas_list()->first; link; link = link->next) replica_count++;
    log_debug("%zu clients connected (%zu replicas), %zu bytes in use", client_count(),
              replica_count, store_used_memory());
    return JOB_DONE;
}

/* Config files in use have values out of range, which Redis takes as the nearest in range. */
static bool clamp_hz(UNUSED Buf *error) {
    configured_hz = MIN(MAX(configured_hz, MIN_HZ), MAX_HZ);
    return true;
}

void server_cron_start(Loop *loop) {
    static CronJob report_job = {.run = report, .period_ms = REPORT_PERIOD_MS};
    clamp_hz(NULL);
    cron_register(&report_job);
    loop_add_timer(loop, 0, server_cron, NULL, NULL);
}

static const Setting settings[] = {
    {.name = "hz",
     .type = SETTING_INTEGER,
     .value = &configured_hz,
     .initial = "10",
     .max = INT_MAX,
     .apply = clamp_hz,
     .summary = "How many times a second periodic work is started. A value outside 1 to 500 "
                "becomes the nearer of those."},
    {.name = "dynamic-hz",
     .type = SETTING_BOOL,
     .value = &dynamic_hz,
     .initial = "yes",
     .summary = "Doubles hz, up to 500, until there are at most 500 clients for each tick "
                "in a second."},
};

static uint64_t base_hz(void) { return (uint64_t)configured_hz; }
static uint64_t loops(void) { return loop_count; }

static const Stat stats[] = {
    {"Server", "hz", .gauge = current_hz},
    {"Server", "configured_hz", .gauge = base_hz},
    {"Server", "cron_loops", .gauge = loops},
};

void server_cron_register(void) {
    config_register(settings, COUNT_OF(settings));
    stats_register(stats, COUNT_OF(stats));
}
