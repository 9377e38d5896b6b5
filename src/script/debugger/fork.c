/* A child goes on to run commands, with the server's memory but none of its threads. What those
 * commands set going is harmless: replies to other clients and requests to cron jobs stay in
 * memory, since the loop never runs again, and jobs for helper threads are dropped. */
#include "script/debugger/fork.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/stats.h"
#include "base/worker.h"
#include "event/cron.h"
#include "event/latency.h"
#include "exec/traffic.h"

enum { MAX_CHILDREN = 8 };

typedef struct {
    pid_t pid;      /* 0 in a free place */
    Client *client; /* NULL once it is closed */
    Parking parking;
} Child;

static Child children[MAX_CHILDREN];
static pid_t server_pid;
static uint64_t fork_count, latest_fork_us;

/* ---- In the server ---- */

/* The socket is shut first, because the server's TLS state is stale and must say no goodbye. */
static void end_child(Parking *parking) {
    Child *child = CONTAINER_OF(parking, Child, parking);
    if (child->pid) kill(child->pid, SIGKILL);
    shutdown(child->client->connection.fd, SHUT_RDWR);
    child->client = NULL;
}

static void reap(Child *child, int options) {
    if (!child->pid || waitpid(child->pid, NULL, options) == 0) return;
    log_notice("The debugging session in process %d is over", (int)child->pid);
    child->pid = 0;
    if (child->client) client_close(child->client);
}

static JobResult reap_all(UNUSED Slice slice) {
    for (size_t i = 0; i < MAX_CHILDREN; i++) reap(&children[i], WNOHANG);
    return JOB_DONE;
}

void fork_stop(void) {
    for (Child *child = children; child < children + MAX_CHILDREN; child++) {
        if (child->client) client_close(child->client);
        reap(child, 0);
    }
}

void fork_register(void) {
    static CronJob job = {.run = reap_all, .period_ms = CRON_EVERY_TICK};
    static const Stat rows[] = {
        {"Stats", "latest_fork_usec", .counter = &latest_fork_us},
        {"Stats", "total_forks", .counter = &fork_count},
    };
    cron_register(&job);
    stats_register(rows, COUNT_OF(rows));
}

static Child *find_free_place(void) {
    reap_all(SLICE_ENDLESS);
    for (size_t i = 0; i < MAX_CHILDREN; i++)
        if (!children[i].pid) return &children[i];
    return NULL;
}

static void hand_over(Client *client, Child *child, pid_t pid) {
    log_notice("A debugging session begins in process %d", (int)pid);
    *child = (Child){pid, client, {.cancel = end_child}};
    client_park(client, &child->parking);
    traffic_remove(client);
    output_clear(&client->reply.output);
    client->reply.output.broken = true;
}

/* ---- In a child ---- */

/* The server's handlers would pass a signal on to the server. Writing to the server's log takes
 * locks of the C library's, which a thread that is no more may hold. */
static void cut_ties(int kept_fd) {
    for (int fd = STDERR_FILENO + 1; fd < kept_fd; fd++) close(fd);
    closefrom(kept_fd + 1);
    signal(SIGTERM, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    log_set_level(LEVEL_NOTHING);
    worker_drop_all_jobs();
    effects_suspend(true);
}

bool fork_is_orphan(void) { return getppid() != server_pid; }

/* The server holds the socket too, so only shutting it tells the client at once. */
void fork_exit(Client *client) {
    int fd = dup(client->connection.fd);
    connection_close(&client->connection);
    shutdown(fd, SHUT_RDWR);
    _exit(EXIT_SUCCESS);
}

/* ---- In both ---- */

static ForkResult fail(Call *call, const char *cause) {
    reply_error(call->reply, "ERR Fork() failed: can't run EVAL in debugging mode: %s", cause);
    return FORK_FAILED;
}

ForkResult fork_for(Call *call) {
    Child *child = find_free_place();
    if (!child) return fail(call, "too many debugging sessions");
    server_pid = getpid();

    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int64_t began_us = clock_monotonic_us();
    pid_t pid = fork();
    int cause = errno;
    if (pid == 0) cut_ties(call->client->connection.fd);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);

    if (pid < 0) return fail(call, strerror(cause));
    if (pid == 0) return FORK_IN_CHILD;
    fork_count++;
    latest_fork_us = (uint64_t)(clock_monotonic_us() - began_us);
    latency_report("fork", (int64_t)latest_fork_us);
    hand_over(call->client, child, pid);
    return FORK_IN_SERVER;
}
