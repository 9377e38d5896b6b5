/* Taking items from the ends of lists, at once or when they come. */
#include "commands/families.h"
#include "commands/list/value.h"
#include "commands/multi_pop.h"
#include "commands/restate.h"

static const char *pop_event(ListEnd end) { return end == LIST_HEAD ? "lpop" : "rpop"; }

static bool may_block(const Call *call) { return call->command->row.flags & CMD_BLOCKING; }

static void drop(Call *call, Edit *edit, ListEnd end, size_t count) {
    list_drop(&edit->value, end, count);
    edit_commit(edit, pop_event(end));
    if (call_own_effects(call))
        restate_pop(&edit->entry, end == LIST_HEAD ? STR("LPOP") : STR("RPOP"), count);
}

/* These two reply with what they take from a list that exists, and end the edit. */
static void take_one(Call *call, Edit *edit, ListEnd end) {
    reply_bulk(call->reply, list_peek(&edit->value, end));
    drop(call, edit, end, 1);
}

static void take_several(Call *call, Edit *edit, ListEnd end, uint64_t most) {
    size_t all = list_count(&edit->value), count = MIN(most, all);
    Span span = end == LIST_HEAD ? (Span){0, count} : (Span){all - count, all};
    list_reply_span(call->reply, &edit->value, span, end);
    if (count > 0) drop(call, edit, end, count);
}

/* LPOP, RPOP key [count] */
static void pop(Call *call, ListEnd end) {
    if (call->argc > 3) {
        call_arity_error(call);
        return;
    }
    bool has_count = call->argc == 3;
    uint64_t count = 1;
    if (has_count && !call_parse_count(call, call->argv[2], &count, CALL_COUNT_ERROR)) return;
    Edit edit;
    if (!call_edit(call, 1, TYPE_LIST, &edit)) return;
    if (!value_exists(&edit.value)) (has_count ? reply_null_array : reply_null)(call->reply);
    else if (has_count) take_several(call, &edit, end, count);
    else take_one(call, &edit, end);
}

static void lpop(Call *call) { pop(call, LIST_HEAD); }

static void rpop(Call *call) { pop(call, LIST_TAIL); }

/* As multi_pop_open, and begins the reply with the key's name. */
static bool open_first(Call *call, Wait wait, Edit *edit) {
    if (!multi_pop_open(call, wait, TYPE_LIST, edit)) return false;
    reply_array(call->reply, 2);
    reply_bulk(call->reply, edit->entry.key.name);
    return true;
}

static bool parse_timeout(Call *call, Wait *wait) {
    return blocking_parse_seconds(call, call->argv[call->argc - 1], &wait->timeout_ms);
}

/* BLPOP, BRPOP key ... timeout */
static void blocking_pop(Call *call, ListEnd end) {
    Wait wait = {.first_key = 1, .key_count = call->argc - 2};
    Edit edit;
    if (parse_timeout(call, &wait) && open_first(call, wait, &edit)) take_one(call, &edit, end);
}

static void blpop(Call *call) { blocking_pop(call, LIST_HEAD); }

static void brpop(Call *call) { blocking_pop(call, LIST_TAIL); }

/* LMPOP, BLMPOP [timeout] numkeys key ... <LEFT | RIGHT> [COUNT count] */
static void lmpop(Call *call) {
    MultiPop request;
    Edit edit;
    if (multi_pop_parse(call, "LEFT", "RIGHT", &request) && open_first(call, request.wait, &edit))
        take_several(call, &edit, request.is_far ? LIST_TAIL : LIST_HEAD, request.count);
}

/* The same command, without the B before its name or the timeout at its end. */
static void restate_unblocked(const Call *call) {
    effects_begin(call->db, call->argc - 1);
    effects_word(
        str_skip(call->command->new_name ? str_from(call->command->row.name) : call->argv[0], 1));
    for (size_t i = 1; i < call->argc - 1; i++) effects_word(call->argv[i]);
}

/* Moves an item from the list at the first argument to the one at the second. */
static void move(Call *call, ListEnd from_end, ListEnd to_end) {
    Wait wait = {.first_key = 1, .key_count = 1, .type = TYPE_LIST};
    Edit from, other;
    if (may_block(call) && !parse_timeout(call, &wait)) return;
    if (!call_edit(call, 1, TYPE_LIST, &from)) return;
    if (!value_exists(&from.value)) {
        if (!may_block(call) || !blocking_wait(call, wait)) reply_null(call->reply);
        return;
    }
    Edit *to = str_equal_short(call->argv[1], call->argv[2]) ? &from : &other;
    if (to != &from && !call_edit(call, 2, TYPE_LIST, to)) return;
    reply_bulk(call->reply, list_peek(&from.value, from_end));
    list_move(&from.value, from_end, &to->value, to_end);
    edit_announce(to, (Event){.class = EVENT_LIST, .name = list_push_event(to_end)});
    if (to != &from) edit_finish(to);
    edit_commit(&from, pop_event(from_end));
    if (may_block(call) && call_own_effects(call)) restate_unblocked(call);
}

static bool parse_end(Str word, ListEnd *end) {
    *end = str_is(word, "LEFT") ? LIST_HEAD : LIST_TAIL;
    return *end == LIST_HEAD || str_is(word, "RIGHT");
}

/* LMOVE, BLMOVE source destination <LEFT | RIGHT> <LEFT | RIGHT> [timeout] */
static void lmove(Call *call) {
    ListEnd from, to;
    if (parse_end(call->argv[3], &from) && parse_end(call->argv[4], &to)) move(call, from, to);
    else call_syntax_error(call);
}

/* RPOPLPUSH, BRPOPLPUSH source destination [timeout] */
static void rpoplpush(Call *call) { move(call, LIST_TAIL, LIST_HEAD); }

static bool prefetch_lmove(Prefetch *prefetch, const Str *argv, UNUSED size_t argc) {
    return list_prefetch_end(prefetch, argv[3].len == strlen("LEFT") ? LIST_HEAD : LIST_TAIL);
}

#define TAKEN (KEY_RW | KEY_ACCESS | KEY_DELETE)
#define MOVE_KEYS KEYS(KEY_AT(1, TAKEN), KEY_AT(2, KEY_RW | KEY_INSERT))
#define MOVE_SYNTAX "source:key destination:key"
#define ENDS_SYNTAX " <LEFT | RIGHT> <LEFT | RIGHT>"
#define MULTI_POP_SYNTAX "numkeys:int key ... <LEFT | RIGHT> [COUNT count:int]"

static const CommandRow rows[] = {
    {"lpop", lpop, -2, CMD_WRITE | CMD_FAST, ACL_LIST, "1.0.0", "key [count:int]",
     "Takes items from the head of a list.", KEYS(KEY_AT(1, TAKEN)),
     LIST_PREFETCH(list_prefetch_head)},
    {"rpop", rpop, -2, CMD_WRITE | CMD_FAST, ACL_LIST, "1.0.0", "key [count:int]",
     "Takes items from the tail of a list.", KEYS(KEY_AT(1, TAKEN)),
     LIST_PREFETCH(list_prefetch_tail)},
    {"blpop", blpop, -3, CMD_WRITE | CMD_BLOCKING, ACL_LIST, "2.0.0", "key ... timeout:double",
     "Takes the head of the first list that has one, or waits for that.",
     KEYS(KEY_RANGE(1, -2, 1, TAKEN)), LIST_PREFETCH(list_prefetch_head)},
    {"brpop", brpop, -3, CMD_WRITE | CMD_BLOCKING, ACL_LIST, "2.0.0", "key ... timeout:double",
     "Takes the tail of the first list that has one, or waits for that.",
     KEYS(KEY_RANGE(1, -2, 1, TAKEN)), LIST_PREFETCH(list_prefetch_tail)},
    {"lmpop", lmpop, -4, CMD_WRITE, ACL_LIST, "7.0.0", MULTI_POP_SYNTAX,
     "Takes items from one end of the first list that has any.", KEYS(KEY_COUNTED(1, 1, TAKEN))},
    {"blmpop", lmpop, -5, CMD_WRITE | CMD_BLOCKING, ACL_LIST, "7.0.0",
     "timeout:double " MULTI_POP_SYNTAX, "LMPOP, but waits if there is nothing to take.",
     KEYS(KEY_COUNTED(2, 1, TAKEN))},
    {"lmove", lmove, 5, CMD_WRITE | CMD_DENYOOM, ACL_LIST, "6.2.0", MOVE_SYNTAX ENDS_SYNTAX,
     "Moves an item from an end of one list to an end of another.", MOVE_KEYS,
     LIST_PREFETCH(prefetch_lmove)},
    {"blmove", lmove, 6, CMD_WRITE | CMD_DENYOOM | CMD_BLOCKING, ACL_LIST, "6.2.0",
     MOVE_SYNTAX ENDS_SYNTAX " timeout:double", "LMOVE, but waits if there is nothing to move.",
     MOVE_KEYS, LIST_PREFETCH(prefetch_lmove)},
    {"rpoplpush", rpoplpush, 3, CMD_WRITE | CMD_DENYOOM, ACL_LIST, "1.2.0", MOVE_SYNTAX,
     "The old form of LMOVE with RIGHT LEFT.", MOVE_KEYS, LIST_PREFETCH(list_prefetch_tail)},
    {"brpoplpush", rpoplpush, 4, CMD_WRITE | CMD_DENYOOM | CMD_BLOCKING, ACL_LIST, "2.2.0",
     MOVE_SYNTAX " timeout:double", "The old form of BLMOVE with RIGHT LEFT.", MOVE_KEYS,
     LIST_PREFETCH(list_prefetch_tail)},
};

void list_pop_commands_register(void) { command_register("list", rows, COUNT_OF(rows)); }
