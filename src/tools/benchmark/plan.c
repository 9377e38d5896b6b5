/* The benchmark's own flags come first, so that -n and -t are its and not the target's. */
#include "tools/benchmark/plan.h"

#include "base/random.h"
#include "tools/benchmark/suite.h"
#include "tools/benchmark/team.h"
#include "tools/benchmark/volley.h"
#include "tools/tool.h"

enum { USUAL_REQUESTS = 100000, MILLION = 1000000 };

static const char usage[] =
    "Usage: shrike benchmark [FLAG...] [COMMAND [ARGUMENT...]]\n"
    "\n"
    "Measures a server with the command, or else with the built-in tests, which write keys.\n";

static const char examples[] =
    "Examples:\n"
    "  shrike benchmark -q\n"
    "  shrike benchmark -t set,get -n 1000000 -r 100000 -P 16 --csv\n"
    "  shrike benchmark -r 10000 --duration 5 HSET user:__rand_int__ seen now\n";

static void add_flags(Plan *plan, Flags *flags) {
    const Flag what[] = {
        {"-t", "<tests>",
         "Only these, with commas between: ping_inline, ping_mbulk, set, get, incr, lpush, rpush, "
         "lpop, rpop, sadd, hset, spop, zadd, zpopmin, lrange_100, lrange_300, lrange_500, "
         "lrange_600, mset and xadd. ping and lrange name all of their kind.",
         .text = &plan->tests, .take = suite_check_names},
        {"-d", "<bytes>", "The size of the tests' values. The default is 3.",
         .integer = &plan->value_bytes, .max = GIB},
        {"-r", "<keys>",
         "Replaces each __rand_int__ with 12 digits, of a random number below this.",
         .integer = &plan->keyspace, .max = VOLLEY_MAX_KEYSPACE},
        {"--sequential",
         .help = "With -r, counts up from 0 instead, so that each key is written once.",
         .on = &plan->is_sequential},
        {"--seed", "<number>", "Repeats the random numbers of another run with this seed.",
         .integer = &plan->seed, .min = INT64_MIN, .max = INT64_MAX},
        {"-x", .help = "Takes the command's last argument from standard input.",
         .on = &plan->reads_last_argument},
        {"-I", .help = "Only opens the connections, and leaves them idle.", .on = &plan->idles},
    };
    const Flag how[] = {
        {"-n", "<requests>", "Ends each test after this many. The default is 100000.",
         .integer = &plan->requests, .min = 1},
        {"--duration", "<seconds>",
         "Ends each test after this long, or at -n if that is given and comes first.",
         .real = &plan->seconds, .max = MILLION},
        {"-l", .help = "Repeats the tests until Ctrl-C.", .on = &plan->loops},
        {"-c", "<clients>", "The number of connections. The default is 50.",
         .integer = &plan->clients, .min = 1, .max = MILLION},
        {"-P", "<depth>", "The requests that each sends at once. The default is 1.",
         .integer = &plan->depth, .min = 1, .max = MILLION},
        {"-k", "<0|1>", "With 0, connects anew after each reply or pipeline.",
         .integer = &plan->keeps_alive, .max = 1},
        {"--threads", "<count>",
         "Shares the connections among this many. The default is one for each server.",
         .integer = &plan->threads, .max = TEAM_MAX_THREADS},
        {"--cluster",
         .help = "Loads every primary of the server's cluster. Put {tag} in a command's keys.",
         .on = &plan->is_cluster},
        {"--enable-tracking", .help = "Sends CLIENT TRACKING ON first.", .on = &plan->tracks},
    };
    const Flag output[] = {
        {"-q", .help = "Prints one line for each test.", .on = &plan->is_quiet},
        {"--csv", .help = "Prints a row of CSV for each.", .on = &plan->is_csv},
        {.names = "-e"}, /* once asked to see errors, and is still in scripts */
        {"--precision", "<digits>",
         "The decimals of the milliseconds in the distributions. The default is 3.",
         .integer = &plan->precision, .max = 9},
    };
    flags_add(flags, "What to send", what, COUNT_OF(what));
    flags_add(flags, "How much", how, COUNT_OF(how));
    flags_add(flags, "Output", output, COUNT_OF(output));
    target_add_flags(&plan->target, flags);
}

static bool is_coherent(const Plan *plan) {
    if (plan->reads_last_argument && plan->command.count == 0)
        return tool_complain("-x takes a command to add its argument to");
    if (plan->is_sequential && plan->keyspace == 0) return tool_complain("--sequential takes -r");
    return true;
}

FlagsResult plan_read(Plan *plan, CommandLine line) {
    *plan = (Plan){.clients = 50,
                   .depth = 1,
                   .keeps_alive = true,
                   .value_bytes = 3,
                   .seed = (int64_t)random_next(),
                   .precision = 3};
    target_init(&plan->target);
    target_skip_auth_warning(&plan->target);
    Flags flags = {.usage = usage, .epilogue = examples};
    add_flags(plan, &flags);
    FlagsResult result = flags_parse(&flags, &line);
    flags_free(&flags);
    plan->command = line;
    if (!plan->requests) plan->requests = plan->seconds > 0 ? INT64_MAX : USUAL_REQUESTS;
    return result == FLAGS_READ && !is_coherent(plan) ? FLAGS_REFUSED : result;
}
