/* Picks the mode. */
#include "tools/cli/cli.h"

#include "tools/cli/big_keys.h"
#include "tools/cli/hot_keys.h"
#include "tools/cli/key_stats.h"
#include "tools/cli/latency.h"
#include "tools/cli/one_shot.h"
#include "tools/cli/pipe.h"
#include "tools/cli/print.h"
#include "tools/cli/scan.h"
#include "tools/cli/shell.h"
#include "tools/cli/stat.h"
#include "tools/cli/sync.h"
#include "tools/cluster/manager.h"

enum { RETRY_MS = 1000 };

/* These fail if they lose their connection. */
static bool (*const runners[])(Session *session, const Options *options) = {
    [MODE_SCAN] = scan_list,
    [MODE_BIG_KEYS] = big_keys_run,
    [MODE_MEMORY_KEYS] = big_keys_run,
    [MODE_KEY_STATS] = key_stats_run,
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

/* Those that watch a server for ever outlast its restarts. */
static bool run_mode(Talk *talk) {
    const Options *options = talk->options;
    bool watches = options->mode == MODE_STAT || latency_is_endless(options);
    if (!talk_connect(talk)) return false;
    while (!runners[options->mode](talk->session, options)) {
        if (!watches || session_state(talk->session) != SESSION_LOST) return false;
        talk_disconnect(talk);
        do tool_sleep(RETRY_MS);
        while (!talk_connect(talk));
    }
    return true;
}

static bool run(Options *options) {
    if (options->mode == MODE_INTRINSIC_LATENCY) return latency_run_intrinsic(options);
    if (!target_prepare(&options->target)) return false;

    Talk talk = talk_begin(options);
    bool ok;
    if (options->mode != MODE_COMMANDS) ok = run_mode(&talk);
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
    else if (options.mode == MODE_CLUSTER) status = manager_main(argc, argv);
    else status = print_finish(run(&options));
    options_free(&options);
    return status;
}
