/* OBJECT: how a key is stored and used. Asking does not count as a use. */
#include "commands/object.h"

#include "base/number.h"
#include "commands/families.h"
#include "exec/call.h"
#include "exec/help.h"
#include "store/access.h"

/* Has replied with a null when it returns NULL. */
static const Record *peek(Call *call) {
    const Record *record = db_inspect(call->db, call_key(call, 2));
    if (!record) reply_null(call->reply);
    return record;
}

static const char *string_encoding(const Record *record) {
    enum { MAX_EMBEDDED_LEN = 41 }; /* of the key and the value together */
    if (record_was_edited(record)) return "raw";
    Str value = record_string(record);
    int64_t number;
    if (number_parse(value, &number)) return "int";
    return record_key(record).len + value.len <= MAX_EMBEDDED_LEN ? "embstr" : "raw";
}

const char *object_encoding(const Record *record) {
    if (record_type(record) == TYPE_STRING) return string_encoding(record);
    Value value = record_value(record);
    return value_class(record_type(record))->encoding(&value);
}

/* OBJECT ENCODING key */
static void encoding(Call *call) {
    const Record *record = peek(call);
    if (record) reply_bulk_text(call->reply, object_encoding(record));
}

/* OBJECT REFCOUNT key */
static void refcount(Call *call) {
    if (peek(call)) reply_integer(call->reply, 1);
}

static void refuse_untracked(Call *call, const char *reason) {
    reply_error(call->reply,
                "ERR An LFU maxmemory policy is %s not tracked. Please note that when switching "
                "between policies at runtime LRU and LFU data will take some time to adjust.",
                reason);
}

/* OBJECT IDLETIME key */
static void idletime(Call *call) {
    const Record *record = peek(call);
    if (!record) return;
    if (access_tracks_frequency()) refuse_untracked(call, "selected, idle time");
    else reply_integer(call->reply, access_idle_seconds(record));
}

/* OBJECT FREQ key */
static void freq(Call *call) {
    const Record *record = peek(call);
    if (!record) return;
    if (access_tracks_frequency()) reply_integer(call->reply, access_frequency(record));
    else refuse_untracked(call, "not selected, access frequency");
}

#define INSPECTED_KEY KEYS(KEY_AT(2, KEY_RO)), .tips = "nondeterministic_output"

static const CommandRow rows[] = {
    {"object", NULL, -2, 0, 0, "2.2.3", "", "Inspects how a key is stored and used.", NO_KEYS},
    {"object|encoding", encoding, 3, CMD_READONLY, ACL_KEYSPACE, "2.2.3", "key",
     "Names the form in which Redis would hold the value.", INSPECTED_KEY},
    {"object|freq", freq, 3, CMD_READONLY, ACL_KEYSPACE, "4.0.0", "key",
     "Tells how often a key is used, on a logarithmic scale, under an LFU policy.", INSPECTED_KEY},
    {"object|idletime", idletime, 3, CMD_READONLY, ACL_KEYSPACE, "2.2.3", "key",
     "Tells how many seconds ago a key was used, under any other policy.", INSPECTED_KEY},
    {"object|refcount", refcount, 3, CMD_READONLY, ACL_KEYSPACE, "2.2.3", "key",
     "Answers 1, since keys never share a value.", INSPECTED_KEY},
    {"object|help", help_command, 2, CMD_LOADING | CMD_STALE, ACL_KEYSPACE, "6.2.0", "",
     "Lists the subcommands.", NO_KEYS},
};

void object_commands_register(void) { command_register("generic", rows, COUNT_OF(rows)); }
