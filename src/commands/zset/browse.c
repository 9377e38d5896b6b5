/* Sorted-set commands that give members in no particular order: ZSCAN and ZRANDMEMBER. */
#include "base/mem.h"
#include "base/random.h"
#include "commands/cursor.h"
#include "commands/families.h"
#include "commands/sampling.h"
#include "commands/zset/reply.h"
#include "commands/zset/rows.h"

typedef struct {
    Scan scan;
    Value zset;
} ZsetScan;

static void offer(Scan *scan, ZsetItem item) {
    if (!scan_matches(scan, item.name)) return;
    draft_add(&scan->found, item.name);
    reply_bulk_double(&scan->found.reply, item.score);
    scan->found.count++;
}

static void offer_member(void *member, void *context) {
    ZsetScan *state = context;
    offer(&state->scan, zset_item(&state->zset, member));
}

/* ZSCAN key cursor [MATCH pattern] [COUNT count] */
static void zscan(Call *call) {
    ZsetScan state;
    Scan *scan = &state.scan;
    if (!scan_parse_cursor(call, call->argv[2], scan) ||
        !call_read(call, 1, TYPE_ZSET, &state.zset))
        return;
    if (!value_exists(&state.zset)) {
        scan_reply_nothing(call);
        return;
    }
    if (!scan_begin(call, 3, 0, scan)) return;
    const Dict *dict = zset_dict(&state.zset);
    if (dict) {
        scan_finish(call, scan,
                    table_scan(&dict->table, scan->cursor, scan->count, offer_member, &state));
        return;
    }
    ZsetReader reader;
    zset_read(&reader, &state.zset, 0, zset_count(&state.zset), 0);
    for (ZsetItem item; zset_next(&reader, &item);) offer(scan, item);
    scan_finish(call, scan, 0);
}

typedef struct {
    Reply *reply;
    const Value *zset;
    ZsetShape shape;
} Sample;

static bool reply_members(const Member *const *members, size_t count, void *context) {
    const Sample *sample = context;
    for (size_t i = 0; i < count; i++)
        zset_reply_item(sample->reply, zset_item(sample->zset, members[i]), sample->shape);
    return !sample->reply->output.broken;
}

static void sample_packed(Reply *reply, const Value *zset, const Sampling *sampling,
                          ZsetShape shape) {
    ZsetItem room[128];
    size_t total = zset_count(zset);
    ZsetItem *items = total <= COUNT_OF(room) ? room : mem_resize_array(NULL, total, sizeof *room);
    zset_gather(zset, 0, total, items);
    for (size_t left = sampling->count; left > 0 && !reply->output.broken; left--) {
        size_t pick = random_below(total);
        zset_reply_item(reply, items[pick], shape);
        if (!sampling->repeats) items[pick] = items[--total];
    }
    if (items != room) mem_free(items);
}

static void reply_random_member(Reply *reply, const Value *zset) {
    ZsetItem item;
    if (zset_dict(zset)) item = zset_item(zset, table_random(&zset_dict(zset)->table));
    else zset_gather(zset, random_below(zset_count(zset)), 1, &item);
    reply_bulk(reply, item.name);
}

/* ZRANDMEMBER key [count [WITHSCORES]] */
static void zrandmember(Call *call) {
    Sampling sampling = {0};
    Value zset;
    if (call->argc > 2 && !sampling_parse(call, "WITHSCORES", &sampling)) return;
    if (!call_read(call, 1, TYPE_ZSET, &zset)) return;
    size_t total = zset_count(&zset);
    if (call->argc == 2) {
        if (total > 0) reply_random_member(call->reply, &zset);
        else reply_null(call->reply);
        return;
    }
    if (!sampling_fit(call, &sampling, total)) return;
    sampling_reply_header(call->reply, &sampling);
    ZsetShape shape = zset_shape(call->reply, sampling.with_values);
    if (!sampling.repeats && sampling.count == total) /* from the top, as in Redis */
        zset_reply_ranks(call->reply, &zset, (Span){0, total}, true, shape);
    else if (zset_dict(&zset))
        dict_sample(zset_dict(&zset), sampling.count, sampling.repeats, reply_members,
                    &(Sample){call->reply, &zset, shape});
    else sample_packed(call->reply, &zset, &sampling, shape);
}

static const CommandRow rows[] = {
    {"zscan", zscan, -3, CMD_READONLY, ACL_SORTEDSET, "2.8.0",
     "key cursor:int [MATCH pattern:pattern] [COUNT count:int]",
     "Goes through a sorted set's members and scores, a few at a time.",
     KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)), .tips = "nondeterministic_output"},
    {"zrandmember", zrandmember, -2, CMD_READONLY, ACL_SORTEDSET, "6.2.0",
     "key [count:int [WITHSCORES]]", "Picks members of a sorted set by chance.",
     KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)), .tips = "nondeterministic_output"},
};

void zset_browse_commands_register(void) { command_register(ZSET_GROUP, rows, COUNT_OF(rows)); }
