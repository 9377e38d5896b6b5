/* ZUNION, ZINTER and ZDIFF, their storing forms, and ZINTERCARD. */
#include "types/zset/algebra.h"

#include "base/double.h"
#include "base/mem.h"
#include "base/number.h"
#include "commands/families.h"
#include "commands/restate.h"
#include "commands/zset/reply.h"
#include "commands/zset/rows.h"

typedef enum { TO_REPLY, TO_KEY, TO_COUNT } Delivery;

typedef struct {
    ZsetFormula formula;
    ZsetSource *sources;
    Delivery delivery;
    bool with_scores, has_hexadecimal;
    int64_t limit;
} Request;

static bool read_sources(Call *call, size_t first, Request *request) {
    for (size_t i = 0; i < request->formula.source_count; i++) {
        const Record *record = db_read(call->db, call_key(call, first + i));
        bool is_plain = record && record_type(record) == TYPE_SET;
        if (!is_plain && !call_check_type(call, record, TYPE_ZSET)) return false;
        request->sources[i] = (ZsetSource){record_value(record), is_plain, 1};
    }
    return true;
}

static bool parse_weights(const Str *texts, Request *request) {
    for (size_t i = 0; i < request->formula.source_count; i++) {
        if (!double_parse(texts[i], &request->sources[i].weight)) return false;
        request->has_hexadecimal |= double_is_hexadecimal(texts[i]);
    }
    return true;
}

static bool parse_aggregate(Str word, ZsetAggregate *aggregate) {
    static const char *const names[] = {
        [ZSET_SUM] = "SUM", [ZSET_MIN] = "MIN", [ZSET_MAX] = "MAX", [ZSET_COUNT] = "COUNT"};
    for (*aggregate = 0; *aggregate < COUNT_OF(names); ++*aggregate)
        if (str_is(word, names[*aggregate])) return true;
    return false;
}

/* Returns an error's text, or NULL. */
static const char *parse_options(const Str *at, const Str *end, Request *request) {
    ZsetFormula *formula = &request->formula;
    bool weighs = formula->operation != ZSET_DIFFERENCE && request->delivery != TO_COUNT;
    while (at < end) {
        Str word = *at++;
        if (weighs && (size_t)(end - at) >= formula->source_count && str_is(word, "WEIGHTS")) {
            if (!parse_weights(at, request)) return "weight value is not a float";
            at += formula->source_count;
        } else if (weighs && at < end && str_is(word, "AGGREGATE")) {
            if (!parse_aggregate(*at++, &formula->aggregate)) return "syntax error";
        } else if (request->delivery == TO_REPLY && str_is(word, "WITHSCORES")) {
            request->with_scores = true;
        } else if (request->delivery == TO_COUNT && at < end && str_is(word, "LIMIT")) {
            if (!number_parse(*at++, &request->limit) || request->limit < 0)
                return "LIMIT can't be negative";
        } else {
            return "syntax error";
        }
    }
    return NULL;
}

static void reply_items(Reply *reply, const ZsetItem *items, size_t count, ZsetShape shape) {
    enum { AHEAD = 16 };
    zset_reply_header(reply, count, shape);
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count) cache_load(items[i + AHEAD].name.ptr);
        zset_reply_item(reply, items[i], shape);
    }
}

/* Redis before 8.8 and Valkey lack AGGREGATE COUNT. */
static void store(Call *call, const Request *request, const ZsetResult *result) {
    Entry destination = zset_reply_stored(call, result->items, result->count);
    bool is_restated = result->order_is_open || request->formula.aggregate == ZSET_COUNT ||
                       request->has_hexadecimal;
    if (is_restated && call_own_effects(call)) restate_key(&destination);
}

static void deliver(Call *call, const Request *request) {
    if (request->delivery == TO_COUNT) {
        size_t limit = request->limit ? (size_t)request->limit : SIZE_MAX;
        reply_integer(call->reply, (int64_t)zset_count_common(&request->formula, limit));
        return;
    }
    ZsetResult result = zset_evaluate(&request->formula);
    if (request->delivery == TO_KEY) store(call, request, &result);
    else
        reply_items(call->reply, result.items, result.count,
                    zset_shape(call->reply, request->with_scores));
    zset_free_result(&result);
}

/* [destination] numkeys key ... [option ...] */
static void combine(Call *call, ZsetOperation operation, Delivery delivery) {
    size_t first = delivery == TO_KEY ? 3 : 2;
    int64_t count;
    if (!call_parse_integer(call, call->argv[first - 1], &count)) return;
    if (count < 1) {
        reply_error(call->reply, "ERR at least 1 input key is needed for '%s' command",
                    call->command->row.name);
        return;
    }
    if ((uint64_t)count > call->argc - first) {
        call_syntax_error(call);
        return;
    }
    ZsetSource *sources = mem_resize_array(NULL, (size_t)count, sizeof *sources);
    Request request = {.formula = {operation, ZSET_SUM, sources, (size_t)count},
                       .sources = sources,
                       .delivery = delivery};
    if (read_sources(call, first, &request)) {
        const char *fault =
            parse_options(call->argv + first + count, call->argv + call->argc, &request);
        if (fault) reply_error(call->reply, "ERR %s", fault);
        else deliver(call, &request);
    }
    mem_free(sources);
}

static void zunion(Call *call) { combine(call, ZSET_UNION, TO_REPLY); }
static void zinter(Call *call) { combine(call, ZSET_INTERSECTION, TO_REPLY); }
static void zdiff(Call *call) { combine(call, ZSET_DIFFERENCE, TO_REPLY); }
static void zunionstore(Call *call) { combine(call, ZSET_UNION, TO_KEY); }
static void zinterstore(Call *call) { combine(call, ZSET_INTERSECTION, TO_KEY); }
static void zdiffstore(Call *call) { combine(call, ZSET_DIFFERENCE, TO_KEY); }
static void zintercard(Call *call) { combine(call, ZSET_INTERSECTION, TO_COUNT); }

#define READS CMD_READONLY, ACL_SORTEDSET
#define STORES CMD_WRITE | CMD_DENYOOM, ACL_SORTEDSET
#define SOURCES(index) KEY_COUNTED(index, 1, KEY_RO | KEY_ACCESS)
#define STORING_KEYS KEYS(KEY_AT(1, KEY_OW | KEY_UPDATE), SOURCES(2))
#define WEIGHED                                                                                    \
    "numkeys:int key ... [WEIGHTS weight:double ...] [AGGREGATE <SUM | MIN | MAX | COUNT>]"

static const CommandRow rows[] = {
    {"zunion", zunion, -3, READS, "6.2.0", WEIGHED " [WITHSCORES]",
     "Lists the members that are in any of the sets, by their combined scores.", KEYS(SOURCES(1))},
    {"zinter", zinter, -3, READS, "6.2.0", WEIGHED " [WITHSCORES]",
     "Lists the members that are in all of the sets, by their combined scores.", KEYS(SOURCES(1))},
    {"zdiff", zdiff, -3, READS, "6.2.0", "numkeys:int key ... [WITHSCORES]",
     "Lists the members that only the first of the sets has.", KEYS(SOURCES(1))},
    {"zunionstore", zunionstore, -4, STORES, "2.0.0", "destination:key " WEIGHED,
     "Makes a sorted set of what ZUNION would list.", STORING_KEYS},
    {"zinterstore", zinterstore, -4, STORES, "2.0.0", "destination:key " WEIGHED,
     "Makes a sorted set of what ZINTER would list.", STORING_KEYS, .sources = SOURCES_LEAST},
    {"zdiffstore", zdiffstore, -4, STORES, "6.2.0", "destination:key numkeys:int key ...",
     "Makes a sorted set of what ZDIFF would list.", STORING_KEYS, .sources = SOURCES_FIRST},
    {"zintercard", zintercard, -3, READS, "7.0.0", "numkeys:int key ... [LIMIT limit:int]",
     "Counts what ZINTER would list.", KEYS(SOURCES(1))},
};

void zset_algebra_commands_register(void) { command_register(ZSET_GROUP, rows, COUNT_OF(rows)); }
