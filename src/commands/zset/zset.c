/* Sorted-set commands that name their members: adding, removing, and finding scores and ranks. */
#include "types/zset/zset.h"

#include <math.h>

#include "base/double.h"
#include "base/mem.h"
#include "commands/families.h"
#include "commands/restate.h"
#include "commands/zset/rows.h"
#include "exec/call.h"
#include "resp/reply_double.h"
#include "types/bulk.h"

enum {
    COUNTS_CHANGES = ZSET_INCREMENT << 1, /* CH, beside the ZsetOptions */
    BATCH = 16,
};

static unsigned option_named(Str word) {
    if (LIKELY(word.len == 0 || word.ptr[0] <= '9')) return 0; /* a score */
    return str_is(word, "NX")     ? ZSET_ONLY_NEW
           : str_is(word, "XX")   ? ZSET_ONLY_EXISTING
           : str_is(word, "GT")   ? ZSET_ONLY_GREATER
           : str_is(word, "LT")   ? ZSET_ONLY_LESS
           : str_is(word, "CH")   ? COUNTS_CHANGES
           : str_is(word, "INCR") ? ZSET_INCREMENT
                                  : 0;
}

/* Adds to `options`, and returns the index of the first score. */
static size_t read_options(const Str *argv, size_t argc, unsigned *options) {
    size_t at = 2;
    for (unsigned option; at < argc && (option = option_named(argv[at])); at++) *options |= option;
    return at;
}

static const char *find_fault(unsigned options, size_t rest) {
    unsigned exclusive = options & (ZSET_ONLY_NEW | ZSET_ONLY_GREATER | ZSET_ONLY_LESS);
    if (rest == 0 || rest % 2) return "syntax error";
    if (options & ZSET_ONLY_NEW && options & ZSET_ONLY_EXISTING)
        return "XX and NX options at the same time are not compatible";
    if (exclusive & (exclusive - 1))
        return "GT, LT, and/or NX options at the same time are not compatible";
    if (options & ZSET_INCREMENT && rest > 2)
        return "INCR option supports a single increment-element pair";
    return NULL;
}

/* A command with many members prefetches for itself, a batch at a time. `scores` may be NULL. */
static void prefetch_batch(const Value *zset, const Str *names, size_t step, const double *scores,
                           size_t count) {
    if (!zset->large || count < 2) return;
    Prefetch prefetches[BATCH];
    uint32_t unfinished = 0;
    for (size_t i = 0; i < MIN(count, BATCH); i++) {
        prefetches[i] = (Prefetch){.large = zset->large};
        if (scores) zset_prefetch_place(&prefetches[i], scores[i]);
        unfinished |= 1U << i;
    }
    while (unfinished) {
        for (uint32_t left = unfinished; left; left &= left - 1) {
            size_t i = (size_t)__builtin_ctz(left);
            if (zset_prefetch_change(&prefetches[i], names[i * step])) prefetches[i].stage++;
            else unfinished &= ~(1U << i);
        }
    }
}

static void add_pairs(Call *call, const Str *pairs, double *scores, size_t count,
                      unsigned options) {
    Edit edit;
    if (!call_edit(call, 1, TYPE_ZSET, &edit)) return;
    bool is_filled =
        !(options & ZSET_ONLY_EXISTING) && bulk_try_zset(&edit.value, pairs, scores, count);
    int64_t added = is_filled ? (int64_t)count : 0, updated = 0;
    ZsetOutcome outcome = ZSET_SKIPPED;
    for (size_t i = 0; !is_filled && i < count; i++) {
        if (i % BATCH == 0)
            prefetch_batch(&edit.value, &pairs[2 * i + 1], 2, &scores[i], count - i);
        outcome = zset_add(&edit.value, pairs[2 * i + 1], &scores[i], options);
        added += outcome == ZSET_ADDED;
        updated += outcome == ZSET_UPDATED;
    }
    if (added || updated) {
        edit_commit(&edit, options & ZSET_INCREMENT ? "zincr" : "zadd");
        restate_if_hexadecimal(call, (size_t)(pairs - call->argv), 2);
    }

    if (!(options & ZSET_INCREMENT))
        reply_integer(call->reply, added + (options & COUNTS_CHANGES ? updated : 0));
    else if (outcome == ZSET_SKIPPED) reply_null(call->reply);
    else if (outcome != ZSET_NOT_A_NUMBER) reply_double(call->reply, scores[0]);
    else reply_error(call->reply, "ERR resulting score is not a number (NaN)");
}

static void add(Call *call, unsigned options) {
    size_t first = read_options(call->argv, call->argc, &options);
    const char *fault = find_fault(options, call->argc - first);
    if (fault) {
        reply_error(call->reply, "ERR %s", fault);
        return;
    }
    const Str *pairs = call->argv + first;
    size_t count = (call->argc - first) / 2, parsed = 0;
    double room[BATCH],
        *scores = count <= BATCH ? room : mem_resize_array(NULL, count, sizeof *room);
    while (parsed < count && double_parse(pairs[2 * parsed], &scores[parsed])) parsed++;
    if (parsed == count) add_pairs(call, pairs, scores, count, options);
    else reply_error(call->reply, "ERR value is not a valid float");
    if (scores != room) mem_free(scores);
}

/* ZADD key [NX | XX] [GT | LT] [CH] [INCR] score member ... */
static void zadd(Call *call) { add(call, 0); }

/* ZINCRBY key increment member */
static void zincrby(Call *call) { add(call, ZSET_INCREMENT); }

/* ZREM key member ... */
static void zrem(Call *call) {
    Edit edit;
    if (!call_edit(call, 1, TYPE_ZSET, &edit)) return;
    const Str *names = call->argv + 2;
    int64_t removed = 0;
    for (size_t i = 0, count = call->argc - 2; i < count; i++) {
        if (i % BATCH == 0) prefetch_batch(&edit.value, &names[i], 1, NULL, count - i);
        removed += zset_remove(&edit.value, names[i]);
    }
    if (removed) edit_commit(&edit, "zrem");
    reply_integer(call->reply, removed);
}

/* ZCARD key */
static void zcard(Call *call) {
    Value zset;
    if (call_read(call, 1, TYPE_ZSET, &zset))
        reply_integer(call->reply, (int64_t)zset_count(&zset));
}

/* ZSCORE key member */
static void zscore(Call *call) {
    Value zset;
    if (!call_read(call, 1, TYPE_ZSET, &zset)) return;
    double score;
    if (zset_score(&zset, call->argv[2], &score)) reply_double(call->reply, score);
    else reply_null(call->reply);
}

/* ZMSCORE key member ... */
static void zmscore(Call *call) {
    Value zset;
    if (!call_read(call, 1, TYPE_ZSET, &zset)) return;
    reply_array(call->reply, call->argc - 2);
    for (size_t first = 2; first < call->argc; first += DICT_PREFETCH_MANY) {
        double scores[DICT_PREFETCH_MANY];
        size_t count = MIN(call->argc - first, COUNT_OF(scores));
        zset_scores(&zset, call->argv + first, count, scores);
        for (size_t i = 0; i < count; i++) {
            if (isnan(scores[i])) reply_null(call->reply);
            else reply_double(call->reply, scores[i]);
        }
    }
}

/* ZRANK key member [WITHSCORE], and ZREVRANK */
static void find_rank(Call *call, bool from_top) {
    bool with_score = call->argc > 3;
    if (with_score && (call->argc > 4 || !str_is(call->argv[3], "WITHSCORE"))) {
        (call->argc > 4 ? call_arity_error : call_syntax_error)(call);
        return;
    }
    Value zset;
    if (!call_read(call, 1, TYPE_ZSET, &zset)) return;
    size_t rank;
    double score;
    if (!zset_rank(&zset, call->argv[2], &rank, &score)) {
        (with_score ? reply_null_array : reply_null)(call->reply);
        return;
    }
    if (with_score) reply_array(call->reply, 2);
    reply_integer(call->reply, (int64_t)(from_top ? zset_count(&zset) - 1 - rank : rank));
    if (with_score) reply_double(call->reply, score);
}

static void zrank(Call *call) { find_rank(call, false); }
static void zrevrank(Call *call) { find_rank(call, true); }

/* ---- Prefetching ---- */

static bool prefetch_last(Prefetch *prefetch, const Str *argv, size_t argc) {
    return zset_prefetch_change(prefetch, argv[argc - 1]);
}

static bool prefetch_add(Prefetch *prefetch, const Str *argv, size_t argc) {
    double score;
    if (prefetch->stage == 0 && double_parse(argv[argc - 2], &score))
        zset_prefetch_place(prefetch, score);
    return prefetch_last(prefetch, argv, argc);
}

static bool prefetch_scores(Prefetch *prefetch, const Str *argv, size_t argc) {
    return dict_prefetch(prefetch, argv + 2, argc - 2, 1);
}

static bool prefetch_rank(Prefetch *prefetch, const Str *argv, UNUSED size_t argc) {
    return zset_prefetch_rank(prefetch, argv[2]);
}

#define LOOKS_UP CMD_READONLY | CMD_FAST, ACL_SORTEDSET
#define READS_KEY KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS))

static const CommandRow rows[] = {
    {"zadd", zadd, -4, CMD_WRITE | CMD_DENYOOM | CMD_FAST, ACL_SORTEDSET, "1.2.0",
     "key [NX | XX] [GT | LT] [CH] [INCR] <score:double member> ...",
     "Puts members in a sorted set, or changes their scores.", KEYS(KEY_AT(1, KEY_RW | KEY_UPDATE)),
     ZSET_PREFETCH(prefetch_add)},
    {"zincrby", zincrby, 4, CMD_WRITE | CMD_DENYOOM | CMD_FAST, ACL_SORTEDSET, "1.2.0",
     "key increment:double member", "Adds to a member's score, which starts at zero.",
     KEYS(KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_UPDATE)), ZSET_PREFETCH(prefetch_last)},
    {"zrem", zrem, -3, CMD_WRITE | CMD_FAST, ACL_SORTEDSET, "1.2.0", "key member ...",
     "Takes members out of a sorted set, and counts those that were there.",
     KEYS(KEY_AT(1, KEY_RW | KEY_DELETE)), ZSET_PREFETCH(prefetch_last)},
    {"zcard", zcard, 2, LOOKS_UP, "1.2.0", "key", "Counts the members of a sorted set.",
     KEYS(KEY_AT(1, KEY_RO))},
    {"zscore", zscore, 3, LOOKS_UP, "1.2.0", "key member", "Gives a member's score.", READS_KEY,
     ZSET_PREFETCH(prefetch_scores)},
    {"zmscore", zmscore, -3, LOOKS_UP, "6.2.0", "key member ...",
     "Gives the scores of several members.", READS_KEY, ZSET_PREFETCH(prefetch_scores)},
    {"zrank", zrank, -3, LOOKS_UP, "2.0.0", "key member [WITHSCORE]",
     "Gives a member's position, counting from the lowest score.", READS_KEY,
     ZSET_PREFETCH(prefetch_rank)},
    {"zrevrank", zrevrank, -3, LOOKS_UP, "2.0.0", "key member [WITHSCORE]",
     "Gives a member's position, counting from the highest score.", READS_KEY,
     ZSET_PREFETCH(prefetch_rank)},
};

void zset_commands_register(void) {
    value_register_class(TYPE_ZSET, &zset_class);
    command_register(ZSET_GROUP, rows, COUNT_OF(rows));
}
