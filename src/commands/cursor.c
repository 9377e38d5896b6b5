/* The options and the reply of the SCAN commands. */
#include "commands/cursor.h"

#include <errno.h>
#include <stdlib.h>

#include "base/glob.h"

enum { DEFAULT_COUNT = 10 };

/* As lenient as strtoull, which is what Redis uses. */
bool scan_parse_cursor(Call *call, Str text, Scan *scan) {
    char digits[64] = {0}, *end = digits;
    if (text.len < sizeof digits) {
        str_copy(digits, text);
        errno = 0;
        *scan = (Scan){.cursor = strtoull(digits, &end, 10), .count = DEFAULT_COUNT};
        if (!errno && end > digits && !*end && (digits[0] != '-' || scan->cursor == 0)) return true;
    }
    reply_error(call->reply, "ERR invalid cursor");
    return false;
}

/* Returns how many words it took, or 0 when it has replied with an error. */
static size_t take_option(Call *call, size_t at, unsigned options, Scan *scan) {
    const Str *word = &call->argv[at];
    bool has_value = at + 1 < call->argc;
    int64_t count;
    if (has_value && str_is(*word, "count")) {
        if (!call_parse_integer(call, word[1], &count)) return 0;
        scan->count = (size_t)count;
        if (count > 0) return 2;
    } else if (has_value && str_is(*word, "match")) {
        scan->pattern = &word[1];
        return 2;
    } else if (has_value && options & SCAN_TAKES_TYPE && str_is(*word, "type")) {
        scan->type = &word[1];
        return 2;
    } else if (str_is(*word, "novalues")) {
        scan->no_values = true;
        if (options & SCAN_TAKES_NOVALUES) return 1;
        reply_error(call->reply, "ERR NOVALUES option can only be used in HSCAN");
        return 0;
    }
    call_syntax_error(call);
    return 0;
}

bool scan_begin(Call *call, size_t first, unsigned options, Scan *scan) {
    for (size_t at = first, taken; at < call->argc; at += taken)
        if (!(taken = take_option(call, at, options, scan))) return false;
    if (scan->pattern && !call_check_pattern(call, *scan->pattern)) return false;
    draft_begin(&scan->found, call);
    return true;
}

bool scan_matches(const Scan *scan, Str name) {
    return !scan->pattern || glob_match(*scan->pattern, name);
}

static void reply_cursor(Call *call, uint64_t cursor) {
    reply_array(call->reply, 2);
    reply_bulk_integer(call->reply, (int64_t)cursor);
}

void scan_reply_nothing(Call *call) {
    reply_cursor(call, 0);
    reply_array(call->reply, 0);
}

void scan_finish(Call *call, Scan *scan, uint64_t next_cursor) {
    reply_cursor(call, next_cursor);
    draft_finish(&scan->found, call->reply);
}
