/* Reading a hash without naming its fields: whole, by cursor, or at random. */
#include "commands/cursor.h"
#include "commands/families.h"
#include "commands/hash/fields.h"
#include "commands/sampling.h"

static void reply_name(const HashField *field, void *reply) { reply_bulk(reply, field->name); }

static void reply_value(const HashField *field, void *reply) { reply_bulk(reply, field->value); }

static void reply_both(const HashField *field, void *reply) {
    reply_bulk(reply, field->name);
    reply_bulk(reply, field->value);
}

/* HLEN key */
static void hlen(Call *call) {
    Value hash;
    if (call_read(call, 1, TYPE_HASH, &hash))
        reply_integer(call->reply, (int64_t)hash_count(&hash));
}

ALWAYS_INLINE void list_all(Call *call, void (*header)(Reply *, size_t), HashVisitor *item) {
    Value hash;
    if (!call_read(call, 1, TYPE_HASH, &hash)) return;
    header(call->reply, hash_count_live(&hash, SIZE_MAX));
    hash_visit(&hash, item, call->reply);
}

static void hgetall(Call *call) { list_all(call, reply_map, reply_both); }
static void hkeys(Call *call) { list_all(call, reply_array, reply_name); }
static void hvals(Call *call) { list_all(call, reply_array, reply_value); }

static void add_if_matching(const HashField *field, void *context) {
    Scan *scan = context;
    if (!scan_matches(scan, field->name)) return;
    draft_add(&scan->found, field->name);
    if (!scan->no_values) draft_add(&scan->found, field->value);
}

/* HSCAN key cursor [option ...] */
static void hscan(Call *call) {
    Scan scan;
    Value hash;
    if (!scan_parse_cursor(call, call->argv[2], &scan) || !call_read(call, 1, TYPE_HASH, &hash))
        return;
    if (!value_exists(&hash)) scan_reply_nothing(call);
    else if (scan_begin(call, 3, SCAN_TAKES_NOVALUES, &scan))
        scan_finish(call, &scan, hash_scan(&hash, scan.cursor, scan.count, add_if_matching, &scan));
}

static bool take_name(const HashField *field, void *context) {
    Reply *reply = context;
    reply_name(field, reply);
    return !reply->output.broken;
}

static bool take_both(const HashField *field, void *context) {
    Reply *reply = context;
    if (reply->resp3) reply_array(reply, 2);
    reply_both(field, reply);
    return !reply->output.broken;
}

static void random_field(Call *call) {
    Value hash;
    if (!call_read(call, 1, TYPE_HASH, &hash)) return;
    if (hash_count_live(&hash, 1)) hash_sample(&hash, 1, false, take_name, call->reply);
    else reply_null(call->reply);
}

static void random_fields(Call *call) {
    Sampling sampling;
    Value hash;
    if (!sampling_parse(call, "withvalues", &sampling) || !call_read(call, 1, TYPE_HASH, &hash))
        return;
    size_t available = hash_count_live(&hash, sampling.repeats ? 1 : sampling.count);
    if (!sampling_fit(call, &sampling, available)) return;
    sampling_reply_header(call->reply, &sampling);
    hash_sample(&hash, sampling.count, sampling.repeats,
                sampling.with_values ? take_both : take_name, call->reply);
}

/* HRANDFIELD key [count [WITHVALUES]] */
static void hrandfield(Call *call) {
    if (call->argc == 2) random_field(call);
    else random_fields(call);
}

#define IN_ANY_ORDER KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)), .tips = "nondeterministic_output_order"
#define ANY_PART KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)), .tips = "nondeterministic_output"

static const CommandRow rows[] = {
    {"hlen", hlen, 2, CMD_READONLY | CMD_FAST, ACL_HASH, "2.0.0", "key", "Counts a hash's fields.",
     KEYS(KEY_AT(1, KEY_RO))},
    {"hgetall", hgetall, 2, CMD_READONLY, ACL_HASH, "2.0.0", "key",
     "Lists a hash's fields with their values.", IN_ANY_ORDER},
    {"hkeys", hkeys, 2, CMD_READONLY, ACL_HASH, "2.0.0", "key", "Lists a hash's fields.",
     IN_ANY_ORDER},
    {"hvals", hvals, 2, CMD_READONLY, ACL_HASH, "2.0.0", "key", "Lists a hash's values.",
     IN_ANY_ORDER},
    {"hscan", hscan, -3, CMD_READONLY, ACL_HASH, "2.8.0",
     "key cursor:int [MATCH pattern:pattern] [COUNT count:int] [NOVALUES]",
     "Lists a hash a few fields at a time.", ANY_PART},
    {"hrandfield", hrandfield, -2, CMD_READONLY, ACL_HASH, "6.2.0", "key [count:int [WITHVALUES]]",
     "Picks fields at random. A negative count lets them repeat.", ANY_PART},
};

void hash_listing_commands_register(void) { command_register("hash", rows, COUNT_OF(rows)); }
