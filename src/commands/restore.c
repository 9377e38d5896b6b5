/* RESTORE. */
#include "base/number.h"
#include "commands/families.h"
#include "exec/call.h"
#include "exec/client.h"
#include "exec/demand.h"
#include "persist/rdb/payload.h"
#include "persist/rdb/write.h"
#include "types/hash/hash.h"

enum { KEY_ARG = 1, TTL_ARG, PAYLOAD_ARG, FIRST_OPTION };

typedef struct {
    Call *call;
    Entry entry;
    bool replaces, is_absolute;
    Deadline deadline;
    int64_t idle_s, frequency;
} Restore;

static bool parse_within(Call *call, Str text, int64_t max, int64_t *value, const char *error) {
    return call_parse_integer(call, text, value) &&
           ((*value >= 0 && *value <= max) || call_refuse(call, error));
}

static bool parse_options(Call *call, Restore *restore) {
    for (size_t i = FIRST_OPTION; i < call->argc; i++) {
        Str option = call->argv[i];
        bool has_value = i + 1 < call->argc;
        if (str_is(option, "replace")) {
            restore->replaces = true;
        } else if (str_is(option, "absttl")) {
            restore->is_absolute = true;
        } else if (str_is(option, "idletime") && has_value && restore->frequency == USAGE_UNKNOWN) {
            if (!parse_within(call, call->argv[++i], INT64_MAX, &restore->idle_s,
                              "ERR Invalid IDLETIME value, must be >= 0"))
                return false;
        } else if (str_is(option, "freq") && has_value && restore->idle_s == USAGE_UNKNOWN) {
            if (!parse_within(call, call->argv[++i], UINT8_MAX, &restore->frequency,
                              "ERR Invalid FREQ value, must be >= 0 and <= 255"))
                return false;
        } else {
            call_syntax_error(call);
            return false;
        }
    }
    return true;
}

static bool parse_deadline(Call *call, Restore *restore) {
    int64_t time_ms;
    if (!parse_within(call, call->argv[TTL_ARG], INT64_MAX, &time_ms,
                      "ERR Invalid TTL value, must be >= 0"))
        return false;
    if (time_ms == 0) return true;
    restore->deadline = (Deadline)time_ms + (restore->is_absolute ? 0 : (Deadline)clock_now_ms());
    return restore->deadline <= INT64_MAX ||
           call_refuse(call, "ERR invalid expire time in 'restore' command");
}

static bool has_newer_version(Str payload) {
    uint16_t version;
    memcpy(&version, payload.ptr + payload.len - RDB_PAYLOAD_FOOTER_LEN, sizeof version);
    return version > RDB_OLDEST_WRITTEN;
}

static void add_field(const HashField *field, UNUSED void *context) {
    effects_word(field->name);
    effects_word(field->value);
}

static void add_field_deadline(const HashField *field, void *context) {
    const Entry *entry = context;
    if (field->deadline == NO_DEADLINE) return;
    EFFECT(entry->db, STR("HPEXPIREAT"), entry->key.name, NUMBER_TEXT((int64_t)field->deadline),
           STR("FIELDS"), STR("1"), field->name);
}

/* Redis and Valkey share no payload for fields with deadlines, but they share the commands. Those
 * repeat the key for each field, so a very long one keeps its payload. */
static bool goes_as_commands(Str key, const Loaded *loaded) {
    return loaded->type == TYPE_HASH && key.len <= KIB &&
           hash_earliest_deadline(&loaded->value) != NO_DEADLINE;
}

static bool check_room_for_commands(Call *call, const Value *hash) {
    enum { COMMAND_BYTES = 96 }; /* besides the key and the field */
    size_t bytes = hash_count(hash) * (call->argv[KEY_ARG].len + COMMAND_BYTES);
    return demand_check_growth(call, 0, DEMAND_REQUEST_COPIES * bytes);
}

static void add_effects_of_timed_hash(Restore *restore) {
    Entry *entry = &restore->entry;
    Value hash = record_value(entry->record);
    if (restore->replaces) EFFECT(entry->db, STR("DEL"), entry->key.name);
    effects_begin(entry->db, 2 + 2 * hash_count(&hash));
    effects_word(STR("HSET"));
    effects_word(entry->key.name);
    hash_visit_all(&hash, add_field, NULL);
    hash_visit_all(&hash, add_field_deadline, entry);
    if (restore->deadline != NO_DEADLINE)
        EFFECT(entry->db, STR("PEXPIREAT"), entry->key.name,
               NUMBER_TEXT((int64_t)restore->deadline));
}

/* A server stamps every payload with its own version, which older replicas would refuse. So the
 * effect has the value in the oldest one, if that can hold it. */
static void add_effect(const Restore *restore) {
    const Call *call = restore->call;
    Str payload = call->argv[PAYLOAD_ARG];
    Buf plain = {0};
    if (has_newer_version(payload) &&
        rdb_write_payload(&plain, restore->entry.record, db_index(call->db), DIALECT_REDIS) &&
        !has_newer_version(buf_str(&plain)))
        payload = buf_str(&plain);

    bool is_relative = restore->deadline != NO_DEADLINE && !restore->is_absolute;
    effects_begin(call->db, call->argc + is_relative);
    for (size_t i = 0; i < call->argc; i++) {
        if (i == 0) effects_word(STR("RESTORE"));
        else if (i == TTL_ARG && is_relative) effects_integer((int64_t)restore->deadline);
        else effects_word(i == PAYLOAD_ARG ? payload : call->argv[i]);
    }
    if (is_relative) effects_word(STR("ABSTTL"));
    buf_free(&plain);
}

/* A key whose deadline has passed only takes with it the one that it replaces. */
static void drop(Restore *restore, const Loaded *loaded) {
    if (loaded->value.large) large_free(loaded->value.large);
    if (!restore->entry.record) return;
    entry_delete_aloud(&restore->entry);
    if (call_own_effects(restore->call))
        EFFECT(restore->entry.db, STR("DEL"), restore->entry.key.name);
}

static void install(Loaded *loaded, void *context) {
    Restore *restore = context;
    Entry *entry = &restore->entry;
    if (restore->deadline <= (Deadline)clock_expiry_ms()) {
        drop(restore, loaded);
        reply_ok(restore->call->reply);
        return;
    }
    bool as_commands = goes_as_commands(entry->key.name, loaded);
    if (as_commands && !check_room_for_commands(restore->call, &loaded->value)) {
        if (loaded->value.large) large_free(loaded->value.large);
        return;
    }
    loaded->deadline = restore->deadline;
    loaded->idle_s = restore->idle_s;
    loaded->frequency = restore->frequency;
    ValueType old_type = entry->record ? record_type(entry->record) : TYPE_COUNT;
    if (entry->record) entry_delete(entry);
    load_entry(entry, loaded);
    entry_announce(entry, EVENT_GENERIC, "restore");
    if (old_type != TYPE_COUNT) entry_announce_overwrite(entry, old_type);
    reply_ok(restore->call->reply);
    if (!call_own_effects(restore->call)) return;
    if (as_commands) add_effects_of_timed_hash(restore);
    else add_effect(restore);
}

/* RESTORE key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds | FREQ frequency] */
static void restore(Call *call) {
    Restore restore = {call, .deadline = NO_DEADLINE, .idle_s = USAGE_UNKNOWN,
                       .frequency = USAGE_UNKNOWN};
    if (!parse_options(call, &restore)) return;
    restore.entry = call_open(call, KEY_ARG);
    if (restore.entry.record && !restore.replaces) {
        reply_error(call->reply, "BUSYKEY Target key name already exists.");
        return;
    }
    if (!parse_deadline(call, &restore)) return;

    bool is_replayed = call->client->mode & MODE_REPLAY;
    Whereabouts where = {call->argv[KEY_ARG], db_index(call->db)};
    switch (rdb_payload_read(call->argv[PAYLOAD_ARG], where, is_replayed, install, &restore)) {
    case PAYLOAD_SOUND: break; /* `install` has replied */
    case PAYLOAD_DAMAGED: reply_error(call->reply, "ERR Bad data format"); break;
    case PAYLOAD_TOO_LARGE: reply_error(call->reply, DEMAND_OOM_ERROR); break;
    case PAYLOAD_UNTRUSTED:
        reply_error(call->reply, "ERR DUMP payload version or checksum are wrong");
    }
}

#define SYNTAX                                                                                     \
    "key ttl:int serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds:int] [FREQ frequency:int]"

static const CommandRow rows[] = {
    {"restore", restore, -4, CMD_WRITE | CMD_DENYOOM, ACL_KEYSPACE | ACL_DANGEROUS, "2.6.0", SYNTAX,
     "Makes a key from what DUMP gave.", KEYS(KEY_AT(1, KEY_OW | KEY_UPDATE))},
    {"restore-asking", restore, -4, CMD_WRITE | CMD_DENYOOM | CMD_ASKING,
     ACL_KEYSPACE | ACL_DANGEROUS, "3.0.0", SYNTAX,
     "RESTORE, also into a slot that is being imported.", KEYS(KEY_AT(1, KEY_OW | KEY_UPDATE))},
};

void restore_commands_register(void) { command_register("generic", rows, COUNT_OF(rows)); }
