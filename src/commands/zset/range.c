/* Sorted-set commands on ranges. A range of ranks, scores or names is first turned into ranks, so
 * that counting it, or skipping to an offset, takes no longer for a long one. */
#include <math.h>

#include "base/double.h"
#include "base/mem.h"
#include "commands/families.h"
#include "commands/zset/bound.h"
#include "commands/zset/reply.h"
#include "commands/zset/rows.h"
#include "exec/demand.h"

static bool parse_score_bound(Str text, Bound *bound) {
    bound->kind = text.len > 0 && text.ptr[0] == '(' ? EXCLUDED : INCLUDED;
    return double_parse_loosely(str_skip(text, bound->kind == EXCLUDED), &bound->score);
}

bool bound_parse_name(Str text, Bound *bound) {
    if (text.len == 0) return false;
    bound->name = str_skip(text, 1);
    char mark = text.ptr[0];
    bound->kind = mark == '['   ? INCLUDED
                  : mark == '(' ? EXCLUDED
                  : mark == '-' ? BELOW_ALL
                                : ABOVE_ALL;
    if (mark == '-' || mark == '+') return text.len == 1 || text.ptr[1] == '\0';
    return mark == '[' || mark == '(';
}

static bool parse_range(Call *call, Basis basis, Str low, Str high, Range *range) {
    range->basis = basis;
    if (basis == BY_RANK)
        return call_parse_integer(call, low, &range->low.rank) &&
               call_parse_integer(call, high, &range->high.rank);
    bool (*parse)(Str, Bound *) = basis == BY_SCORE ? parse_score_bound : bound_parse_name;
    if (parse(low, &range->low) && parse(high, &range->high)) return true;
    reply_error(call->reply, "ERR min or max %s",
                basis == BY_SCORE ? "is not a float" : "not valid string range item");
    return false;
}

static size_t count_below(const Value *zset, Basis basis, const Bound *bound, bool or_equal) {
    if (basis == BY_SCORE) return zset_count_below(zset, bound->score, or_equal);
    if (bound->kind == BELOW_ALL) return 0;
    if (bound->kind == ABOVE_ALL) return zset_count(zset);
    return zset_count_below_name(zset, bound->name, or_equal);
}

Span range_ranks(const Value *zset, const Range *range) {
    if (range->basis == BY_RANK)
        return span_between(range->low.rank, range->high.rank, zset_count(zset));
    size_t start = count_below(zset, range->basis, &range->low, range->low.kind == EXCLUDED);
    size_t end = count_below(zset, range->basis, &range->high, range->high.kind != EXCLUDED);
    return (Span){start, MAX(start, end)};
}

static bool is_read_alike(Str bound) {
    Str text = str_skip(bound, bound.len > 0 && bound.ptr[0] == '(');
    return double_parse(text, &(double){0}) && !double_is_hexadecimal(text);
}

/* Where scores differ, what a range of names holds depends on the set's form. Servers differ in the
 * odd scores that they take. */
static bool needs_ranks(Basis basis, const Str *bounds) {
    if (basis != BY_SCORE) return basis == BY_NAME;
    return !is_read_alike(bounds[0]) || !is_read_alike(bounds[1]);
}

/* For a command that has `keys` keys, and then such a range. */
static void restate_by_rank(const Call *call, Str name, size_t keys, Span ranks) {
    effects_begin(call->db, 1 + keys + 2);
    effects_word(name);
    for (size_t i = 1; i <= keys; i++) effects_word(call->argv[i]);
    effects_integer(span_len(ranks) ? (int64_t)ranks.start : 1);
    effects_integer(span_len(ranks) ? (int64_t)ranks.end - 1 : 0);
}

/* ---- Counting and removing ---- */

/* ZCOUNT key min max, and ZLEXCOUNT */
static void count_range(Call *call, Basis basis) {
    Range range;
    Value zset;
    if (parse_range(call, basis, call->argv[2], call->argv[3], &range) &&
        call_read(call, 1, TYPE_ZSET, &zset))
        reply_integer(call->reply, (int64_t)span_len(range_ranks(&zset, &range)));
}

static void zcount(Call *call) { count_range(call, BY_SCORE); }
static void zlexcount(Call *call) { count_range(call, BY_NAME); }

/* ZREMRANGEBYRANK key start stop, ZREMRANGEBYSCORE and ZREMRANGEBYLEX */
static void remove_range(Call *call, Basis basis) {
    Range range;
    Edit edit;
    if (!parse_range(call, basis, call->argv[2], call->argv[3], &range) ||
        !call_edit(call, 1, TYPE_ZSET, &edit))
        return;
    Span ranks = range_ranks(&edit.value, &range);
    size_t count = span_len(ranks);
    reply_integer(call->reply, (int64_t)count);
    if (count == 0) return;
    if (needs_ranks(basis, call->argv + 2) && call_own_effects(call))
        restate_by_rank(call, STR("ZREMRANGEBYRANK"), 1, ranks);
    const char *event_name = call->command->row.name;
    if (count < zset_count(&edit.value)) {
        zset_remove_ranks(&edit.value, ranks.start, count);
        edit_commit(&edit, event_name);
        return;
    }
    entry_delete(&edit.entry); /* which frees a large set in steps */
    entry_announce(&edit.entry, EVENT_ZSET, event_name);
    entry_announce(&edit.entry, EVENT_GENERIC, "del");
}

static void zremrangebyrank(Call *call) { remove_range(call, BY_RANK); }
static void zremrangebyscore(Call *call) { remove_range(call, BY_SCORE); }
static void zremrangebylex(Call *call) { remove_range(call, BY_NAME); }

/* ---- Reading ---- */

typedef struct {
    Basis basis;
    bool backwards, with_scores;
    bool is_general; /* it takes REV, BYSCORE and BYLEX */
    bool stores;     /* its first argument is a destination */
    int64_t offset, limit;
} Query;

static bool take_flag(Query *query, Str word) {
    bool may_rebase = query->is_general && query->basis == BY_RANK;
    if (!query->stores && str_is(word, "WITHSCORES")) query->with_scores = true;
    else if (may_rebase && str_is(word, "BYSCORE")) query->basis = BY_SCORE;
    else if (may_rebase && str_is(word, "BYLEX")) query->basis = BY_NAME;
    else if (query->is_general && !query->backwards && str_is(word, "REV")) query->backwards = true;
    else return false;
    return true;
}

static bool parse_options(Call *call, size_t first, Query *query) {
    query->limit = -1;
    const char *fault = NULL;
    for (size_t i = first; i < call->argc && !fault; i++) {
        if (i + 2 < call->argc && str_is(call->argv[i], "LIMIT")) {
            if (!call_parse_integer(call, call->argv[i + 1], &query->offset) ||
                !call_parse_integer(call, call->argv[i + 2], &query->limit))
                return false;
            i += 2;
        } else if (!take_flag(query, call->argv[i])) {
            fault = "";
        }
    }
    if (!fault && query->basis == BY_RANK && query->limit != -1)
        fault = ", LIMIT is only supported in combination with either BYSCORE or BYLEX";
    if (!fault && query->basis == BY_NAME && query->with_scores)
        fault = ", WITHSCORES not supported in combination with BYLEX";
    if (fault) reply_error(call->reply, "ERR syntax error%s", fault);
    return !fault;
}

/* Reflects `part` within `whole`. */
static Span mirror(Span part, Span whole) {
    return (Span){whole.end - (part.end - whole.start), whole.end - (part.start - whole.start)};
}

/* As unsigned numbers, a negative offset is past any end, and a negative limit is none. */
static Span select_ranks(const Value *zset, const Range *range, const Query *query) {
    Span part = range_ranks(zset, range), whole = {0, zset_count(zset)};
    if (range->basis != BY_RANK) {
        whole = part;
        part.start += MIN((uint64_t)query->offset, span_len(part));
        part.end = part.start + MIN((uint64_t)query->limit, span_len(part));
    }
    return query->backwards ? mirror(part, whole) : part;
}

static void store_ranks(Call *call, const Value *zset, Span ranks) {
    size_t count = span_len(ranks);
    ZsetItem *items = mem_resize_array(NULL, count + 1, sizeof *items);
    zset_gather(zset, ranks.start, count, items);
    zset_reply_stored(call, items, count);
    mem_free(items);
}

/* ZRANGE key start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count] [WITHSCORES], and its kin */
static void read_range(Call *call, Query query) {
    size_t key = query.stores ? 2 : 1;
    if (!parse_options(call, key + 3, &query)) return;
    const Str *bounds = call->argv + key + 1;
    bool high_first = query.backwards && query.basis != BY_RANK;
    Range range;
    Value zset;
    if (!parse_range(call, query.basis, bounds[high_first], bounds[!high_first], &range) ||
        !call_read(call, key, TYPE_ZSET, &zset))
        return;
    Span ranks = select_ranks(&zset, &range, &query);
    if (query.stores) {
        if (!demand_check_part(call, span_len(ranks), zset_count(&zset))) return;
        store_ranks(call, &zset, ranks);
        if (needs_ranks(query.basis, bounds) && call_own_effects(call))
            restate_by_rank(call, STR("ZRANGESTORE"), 2, ranks);
        return;
    }
    ZsetShape shape = zset_shape(call->reply, query.with_scores);
    zset_reply_header(call->reply, span_len(ranks), shape);
    zset_reply_ranks(call->reply, &zset, ranks, query.backwards, shape);
}

static void zrange(Call *call) { read_range(call, (Query){.is_general = true}); }
static void zrangestore(Call *call) {
    read_range(call, (Query){.is_general = true, .stores = true});
}
static void zrevrange(Call *call) { read_range(call, (Query){.backwards = true}); }
static void zrangebyscore(Call *call) { read_range(call, (Query){.basis = BY_SCORE}); }
static void zrevrangebyscore(Call *call) {
    read_range(call, (Query){.basis = BY_SCORE, .backwards = true});
}
static void zrangebylex(Call *call) { read_range(call, (Query){.basis = BY_NAME}); }
static void zrevrangebylex(Call *call) {
    read_range(call, (Query){.basis = BY_NAME, .backwards = true});
}

/* ---- Prefetching ---- */

static bool prefetch_bounds(Prefetch *prefetch, const Str *argv, UNUSED size_t argc) {
    Bound bound;
    for (size_t i = 2; i <= 3; i++)
        if (parse_score_bound(argv[i], &bound) && !isinf(bound.score))
            zset_prefetch_place(prefetch, bound.score);
    return false;
}

static bool prefetch_if_by_score(Prefetch *prefetch, const Str *argv, size_t argc) {
    return argc > 4 && str_is(argv[4], "BYSCORE") && prefetch_bounds(prefetch, argv, argc);
}

#define READS CMD_READONLY, ACL_SORTEDSET
#define READS_KEY KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS))
#define TRIMS_KEY KEYS(KEY_AT(1, KEY_RW | KEY_DELETE))
#define LIMIT "[LIMIT offset:int count:int]"

static const CommandRow rows[] = {
    {"zrange", zrange, -4, READS, "1.2.0",
     "key start stop [BYSCORE | BYLEX] [REV] " LIMIT " [WITHSCORES]",
     "Lists the members between two positions, scores or names.", READS_KEY,
     ZSET_PREFETCH(prefetch_if_by_score)},
    {"zrangestore", zrangestore, -5, CMD_WRITE | CMD_DENYOOM, ACL_SORTEDSET, "6.2.0",
     "dst:key src:key min max [BYSCORE | BYLEX] [REV] " LIMIT,
     "Makes a sorted set of what ZRANGE would list.",
     KEYS(KEY_AT(1, KEY_OW | KEY_UPDATE), KEY_AT(2, KEY_RO | KEY_ACCESS)), .sources = SOURCES_PART},
    {"zrevrange", zrevrange, -4, READS, "1.2.0", "key start:int stop:int [WITHSCORES]",
     "The same as ZRANGE with REV.", READS_KEY},
    {"zrangebyscore", zrangebyscore, -4, READS, "1.0.5",
     "key min:double max:double [WITHSCORES] " LIMIT, "The same as ZRANGE with BYSCORE.", READS_KEY,
     ZSET_PREFETCH(prefetch_bounds)},
    {"zrevrangebyscore", zrevrangebyscore, -4, READS, "2.2.0",
     "key max:double min:double [WITHSCORES] " LIMIT, "The same as ZRANGE with BYSCORE and REV.",
     READS_KEY, ZSET_PREFETCH(prefetch_bounds)},
    {"zrangebylex", zrangebylex, -4, READS, "2.8.9", "key min max " LIMIT,
     "The same as ZRANGE with BYLEX.", READS_KEY},
    {"zrevrangebylex", zrevrangebylex, -4, READS, "2.8.9", "key max min " LIMIT,
     "The same as ZRANGE with BYLEX and REV.", READS_KEY},
    {"zcount", zcount, 4, CMD_FAST | READS, "2.0.0", "key min:double max:double",
     "Counts the members between two scores.", READS_KEY, ZSET_PREFETCH(prefetch_bounds)},
    {"zlexcount", zlexcount, 4, CMD_FAST | READS, "2.8.9", "key min max",
     "Counts the members between two names, where all scores are equal.", READS_KEY},
    {"zremrangebyrank", zremrangebyrank, 4, CMD_WRITE, ACL_SORTEDSET, "2.0.0",
     "key start:int stop:int", "Takes out the members between two positions.", TRIMS_KEY},
    {"zremrangebyscore", zremrangebyscore, 4, CMD_WRITE, ACL_SORTEDSET, "1.2.0",
     "key min:double max:double", "Takes out the members between two scores.", TRIMS_KEY,
     ZSET_PREFETCH(prefetch_bounds)},
    {"zremrangebylex", zremrangebylex, 4, CMD_WRITE, ACL_SORTEDSET, "2.8.9", "key min max",
     "Takes out the members between two names, where all scores are equal.", TRIMS_KEY},
};

void zset_range_commands_register(void) { command_register(ZSET_GROUP, rows, COUNT_OF(rows)); }
