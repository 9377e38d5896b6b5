/* The requests to stop. A request first lets the replicas catch up, and then only ends the loop.
 * The final files are written after that. So they hold whatever other clients did in the rest of
 * that pass, and nothing can follow them. */
#include "server/shutdown.h"

#include <inttypes.h>
#include <signal.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/stats.h"
#include "config/grammar.h"
#include "config/value.h"
#include "exec/checks.h"
#include "exec/client.h"
#include "persist/dump.h"
#include "replication/drain.h"
#include "script/run.h"
#include "sentinel/role.h"
#include "server/daemon.h"
#include "server/persistence.h"

typedef enum { SAVE = 1, NOSAVE = 2, NOW = 4, FORCE = 8, ABORT = 16 } Option;

typedef struct {
    unsigned options;
    Client *client; /* NULL for a signal, or once it has gone */
    Parking parking;
    Link link;
} Request;

static Loop *event_loop;
static Chain requests;
static bool is_due; /* the loop has been told to end */
static Buf sigint_words, sigterm_words;
static int64_t timeout_seconds;

/* Returns 0 for any other word. */
static Option option_named(Str word) {
    static const char *const names[] = {"save", "nosave", "now", "force", "abort"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (str_is(word, names[i])) return 1U << i;
    return 0;
}

static unsigned options_among(const Str *words, size_t count) {
    unsigned options = 0;
    for (size_t i = 0; i < count; i++) options |= option_named(words[i]);
    return options;
}

static bool contradict(unsigned options) { return options & SAVE && options & NOSAVE; }

/* ---- Waiting for replicas ---- */

static void end_loop(void) {
    is_due = true;
    loop_stop(event_loop);
}

static void review_replicas(void);
static Drain drain = {.pause.reason = "shutdown_in_progress", .review = review_replicas};
static int64_t drain_end_ms;

static bool is_waiting(void) { return requests.first && !is_due; }

static void review_replicas(void) {
    if (is_due || !(drain.is_late || drain_is_complete())) return;
    CHAIN_EACH (Replica, replica, replicas_list(), listed)
        if (!drain_is_complete_for(replica))
            log_warning("Replica %s:%d has not caught up: it has yet to confirm %" PRId64 " bytes",
                        replica->host, replica->port, drain_shortfall(replica));
    end_loop();
}

static void wait_for_replicas(void) {
    if (is_due || drain_is_on(&drain)) return;
    log_notice("Writes are paused until the replicas have caught up");
    drain_end_ms = clock_steady_ms() + timeout_seconds * 1000;
    drain_begin(&drain, timeout_seconds * 1000);
}

static void write_time_left(Buf *out) {
    if (is_waiting())
        buf_printf(out, "shutdown_in_milliseconds:%" PRId64 "\r\n",
                   MAX(drain_end_ms - clock_steady_ms(), 0));
}

/* ---- Requests ---- */

static void forget_client(Parking *parking) {
    CONTAINER_OF(parking, Request, parking)->client = NULL;
}

/* A script that is cut short after a write leaves data that nothing may keep, or go on with. */
static void stop_busy_script(unsigned options) {
    if (!run_make_way_for_exit(options & NOSAVE)) return;
    effects_abandon();
    CHAIN_EACH (Request, request, &requests, link) request->options = NOSAVE | FORCE;
    end_loop();
}

static void add_request(const char *cause, unsigned options, Client *client) {
    log_warning("Received %s, shutting down", cause);
    Request *request = mem_alloc(sizeof *request);
    *request = (Request){options, client, .parking.cancel = forget_client};
    chain_append(&requests, &request->link);
    if (client) client_park(client, &request->parking);
    stop_busy_script(options);
    bool may_wait =
        timeout_seconds && !(options & NOW) && !(checks_conditions() & CONDITION_LOADING);
    if (may_wait && replicas_list()->first) wait_for_replicas();
    else end_loop();
}

static void refuse_requests(void) {
    CHAIN_EACH (Request, request, &requests, link) {
        if (request->client) {
            client_resume(request->client);
            reply_error(client_reply(request->client),
                        "ERR Errors trying to SHUTDOWN. Check logs.");
        }
        mem_free(request);
    }
    requests = (Chain){0};
    is_due = false;
    drain_end(&drain);
}

bool shutdown_is_requested(void) { return is_due; }

static bool secure_data(unsigned options) {
    if (sentinel_role_is_taken()) return true;
    if (persistence_secure(options & SAVE || (dump_has_rules() && !(options & NOSAVE))))
        return true;
    if (options & FORCE) log_warning("Exiting all the same, as FORCE asks");
    else
        log_warning("Errors trying to shut down: the data is not all saved, so the server goes on. "
                    "Mend the cause above, or exit regardless with SHUTDOWN FORCE");
    return options & FORCE;
}

bool shutdown_grant(void) {
    CHAIN_EACH (Request, request, &requests, link)
        if (secure_data(request->options)) return true;
    refuse_requests();
    return false;
}

/* ---- Signals ---- */

static void on_signal(int number) {
    Line line = {0};
    unsigned options = 0;
    if (grammar_split_value(&line, buf_str(number == SIGINT ? &sigint_words : &sigterm_words)))
        options = options_among(line.words, line.count);
    grammar_free_line(&line);
    if (number == SIGINT && is_waiting()) options |= NOW; /* Ctrl-C again */
    add_request(number == SIGINT ? "SIGINT" : "SIGTERM", options, NULL);
}

bool shutdown_start(Loop *loop) {
    event_loop = loop;
    return daemon_watch_signals(loop, on_signal);
}

static bool check_signal_options(const Str *words, size_t count, Buf *error) {
    return !contradict(options_among(words, count)) ||
           value_refuse(error, "shutdown options SAVE and NOSAVE can't be used simultaneously");
}

static const char *const signal_options[] = {"default", "save", "nosave",   "now",
                                             "force",   "safe", "failover", NULL};

#define ON_SIGNAL(setting, words, signal)                                                          \
    {                                                                                              \
        .name = (setting), .type = SETTING_STRING, .value = &(words), .initial = "default",        \
        .flags = SETTING_WORDS, .choices = signal_options, .parse = check_signal_options,          \
        .summary = "The options of SHUTDOWN that " signal " stands for. Only save, nosave, now "   \
                   "and force change anything."                                                    \
    }

static const Setting settings[] = {
    ON_SIGNAL("shutdown-on-sigint", sigint_words, "SIGINT"),
    ON_SIGNAL("shutdown-on-sigterm", sigterm_words, "SIGTERM"),
    {"shutdown-timeout", .type = SETTING_INTEGER, .value = &timeout_seconds, .initial = "10",
     .max = INT32_MAX,
     .summary = "The most seconds that a shutdown waits for replicas to catch up."},
};

/* ---- The command ---- */

static bool parse_options(const Call *call, unsigned *options) {
    for (size_t i = 1; i < call->argc; i++)
        if (!option_named(call->argv[i])) return false;
    *options = options_among(call->argv + 1, call->argc - 1);
    return *options & ABORT ? *options == ABORT : !contradict(*options);
}

static void abort_shutdown(Call *call) {
    if (!is_waiting()) {
        reply_error(call->reply, "ERR No shutdown in progress.");
        return;
    }
    log_warning("The shutdown is called off by SHUTDOWN ABORT");
    refuse_requests();
    reply_ok(call->reply);
}

/* SHUTDOWN [NOSAVE | SAVE] [NOW] [FORCE] [ABORT]. Success has no reply: the connection closes. */
static void shutdown_command(Call *call) {
    unsigned options;
    if (!parse_options(call, &options)) call_syntax_error(call);
    else if (options & ABORT) abort_shutdown(call);
    else if (checks_busy_refusal() && !(options & NOSAVE))
        reply_error(call->reply, "%s", checks_busy_refusal());
    else add_request("SHUTDOWN", options, call->client);
}

static const CommandRow rows[] = {
    {"shutdown", shutdown_command, -1,
     CMD_ADMIN | CMD_NOSCRIPT | CMD_LOADING | CMD_STALE | CMD_NO_MULTI | CMD_ALLOW_BUSY, 0, "1.0.0",
     "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]",
     "Waits for replicas, syncs the log, saves if there are save rules, and stops the server. If "
     "the log or the save fails, only FORCE stops it.",
     NO_KEYS},
};

void shutdown_register(void) {
    static const Stat stats[] = {{"Server", "shutdown", .lines = write_time_left}};
    stats_register(stats, COUNT_OF(stats));
    config_register(settings, COUNT_OF(settings));
    command_register("server", rows, COUNT_OF(rows));
}
