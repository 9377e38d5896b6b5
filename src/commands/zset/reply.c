/* How sorted-set commands give their results. */
#include "commands/zset/reply.h"

FLATTEN void zset_reply_ranks(Reply *reply, const Value *zset, Span ranks, bool backwards,
                              ZsetShape shape) {
    ZsetReader reader;
    zset_read(&reader, zset, ranks.start, span_len(ranks), backwards ? ZSET_BACKWARDS : 0);
    for (ZsetItem item; zset_next(&reader, &item);) zset_reply_item(reply, item, shape);
}

Entry zset_reply_stored(Call *call, const ZsetItem *items, size_t count) {
    LooseValue result = value_loose();
    zset_fill(&result.value, items, count);
    Entry destination = call_open(call, 1);
    edit_store(&destination, TYPE_ZSET, &result, EVENT_ZSET, call->command->row.name);
    reply_integer(call->reply, (int64_t)count);
    return destination;
}
