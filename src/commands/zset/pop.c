/* Commands that take the lowest or highest members out of a sorted set, perhaps after waiting. */
#include "commands/families.h"
#include "commands/multi_pop.h"
#include "commands/restate.h"
#include "commands/zset/reply.h"
#include "commands/zset/rows.h"

/* Writes the members, with no header. There must be as many. */
static void pop(Call *call, Edit *edit, size_t count, bool highest, ZsetShape shape) {
    size_t first = highest ? zset_count(&edit->value) - count : 0;
    zset_reply_ranks(call->reply, &edit->value, (Span){first, first + count}, highest, shape);
    zset_remove_ranks(&edit->value, first, count);
    edit_commit(edit, highest ? "zpopmax" : "zpopmin");
    if (call_own_effects(call))
        restate_pop(&edit->entry, highest ? STR("ZPOPMAX") : STR("ZPOPMIN"), count);
}

/* ZPOPMIN key [count], and ZPOPMAX */
static void pop_now(Call *call, bool highest) {
    if (call->argc > 3) {
        call_syntax_error(call);
        return;
    }
    uint64_t wanted = 1;
    if (call->argc == 3 && !call_parse_count(call, call->argv[2], &wanted, CALL_COUNT_ERROR))
        return;
    Edit edit;
    if (!call_edit(call, 1, TYPE_ZSET, &edit)) return;
    size_t count = MIN(wanted, zset_count(&edit.value));
    ZsetShape shape = call->argc == 3 ? zset_shape(call->reply, true) : SHAPE_FLAT;
    zset_reply_header(call->reply, count, shape);
    if (count > 0) pop(call, &edit, count, highest, shape);
}

static void zpopmin(Call *call) { pop_now(call, false); }
static void zpopmax(Call *call) { pop_now(call, true); }

/* BZPOPMIN key ... timeout, and BZPOPMAX */
static void pop_when_there(Call *call, bool highest) {
    Wait wait = {.first_key = 1, .key_count = call->argc - 2};
    Edit edit;
    if (!blocking_parse_seconds(call, call->argv[call->argc - 1], &wait.timeout_ms) ||
        !multi_pop_open(call, wait, TYPE_ZSET, &edit))
        return;
    reply_array(call->reply, 3);
    reply_bulk(call->reply, edit.entry.key.name);
    pop(call, &edit, 1, highest, SHAPE_FLAT);
}

static void bzpopmin(Call *call) { pop_when_there(call, false); }
static void bzpopmax(Call *call) { pop_when_there(call, true); }

/* ZMPOP numkeys key ... <MIN | MAX> [COUNT count], and BZMPOP, which has a timeout first */
static void zmpop(Call *call) {
    MultiPop request;
    Edit edit;
    if (!multi_pop_parse(call, "MIN", "MAX", &request) ||
        !multi_pop_open(call, request.wait, TYPE_ZSET, &edit))
        return;
    size_t count = MIN(request.count, zset_count(&edit.value));
    reply_array(call->reply, 2);
    reply_bulk(call->reply, edit.entry.key.name);
    reply_array(call->reply, count);
    pop(call, &edit, count, request.is_far, SHAPE_PAIR);
}

enum { POPPED = KEY_RW | KEY_ACCESS | KEY_DELETE };

static const CommandRow rows[] = {
    {"zpopmin", zpopmin, -2, CMD_WRITE | CMD_FAST, ACL_SORTEDSET, "5.0.0", "key [count:int]",
     "Takes out the members with the lowest scores, and gives them.", KEYS(KEY_AT(1, POPPED))},
    {"zpopmax", zpopmax, -2, CMD_WRITE | CMD_FAST, ACL_SORTEDSET, "5.0.0", "key [count:int]",
     "Takes out the members with the highest scores, and gives them.", KEYS(KEY_AT(1, POPPED))},
    {"zmpop", zmpop, -4, CMD_WRITE, ACL_SORTEDSET, "7.0.0",
     "numkeys:int key ... <MIN | MAX> [COUNT count:int]",
     "Pops from the first of several sorted sets that has members.",
     KEYS(KEY_COUNTED(1, 1, POPPED))},
    {"bzpopmin", bzpopmin, -3, CMD_WRITE | CMD_BLOCKING | CMD_FAST, ACL_SORTEDSET, "5.0.0",
     "key ... timeout:double",
     "Waits until one of the sorted sets has a member, and pops its lowest.",
     KEYS(KEY_RANGE(1, -2, 1, POPPED))},
    {"bzpopmax", bzpopmax, -3, CMD_WRITE | CMD_BLOCKING | CMD_FAST, ACL_SORTEDSET, "5.0.0",
     "key ... timeout:double",
     "Waits until one of the sorted sets has a member, and pops its highest.",
     KEYS(KEY_RANGE(1, -2, 1, POPPED))},
    {"bzmpop", zmpop, -5, CMD_WRITE | CMD_BLOCKING, ACL_SORTEDSET, "7.0.0",
     "timeout:double numkeys:int key ... <MIN | MAX> [COUNT count:int]",
     "ZMPOP, after waiting for a member if there is none.", KEYS(KEY_COUNTED(2, 1, POPPED))},
};

void zset_pop_commands_register(void) { command_register(ZSET_GROUP, rows, COUNT_OF(rows)); }
