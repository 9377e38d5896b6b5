/* Clients are dealt to the threads in turn. Each change in their number begins a new deal, and a
 * client from an earlier one comes back to the executor and is dealt again at its next request or
 * message. So it is the active clients that are spread evenly. A thread that is left with none is
 * parked: it sleeps in its poll, with no timer. */
#include "exec/threads.h"

#include <inttypes.h>

#include "base/cores.h"
#include "base/log.h"
#include "base/number.h"
#include "base/stats.h"
#include "config/config.h"
#include "config/value.h"
#include "event/cron.h"
#include "exec/admission.h"
#include "exec/preparse.h"
#include "exec/traffic.h"
#include "net/relay.h"
#include "net/staffing.h"

/* The setting counts the executor, as in Redis. */
enum { AUTO = 0, MAX_SETTING = RELAY_MAX_THREADS + 1 };
enum { CORES_LAST_MS = 10 * 1000 };

typedef struct {
    uint64_t ticks, polls, reads, writes, executor_ticks, threads_ticks;
} Reading;

static struct {
    Loop *loop;
    int64_t setting;
    int engaged, last_dealt;
    unsigned deal;
    Staffing staffing;
    Reading reading;
    int cores;
    int64_t cores_counted_ms;
} threads;

/* ---- Clients ---- */

static bool may_leave(const Client *client) {
    return !(client->mode & MODE_PRIMARY) && !client->input_ended &&
           !(client->halt & (HALT_CLOSING | HALT_CLOSED));
}

static NOINLINE void move(Client *client) {
    if (client->connection.relay) {
        relay_recall(client->connection.relay);
    } else if (threads.engaged == 0 || client->keeps_socket) {
        client->deal = threads.deal;
    } else if (may_leave(client) && traffic_watched(client) == LOOP_READABLE) {
        threads.last_dealt = threads.last_dealt % threads.engaged + 1;
        client->deal = threads.deal;
        traffic_lend(client, threads.last_dealt);
    }
}

void threads_place(Client *client) {
    if (UNLIKELY(client->deal != threads.deal)) move(client);
}

bool threads_claim_socket(Call *call) {
    Client *client = call->client;
    client->keeps_socket = true;
    if (!client->connection.relay) return true;
    relay_recall(client->connection.relay);
    client->halt |= HALT_MOVING;
    call->again = true;
    return false;
}

static void on_returned(Connection *connection, bool ok) {
    Client *client = CONTAINER_OF(connection, Client, connection);
    if (!ok) client_close(client);
    else if (client->halt & HALT_MOVING) traffic_wake(client, HALT_MOVING);
}

/* ---- Their number ---- */

static int descriptors_of(int count) { return count ? MAILBOX_FDS + count * IO_THREAD_FDS : 0; }

/* Sets errno on failure. */
static bool start_up_to(int count) {
    int started = relay_thread_count();
    if (count <= started) return true;
    errno = EMFILE;
    if (!admission_can_reserve(descriptors_of(count) - descriptors_of(started))) return false;
    while (relay_thread_count() < count && relay_add_thread()) continue;
    int cause = errno;
    admission_reserve(descriptors_of(relay_thread_count()) - descriptors_of(started));
    errno = cause;
    return relay_thread_count() == count;
}

static bool engage(int count) {
    if (!start_up_to(count)) return false;
    if (count == threads.engaged) return true;
    log_verbose("%d I/O threads are at work", count);
    threads.engaged = count;
    threads.deal++;
    return true;
}

static bool obey_setting(Buf *error) {
    threads.staffing = (Staffing){.threads = threads.engaged};
    if (threads.setting == AUTO || engage((int)threads.setting - 1)) return true;
    buf_printf(error, "Cannot start an I/O thread: %s", strerror(errno));
    return false;
}

static ThreadFigures sum_of_threads(void) {
    ThreadFigures sum = {0};
    for (int thread = 1; thread <= relay_thread_count(); thread++) {
        ThreadFigures figures = relay_figures(thread);
        sum.connections += figures.connections;
        sum.reads += figures.reads;
        sum.writes += figures.writes;
        sum.busy_ticks += figures.busy_ticks;
    }
    return sum;
}

static Reading take_reading(void) {
    LoopUsage usage = loop_usage(threads.loop);
    const ConnectionTotals *totals = connection_totals();
    return (Reading){clock_ticks(),  usage.polls,      totals->reads,
                     totals->writes, usage.busy_ticks, sum_of_threads().busy_ticks};
}

/* A container can be resized, and a process pinned, while it runs. */
static int usable_cores(void) {
    if (!threads.cores || clock_steady_ms() - threads.cores_counted_ms > CORES_LAST_MS) {
        threads.cores = cores_usable();
        threads.cores_counted_ms = clock_steady_ms();
    }
    return threads.cores;
}

static double ratio(uint64_t amount, uint64_t whole) {
    return (double)amount / (double)MAX(whole, 1);
}

/* CONFIG RESETSTAT may have come between. */
static uint64_t growth(uint64_t before, uint64_t after) { return after - MIN(before, after); }

static JobResult follow_load(UNUSED Slice slice) {
    Reading last = threads.reading, now = threads.reading = take_reading();
    if (threads.setting != AUTO) return JOB_DONE;
    uint64_t ticks = now.ticks - last.ticks;
    uint64_t calls = MAX(growth(last.reads, now.reads), growth(last.writes, now.writes));
    staffing_update(&threads.staffing,
                    (Workload){usable_cores(),
                               ratio(now.executor_ticks - last.executor_ticks, ticks),
                               ratio(now.threads_ticks - last.threads_ticks, ticks),
                               ratio(calls, now.polls - last.polls)});
    if (!engage(threads.staffing.threads)) threads.staffing.threads = threads.engaged;
    return JOB_DONE;
}

bool threads_start(Loop *loop) {
    static CronJob job = {.run = follow_load, .period_ms = STAFFING_PERIOD_MS};
    threads.loop = loop;
    threads.reading = take_reading();
    relay_start(loop, preparse, on_returned);
    cron_register(&job);
    Buf error = {0};
    bool ok = obey_setting(&error);
    if (!ok) log_warning("%s", buf_cstr(&error));
    buf_free(&error);
    return ok;
}

/* ---- The setting and the statistics ---- */

static bool parse_setting(const Str *words, UNUSED size_t count, Buf *error) {
    int64_t number = AUTO;
    if (!str_is(words[0], "auto") &&
        (!number_parse(words[0], &number) || number < 1 || number > MAX_SETTING))
        return value_refuse(error, "argument must be auto, or between 1 and 256 inclusive");
    threads.setting = number;
    return true;
}

static void format_setting(Buf *out) {
    if (threads.setting == AUTO) buf_append(out, STR("auto"));
    else buf_printf(out, "%" PRId64, threads.setting);
}

static void write_thread(Buf *out, int thread, ThreadFigures figures) {
    buf_printf(out, "io_thread_%d:clients=%" PRIu64 ",reads=%" PRIu64 ",writes=%" PRIu64 "\r\n",
               thread, figures.connections, figures.reads, figures.writes);
}

static void write_threads(Buf *out) {
    ThreadFigures sum = sum_of_threads();
    const ConnectionTotals *all = connection_totals();
    write_thread(out, 0,
                 (ThreadFigures){client_count() - sum.connections, all->reads - sum.reads,
                                 .writes = all->writes - sum.writes});
    for (int thread = 1; thread <= relay_thread_count(); thread++)
        write_thread(out, thread, relay_figures(thread));
}

static uint64_t are_active(void) { return threads.engaged > 0; }
static uint64_t engaged_count(void) { return (uint64_t)threads.engaged; }
static uint64_t threaded_reads(void) { return sum_of_threads().reads; }
static uint64_t threaded_writes(void) { return sum_of_threads().writes; }

void threads_register(void) {
    static const Setting settings[] = {
        {"io-threads", .type = SETTING_CUSTOM, .initial = "auto", .parse = parse_setting,
         .format = format_setting, .apply = obey_setting,
         .summary = "How many threads serve sockets, counting the one that executes commands. "
                    "With auto, more than that one work only while it is saturated and four "
                    "cores or more are usable."},
    };
    static const Stat stats[] = {
        {"Server", "io_threads_active", .gauge = are_active},
        {"Server", "io_threads_engaged", .gauge = engaged_count},
        {"Threads", "io_thread_0", .lines = write_threads, .reset = relay_reset_figures},
        {"Stats", "io_threaded_reads_processed", .gauge = threaded_reads},
        {"Stats", "io_threaded_writes_processed", .gauge = threaded_writes},
    };
    config_register(settings, COUNT_OF(settings));
    stats_register(stats, COUNT_OF(stats));
}
