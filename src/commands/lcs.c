/* LCS: what two strings have in common. */
#include "types/lcs.h"

#include "base/buf.h"
#include "commands/families.h"
#include "commands/string_value.h"
#include "exec/demand.h"

typedef struct {
    bool len, idx, with_match_len;
    int64_t min_match_len;
} LcsOptions;

static bool parse_options(Call *call, LcsOptions *options) {
    *options = (LcsOptions){0};
    for (size_t i = 3; i < call->argc; i++) {
        Str word = call->argv[i];
        if (str_is(word, "len")) {
            options->len = true;
        } else if (str_is(word, "idx")) {
            options->idx = true;
        } else if (str_is(word, "withmatchlen")) {
            options->with_match_len = true;
        } else if (str_is(word, "minmatchlen") && i + 1 < call->argc) {
            if (!call_parse_integer(call, call->argv[++i], &options->min_match_len)) return false;
        } else {
            call_syntax_error(call);
            return false;
        }
    }
    if (!options->len || !options->idx) return true;
    reply_error(call->reply, "ERR If you want both the length and indexes, please just use IDX.");
    return false;
}

/* The limit is on the table that Redis would need, of four bytes a cell. Ours is a 32nd of that,
 * but the same limit also bounds the time for which the command holds the loop. */
static bool check_size(Call *call, Str a, Str b) {
    size_t cells;
    if (__builtin_mul_overflow(a.len + 1, b.len + 1, &cells) || cells > call_max_string_len() / 4)
        return call_refuse(
            call, "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
    return cells / 8 <= MIB || demand_check_growth(call, 0, cells / 8);
}

static void reply_subsequence(Reply *reply, const Lcs *lcs, Str a) {
    Buf text = {0};
    for (size_t i = lcs->run_count; i-- > 0;)
        buf_append(&text, (Str){a.ptr + lcs->runs[i].a_start, lcs->runs[i].len});
    reply_bulk(reply, buf_str(&text));
    buf_free(&text);
}

static void reply_range(Reply *reply, size_t start, size_t len) {
    reply_array(reply, 2);
    reply_integer(reply, (int64_t)start);
    reply_integer(reply, (int64_t)(start + len - 1));
}

static void reply_runs(Reply *reply, const Lcs *lcs, const LcsOptions *options) {
    size_t least = (size_t)MAX(options->min_match_len, 0), count = 0;
    for (size_t i = 0; i < lcs->run_count; i++) count += lcs->runs[i].len >= least;

    reply_map(reply, 2);
    reply_bulk(reply, STR("matches"));
    reply_array(reply, count);
    for (size_t i = 0; i < lcs->run_count; i++) {
        LcsRun run = lcs->runs[i];
        if (run.len < least) continue;
        reply_array(reply, 2 + options->with_match_len);
        reply_range(reply, run.a_start, run.len);
        reply_range(reply, run.b_start, run.len);
        if (options->with_match_len) reply_integer(reply, (int64_t)run.len);
    }
    reply_bulk(reply, STR("len"));
    reply_integer(reply, (int64_t)lcs->len);
}

static bool is_other_type(const Record *record) {
    return record && record_type(record) != TYPE_STRING;
}

/* LCS key1 key2 [option ...] */
static void lcs(Call *call) {
    const Record *first = db_read(call->db, call_key(call, 1));
    bool first_is_other = is_other_type(first); /* a hash may not outlast the next lookup */
    const Record *second = db_read(call->db, call_key(call, 2));
    if (first_is_other || is_other_type(second)) {
        reply_error(call->reply, "ERR The specified keys must contain string values");
        return;
    }
    Str a = string_or_empty(first), b = string_or_empty(second);
    LcsOptions options;
    if (!parse_options(call, &options) || !check_size(call, a, b)) return;
    if (options.len) {
        reply_integer(call->reply, (int64_t)lcs_length(a, b));
        return;
    }
    Lcs found = lcs_find(a, b);
    if (options.idx) reply_runs(call->reply, &found, &options);
    else reply_subsequence(call->reply, &found, a);
    lcs_free(&found);
}

static const CommandRow rows[] = {
    {"lcs", lcs, -3, CMD_READONLY, ACL_STRING, "7.0.0",
     "key1:key key2:key [LEN] [IDX] [MINMATCHLEN min-match-len:int] [WITHMATCHLEN]",
     "Compares two strings for their longest common subsequence.",
     KEYS(KEY_RANGE(1, 2, 1, KEY_RO | KEY_ACCESS))},
};

void lcs_commands_register(void) { command_register("string", rows, COUNT_OF(rows)); }
