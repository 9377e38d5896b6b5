/* The order of things: read the flags, find the servers, and run and report each test. */
#include "tools/benchmark/benchmark.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/mem.h"
#include "tools/benchmark/report.h"
#include "tools/benchmark/team.h"
#include "tools/tool.h"

/* Returns whether to go on. A test that Ctrl-C has cut short is reported as far as it went. After
 * redirects, the next one starts from the cluster as it is then. */
static bool measure(const Plan *plan, Servers *servers, const Trial *trial) {
    Outcome *outcome = mem_zalloc(sizeof *outcome);
    bool ok = team_run(plan, servers, trial, outcome);
    if (ok && outcome->answered > 0) report_trial(plan, servers, trial, outcome);
    if (ok && outcome->redirected > 0) {
        tool_complain("requests redirected, and so not counted: %" PRIu64, outcome->redirected);
        servers_free(servers);
        ok = outcome->answered > 0 && servers_find(plan, servers);
    }
    mem_free(outcome);
    return ok && fflush(stdout) == 0;
}

static bool run_suite(const Plan *plan, Servers *servers) {
    bool ok = true;
    Trial trial;
    for (size_t cursor = 0;
         ok && !tool_is_interrupted() && suite_make_next(plan, &cursor, &trial);) {
        ok = measure(plan, servers, &trial);
        suite_free_trial(&trial);
    }
    if (ok && !plan->is_csv) putchar('\n');
    return ok;
}

static bool run_tests(const Plan *plan, Servers *servers, const Trial *custom) {
    report_heading(plan, servers);
    do {
        if (!(custom ? measure(plan, servers, custom) : run_suite(plan, servers))) return false;
    } while (plan->loops && !tool_is_interrupted());
    return plan->loops || !tool_is_interrupted() || tool_complain("interrupted");
}

static bool idle(const Plan *plan, const Servers *servers) {
    printf("Creating %" PRId64 " idle connections and waiting%s\n", plan->clients,
           plan->seconds > 0 ? "" : " forever (Ctrl+C when done)");
    fflush(stdout);
    return team_idle(plan, servers);
}

/* If this fails, the connection that is one too many says so. */
static void allow_many_connections(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static bool follow(Plan *plan) {
    Trial custom = {0};
    Servers servers = {0};
    bool is_custom = plan->command.count > 0;
    bool ok = target_prepare(&plan->target) && (!is_custom || suite_make_custom(plan, &custom)) &&
              servers_find(plan, &servers);
    if (ok) {
        allow_many_connections();
        tool_catch_interrupt(true);
        ok = plan->idles ? idle(plan, &servers)
                         : run_tests(plan, &servers, is_custom ? &custom : NULL);
    }
    servers_free(&servers);
    suite_free_trial(&custom);
    return ok;
}

int benchmark_main(int argc, char **argv) {
    tool_start("shrike benchmark");
    Plan plan;
    FlagsResult result = plan_read(&plan, (CommandLine){argc, argv});
    bool ok = result == FLAGS_READ ? follow(&plan) : result == FLAGS_ANSWERED;
    target_free(&plan.target);
    return tool_finish(ok);
}
