/* Reading, setting and deleting a hash's fields by name. listing.c has the commands that name
 * no field, and expire.c those that deal in deadlines. */
#include <math.h>

#include "base/decimal.h"
#include "base/number.h"
#include "commands/families.h"
#include "commands/hash/fields.h"

/* ---- Reading */

/* For `COMMAND key field`. Has replied with an error when it returns false. */
static bool read_field(Call *call, HashSlot *slot) {
    Value hash;
    if (!call_read(call, 1, TYPE_HASH, &hash)) return false;
    hash_find(&hash, call->argv[2], slot);
    return true;
}

/* HGET key field */
static void hget(Call *call) {
    HashSlot slot;
    if (read_field(call, &slot)) fields_reply(call->reply, &slot);
}

/* HEXISTS key field */
static void hexists(Call *call) {
    HashSlot slot;
    if (read_field(call, &slot)) reply_integer(call->reply, slot.exists);
}

/* HSTRLEN key field */
static void hstrlen(Call *call) {
    HashSlot slot;
    if (read_field(call, &slot)) reply_integer(call->reply, (int64_t)slot.field.value.len);
}

/* HMGET key field ... */
static void hmget(Call *call) {
    Value hash;
    if (!call_read(call, 1, TYPE_HASH, &hash)) return;
    HashNames names = fields_from(call, 2, 1);
    reply_array(call->reply, names.count);
    for (size_t i = 0; i < names.count; i++) {
        HashSlot slot;
        hash_find_nth(&hash, names, i, &slot);
        fields_reply(call->reply, &slot);
    }
}

/* ---- Setting */

/* Has replied with an error when it returns false. */
static bool set_pairs(Call *call, int64_t *added) {
    if (call->argc % 2 != 0) {
        call_arity_error(call);
        return false;
    }
    Edit edit;
    if (!call_edit(call, 1, TYPE_HASH, &edit)) return false;
    HashNames names = fields_from(call, 2, 2);
    *added = (int64_t)fields_set(&edit.value, names, NO_DEADLINE, false);
    fields_announce(&edit, "hset", names);
    edit_finish(&edit);
    return true;
}

/* HSET key field value [field value ...] */
static void hset(Call *call) {
    int64_t added;
    if (set_pairs(call, &added)) reply_integer(call->reply, added);
}

static void hmset(Call *call) {
    int64_t added;
    if (set_pairs(call, &added)) reply_ok(call->reply);
}

/* For `COMMAND key field ...`. Has replied with an error when it returns false. */
static bool edit_field(Call *call, Edit *edit, HashSlot *slot) {
    if (!call_edit(call, 1, TYPE_HASH, edit)) return false;
    hash_find(&edit->value, call->argv[2], slot);
    return true;
}

/* Keeps the field's deadline. */
static void commit_field(Call *call, Edit *edit, const HashSlot *slot, Str value,
                         const char *event_name) {
    hash_put(&edit->value, slot, value, slot->field.deadline);
    fields_announce(edit, event_name, (HashNames){&slot->field.name, 1, 1});
    edit_finish(edit);
    if (!call_own_effects(call)) return;
    EFFECT(call->db, STR("HSET"), call->argv[1], slot->field.name, value);
    fields_restate_kept_deadline(edit, slot);
}

/* HSETNX key field value */
static void hsetnx(Call *call) {
    Edit edit;
    HashSlot slot;
    if (!edit_field(call, &edit, &slot)) return;
    if (!slot.exists) commit_field(call, &edit, &slot, call->argv[3], "hset");
    reply_integer(call->reply, !slot.exists);
}

/* HINCRBY key field increment */
static void hincrby(Call *call) {
    int64_t increment, value = 0;
    Edit edit;
    HashSlot slot;
    if (!call_parse_integer(call, call->argv[3], &increment) || !edit_field(call, &edit, &slot))
        return;
    if (slot.exists && !number_parse(slot.field.value, &value)) {
        reply_error(call->reply, "ERR hash value is not an integer");
    } else if (__builtin_add_overflow(value, increment, &value)) {
        reply_error(call->reply, "ERR increment or decrement would overflow");
    } else {
        char text[NUMBER_MAX_LEN];
        commit_field(call, &edit, &slot, (Str){text, number_format(text, value)}, "hincrby");
        reply_integer(call->reply, value);
    }
}

static bool parse_float_increment(Call *call, long double *increment) {
    if (!decimal_parse(call->argv[3], increment))
        reply_error(call->reply, "ERR value is not a valid float");
    else if (isinf(*increment)) reply_error(call->reply, "ERR value is NaN or Infinity");
    else return true;
    return false;
}

/* HINCRBYFLOAT key field increment */
static void hincrbyfloat(Call *call) {
    long double increment, value = 0;
    Edit edit;
    HashSlot slot;
    if (!parse_float_increment(call, &increment) || !edit_field(call, &edit, &slot)) return;
    if (slot.exists && !decimal_parse(slot.field.value, &value)) {
        reply_error(call->reply, "ERR hash value is not a float");
    } else if (!isfinite(value + increment)) {
        reply_error(call->reply, "ERR increment would produce NaN or Infinity");
    } else {
        char buffer[DECIMAL_BUFFER_SIZE];
        Str text = decimal_format(buffer, value + increment);
        commit_field(call, &edit, &slot, text, "hincrbyfloat");
        reply_bulk(call->reply, text);
    }
}

/* ---- Deleting */

/* Returns how many it deleted. `values` gets what each field held, unless it is NULL. */
static size_t delete_fields(Call *call, Edit *edit, HashNames names, Reply *values) {
    Changed deleted;
    changed_begin(&deleted, names);
    for (size_t i = 0; i < names.count; i++) {
        HashSlot slot;
        hash_find_nth(&edit->value, names, i, &slot);
        if (values) fields_reply(values, &slot);
        if (!slot.exists) continue;
        changed_add(&deleted, &slot);
        hash_remove(&edit->value, &slot);
    }
    changed_commit(call, &deleted, edit, FIELDS_DELETED);
    return deleted.count;
}

/* HDEL key field ... */
static void hdel(Call *call) {
    Edit edit;
    if (call_edit(call, 1, TYPE_HASH, &edit))
        reply_integer(call->reply,
                      (int64_t)delete_fields(call, &edit, fields_from(call, 2, 1), NULL));
}

/* HGETDEL key FIELDS count field ... */
static void hgetdel(Call *call) {
    Edit edit;
    HashNames names;
    if (!call_edit(call, 1, TYPE_HASH, &edit) || !fields_parse(call, &names)) return;
    reply_array(call->reply, names.count);
    delete_fields(call, &edit, names, call->reply);
}

#define READS (CMD_READONLY | CMD_FAST)
#define SETS (CMD_WRITE | CMD_DENYOOM | CMD_FAST)
#define DELETES (CMD_WRITE | CMD_FAST)
#define NAMES(flags) KEYS(KEY_AT(1, flags)), FIELDS_PREFETCH(fields_prefetch)
#define PAIRS(flags) KEYS(KEY_AT(1, flags)), FIELDS_PREFETCH(fields_prefetch_pairs)

static const CommandRow rows[] = {
    {"hget", hget, 3, READS, ACL_HASH, "2.0.0", "key field", "Reads a field of a hash.",
     NAMES(KEY_RO | KEY_ACCESS)},
    {"hmget", hmget, -3, READS, ACL_HASH, "2.0.0", "key field ...",
     "Reads several fields, with a null for each that is missing.", NAMES(KEY_RO | KEY_ACCESS)},
    {"hexists", hexists, 3, READS, ACL_HASH, "2.0.0", "key field",
     "Tells whether a hash has a field.", NAMES(KEY_RO)},
    {"hstrlen", hstrlen, 3, READS, ACL_HASH, "3.2.0", "key field",
     "Counts the bytes in a field's value.", NAMES(KEY_RO)},
    {"hset", hset, -4, SETS, ACL_HASH, "2.0.0", "key <field value> ...",
     "Sets fields, clears their deadlines, and counts the new ones.", PAIRS(KEY_RW | KEY_UPDATE)},
    {"hmset", hmset, -4, SETS, ACL_HASH, "2.0.0", "key <field value> ...",
     "The old form of HSET, which answers OK.", PAIRS(KEY_RW | KEY_UPDATE)},
    {"hsetnx", hsetnx, 4, SETS, ACL_HASH, "2.0.0", "key field value",
     "Adds a field, unless the hash has it.", PAIRS(KEY_RW | KEY_INSERT)},
    {"hincrby", hincrby, 4, SETS, ACL_HASH, "2.0.0", "key field increment:int",
     "Adds an integer to a field.", PAIRS(KEY_RW | KEY_ACCESS | KEY_UPDATE)},
    {"hincrbyfloat", hincrbyfloat, 4, SETS, ACL_HASH, "2.6.0", "key field increment:double",
     "Adds to a field in floating point.", PAIRS(KEY_RW | KEY_ACCESS | KEY_UPDATE)},
    {"hdel", hdel, -3, DELETES, ACL_HASH, "2.0.0", "key field ...",
     "Deletes fields, and the key with the last of them.", NAMES(KEY_RW | KEY_DELETE)},
    {"hgetdel", hgetdel, -5, DELETES, ACL_HASH, "8.0.0", "key " FIELDS_SYNTAX,
     "Reads fields and deletes them.", KEYS(KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_DELETE)),
     FIELDS_PREFETCH(fields_prefetch_clause)},
};

void hash_commands_register(void) {
    value_register_class(TYPE_HASH, &hash_class);
    command_register("hash", rows, COUNT_OF(rows));
}
