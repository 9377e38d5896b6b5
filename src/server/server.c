/* The server as a whole: wires the subsystems together, starts them, and stops them. */
#include "server/server.h"

#include <errno.h>
#include <stdio.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/version.h"
#include "cluster/cluster.h"
#include "cluster/migrate.h"
#include "cluster/migration.h"
#include "commands/commands.h"
#include "config/load.h"
#include "config/strays.h"
#include "event/cron.h"
#include "event/news.h"
#include "event/task.h"
#include "exec/acl/acl.h"
#include "exec/admission.h"
#include "exec/blocking.h"
#include "exec/client.h"
#include "exec/client_command.h"
#include "exec/client_list.h"
#include "exec/connection_commands.h"
#include "exec/introspection.h"
#include "exec/observe/monitor.h"
#include "exec/observe/slowlog.h"
#include "exec/observe/timing.h"
#include "exec/pause.h"
#include "exec/pubsub/commands.h"
#include "exec/pubsub/notify.h"
#include "exec/pubsub/pubsub.h"
#include "exec/threads.h"
#include "exec/tracking/commands.h"
#include "exec/tracking/tracking.h"
#include "exec/transaction.h"
#include "module/modules.h"
#include "net/listener.h"
#include "replication/replication.h"
#include "script/debugger/fork.h"
#include "script/eval.h"
#include "script/functions/function.h"
#include "sentinel/role.h"
#include "server/command_stats.h"
#include "server/config_command.h"
#include "server/crash.h"
#include "server/daemon.h"
#include "server/debug.h"
#include "server/hotkeys.h"
#include "server/http/http.h"
#include "server/info.h"
#include "server/latency_command.h"
#include "server/logging.h"
#include "server/lolwut.h"
#include "server/memory.h"
#include "server/memory_command.h"
#include "server/persistence.h"
#include "server/process.h"
#include "server/rates.h"
#include "server/server_cron.h"
#include "server/shutdown.h"
#include "store/store.h"

enum { FIRST_LOOP_CAPACITY = 128 }; /* admission then makes room for maxclients */

static Loop *loop;

/* The order here is the order of INFO's lines and of the manual's rows. */
void server_register(void) {
    commands_register();
    connection_commands_register();
    client_command_register();
    client_list_register();
    tracking_commands_register();
    transaction_register();
    blocking_register();
    pubsub_commands_register();

    process_register();
    listener_register();
    http_register();
    memory_register();
    client_register();
    admission_register();
    acl_register();
    store_register();
    persistence_register();
    pubsub_register();
    tracking_register();
    pause_register();
    notify_register();
    eval_register();
    function_register();
    replication_register();
    cluster_register();
    migrate_register();
    modules_register();
    rates_register();
    server_cron_register();
    daemon_register_settings();
    logging_register_settings();
    crash_register_settings();
    config_register_builtin();

    info_register();
    timing_register();
    command_stats_register();
    monitor_register();
    slowlog_register();
    hotkeys_register();
    latency_command_register();
    memory_command_register();
    lolwut_register();
    config_command_register();
    debug_register();
    introspection_register();
    shutdown_register();
}

static bool takes_modules(void) { return modules_are_awaited() && !sentinel_role_is_taken(); }

static bool configure(int argc, char **argv) {
    Buf error = {0};
    bool ok = config_load(argc, argv, &error) && logging_start() &&
              (takes_modules() || acl_start(&error)) &&
              (!sentinel_role_is_taken() || (strays_check(&error) && sentinel_role_check(&error)));
    if (error.len > 0) fprintf(stderr, "shrike: %s\n", buf_cstr(&error));
    buf_free(&error);
    return ok;
}

static bool start(void) {
    clock_advance();
    process_start();
    cron_init(loop);
    timing_adjust();
    client_start(loop);
    blocking_start(loop);
    migration_start(loop);
    http_start(loop);
    if (!task_start(loop)) {
        log_warning("Cannot listen for the helper threads: %s", strerror(errno));
        return false;
    }
    if (!shutdown_start(loop) || !admission_start(loop) || !threads_start(loop) ||
        !listener_start(loop, admission_accept, admission_must_wait))
        return false;
    if (sentinel_role_is_taken() ? !sentinel_role_start(loop)
                                 : !cluster_prepare(loop) || !persistence_prepare())
        return false;
    memory_start();
    rates_start(loop);
    server_cron_start(loop);
    mem_start_purging();
    store_start();
    return true;
}

/* Users' rules may name the commands of modules, so they wait for those. */
static bool start_modules(void) {
    bool has_put_off_users = takes_modules();
    if (!sentinel_role_is_taken() && !modules_start(loop)) return false;
    Buf error = {0};
    bool ok = !has_put_off_users || acl_start(&error);
    if (!ok) log_warning("Cannot make the users: %s", buf_cstr(&error));
    buf_free(&error);
    return ok;
}

/* Without timers, nothing expires, is evicted or is moved under the reader. */
static bool serve_while_loading(void) {
    loop_run_once(loop, LOOP_FILES | LOOP_HOOKS);
    loop_run_once(loop, LOOP_HOOKS); /* sends the replies */
    return !shutdown_is_requested();
}

static LoadResult load_data(void) {
    if (sentinel_role_is_taken()) return LOAD_DONE;
    LoadResult result = persistence_load(serve_while_loading);
    if (result != LOAD_DONE) return result;
    cluster_start();
    replication_start(loop);
    return LOAD_DONE;
}

static void serve(void) {
    daemon_ready();
    listener_log_ready();
    do loop_run(loop);
    while (!shutdown_grant());
}

/* Clients are closed last: one that waits for that after SHUTDOWN may start a new server at once,
 * and finds the port, the socket's path, the data files and the pid file free. */
static void stop(void) {
    if (sentinel_role_is_taken()) sentinel_role_stop();
    fork_stop();
    migration_stop();
    cluster_stop();
    replication_stop();
    persistence_stop();
    listener_stop();
    http_stop();
    daemon_stop();
    client_close_all();
}

bool server_run(int argc, char **argv) {
    if (!configure(argc, argv) || !daemon_start()) return false;
    crash_install();
    log_notice("Shrike %s is starting, with the behaviour of Redis %s", SHRIKE_VERSION,
               REDIS_VERSION);
    config_log_warnings();

    loop = loop_create(FIRST_LOOP_CAPACITY);
    if (!loop) {
        log_warning("Cannot create the event loop: %s", strerror(errno));
        return false;
    }
    bool started = start();
    LoadResult load = started && start_modules() ? load_data() : LOAD_FAILED;
    if (load == LOAD_DONE) serve();
    if (load != LOAD_FAILED) news_tell((News){.kind = NEWS_SHUTDOWN});
    stop();
    if (started) store_stop();
    loop_destroy(loop);
    if (load != LOAD_FAILED) log_notice("Shrike has stopped");
    return load != LOAD_FAILED;
}
