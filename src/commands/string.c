/* Reading strings, deleting them, and changing parts of them. assign.c sets them whole. */
#include "commands/comparison.h"
#include "commands/families.h"
#include "commands/lifetime.h"
#include "commands/restate.h"
#include "commands/string_value.h"
#include "exec/demand.h"

/* GET key */
static FLATTEN void get(Call *call) {
    const Record *record;
    if (string_read(call, 1, &record)) string_reply(call->reply, record);
}

/* MGET key ... */
static FLATTEN void mget(Call *call) {
    reply_array(call->reply, call->argc - 1);
    for (size_t i = 1; i < call->argc; i++) {
        const Record *record = db_read(call->db, call_key(call, i));
        string_reply(call->reply, record && record_type(record) == TYPE_STRING ? record : NULL);
    }
}

/* GETEX key [lifetime] */
static void getex(Call *call) {
    Lifetime lifetime = {0};
    for (size_t i = 2; i < call->argc; i++) {
        if (!lifetime_take(&lifetime, call, &i, LIFETIME_PERSIST)) {
            call_syntax_error(call);
            return;
        }
    }
    Entry entry = entry_open_read(call->db, call_key(call, 1));
    if (!entry.record) {
        reply_null(call->reply);
        return;
    }
    Deadline deadline;
    if (!call_check_type(call, entry.record, TYPE_STRING)) return;
    if (!lifetime_deadline(call, lifetime, &deadline)) return;
    reply_bulk(call->reply, record_string(entry.record));
    bool changes = lifetime.kind == LIFETIME_PERSIST ? entry_deadline(&entry) != NO_DEADLINE
                                                     : lifetime_has_time(lifetime.kind);
    if (changes) lifetime_apply(call, &entry, deadline);
}

static void delete_key(Call *call, Entry *entry) {
    entry_delete_aloud(entry);
    if (call_own_effects(call)) restate_key(entry);
}

/* GETDEL key */
static void getdel(Call *call) {
    Entry entry = entry_open_read(call->db, call_key(call, 1));
    if (!call_check_type(call, entry.record, TYPE_STRING)) return;
    string_reply(call->reply, entry.record);
    if (entry.record) delete_key(call, &entry);
}

static bool test_delex_condition(Call *call, const Record *record, bool *holds) {
    Comparison comparison = {comparison_named(call->argv[2]), call->argv[3]};
    if (record_type(record) != TYPE_STRING)
        reply_error(call->reply, "ERR Key should be of string type if conditions are specified");
    else if (comparison.kind == COMPARISON_NONE)
        reply_error(call->reply, "ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
    else return comparison_test(call, comparison, record, holds);
    return false;
}

/* DELEX key [comparison operand] */
static void delex(Call *call) {
    bool conditional = call->argc == 4;
    if (!conditional && call->argc != 2) {
        call_arity_error(call);
        return;
    }
    Entry entry = conditional ? entry_open_read(call->db, call_key(call, 1)) : call_open(call, 1);
    bool deletes = entry.record != NULL;
    if (deletes && conditional && !test_delex_condition(call, entry.record, &deletes)) return;
    if (deletes) delete_key(call, &entry);
    reply_integer(call->reply, deletes);
}

static unsigned delex_key_flags(const Str *argv, size_t argc) {
    return KEY_DELETE | (comparison_is_among(argv + 2, argc - 2) ? KEY_RW : KEY_RM);
}

/* DIGEST key */
static void digest(Call *call) {
    const Record *record;
    if (!string_read(call, 1, &record)) return;
    if (!record) {
        reply_null(call->reply);
        return;
    }
    Digest result = comparison_digest(record_string(record));
    reply_bulk(call->reply, (Str){result.hex, sizeof result.hex});
}

/* STRLEN key */
static void length(Call *call) {
    const Record *record;
    if (string_read(call, 1, &record))
        reply_integer(call->reply, (int64_t)string_or_empty(record).len);
}

/* GETRANGE key start end */
static void getrange(Call *call) {
    int64_t first, last;
    const Record *record;
    if (!call_parse_integer(call, call->argv[2], &first) ||
        !call_parse_integer(call, call->argv[3], &last) || !string_read(call, 1, &record))
        return;
    Str value = string_or_empty(record);
    Span span = string_ordered_span(first, last, value.len);
    reply_bulk(call->reply, str_skip(str_head(value, span.end), span.start));
}

/* Writes into a string or a missing key, and replies with the new length. */
static void write_at(Call *call, Entry *entry, uint64_t offset, Str bytes, const char *event) {
    if (offset + bytes.len > call_max_string_len()) {
        reply_error(call->reply, "ERR string exceeds maximum allowed size (proto-max-bulk-len)");
        return;
    }
    if (!demand_check_growth(call, string_or_empty(entry->record).len, offset + bytes.len)) return;
    memcpy(entry_edit_range(entry, offset, offset + bytes.len) + offset, bytes.ptr, bytes.len);
    entry_announce(entry, EVENT_STRING, event);
    reply_integer(call->reply, (int64_t)record_string(entry->record).len);
}

/* SETRANGE key offset value */
static void setrange(Call *call) {
    int64_t offset;
    if (!call_parse_integer(call, call->argv[2], &offset)) return;
    if (offset < 0) {
        reply_error(call->reply, "ERR offset is out of range");
        return;
    }
    Entry entry = call_open(call, 1);
    if (!call_check_type(call, entry.record, TYPE_STRING)) return;
    if (call->argv[3].len > 0) write_at(call, &entry, (uint64_t)offset, call->argv[3], "setrange");
    else reply_integer(call->reply, (int64_t)string_or_empty(entry.record).len);
}

/* APPEND key value */
static void append(Call *call) {
    Entry entry = call_open(call, 1);
    if (!entry.record) {
        entry_set_string(&entry, call->argv[2], NO_DEADLINE);
        entry_announce(&entry, EVENT_STRING, "append");
        reply_integer(call->reply, (int64_t)call->argv[2].len);
    } else if (call_check_type(call, entry.record, TYPE_STRING)) {
        write_at(call, &entry, record_string(entry.record).len, call->argv[2], "append");
    }
}

static bool prefetch_range(Prefetch *prefetch, const Str *argv, UNUSED size_t argc) {
    return string_prefetch_at(prefetch, argv[2], 1);
}

static bool prefetch_end(Prefetch *prefetch, const Str *argv, UNUSED size_t argc) {
    const char *end = prefetch->string.ptr + prefetch->string.len;
    cache_load(end);
    cache_load(end + MIN(argv[2].len, CACHE_LINE));
    return false;
}

static const CommandRow rows[] = {
    {"get", get, 2, CMD_READONLY | CMD_FAST, ACL_STRING, "1.0.0", "key", "Reads a string.",
     KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS))},
    {"mget", mget, -2, CMD_READONLY | CMD_FAST, ACL_STRING, "1.0.0", "key ...",
     "Reads several strings, with a null for each key that holds none.",
     KEYS(KEY_RANGE(1, -1, 1, KEY_RO | KEY_ACCESS)), .tips = "request_policy:multi_shard"},
    {"getex", getex, -2, CMD_WRITE | CMD_FAST, ACL_STRING, "6.2.0",
     "key [" LIFETIME_SYNTAX " | PERSIST]", "Reads a string, and sets or clears its deadline.",
     KEYS(KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_UPDATE))},
    {"getdel", getdel, 2, CMD_WRITE | CMD_FAST, ACL_STRING, "6.2.0", "key",
     "Reads a string and deletes it.", KEYS(KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_DELETE))},
    {"delex", delex, -2, CMD_WRITE | CMD_FAST | CMD_UNEVEN, ACL_STRING, "8.4.0",
     "key [" COMPARISON_SYNTAX "]", "Deletes a key, if its value passes the comparison.",
     KEYS(KEY_AT(1, KEY_RW | KEY_DELETE | KEY_VARIABLE)), .key_flags = delex_key_flags},
    {"digest", digest, 2, CMD_READONLY | CMD_FAST | CMD_UNEVEN, ACL_STRING, "8.4.0", "key",
     "Hashes a string, for a later IFDEQ or IFDNE.", KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS))},
    {"strlen", length, 2, CMD_READONLY | CMD_FAST, ACL_STRING, "2.2.0", "key",
     "Counts the bytes in a string.", KEYS(KEY_AT(1, KEY_RO))},
    {"getrange", getrange, 4, CMD_READONLY, ACL_STRING, "2.4.0", "key start:int end:int",
     "Reads part of a string.", KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)),
     STRING_PREFETCH(prefetch_range)},
    {"substr", getrange, 4, CMD_READONLY, ACL_STRING, "1.0.0", "key start:int end:int",
     "The old name of GETRANGE.", KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS)),
     STRING_PREFETCH(prefetch_range)},
    {"setrange", setrange, 4, CMD_WRITE | CMD_DENYOOM, ACL_STRING, "2.2.0", "key offset:int value",
     "Writes bytes into a string, filling any gap with zeros.",
     KEYS(KEY_AT(1, KEY_RW | KEY_UPDATE)), STRING_PREFETCH(prefetch_range)},
    {"append", append, 3, CMD_WRITE | CMD_DENYOOM | CMD_FAST | CMD_UNEVEN, ACL_STRING, "2.0.0",
     "key value", "Adds bytes to the end of a string.", KEYS(KEY_AT(1, KEY_RW | KEY_INSERT)),
     STRING_PREFETCH(prefetch_end)},
};

void string_commands_register(void) { command_register("string", rows, COUNT_OF(rows)); }
