/* Picks the mode. */
#include "tools/cli/cli.h"

#include <stdlib.h>

#include "tools/cli/big_keys.h"
#include "tools/cli/hot_keys.h"
#include "tools/cli/latency.h"
#include "tools/cli/one_shot.h"
#include "tools/cli/pipe.h"
#include "tools/cli/print.h"
#include "tools/cli/scan.h"
#include "tools/cli/shell.h"
#include "tools/cli/stat.h"
#include "tools/cli/sync.h"
#include "tools/cluster/manager.h"

/* The modes that take one connection, and fail if they lose it. */
static bool (*const runners[])(Session *session, const Options *options) = {
    [MODE_SCAN] = scan_list,
    [MODE_BIG_KEYS] = big_keys_run,
    [MODE_MEMORY_KEYS] = big_keys_run,
    [MODE_HOT_KEYS] = hot_keys_run,
    [MODE_PIPE] = pipe_run,
    [MODE_RDB] = sync_fetch,
    [MODE_FUNCTIONS_RDB] = sync_fetch,
    [MODE_REPLICA] = sync_follow,
    [MODE_STAT] = stat_run,
    [MODE_LATENCY] = latency_run,
    [MODE_LATENCY_HISTORY] = latency_run,
    [MODE_LATENCY_SPECTRUM] = latency_run_spectrum,
};

static bool run(Options *options) {
    if (options->mode == MODE_INTRINSIC_LATENCY) return latency_run_intrinsic(options);
    if (!target_prepare(&options->target)) return false;

    Talk talk = talk_begin(options);
    bool ok;
    if (options->mode != MODE_COMMANDS)
        ok = talk_connect(&talk) && runners[options->mode](talk.session, options);
    else if (options->words.count > 0 || options->script_path) ok = one_shot_run(&talk);
    else ok = shell_run(&talk, NULL, NULL);
    talk_end(&talk);
    return ok;
}

int cli_main(int argc, char **argv) {
    tool_start("shrike cli");
    Options options;
    FlagsResult result = options_parse(&options, (CommandLine){argc, argv});
    int status;
    if (result != FLAGS_READ) status = tool_finish(result == FLAGS_ANSWERED);
    else if (options.mode == MODE_CLUSTER) status = EXIT_FAILURE;
    else status = print_finish(run(&options));
    options_free(&options);
    return status;
}
