/* Commands on the members of sets. */
#include "types/set/set.h"

#include "commands/cursor.h"
#include "commands/families.h"
#include "commands/restate.h"
#include "commands/sampling.h"
#include "types/bulk.h"

static bool reply_members(const Str *members, size_t count, void *context) {
    Reply *reply = context;
    for (size_t i = 0; i < count; i++) reply_bulk(reply, members[i]);
    return !reply->output.broken;
}

static size_t add(Edit *edit, const Str *members, size_t count) {
    size_t added = count;
    if (!bulk_try_set(&edit->value, members, count)) {
        set_expect(&edit->value, members[0], count);
        added = set_add(&edit->value, members, count);
    }
    if (added > 0) edit_commit(edit, "sadd");
    return added;
}

static size_t take_out(Edit *edit, const Str *members, size_t count) {
    size_t removed = set_remove(&edit->value, members, count);
    if (removed > 0) edit_commit(edit, "srem");
    return removed;
}

/* SADD key member ... */
static void sadd(Call *call) {
    Edit edit;
    if (call_edit(call, 1, TYPE_SET, &edit))
        reply_integer(call->reply, (int64_t)add(&edit, call->argv + 2, call->argc - 2));
}

/* SREM key member ... */
static void srem(Call *call) {
    Edit edit;
    if (call_edit(call, 1, TYPE_SET, &edit))
        reply_integer(call->reply, (int64_t)take_out(&edit, call->argv + 2, call->argc - 2));
}

/* SMOVE source destination member */
static void smove(Call *call) {
    Entry source = call_open(call, 1);
    Entry destination = str_equal(call->argv[1], call->argv[2]) ? source : call_open(call, 2);
    if (!source.record) {
        reply_integer(call->reply, 0);
        return;
    }
    if (!call_check_type(call, source.record, TYPE_SET) ||
        !call_check_type(call, destination.record, TYPE_SET))
        return;
    const Str *member = &call->argv[3];
    if (source.record == destination.record) {
        Value set = record_value(source.record);
        reply_integer(call->reply, set_contains(&set, *member));
        return;
    }
    Edit from, to;
    edit_open(&from, source, TYPE_SET);
    bool moves = take_out(&from, member, 1) > 0;
    if (moves) {
        edit_open(&to, destination, TYPE_SET);
        add(&to, member, 1);
    }
    reply_integer(call->reply, moves);
}

/* SCARD key */
static void scard(Call *call) {
    Value set;
    if (call_read(call, 1, TYPE_SET, &set)) reply_integer(call->reply, (int64_t)set_count(&set));
}

/* SISMEMBER key member */
static void sismember(Call *call) {
    Value set;
    if (call_read(call, 1, TYPE_SET, &set))
        reply_integer(call->reply, set_contains(&set, call->argv[2]));
}

/* SMISMEMBER key member ... */
static void smismember(Call *call) {
    Value set;
    if (!call_read(call, 1, TYPE_SET, &set)) return;
    reply_array(call->reply, call->argc - 2);
    for (size_t first = 2; first < call->argc; first += SET_BATCH) {
        size_t count = MIN(call->argc - first, SET_BATCH);
        uint32_t found = set_contains_many(&set, call->argv + first, count);
        for (size_t i = 0; i < count; i++) reply_integer(call->reply, found >> i & 1);
    }
}

/* SMEMBERS key */
static void smembers(Call *call) {
    Value set;
    if (!call_read(call, 1, TYPE_SET, &set)) return;
    reply_set(call->reply, set_count(&set));
    set_visit(&set, reply_members, call->reply);
}

static bool check_no_option(Call *call) {
    if (call->argc > 3) call_syntax_error(call);
    return call->argc <= 3;
}

/* Deleting the key frees a large set in steps. Redis counts this case as a read too. */
static void pop_all(Call *call, Edit *edit) {
    smembers(call);
    edit_announce(edit, (Event){.class = EVENT_SET, .name = "spop"});
    entry_delete_aloud(&edit->entry);
    if (call_own_effects(call)) restate_key(&edit->entry);
}

typedef struct {
    Reply *reply;
    Spread removal;
} Popping;

/* It goes on even if the reply cannot, since the members are removed all the same. */
static bool reply_and_restate(const Str *members, size_t count, void *context) {
    Popping *popping = context;
    reply_members(members, count, popping->reply);
    for (size_t i = 0; i < count; i++) restate_spread(&popping->removal, members[i]);
    return true;
}

/* SPOP key [count] */
static void spop(Call *call) {
    bool has_count = call->argc > 2;
    uint64_t wanted = 1;
    Edit edit;
    if (!check_no_option(call) ||
        (has_count && !call_parse_count(call, call->argv[2], &wanted, CALL_COUNT_ERROR)) ||
        !call_edit(call, 1, TYPE_SET, &edit))
        return;
    size_t total = set_count(&edit.value), count = MIN(wanted, total);
    if (has_count && count == total && count > 0) {
        pop_all(call, &edit);
        return;
    }
    if (has_count) reply_set(call->reply, count);
    else if (count == 0) reply_null(call->reply);
    if (count == 0) return;
    Popping popping = {call->reply, {&edit.entry, STR("SREM"), .left = count}};
    if (call_own_effects(call)) set_pop(&edit.value, count, reply_and_restate, &popping);
    else set_pop(&edit.value, count, reply_members, call->reply);
    edit_commit(&edit, "spop");
}

/* SRANDMEMBER key [count] */
static void srandmember(Call *call) {
    bool has_count = call->argc > 2;
    Sampling sampling = {.count = 1};
    Value set;
    if (!check_no_option(call) || (has_count && !sampling_parse(call, NULL, &sampling)) ||
        !call_read(call, 1, TYPE_SET, &set) || !sampling_fit(call, &sampling, set_count(&set)))
        return;
    if (has_count) sampling_reply_header(call->reply, &sampling);
    else if (sampling.count == 0) reply_null(call->reply);
    if (sampling.count == 0) return;
    set_sample(&set, sampling.count, sampling.repeats, reply_members, call->reply);
}

static bool add_matches(const Str *members, size_t count, void *context) {
    Scan *scan = context;
    for (size_t i = 0; i < count; i++)
        if (scan_matches(scan, members[i])) draft_add(&scan->found, members[i]);
    return true;
}

/* SSCAN key cursor [MATCH pattern] [COUNT count] */
static void sscan(Call *call) {
    Scan scan;
    Value set;
    if (!scan_parse_cursor(call, call->argv[2], &scan) || !call_read(call, 1, TYPE_SET, &set))
        return;
    if (!value_exists(&set)) scan_reply_nothing(call);
    else if (scan_begin(call, 3, 0, &scan))
        scan_finish(call, &scan, set_scan(&set, scan.cursor, scan.count, add_matches, &scan));
}

static bool prefetch_members(Prefetch *prefetch, const Str *argv, size_t argc) {
    return dict_prefetch(prefetch, argv + 2, MIN(argc - 2, DICT_PREFETCH_NAMES), 1);
}

static bool prefetch_moved(Prefetch *prefetch, const Str *argv, UNUSED size_t argc) {
    return dict_prefetch(prefetch, argv + 3, 1, 1);
}

#define PREFETCH(hook) .prefetch = (hook), .prefetch_type = TYPE_SET

static const CommandRow rows[] = {
    {"sadd", sadd, -3, CMD_WRITE | CMD_DENYOOM | CMD_FAST, ACL_SET, "1.0.0", "key member ...",
     "Puts members in a set, and counts those that were new.", KEYS(KEY_AT(1, KEY_RW | KEY_INSERT)),
     PREFETCH(prefetch_members)},
    {"srem", srem, -3, CMD_WRITE | CMD_FAST, ACL_SET, "1.0.0", "key member ...",
     "Takes members out of a set, and counts those that were in it.",
     KEYS(KEY_AT(1, KEY_RW | KEY_DELETE)), PREFETCH(prefetch_members)},
    {"smove", smove, 4, CMD_WRITE | CMD_FAST, ACL_SET, "1.0.0", "source:key destination:key member",
     "Takes a member out of one set and puts it in another.",
     KEYS(KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_DELETE), KEY_AT(2, KEY_RW | KEY_INSERT)),
     PREFETCH(prefetch_moved)},
    {"scard", scard, 2, CMD_READONLY | CMD_FAST, ACL_SET, "1.0.0", "key", "Counts a set's members.",
     KEYS(KEY_AT(1, KEY_RO))},
    {"sismember", sismember, 3, CMD_READONLY | CMD_FAST, ACL_SET, "1.0.0", "key member",
     "Tells whether a set has a member.", KEYS(KEY_AT(1, KEY_RO)), PREFETCH(prefetch_members)},
    {"smismember", smismember, -3, CMD_READONLY | CMD_FAST, ACL_SET, "6.2.0", "key member ...",
     "Tells which of these members a set has.", KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)),
     PREFETCH(prefetch_members)},
    {"smembers", smembers, 2, CMD_READONLY, ACL_SET, "1.0.0", "key", "Lists the whole of a set.",
     KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)), .tips = "nondeterministic_output_order"},
    {"spop", spop, -2, CMD_WRITE | CMD_FAST, ACL_SET, "1.0.0", "key [count:int]",
     "Takes random members out of a set, and lists them.",
     KEYS(KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_DELETE)), .tips = "nondeterministic_output"},
    {"srandmember", srandmember, -2, CMD_READONLY, ACL_SET, "1.0.0", "key [count:int]",
     "Picks random members of a set. A negative count allows repeats.",
     KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)), .tips = "nondeterministic_output"},
    {"sscan", sscan, -3, CMD_READONLY, ACL_SET, "2.8.0",
     "key cursor:int [MATCH pattern:pattern] [COUNT count:int]",
     "Lists some of a set's members, and gives the cursor from which to list more.",
     KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)), .tips = "nondeterministic_output"},
};

void set_commands_register(void) {
    value_register_class(TYPE_SET, &set_class);
    command_register("set", rows, COUNT_OF(rows));
}
