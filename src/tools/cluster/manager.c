/* The command line of `shrike cli --cluster`. */
#include "tools/cluster/manager.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"
#include "tools/cluster/request.h"

enum { CONNECT_SECONDS = 10, TIMEOUT_MS = 60000, KEYS_AT_ONCE = 100, THRESHOLD_PERCENT = 2 };
enum { ANY_NUMBER = INT32_MAX };

typedef struct {
    const char *name;
    bool (*run)(Fleet *fleet, const Request *request);
    bool loads; /* its first word is the address of any node, by which the rest are found */
    size_t fewest_words, most_words; /* besides that */
} Action;

static const Action actions[] = {
    {"create", manager_create, false, 1, ANY_NUMBER},
    {"add-node", manager_add_node, false, 2, 2},
    {"del-node", manager_del_node, true, 1, 1},
    {"info", manager_info, true, 0, 0},
    {"check", manager_check, true, 0, 0},
    {"fix", manager_fix, true, 0, 0},
    {"reshard", manager_reshard, true, 0, 0},
    {"rebalance", manager_rebalance, true, 0, 0},
    {"call", manager_call, true, 1, ANY_NUMBER},
    {"set-timeout", manager_set_timeout, true, 1, 1},
};

static const char usage[] =
    "Usage: shrike cli [OPTION...] --cluster ACTION [ARGUMENT...] [OPTION...]\n"
    "\n"
    "NODE is the host:port of any node of the cluster.\n"
    "\n"
    "  create HOST:PORT...          Forms a cluster of empty nodes.\n"
    "  add-node HOST:PORT NODE      Adds an empty node, as a primary with no slots or a replica.\n"
    "  del-node NODE ID             Removes a node that has no slots.\n"
    "  info NODE                    Counts each primary's keys, slots and replicas.\n"
    "  check NODE                   Fails if slots are open, have no owner, or are in dispute.\n"
    "  fix NODE                     Repairs those.\n"
    "  reshard NODE                 Moves slots to one primary. It asks what no option says.\n"
    "  rebalance NODE               Evens the slots out.\n"
    "  call NODE COMMAND...         Runs a command on every node.\n"
    "  set-timeout NODE MS          Sets and saves cluster-node-timeout on every node.\n"
    "  help                         Prints this.\n";

typedef struct {
    const char *action;
    Target target;
    Fleet fleet;
    Request request;
} Invocation;

static bool take_weight(const char *argument, void *context, UNUSED Buf *error) {
    Request *request = context;
    request->weights[request->weight_count++] = argument;
    return true;
}

static void add_flags(Flags *flags, Invocation *invocation) {
    Request *request = &invocation->request;
    const Flag rows[] = {
        {"--cluster", "<action>", .text = &invocation->action},
        {"--cluster-yes", .help = "Answers yes to every question.", .on = &request->says_yes},
        {"--cluster-timeout", "<ms>", "The longest wait for a node, or for agreement (60000).",
         .integer = &invocation->fleet.timeout_ms, .min = 1, .max = INT32_MAX},
        {"--cluster-replicas", "<count>", "create: replicas for each primary (0).",
         .integer = &request->replicas, .max = SLOT_COUNT},
        {"--cluster-allow-small", .on = &request->allows_small,
         .help = "create: allows under three primaries, which cannot fail over by themselves."},
        {"--cluster-slave --cluster-replica", .help = "add-node: adds a replica.",
         .on = &request->as_replica},
        {"--cluster-master-id --cluster-primary-id", "<id>",
         "add-node: its primary, instead of the one with the fewest replicas.",
         .text = &request->primary_id},
        {"--cluster-search-multiple-owners", .on = &request->seeks_multiple_owners,
         .help = "check, fix: also looks for keys on other nodes than their slot's owner."},
        {"--cluster-fix-with-unreachable-masters --cluster-fix-with-unreachable-primaries",
         .help = "fix: gives their slots to others, without their keys.",
         .on = &request->ignores_unreachable},
        {"--cluster-from", "<id,...>", "reshard: the sources, or \"all\".", .text = &request->from},
        {"--cluster-to", "<id>", "reshard: the target.", .text = &request->to},
        {"--cluster-slots", "<count>", "reshard: how many slots to move.",
         .integer = &request->slots, .min = 1, .max = SLOT_COUNT},
        {"--cluster-weight", "<id=weight>...", "rebalance: shares other than 1. 0 empties a node.",
         .take = take_weight, .context = request},
        {"--cluster-threshold", "<percent>", "rebalance: does nothing if all are this near (2).",
         .real = &request->threshold_percent},
        {"--cluster-use-empty-masters --cluster-use-empty-primaries",
         .help = "rebalance: includes primaries with no slots.",
         .on = &request->uses_empty_primaries},
        {"--cluster-simulate", .help = "reshard, rebalance: only shows the plan.",
         .on = &request->simulates},
        {"--cluster-pipeline", "<keys>", "The most keys in one MIGRATE (100).",
         .integer = &request->keys_at_once, .min = 1, .max = MIB},
        {"--cluster-replace", .help = "Lets a moving key overwrite a different one of its name.",
         .on = &request->replaces},
        {"--cluster-only-masters --cluster-only-primaries", .help = "call: skips the replicas.",
         .on = &request->only_primaries},
        {"--cluster-only-replicas", .help = "call: skips the primaries.",
         .on = &request->only_replicas},
        /* Scripts give redis-cli these out of habit, and they have no meaning here. */
        {"-c -e --raw --no-raw --verbose", .help = NULL},
    };
    flags_add(flags, "Options", rows, COUNT_OF(rows));
    target_add_flags(&invocation->target, flags);
}

/* How many words at the front may be flags. A negative number is a command's, as is all past "--".
 */
static int count_before_literal(CommandLine line) {
    int count = 0;
    for (; count < line.count; count++) {
        const char *word = line.items[count];
        if (strcmp(word, "--") == 0 || (word[0] == '-' && isdigit((unsigned char)word[1]))) break;
    }
    return count;
}

/* Flags may stand anywhere among the other words. */
static FlagsResult parse(const Flags *flags, CommandLine line, Request *request) {
    for (bool is_literal = false; line.count > 0; line.count--, line.items++) {
        CommandLine front = {is_literal ? 0 : count_before_literal(line), line.items};
        FlagsResult result = flags_parse(flags, &front);
        if (result != FLAGS_READ) return result;
        line = (CommandLine){line.count - (int)(front.items - line.items), front.items};
        if (line.count == 0) break;
        const char *word = line.items[0];
        if (!is_literal && strcmp(word, "--") == 0) is_literal = true;
        else if (request->weight_count && strchr(word, '=')) take_weight(word, request, NULL);
        else request->words[request->word_count++] = word;
    }
    return FLAGS_READ;
}

/* Where nothing follows the address, it may be two words. */
static bool load(Fleet *fleet, Request *request, const Action *action) {
    size_t used = action->most_words == 0 ? request->word_count : 1;
    Buf address = {0};
    for (size_t i = 0; i < used; i++) buf_printf(&address, "%s%s", i ? ":" : "", request->words[i]);
    request->words += used;
    request->word_count -= used;
    bool ok = fleet_load(fleet, buf_cstr(&address));
    buf_free(&address);
    return ok;
}

static bool print_help(const Flags *flags) {
    Buf help = {0};
    flags_write_help(flags, &help);
    fputs(buf_cstr(&help), stdout);
    buf_free(&help);
    return true;
}

static bool run(Invocation *invocation, const Flags *flags) {
    Str name = str_from(invocation->action ? invocation->action : "");
    if (str_is(name, "help")) return print_help(flags);
    const Action *action = actions;
    while (!str_is(name, action->name))
        if (++action == actions + COUNT_OF(actions))
            return tool_complain("--cluster has no action '%s'. Try --cluster help",
                                 target_without_login(name.ptr));

    Request request = invocation->request;
    if (request.word_count < action->loads + action->fewest_words ||
        request.word_count > action->loads + MAX(action->most_words, 1))
        return tool_complain("wrong number of arguments for %s. Try --cluster help", action->name);
    if (request.simulates && action->run != manager_reshard && action->run != manager_rebalance)
        return tool_complain("only reshard and rebalance take --cluster-simulate");
    invocation->target.database = 0; /* the only one that is counted and moved */
    return target_prepare(&invocation->target) &&
           (!action->loads || load(&invocation->fleet, &request, action)) &&
           action->run(&invocation->fleet, &request);
}

int manager_main(int argc, char **argv) {
    Invocation invocation = {
        .fleet = {.target = &invocation.target, .timeout_ms = TIMEOUT_MS},
        .request = {.words = mem_resize_array(NULL, (size_t)argc, sizeof(char *)),
                    .weights = mem_resize_array(NULL, (size_t)argc, sizeof(char *)),
                    .keys_at_once = KEYS_AT_ONCE,
                    .threshold_percent = THRESHOLD_PERCENT},
    };
    const char *yes = getenv("REDISCLI_CLUSTER_YES");
    invocation.request.says_yes = yes && strcmp(yes, "1") == 0;
    target_init(&invocation.target);
    invocation.target.connect_seconds = CONNECT_SECONDS;
    Flags flags = {.usage = usage};
    add_flags(&flags, &invocation);

    FlagsResult result = parse(&flags, (CommandLine){argc, argv}, &invocation.request);
    bool ok = result == FLAGS_READ ? run(&invocation, &flags) : result == FLAGS_ANSWERED;
    fleet_free(&invocation.fleet);
    flags_free(&flags);
    target_free(&invocation.target);
    mem_free(invocation.request.words);
    mem_free(invocation.request.weights);
    return tool_finish(ok);
}
