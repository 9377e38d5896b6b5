/* The flags, and the defaults that depend on other flags or on where stdout leads. */
#include "tools/cli/options.h"

#include <unistd.h>

#include "config/value.h"
#include "tools/cli/phrase.h"
#include "tools/tool.h"

enum {
    UNCHOSEN = -1,
    LONGEST_SECONDS = 1000000000,
    PIPE_TIMEOUT_SECONDS = 30,
    USUAL_TOP_COUNT = 10,
    MAX_TOP_COUNT = 10000,
    /* -i is meant to spare the server, and has the pace that redis-cli's has. */
    SCAN_COUNT_PACED = 10,
    SCAN_COUNT_UNPACED = 1000,
};

static const char usage[] = "Usage: shrike cli [FLAG...] [COMMAND [ARGUMENT...]]\n"
                            "\n"
                            "With no command, it takes commands from the terminal or from stdin.\n";

static const char epilogue[] = "Examples:\n"
                               "  shrike cli -u redis://:secret@localhost:6379/1 GET greeting\n"
                               "  shrike cli -x SET logo < logo.png\n"
                               "  shrike cli -r -1 -i 1 LLEN jobs\n"
                               "  shrike cli --eval limit.lua key1 key2 , argument1\n"
                               "  shrike cli --scan --pattern 'session:*'\n"
                               "  shrike cli --cluster help\n";

/* Where flags go that need settling afterwards. */
typedef struct {
    int mode, format, shows_pushes;
} Choices;

static bool take_pushes(const char *argument, void *context, Buf *error) {
    Str word = str_from(argument);
    bool is_yes = str_is(word, "yes") || str_is(word, "y");
    *(int *)context = is_yes;
    return is_yes || str_is(word, "no") || str_is(word, "n") ||
           value_refuse(error, "it takes yes or no");
}

static bool take_pattern(const char *argument, void *context, UNUSED Buf *error) {
    Buf *pattern = context;
    pattern->len = 0;
    buf_append(pattern, str_from(argument));
    return true;
}

static bool take_quoted_pattern(const char *argument, void *context, Buf *error) {
    Buf *pattern = context;
    pattern->len = 0;
    return phrase_unquote(pattern, str_from(argument)) ||
           value_refuse(error, "it takes one quoted string");
}

static bool refuse_unbuilt(UNUSED const char *argument, UNUSED void *context, Buf *error) {
    return value_refuse(error, "this flag of redis-cli is not built");
}

static void add_command_flags(Flags *flags, Options *options) {
    const Flag rows[] = {
        {"-r", "<times>", "Repeats the command. -1 is for ever.", .integer = &options->repeat,
         .min = INT64_MIN},
        {"-i", "<seconds>",
         "Waits between repeats, between the steps of --scan, and after every 100 steps of "
         "--bigkeys and its kin. It is the period of --stat and of --latency and its kin.",
         .real = &options->interval_seconds, .max = LONGEST_SECONDS},
        {"-x", .help = "Takes the last argument from stdin.", .on = &options->appends_stdin},
        {"-X", "<tag>", "Puts stdin in place of the argument that is this tag.",
         .text = &options->stdin_tag},
        {"--quoted-input", .help = "Reads each argument as a quoted string, with escapes.",
         .on = &options->has_quoted_words},
        {"-c", .help = "Follows a cluster's redirects.", .on = &options->follows_redirects},
        {"-e", .help = "Writes an error reply to stderr, and stops repeating.",
         .on = &options->stops_at_error},
        {"--eval", "<file>", "Runs a Lua script. A lone comma parts its keys from its arguments.",
         .text = &options->script_path},
        {"--ldb", .help = "Debugs that script, and then undoes its writes.",
         .on = &options->debugs},
        {"--ldb-sync-mode", .help = "Debugs it while the server waits, and keeps its writes.",
         .on = &options->debugs_in_sync},
        {"--name", "<name>", "Names the connection.", .text = &options->client_name},
        {"--verbose", .help = "Tells stderr when a connection begins or is lost.",
         .on = &options->is_verbose},
    };
    flags_add(flags, "Commands", rows, COUNT_OF(rows));
}

static void add_output_flags(Flags *flags, Style *style, Choices *choices) {
#define FORMAT(name) .choice = &choices->format, .constant = FORMAT_##name
    const Flag rows[] = {
        {"--no-raw", .help = "Quotes and numbers replies. The default on a terminal.",
         FORMAT(TERMINAL)},
        {"--raw", .help = "Writes the bare bytes. The default elsewhere.", FORMAT(RAW)},
        {"--csv", .help = "Writes CSV.", FORMAT(CSV)},
        {"--json", .help = "Writes JSON, and speaks RESP3 unless -2 is given.", FORMAT(JSON)},
        {"--quoted-json", .help = "The same in ASCII, for binary data.", FORMAT(QUOTED_JSON)},
        {"-d", "<text>", "Goes between raw items, instead of a newline.",
         .text = &style->item_delimiter},
        {"-D", "<text>", "Goes after a raw reply, likewise.", .text = &style->reply_delimiter},
        {"--show-pushes", "<yes|no>", "Shows RESP3's pushes. The default is yes on a terminal.",
         .take = take_pushes, .context = &choices->shows_pushes},
    };
    flags_add(flags, "Output", rows, COUNT_OF(rows));
}

#define MODE(name) .choice = &choices->mode, .constant = MODE_##name

static void add_key_flags(Flags *flags, Options *options, Choices *choices) {
    const Flag rows[] = {
        {"--scan", .help = "Lists the keys.", MODE(SCAN)},
        {"--bigkeys", .help = "Finds each type's longest key.", MODE(BIG_KEYS)},
        {"--memkeys", .help = "Finds each type's largest key in memory.", MODE(MEMORY_KEYS)},
        {"--memkeys-samples", "<count>", "The same, with MEMORY USAGE's SAMPLES.",
         .integer = &options->memory_samples, MODE(MEMORY_KEYS)},
        {"--keystats", .help = "Shows the largest keys, and the spread of sizes and types.",
         MODE(KEY_STATS)},
        {"--keystats-samples", "<count>", "The same, with MEMORY USAGE's SAMPLES.",
         .integer = &options->memory_samples, MODE(KEY_STATS)},
        {"--top", "<count>", "How many of the largest it shows. The default is 10.",
         .integer = &options->top_count, .min = 1, .max = MAX_TOP_COUNT},
        {"--hotkeys", .help = "Finds the most used keys. It needs an LFU maxmemory-policy.",
         MODE(HOT_KEYS)},
        {"--pattern", "<glob>", "Keeps those to the keys that match.", .on = &options->has_pattern,
         .take = take_pattern, .context = &options->pattern},
        {"--quoted-pattern", "<glob>", "The same as a quoted string.", .on = &options->has_pattern,
         .take = take_quoted_pattern, .context = &options->pattern},
        {"--cursor", "<number>", "Begins there, as after Ctrl-C.", .text = &options->cursor},
        {"--count", "<keys>", "Keys to a step: 1000, or 10 with -i.",
         .integer = &options->scan_count, .min = 1},
    };
    flags_add(flags, "Keys", rows, COUNT_OF(rows));
}

static void add_mode_flags(Flags *flags, Options *options, Choices *choices) {
    const Flag rows[] = {
        {"--pipe", .help = "Streams requests from stdin, and counts the replies.", MODE(PIPE)},
        {"--pipe-timeout", "<seconds>", "Gives up on the last replies after this (30; 0 is never).",
         .integer = &options->pipe_timeout_seconds, .max = LONGEST_SECONDS},
        {"--rdb", "<file>", "Fetches a snapshot. \"-\" is stdout.", .text = &options->rdb_path,
         MODE(RDB)},
        {"--functions-rdb", "<file>", "The same with only the functions.",
         .text = &options->rdb_path, MODE(FUNCTIONS_RDB)},
        {"--replica --slave", .help = "Shows the writes that a replica would get.", MODE(REPLICA)},
        {"--stat", .help = "Shows the server's load every second.", MODE(STAT)},
        {"--latency", .help = "Times PING: for ever on a terminal, and elsewhere for a second.",
         MODE(LATENCY)},
        {"--latency-history", .help = "The same, afresh every 15 seconds.", MODE(LATENCY_HISTORY)},
        {"--latency-dist", .help = "Shows each second's latencies as a spectrum.",
         MODE(LATENCY_SPECTRUM)},
        {"--intrinsic-latency", "<seconds>", "Measures this machine's own stalls, with no server.",
         .real = &options->intrinsic_seconds, .max = LONGEST_SECONDS, MODE(INTRINSIC_LATENCY)},
        {"--cluster", "<command>", "Manages a cluster. \"--cluster help\" says how.",
         MODE(CLUSTER)},
        {"--lru-test --mono --vset-recall --vset-recall-count --vset-recall-ef --vset-recall-ele",
         .take = refuse_unbuilt},
    };
    flags_add(flags, "Other modes", rows, COUNT_OF(rows));
}

/* How many words come before "--cluster" or the first "--cluster-*". */
static int count_before_manager(CommandLine line) {
    int count = 0;
    while (
        count < line.count && strcmp(line.items[count], "--cluster") != 0 &&
        !str_equal(str_head(str_from(line.items[count]), strlen("--cluster-")), STR("--cluster-")))
        count++;
    return count;
}

static void settle(Options *options, const Choices *choices) {
    bool is_terminal = isatty(STDOUT_FILENO);
    Format usual = is_terminal ? FORMAT_TERMINAL : FORMAT_RAW;
    Format format = choices->format == UNCHOSEN ? usual : (Format)choices->format;
    options->mode = (Mode)choices->mode;
    options->style.format = format;
    options->debugs |= options->debugs_in_sync;
    options->shows_pushes = choices->shows_pushes == UNCHOSEN ? is_terminal : choices->shows_pushes;
    if (!options->target.protocol && (format == FORMAT_JSON || format == FORMAT_QUOTED_JSON))
        options->target.protocol = 3;
    if (!options->scan_count)
        options->scan_count = options->interval_seconds > 0 ? SCAN_COUNT_PACED : SCAN_COUNT_UNPACED;
}

static bool check(const Options *options) {
    if (options->appends_stdin && options->stdin_tag)
        return tool_complain("-x and -X cannot both have stdin");
    if (options->debugs && !options->script_path) return tool_complain("--ldb needs --eval");
    if (options->mode != MODE_COMMANDS && options->words.count > 0)
        return tool_complain(
            "this mode takes no command, nor any word but flags and their arguments");
    return true;
}

FlagsResult options_parse(Options *options, CommandLine line) {
    *options = (Options){.style = {.item_delimiter = "\n", .reply_delimiter = "\n"},
                         .words = line,
                         .repeat = 1,
                         .cursor = "0",
                         .top_count = USUAL_TOP_COUNT,
                         .memory_samples = UNCHOSEN,
                         .pipe_timeout_seconds = PIPE_TIMEOUT_SECONDS};
    Choices choices = {MODE_COMMANDS, UNCHOSEN, UNCHOSEN};
    Flags flags = {.usage = usage, .epilogue = epilogue};
    target_init(&options->target);
    target_add_flags(&options->target, &flags);
    add_command_flags(&flags, options);
    add_output_flags(&flags, &options->style, &choices);
    add_key_flags(&flags, options, &choices);
    add_mode_flags(&flags, options, &choices);

    /* Such a word is the cluster manager's if only flags come before it. */
    int manager_count = line.count - count_before_manager(line);
    options->words.count -= manager_count;
    FlagsResult result = flags_parse(&flags, &options->words);
    flags_free(&flags);
    if (manager_count > 0 && options->words.count == 0) choices.mode = MODE_CLUSTER;
    else options->words.count += manager_count;
    settle(options, &choices);
    return result == FLAGS_READ && !check(options) ? FLAGS_REFUSED : result;
}

void options_free(Options *options) {
    target_free(&options->target);
    buf_free(&options->pattern);
}
