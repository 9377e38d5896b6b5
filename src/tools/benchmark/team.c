/* A test has two steps, each of which is a task for every driver: connecting, and loading. The
 * clock starts between them. */
#include "tools/benchmark/team.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/random.h"
#include "event/task.h"
#include "resp/request.h"
#include "tools/benchmark/driver.h"
#include "tools/progress.h"
#include "tools/tool.h"

#define MAX_VOLLEY_BYTES (UINT64_C(4) * GIB) /* of all threads together */

enum { TITLE_COLUMNS = 11 }; /* in the line of progress */
enum { GRACE_SECONDS = 5 };  /* after --duration, for the last replies */

typedef struct Team Team;

typedef struct {
    Worker worker;
    ConnectionTotals totals;
    Task task;
    Team *team;
    Driver *driver;
} __attribute__((aligned(CACHE_LINE))) Thread;

struct Team {
    Job job;
    Str title;
    Buf greeting;
    size_t thread_count, working_count;
    void (*step)(Driver *driver);
    struct {
        int64_t at_us;
        uint64_t answered, total_us;
    } shown;
};

static Thread threads[TEAM_MAX_THREADS];
static size_t made_thread_count;

size_t team_size(const Plan *plan, const Servers *servers) {
    size_t wanted = plan->threads ? (size_t)plan->threads : MIN(servers->count, TEAM_MAX_THREADS);
    return MIN(wanted, (size_t)plan->clients);
}

/* ---- Progress */

static double ratio(double dividend, double divisor) {
    return divisor > 0 ? dividend / divisor : 0;
}

static void write_progress(Buf *line, void *context) {
    Team *team = context;
    const Job *job = &team->job;
    if (team->step == driver_connect || job->request.len == 0) {
        buf_printf(line, "clients: %" PRIu64 " of %" PRId64, (uint64_t)job->connected,
                   job->plan->clients);
        return;
    }
    int64_t now_us = clock_monotonic_us();
    uint64_t answered = job->answered, total_us = job->total_us;
    double elapsed = (double)(now_us - job->start_us) / 1e6,
           recent = (double)(answered - team->shown.answered);
    double done = fmax(ratio((double)answered, (double)job->plan->requests),
                       ratio(elapsed, job->plan->seconds));
    buf_printf(line, "%.*s: %.0f%% rps=%.0f (overall: %.0f) avg_msec=%.3f (overall: %.3f)",
               STR_ARG(str_head(team->title, TITLE_COLUMNS)), floor(fmin(done, 1) * 100),
               ratio(recent, (double)(now_us - team->shown.at_us) / 1e6),
               ratio((double)answered, elapsed),
               ratio((double)(total_us - team->shown.total_us) / 1e3, recent),
               ratio((double)total_us / 1e3, (double)answered));
    team->shown.at_us = now_us;
    team->shown.answered = answered;
    team->shown.total_us = total_us;
}

/* ---- Steps */

static void work(Task *task) {
    Thread *thread = CONTAINER_OF(task, Thread, task);
    connection_count_apart(&thread->totals);
    thread->team->step(thread->driver);
}

static void end_work(Task *task) { CONTAINER_OF(task, Thread, task)->team->working_count--; }

static bool is_step_over(void *team) { return ((Team *)team)->working_count == 0; }

/* Returns false if the step was cut short, by Ctrl-C or the time limit. */
static bool take_step(Team *team, void (*step)(Driver *driver), double most_seconds) {
    team->step = step;
    team->working_count = team->thread_count;
    for (size_t i = 0; i < team->thread_count; i++)
        task_submit(&threads[i].worker, &threads[i].task);
    if (tool_wait(is_step_over, team, tool_timeout_ms(most_seconds))) return true;
    team->job.is_stopped = true;
    for (size_t i = 0; i < team->thread_count; i++) task_drain(&threads[i].worker);
    return false;
}

static void prepare_greeting(Team *team) {
    Job *job = &team->job;
    Output output = {0};
    job->step_count = target_write_greeting(&job->plan->target, &output, job->steps);
    if (job->plan->tracks) {
        REQUEST_WRITE(&output, STR("CLIENT"), STR("TRACKING"), STR("ON"));
        job->steps[job->step_count++] = "CLIENT TRACKING";
    }
    size_t len = output_size(&output);
    if (len > 0) output_take(&output, buf_reserve(&team->greeting, len), len);
    team->greeting.len = len;
    job->greeting = buf_str(&team->greeting);
}

/* Returns whether all the connections are open. */
static bool begin(Team *team) {
    const Plan *plan = team->job.plan;
    prepare_greeting(team);
    for (; made_thread_count < team->thread_count; made_thread_count++)
        threads[made_thread_count] =
            (Thread){WORKER_INITIALIZER, .task = {.work = work, .done = end_work}};
    for (size_t i = 0, first = 0; i < team->thread_count; i++) {
        size_t end = (size_t)plan->clients * (i + 1) / team->thread_count;
        threads[i].team = team;
        threads[i].driver = driver_create(&team->job, first, end - first);
        first = end;
    }
    progress_start(write_progress, team);
    if (!take_step(team, driver_connect, plan->target.connect_seconds) && !tool_is_interrupted())
        tool_complain("Could not open all %" PRId64 " connections in time", plan->clients);
    return !team->job.is_stopped;
}

/* Returns false if a driver has failed. */
static bool end(Team *team, Outcome *outcome) {
    progress_stop();
    bool ok = true;
    for (size_t i = 0; i < team->thread_count; i++) {
        Driver *driver = threads[i].driver;
        if (driver_failure(driver)) ok = tool_complain("%s", driver_failure(driver));
        if (outcome) outcome_merge(outcome, driver_outcome(driver));
        driver_destroy(driver);
    }
    buf_free(&team->greeting);
    return ok;
}

bool team_run(const Plan *plan, const Servers *servers, const Trial *trial, Outcome *outcome) {
    /* Each test has numbers of its own, or GET would ask for just the keys that SET has written. */
    static uint64_t tests_run;
    random_seed((uint64_t)plan->seed);
    uint64_t seed = random_next() * (2 * tests_run++ + 1);
    Team team = {{plan, servers, buf_str(&trial->request), .seed = seed},
                 buf_str(&trial->title),
                 .thread_count = team_size(plan, servers)};
    if (trial->request.len > MAX_VOLLEY_BYTES / (uint64_t)plan->depth / team.thread_count)
        return tool_complain(
            "the threads' pipelines would take over 4 GiB. Lower -P, -d or --threads");

    if (begin(&team)) {
        team.shown.at_us = team.job.start_us = clock_monotonic_us();
        team.job.end_us =
            plan->seconds > 0 ? team.job.start_us + (int64_t)(plan->seconds * 1e6) : INT64_MAX;
        double most_seconds = plan->seconds > 0 ? plan->seconds + GRACE_SECONDS : 0;
        if (!take_step(&team, driver_load, most_seconds) && !tool_is_interrupted())
            tool_complain("gave up on replies that were %d seconds overdue", GRACE_SECONDS);
    }
    return end(&team, outcome) && (!team.job.is_stopped || tool_is_interrupted());
}

bool team_idle(const Plan *plan, const Servers *servers) {
    Team team = {{.plan = plan, .servers = servers}, .thread_count = team_size(plan, servers)};
    bool has_begun = begin(&team);
    if (has_begun) take_step(&team, driver_load, plan->seconds);
    return end(&team, NULL) && (has_begun || tool_is_interrupted());
}
