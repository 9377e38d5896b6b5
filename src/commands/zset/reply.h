/* How sorted-set commands give their results: in one of three shapes, or in a key. */
#pragma once

#include "commands/span.h"
#include "exec/call.h"
#include "resp/reply_double.h"
#include "types/zset/zset.h"

typedef enum {
    SHAPE_NAME,
    SHAPE_FLAT, /* a name and then its score */
    SHAPE_PAIR, /* the same, in an array of their own */
} ZsetShape;

static inline ZsetShape zset_shape(const Reply *reply, bool with_scores) {
    return !with_scores ? SHAPE_NAME : reply->resp3 ? SHAPE_PAIR : SHAPE_FLAT;
}

static inline void zset_reply_header(Reply *reply, size_t count, ZsetShape shape) {
    reply_array(reply, shape == SHAPE_FLAT ? 2 * count : count);
}

static inline void zset_reply_item(Reply *reply, ZsetItem item, ZsetShape shape) {
    if (shape == SHAPE_PAIR) reply_array(reply, 2);
    reply_bulk(reply, item.name);
    if (shape != SHAPE_NAME) reply_double(reply, item.score);
}

/* The members of those ranks, with no header. */
void zset_reply_ranks(Reply *reply, const Value *zset, Span ranks, bool backwards, ZsetShape shape);

/* Makes the call's first argument a set of these items, which are in order and may lie in that key.
 * The event is named after the command, and the reply is the count. Returns the destination. */
Entry zset_reply_stored(Call *call, const ZsetItem *items, size_t count);
