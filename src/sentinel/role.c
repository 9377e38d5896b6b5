/* The state machine's host in a real process, and the cron job that drives it. */
#include "sentinel/role.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/number.h"
#include "base/random.h"
#include "base/stats.h"
#include "config/registry.h"
#include "config/value.h"
#include "event/cron.h"
#include "exec/acl/acl.h"
#include "exec/identity.h"
#include "exec/pubsub/pubsub.h"
#include "net/tls_context.h"
#include "sentinel/commands.h"
#include "sentinel/events.h"
#include "sentinel/hooks.h"
#include "sentinel/machine.h"
#include "sentinel/names.h"
#include "sentinel/place.h"
#include "sentinel/services.h"
#include "sentinel/sockets.h"
#include "sentinel/state_file.h"
#include "sentinel/status.h"

enum { SIMULATED_CRASH_STATUS = 99 };

static Sentinel sentinel;
static bool is_running, is_doomed;

bool sentinel_role_is_taken(void) { return sentinel.host != NULL; }

/* ---- The host ---- */

static int64_t now_ms(UNUSED Sentinel *asker) {
    return SENTINEL_CLOCK_START_MS + clock_monotonic_us() / 1000;
}

static uint64_t draw(UNUSED Sentinel *asker, uint64_t bound) { return random_below(bound); }

static _Noreturn void crash(void) {
    log_warning("Sentinel CRASH because of SENTINEL simulate-failure");
    _exit(SIMULATED_CRASH_STATUS);
}

static void tell(UNUSED Sentinel *teller, const SentinelEvent *event) {
    if (!event->type) {
        log_at(event->level, "%s", event->text);
        return;
    }
    log_at(event->level, "%s %s", event->type, event->text);
    if (event->level != LEVEL_DEBUG) pubsub_publish(str_from(event->type), str_from(event->text));
    const Service *service = event->service;
    if (event->level == LEVEL_WARNING && service && service->notification_script.len > 0)
        hooks_schedule(
            (const char *[]){service->notification_script.ptr, event->type, event->text, NULL});

    unsigned failures = sentinel_simulated_failures();
    if (failures & CRASH_AFTER_ELECTION && strcmp(event->type, "+elected-leader") == 0) crash();
    if (failures & CRASH_AFTER_PROMOTION && strcmp(event->type, "+promoted-slave") == 0)
        is_doomed = true;
}

static void moved(const Service *service, bool is_leader, const Place *from, const Place *to) {
    if (service->reconfig_script.len == 0) return;
    char from_port[NUMBER_MAX_LEN + 1] = "", to_port[NUMBER_MAX_LEN + 1] = "";
    number_format(from_port, from->port);
    number_format(to_port, to->port);
    hooks_schedule((const char *[]){
        service->reconfig_script.ptr, service->name.ptr, is_leader ? "leader" : "observer", "start",
        place_shown(&sentinel, from), from_port, place_shown(&sentinel, to), to_port, NULL});
}

/* ---- Driving it ---- */

static void send_and_save(UNUSED Loop *loop, UNUSED void *context) {
    if (!is_running) return;
    if (is_doomed) {
        state_file_save_now();
        crash();
    }
    sockets_flush();
    state_file_tend();
}

static JobResult run_round(Slice slice) {
    sentinel_begin_round(&sentinel);
    while (sentinel_step(&sentinel)) {
        send_and_save(NULL, NULL);
        if (slice_is_over(slice) && sentinel.next_to_tend) return JOB_UNFINISHED;
    }
    return JOB_DONE;
}

static JobResult run_scripts(UNUSED Slice slice) {
    sentinel_wake(&sentinel);
    return hooks_tend(&sentinel) ? JOB_UNFINISHED : JOB_DONE;
}

static void write_info(Buf *out) {
    sentinel_wake(&sentinel);
    int64_t tilted_ms = sentinel.tilted_since_ms;
    buf_printf(out,
               "sentinel_masters:%zu\r\nsentinel_tilt:%d\r\n"
               "sentinel_tilt_since_seconds:%" PRId64 "\r\nsentinel_total_tilt:%" PRIu64 "\r\n"
               "sentinel_running_scripts:%zu\r\nsentinel_scripts_queue_length:%zu\r\n"
               "sentinel_simulate_failure_flags:%u\r\n",
               sentinel.service_count, tilted_ms != 0,
               tilted_ms ? sentinel_since(&sentinel, tilted_ms) / 1000 : -1, sentinel.tilt_count,
               hooks_running(), hooks_queued(), sentinel_simulated_failures());
    status_write_services(out, &sentinel);
}

/* ---- Start and stop ---- */

static const Setting *setting(const char *name) { return registry_find(str_from(name))->row; }

static void change_default(const char *name, Str value) {
    Buf error = {0};
    ASSERT(value_parse(setting(name), value, &error));
}

void sentinel_role_take(void) {
    static const SentinelHost host = {now_ms,          draw,          sockets_dial, sockets_send,
                                      sockets_hang_up, names_resolve, tell,         moved};
    static const Stat stat = {"Sentinel", "sentinel", .lines = write_info};
    sentinel_init(&sentinel, &host);
    log_set_role('X');
    identity_set_mode("sentinel");
    change_default("port", STR("26379"));
    change_default("protected-mode", STR("no"));
    state_file_register(&sentinel);
    sentinel_commands_register(&sentinel);
    stats_register(&stat, 1);
}

bool sentinel_role_check(Buf *error) {
    int64_t port = *(int64_t *)setting("port")->value;
    int64_t tls_port = *(int64_t *)setting("tls-port")->value;
    sentinel.own_port = tls_context_covers_replication() && tls_port ? tls_port : port;
    value_format(setting("requirepass"), &sentinel.own_pass);
    if (!sentinel.id.text[0]) random_secret_hex(sentinel.id.text, SENTINEL_ID_LEN);
    return state_file_check(error);
}

bool sentinel_role_start(Loop *loop) {
    static CronJob round_job = {.run = run_round, .period_ms = CRON_EVERY_TICK};
    static CronJob script_job = {.run = run_scripts, .period_ms = CRON_EVERY_TICK};
    sockets_start(loop);
    sentinel_changed(&sentinel);
    if (!state_file_save_now()) return false;
    log_notice("Sentinel ID is %s", sentinel.id.text);
    if (!*(bool *)setting("protected-mode")->value && !acl_default_has_password())
        log_warning("There is no password: whoever can reach this Sentinel can order a failover");
    SERVICE_EACH (service, &sentinel) service_announce_monitoring(service);
    cron_register(&round_job);
    cron_register(&script_job);
    loop_before_sleep(loop, send_and_save, NULL);
    is_running = true;
    return true;
}

void sentinel_role_stop(void) {
    if (is_running) state_file_save_now();
    is_running = false;
    state_file_stop();
    hooks_stop();
    names_forget_all();
    sentinel_free(&sentinel);
}
