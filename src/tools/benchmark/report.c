/* A latency is given as the top of its bucket, so "<=" is always true. */
#include "tools/benchmark/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "tools/benchmark/team.h"

/* The cumulative distribution has fine steps at first, and then coarse ones. */
enum { FINE_STEP_US = 100, FINE_STEPS_END_US = 2000, COARSE_STEP_US = 1000 };

/* A walk up the buckets. */
typedef struct {
    const Outcome *outcome;
    size_t next;
    uint64_t count;  /* in the buckets before `next` */
    uint64_t top_us; /* of the last of them */
} Climb;

static uint64_t top_of(const Outcome *outcome, size_t bucket) {
    return MIN(histogram_bucket_top(bucket, FINE_STEP_BITS), outcome->most_us);
}

static void climb_one(Climb *climb) {
    climb->top_us = top_of(climb->outcome, climb->next);
    climb->count += climb->outcome->latencies.counts[climb->next++];
}

static void climb_to_percent(Climb *climb, double percent) {
    uint64_t total = climb->outcome->answered;
    uint64_t rank = MIN((uint64_t)ceil((double)total * percent / 100), total);
    while (climb->count < MAX(rank, 1)) climb_one(climb);
}

static double ms(uint64_t us) { return (double)us / 1000; }

static double percentile_ms(const Outcome *outcome, double percent) {
    Climb climb = {.outcome = outcome};
    climb_to_percent(&climb, percent);
    return ms(climb.top_us);
}

static double percent_climbed(const Climb *climb) {
    return (double)climb->count * 100 / (double)climb->outcome->answered;
}

static void print_step(const Plan *plan, double percent, uint64_t us, uint64_t count) {
    printf("%.3f%% <= %.*f milliseconds (cumulative count %" PRIu64 ")\n", percent,
           (int)plan->precision, ms(us), count);
}

/* Each step goes half of the way that is left. */
static void print_by_percentile(const Plan *plan, const Outcome *outcome) {
    puts("\nLatency by percentile distribution:");
    Climb climb = {.outcome = outcome};
    for (int halvings = 0; climb.count < outcome->answered; halvings++) {
        double percent = 100 - ldexp(100, -halvings);
        uint64_t before = climb.count;
        climb_to_percent(&climb, percent);
        if (climb.count > before) print_step(plan, percent, climb.top_us, climb.count);
    }
    print_step(plan, 100, climb.top_us, climb.count);
}

static uint64_t step_above(uint64_t us) {
    uint64_t step = us <= FINE_STEPS_END_US ? FINE_STEP_US : COARSE_STEP_US;
    return MAX((us + step - 1) / step, 1) * step;
}

static void print_by_latency(const Plan *plan, const Outcome *outcome) {
    puts("\nCumulative distribution of latencies:");
    for (Climb climb = {.outcome = outcome}; climb.count < outcome->answered;) {
        for (uint64_t before = climb.count; climb.count == before;) climb_one(&climb);
        uint64_t limit_us = step_above(climb.top_us);
        while (climb.count < outcome->answered && top_of(outcome, climb.next) <= limit_us)
            climb_one(&climb);
        print_step(plan, percent_climbed(&climb), limit_us, climb.count);
    }
}

static void print_servers(const Plan *plan, const Servers *servers) {
    if (plan->is_cluster) printf("  cluster mode: yes (%zu masters)\n", servers->count);
    for (size_t i = 0; i < servers->count; i++) {
        const Server *server = servers->items[i];
        if (!server->tells) continue;
        if (plan->is_cluster)
            printf("  node [%zu] configuration:\n    save: %s\n    appendonly: %s\n", i,
                   server->save.len ? server->save.ptr : "NONE", server->appendonly.ptr);
        else
            printf("  host configuration \"save\": %s\n  host configuration \"appendonly\": %s\n",
                   server->save.ptr, server->appendonly.ptr);
    }
    size_t threads = team_size(plan, servers);
    if (plan->threads || threads > 1) printf("  multi-thread: yes\n  threads: %zu\n", threads);
    else puts("  multi-thread: no");
}

static double seconds_of(const Outcome *outcome) {
    return (double)MAX(outcome->elapsed_us, 1) / 1e6;
}

static double rate_of(const Outcome *outcome) {
    return (double)outcome->answered / seconds_of(outcome);
}

/* Prints the mean, the least, three percentiles and the most. */
static void print_latencies(const Outcome *outcome, const char *before, int width,
                            const char *after) {
    double figures[] = {ms(outcome->total_us) / (double)outcome->answered,
                        ms(outcome->least_us),
                        percentile_ms(outcome, 50),
                        percentile_ms(outcome, 95),
                        percentile_ms(outcome, 99),
                        ms(outcome->most_us)};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        printf("%s%*.3f%s", before, width, figures[i], after);
    putchar('\n');
}

static void print_full(const Plan *plan, const Servers *servers, const Trial *trial,
                       const Outcome *outcome) {
    printf("====== %.*s ======\n", STR_ARG(buf_str(&trial->title)));
    printf("  %" PRIu64 " requests completed in %.2f seconds\n", outcome->answered,
           seconds_of(outcome));
    printf("  %" PRId64 " parallel clients\n  %zu bytes payload\n  keep alive: %" PRId64 "\n",
           plan->clients, trial->payload_bytes, plan->keeps_alive);
    print_servers(plan, servers);
    print_by_percentile(plan, outcome);
    print_by_latency(plan, outcome);
    printf("\nSummary:\n  throughput summary: %.2f requests per second\n", rate_of(outcome));
    printf("  latency summary (msec):\n    %9s %9s %9s %9s %9s %9s\n   ", "avg", "min", "p50",
           "p95", "p99", "max");
    print_latencies(outcome, " ", 9, "");
}

static void print_row(Str title, const Outcome *outcome) {
    putchar('"');
    for (size_t i = 0; i < title.len; i++) {
        if (title.ptr[i] == '"') putchar('"');
        putchar(title.ptr[i]);
    }
    printf("\",\"%.2f\"", rate_of(outcome));
    print_latencies(outcome, ",\"", 0, "\"");
}

void report_trial(const Plan *plan, const Servers *servers, const Trial *trial,
                  const Outcome *outcome) {
    Str title = buf_str(&trial->title);
    if (plan->is_csv) print_row(title, outcome);
    else if (!plan->is_quiet) print_full(plan, servers, trial, outcome);
    else
        printf("%.*s: %.2f requests per second, p50=%.3f msec\n", STR_ARG(title), rate_of(outcome),
               percentile_ms(outcome, 50));
}

void report_heading(const Plan *plan, const Servers *servers) {
    if (plan->is_csv) {
        puts("\"test\",\"rps\",\"avg_latency_ms\",\"min_latency_ms\",\"p50_latency_ms\","
             "\"p95_latency_ms\",\"p99_latency_ms\",\"max_latency_ms\"");
    } else if (plan->is_cluster) {
        printf("Cluster has %zu master nodes:\n\n", servers->count);
        for (size_t i = 0; i < servers->count; i++)
            printf("Master %zu: %s %s\n", i, servers->items[i]->id.ptr,
                   servers->items[i]->name.ptr);
        putchar('\n');
    }
}
