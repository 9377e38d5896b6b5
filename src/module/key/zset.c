/* Keys that hold sorted sets.
 *
 * An iterator keeps a copy of the members around its current one, which is good until something is
 * changed. It then goes on from where the current member is, or would be. */
#include <math.h>

#include "commands/zset/bound.h"
#include "module/key/key.h"
#include "module/parts.h"
#include "types/zset/zset.h"

/* ---- Members ---- */

static unsigned options_for(int flags) {
    return (flags & REDISMODULE_ZADD_NX ? ZSET_ONLY_NEW : 0) |
           (flags & REDISMODULE_ZADD_XX ? ZSET_ONLY_EXISTING : 0) |
           (flags & REDISMODULE_ZADD_GT ? ZSET_ONLY_GREATER : 0) |
           (flags & REDISMODULE_ZADD_LT ? ZSET_ONLY_LESS : 0);
}

/* `flags`, if given, brings the options and takes the outcome. */
static int put(RedisModuleKey *key, double *score, RedisModuleString *name, int *flags,
               unsigned options) {
    static const int outcomes[ZSET_NOT_A_NUMBER + 1] = {[ZSET_ADDED] = REDISMODULE_ZADD_ADDED,
                                                        [ZSET_UPDATED] = REDISMODULE_ZADD_UPDATED,
                                                        [ZSET_SKIPPED] = REDISMODULE_ZADD_NOP};
    Edit edit;
    if (!key_view(key, TYPE_ZSET, REDISMODULE_WRITE | KEY_MAY_BE_MISSING, &edit.value))
        return REDISMODULE_ERR;
    key_edit(key, TYPE_ZSET, &edit);
    if (flags) options |= options_for(*flags);
    ZsetOutcome outcome = isnan(*score)
                              ? ZSET_NOT_A_NUMBER
                              : zset_add(&edit.value, module_string_str(name), score, options);
    if (outcome == ZSET_ADDED || outcome == ZSET_UPDATED) key_commit(key, &edit);
    if (flags) *flags = outcomes[outcome];
    return api_status(outcome != ZSET_NOT_A_NUMBER);
}

static int add(RedisModuleKey *key, double score, RedisModuleString *name, int *flags) {
    return put(key, &score, name, flags, 0);
}

static int increment(RedisModuleKey *key, double score, RedisModuleString *name, int *flags,
                     double *sum) {
    int outcome = flags ? *flags : 0, status = put(key, &score, name, &outcome, ZSET_INCREMENT);
    if (flags) *flags = outcome;
    if (sum && status == REDISMODULE_OK && outcome != REDISMODULE_ZADD_NOP) *sum = score;
    return status;
}

static int remove_member(RedisModuleKey *key, RedisModuleString *name, int *deleted) {
    Edit edit;
    if (!key_view(key, TYPE_ZSET, REDISMODULE_WRITE | KEY_MAY_BE_MISSING, &edit.value))
        return REDISMODULE_ERR;
    key_edit(key, TYPE_ZSET, &edit);
    bool was_there = zset_remove(&edit.value, module_string_str(name));
    if (was_there) key_commit(key, &edit);
    if (deleted) *deleted = was_there;
    return REDISMODULE_OK;
}

static int get_score(RedisModuleKey *key, RedisModuleString *name, double *score) {
    Value zset;
    return api_status(key_view(key, TYPE_ZSET, 0, &zset) &&
                      zset_score(&zset, module_string_str(name), score));
}

/* ---- Ranges ---- */

enum { WINDOW_MAX = 32 };

typedef struct {
    KeyIterator base; /* its text holds the window's names */
    ZsetItem window[WINDOW_MAX];
    size_t count, current; /* none if the range is empty */
    size_t first_rank;
    uint64_t changes; /* the gate's count when the window was filled */
    bool is_at_end;
    Range range;
    char bound_names[];
} Iterator;

static ZsetItem item_at(const Value *zset, size_t rank) {
    ZsetItem item;
    zset_gather(zset, rank, 1, &item);
    return item;
}

static char *keep_name(Str *name, char *room) {
    str_copy(room, *name);
    name->ptr = room;
    return room + name->len;
}

/* `direction` is 1 towards higher ranks, and -1 towards lower ones. The window grows for as long as
 * it is of use. */
static void move_to(Iterator *iterator, const Value *zset, size_t rank, int direction) {
    size_t wanted = iterator->changes == gate_change_count() ? 2 * iterator->count + 1 : 1;
    size_t ahead = direction > 0 ? zset_count(zset) - rank : rank + 1;
    size_t count = MIN(MIN(wanted, WINDOW_MAX), ahead), bytes = 0;
    iterator->count = count;
    iterator->current = direction > 0 ? 0 : count - 1;
    iterator->first_rank = rank - iterator->current;
    iterator->changes = gate_change_count();
    zset_gather(zset, iterator->first_rank, count, iterator->window);
    for (size_t i = 0; i < count; i++) bytes += iterator->window[i].name.len;
    char *room = buf_reserve(&iterator->base.text, bytes + 1);
    for (size_t i = 0; i < count; i++) room = keep_name(&iterator->window[i].name, room);
}

static int begin(RedisModuleKey *key, Range range, bool from_last) {
    Value zset;
    if (!key_view(key, TYPE_ZSET, 0, &zset)) return REDISMODULE_ERR;
    Iterator *iterator = key_begin_iteration(
        key, TYPE_ZSET, sizeof *iterator + range.low.name.len + range.high.name.len);
    keep_name(&range.high.name, keep_name(&range.low.name, iterator->bound_names));
    iterator->range = range;
    Span ranks = range_ranks(&zset, &range);
    size_t rank = from_last ? ranks.end - 1 : ranks.start;
    if (span_len(ranks) > 0) move_to(iterator, &zset, rank, from_last ? -1 : 1);
    else iterator->is_at_end = true;
    return REDISMODULE_OK;
}

static Range score_range(double min, double max, int excludes_min, int excludes_max) {
    return (Range){BY_SCORE,
                   {.score = min, .kind = excludes_min ? EXCLUDED : INCLUDED},
                   {.score = max, .kind = excludes_max ? EXCLUDED : INCLUDED}};
}

static int first_by_score(RedisModuleKey *key, double min, double max, int minex, int maxex) {
    return begin(key, score_range(min, max, minex, maxex), false);
}

static int last_by_score(RedisModuleKey *key, double min, double max, int minex, int maxex) {
    return begin(key, score_range(min, max, minex, maxex), true);
}

static int begin_by_name(RedisModuleKey *key, RedisModuleString *min, RedisModuleString *max,
                         bool from_last) {
    Range range = {.basis = BY_NAME};
    bool is_valid = bound_parse_name(module_string_str(min), &range.low) &&
                    bound_parse_name(module_string_str(max), &range.high);
    return is_valid ? begin(key, range, from_last) : REDISMODULE_ERR;
}

static int first_by_name(RedisModuleKey *key, RedisModuleString *min, RedisModuleString *max) {
    return begin_by_name(key, min, max, false);
}

static int last_by_name(RedisModuleKey *key, RedisModuleString *min, RedisModuleString *max) {
    return begin_by_name(key, min, max, true);
}

static int compare_scores(double a, double b) { return (a > b) - (a < b); }

/* Has the sign of the item's place less the current member's. */
static int compare_to_current(const Iterator *iterator, ZsetItem item) {
    ZsetItem current = iterator->window[iterator->current];
    int order = compare_scores(item.score, current.score);
    return order ? order : str_compare(item.name, current.name);
}

/* The ranks that the current member takes up: one, or none if it has gone. */
static Span locate(const Value *zset, const Iterator *iterator) {
    size_t low = iterator->first_rank + iterator->current, count = zset_count(zset);
    if (low < count && compare_to_current(iterator, item_at(zset, low)) == 0)
        return (Span){low, low + 1};
    low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = compare_to_current(iterator, item_at(zset, middle));
        if (order == 0) return (Span){middle, middle + 1};
        if (order < 0) low = middle + 1;
        else high = middle;
    }
    return (Span){low, low};
}

static bool is_past(const Range *range, int direction, ZsetItem item) {
    const Bound *bound = direction > 0 ? &range->high : &range->low;
    int order = range->basis == BY_SCORE   ? compare_scores(item.score, bound->score)
                : bound->kind == BELOW_ALL ? 1
                : bound->kind == ABOVE_ALL ? -1
                                           : str_compare(item.name, bound->name);
    return order == 0 ? bound->kind == EXCLUDED : (order > 0) == (direction > 0);
}

static bool advance(const RedisModuleKey *key, Iterator *iterator, int direction) {
    size_t place = iterator->current + (size_t)direction;
    if (LIKELY(place < iterator->count && iterator->changes == gate_change_count())) {
        if (is_past(&iterator->range, direction, iterator->window[place])) return false;
        iterator->current = place;
        return true;
    }
    Value zset;
    if (!key_view(key, TYPE_ZSET, 0, &zset)) return false;
    Span current = locate(&zset, iterator);
    size_t rank = direction > 0 ? current.end : current.start - 1;
    if (rank >= zset_count(&zset) || is_past(&iterator->range, direction, item_at(&zset, rank)))
        return false;
    move_to(iterator, &zset, rank, direction);
    return true;
}

static int step(RedisModuleKey *key, int direction) {
    Iterator *iterator = key_iterator(key, TYPE_ZSET);
    if (!iterator || iterator->count == 0) return 0;
    if (advance(key, iterator, direction)) return 1;
    iterator->is_at_end = true;
    return 0;
}

static int next(RedisModuleKey *key) { return step(key, 1); }
static int previous(RedisModuleKey *key) { return step(key, -1); }

static RedisModuleString *current_element(RedisModuleKey *key, double *score) {
    const Iterator *iterator = key_iterator(key, TYPE_ZSET);
    if (!iterator || iterator->count == 0) return NULL;
    ZsetItem current = iterator->window[iterator->current];
    if (score) *score = current.score;
    return module_string_create(key->ctx, current.name);
}

static int end_reached(RedisModuleKey *key) {
    const Iterator *iterator = key_iterator(key, TYPE_ZSET);
    return !iterator || iterator->is_at_end;
}

static void stop(RedisModuleKey *key) {
    if (key_iterator(key, TYPE_ZSET)) key_end_iteration(key);
}

void module_register_zset_keys(void) {
    static const ApiRow rows[] = {
        API(ZsetAdd, add),
        API(ZsetIncrby, increment),
        API(ZsetRem, remove_member),
        API(ZsetScore, get_score),
        API(ZsetFirstInScoreRange, first_by_score),
        API(ZsetLastInScoreRange, last_by_score),
        API(ZsetFirstInLexRange, first_by_name),
        API(ZsetLastInLexRange, last_by_name),
        API(ZsetRangeNext, next),
        API(ZsetRangePrev, previous),
        API(ZsetRangeCurrentElement, current_element),
        API(ZsetRangeEndReached, end_reached),
        API(ZsetRangeStop, stop),
    };
    api_register(rows, COUNT_OF(rows));
}
