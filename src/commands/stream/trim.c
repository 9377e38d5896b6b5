/* Parsing the options for trimming. */
#include "commands/stream/trim.h"

#include "exec/client.h"
#include "exec/observe/timing.h"
#include "types/forms.h"

static bool take_threshold(Trim *trim, Call *call, size_t *at, bool is_length) {
    if (trim->kind) {
        reply_error(call->reply, "ERR syntax error, MAXLEN and MINID options at the same time are "
                                 "not compatible");
        return false;
    }
    trim->kind = is_length ? TRIM_TO_LENGTH : TRIM_TO_ID;
    Str next = call->argv[++*at];
    if (*at + 1 < call->argc && (is_symbol(next, '~') || is_symbol(next, '='))) {
        trim->is_approximate = *next.ptr == '~';
        next = call->argv[++*at];
    }
    if (!is_length) return call_parse_id(call, next, &trim->min_id);
    return call_parse_at_least(call, next, 0, (int64_t *)&trim->max_length,
                               "ERR The MAXLEN argument must be >= 0.");
}

OptionResult trim_take_option(TrimOptions *options, Call *call, size_t *at) {
    Str word = call->argv[*at];
    bool has_value = *at + 1 < call->argc, is_length = str_is(word, "maxlen"), is_valid = true;
    if (has_value && (is_length || str_is(word, "minid"))) {
        is_valid = take_threshold(&options->trim, call, at, is_length);
    } else if (has_value && str_is(word, "limit")) {
        options->has_limit = true;
        is_valid = call_parse_at_least(call, call->argv[++*at], 0, (int64_t *)&options->trim.limit,
                                       "ERR The LIMIT argument must be >= 0.");
    } else if (!options->has_refs && ref_policy_parse(word, &options->trim.refs)) {
        options->has_refs = true;
    } else {
        return OPTION_OTHER;
    }
    return is_valid ? OPTION_TAKEN : OPTION_REFUSED;
}

uint64_t trim_default_limit(void) {
    uint64_t block_entries = (uint64_t)forms()->stream_node_max_entries;
    return 100 * (block_entries ? MIN(block_entries, 10000) : 100);
}

bool trim_finish_options(TrimOptions *options, Call *call, bool is_required) {
    Trim *trim = &options->trim;
    const char *fault = NULL;
    if (!trim->kind && trim->limit)
        fault = "LIMIT cannot be used without specifying a trimming strategy";
    else if (!trim->kind && is_required) fault = "XTRIM must be called with a trimming strategy";
    /* Redis logs an approximate trim as the exact one that it came to, but leaves its LIMIT in. */
    else if (call->client->mode & MODE_REPLAY && !trim->is_approximate) trim->limit = 0;
    else if (options->has_limit && !trim->is_approximate)
        fault = "LIMIT cannot be used without the special ~ option";
    else if (!options->has_limit && trim->is_approximate) trim->limit = trim_default_limit();
    if (trim->kind) timing_end_run(); /* there may be much to trim */
    if (fault) reply_error(call->reply, "ERR syntax error, %s", fault);
    return !fault;
}
