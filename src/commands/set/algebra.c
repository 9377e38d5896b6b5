/* Commands that intersect, unite and subtract sets. */
#include "types/set/algebra.h"

#include "base/mem.h"
#include "base/number.h"
#include "commands/families.h"
#include "exec/call.h"
#include "exec/draft.h"

enum { INLINE_OPERANDS = 16 };

typedef struct {
    Value *sets;
    size_t count;
    Value room[INLINE_OPERANDS];
} Operands;

static void operands_free(Operands *operands) {
    if (operands->sets != operands->room) mem_free(operands->sets);
}

/* Reads the keys from argument `first` up to `end`. After an error there is nothing to free. */
static bool operands_read(Call *call, size_t first, size_t end, Operands *operands) {
    size_t count = operands->count = end - first;
    operands->sets =
        count <= INLINE_OPERANDS ? operands->room : mem_resize_array(NULL, count, sizeof(Value));
    for (size_t i = 0; i < count; i++) {
        if (call_read(call, first + i, TYPE_SET, &operands->sets[i])) continue;
        operands_free(operands);
        return false;
    }
    return true;
}

static bool add_to_draft(const Str *members, size_t count, void *context) {
    Draft *draft = context;
    for (size_t i = 0; i < count; i++) draft_add(draft, members[i]);
    return true;
}

/* SINTER key ..., SUNION and SDIFF */
static void reply_result(Call *call, SetOperation operation) {
    Operands operands;
    if (!operands_read(call, 1, call->argc, &operands)) return;
    Draft draft;
    draft_begin(&draft, call);
    set_combine(operation, operands.sets, operands.count, add_to_draft, &draft);
    operands_free(&operands);
    draft_finish_as(&draft, call->reply, reply_set);
}

/* SINTERSTORE destination key ..., SUNIONSTORE and SDIFFSTORE. The event is named as the command.
 */
static void store_result(Call *call, SetOperation operation) {
    Operands operands;
    if (!operands_read(call, 2, call->argc, &operands)) return;
    LooseValue result = value_loose();
    set_combine_into(operation, operands.sets, operands.count, &result.value);
    operands_free(&operands);
    size_t count = set_count(&result.value);
    Entry destination = call_open(call, 1);
    edit_store(&destination, TYPE_SET, &result, EVENT_SET, call->command->row.name);
    reply_integer(call->reply, (int64_t)count);
}

static void sinter(Call *call) { reply_result(call, SET_INTERSECTION); }
static void sunion(Call *call) { reply_result(call, SET_UNION); }
static void sdiff(Call *call) { reply_result(call, SET_DIFFERENCE); }
static void sinterstore(Call *call) { store_result(call, SET_INTERSECTION); }
static void sunionstore(Call *call) { store_result(call, SET_UNION); }
static void sdiffstore(Call *call) { store_result(call, SET_DIFFERENCE); }

typedef struct {
    size_t count, limit;
} Tally;

static bool tally_members(UNUSED const Str *members, size_t count, void *context) {
    Tally *tally = context;
    tally->count = MIN(tally->count + count, tally->limit);
    return tally->count < tally->limit;
}

static bool parse_intercard(Call *call, size_t *keys_end, size_t *limit) {
    int64_t number;
    if (!number_parse(call->argv[1], &number) || number <= 0)
        return call_refuse(call, "ERR numkeys should be greater than 0");
    if ((size_t)number > call->argc - 2)
        return call_refuse(call, "ERR Number of keys can't be greater than number of args");
    *keys_end = 2 + (size_t)number;
    for (size_t i = *keys_end; i < call->argc; i += 2) {
        if (!str_is(call->argv[i], "limit") || i + 1 == call->argc)
            return call_refuse(call, "ERR syntax error");
        if (!number_parse(call->argv[i + 1], &number) || number < 0)
            return call_refuse(call, "ERR LIMIT can't be negative");
        *limit = number ? (size_t)number : SIZE_MAX;
    }
    return true;
}

/* SINTERCARD numkeys key ... [LIMIT limit] */
static void sintercard(Call *call) {
    size_t keys_end;
    Tally tally = {.limit = SIZE_MAX};
    Operands operands;
    if (!parse_intercard(call, &keys_end, &tally.limit) ||
        !operands_read(call, 2, keys_end, &operands))
        return;
    set_combine(SET_INTERSECTION, operands.sets, operands.count, tally_members, &tally);
    operands_free(&operands);
    reply_integer(call->reply, (int64_t)tally.count);
}

#define LISTS_RESULT                                                                               \
    KEYS(KEY_RANGE(1, -1, 1, KEY_RO | KEY_ACCESS)), .tips = "nondeterministic_output_order"
#define STORES_RESULT KEYS(KEY_AT(1, KEY_OW | KEY_UPDATE), KEY_RANGE(2, -1, 1, KEY_RO | KEY_ACCESS))

static const CommandRow rows[] = {
    {"sinter", sinter, -2, CMD_READONLY, ACL_SET, "1.0.0", "key ...",
     "Lists the members that all the sets have.", LISTS_RESULT},
    {"sunion", sunion, -2, CMD_READONLY, ACL_SET, "1.0.0", "key ...",
     "Lists the members that any of the sets has.", LISTS_RESULT},
    {"sdiff", sdiff, -2, CMD_READONLY, ACL_SET, "1.0.0", "key ...",
     "Lists the members that only the first set has.", LISTS_RESULT},
    {"sinterstore", sinterstore, -3, CMD_WRITE | CMD_DENYOOM, ACL_SET, "1.0.0",
     "destination:key key ...", "Replaces a key with what SINTER would list.", STORES_RESULT,
     .sources = SOURCES_LEAST},
    {"sunionstore", sunionstore, -3, CMD_WRITE | CMD_DENYOOM, ACL_SET, "1.0.0",
     "destination:key key ...", "Replaces a key with what SUNION would list.", STORES_RESULT},
    {"sdiffstore", sdiffstore, -3, CMD_WRITE | CMD_DENYOOM, ACL_SET, "1.0.0",
     "destination:key key ...", "Replaces a key with what SDIFF would list.", STORES_RESULT,
     .sources = SOURCES_FIRST},
    {"sintercard", sintercard, -3, CMD_READONLY, ACL_SET, "7.0.0",
     "numkeys:int key ... [LIMIT limit:int]",
     "Counts the members that all the sets have, up to a limit.",
     KEYS(KEY_COUNTED(1, 1, KEY_RO | KEY_ACCESS))},
};

void set_algebra_commands_register(void) { command_register("set", rows, COUNT_OF(rows)); }
