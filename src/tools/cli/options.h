/* The command line of `shrike cli`. */
#pragma once

#include "tools/cli/format.h"
#include "tools/target.h"

typedef enum {
    MODE_COMMANDS, /* from the arguments, or else from stdin */
    MODE_SCAN,
    MODE_BIG_KEYS,
    MODE_MEMORY_KEYS,
    MODE_KEY_STATS,
    MODE_HOT_KEYS,
    MODE_PIPE,
    MODE_RDB,
    MODE_FUNCTIONS_RDB,
    MODE_REPLICA,
    MODE_STAT,
    MODE_LATENCY,
    MODE_LATENCY_HISTORY,
    MODE_LATENCY_SPECTRUM,
    MODE_INTRINSIC_LATENCY,
    MODE_CLUSTER,
} Mode;

typedef struct {
    Target target;
    Mode mode;
    const char *client_name;
    double interval_seconds; /* 0 if not given */
    bool is_verbose;

    Style style;
    bool shows_pushes;

    CommandLine words; /* those after the flags */
    int64_t repeat;    /* negative is for ever */
    bool follows_redirects, stops_at_error, has_quoted_words;
    bool appends_stdin;
    const char *stdin_tag;
    const char *script_path;
    bool debugs, debugs_in_sync;

    bool has_pattern;
    Buf pattern;
    const char *cursor; /* where a scan begins */
    int64_t scan_count, top_count;
    int64_t memory_samples; /* negative leaves it to the server */

    const char *rdb_path;
    int64_t pipe_timeout_seconds;
    double intrinsic_seconds;
} Options;

/* Whatever the result, the options must be freed. */
FlagsResult options_parse(Options *options, CommandLine line);
void options_free(Options *options);

/* The interval, or the mode's default for it. */
static inline int64_t options_interval_ms(const Options *options, int64_t default_ms) {
    return options->interval_seconds > 0 ? (int64_t)(options->interval_seconds * 1000) : default_ms;
}
