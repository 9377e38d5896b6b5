/* Commands on keys of any type: finding, deleting, renaming, moving and copying them. */
#include "commands/families.h"
#include "exec/call.h"
#include "store/access.h"
#include "store/customs.h"

/* DEL key ..., and UNLINK. How a large value is freed is the store's concern, so they differ only
 * for a module's. */
ALWAYS_INLINE void delete_keys(Call *call, bool is_lazy) {
    int64_t deleted = 0;
    for (size_t i = 1; i < call->argc; i++) {
        Entry entry = call_open(call, i);
        if (!entry.record) continue;
        if (is_lazy) customs_unlink_lazily(entry.record);
        entry_delete_aloud(&entry);
        deleted++;
    }
    reply_integer(call->reply, deleted);
}

static void del(Call *call) { delete_keys(call, false); }
static void unlink_keys(Call *call) { delete_keys(call, true); }

/* EXISTS key ..., and TOUCH */
ALWAYS_INLINE void count_found(Call *call, const Record *(*look_up)(Db *, Key)) {
    int64_t found = 0;
    for (size_t i = 1; i < call->argc; i++) found += look_up(call->db, call_key(call, i)) != NULL;
    reply_integer(call->reply, found);
}

static void exists(Call *call) { count_found(call, db_peek); }
static void touch(Call *call) {
    bool was_ignoring = access_ignore_uses(false); /* even after CLIENT NO-TOUCH */
    count_found(call, db_read);
    access_ignore_uses(was_ignoring);
}

/* TYPE key */
static void type(Call *call) {
    const Record *record = db_peek(call->db, call_key(call, 1));
    reply_status(call->reply, record ? record_type_name(record) : "none");
}

static bool open_existing(Call *call, Entry *entry) {
    *entry = call_open(call, 1);
    if (!entry->record) reply_error(call->reply, "ERR no such key");
    return entry->record != NULL;
}

typedef struct {
    const char *from, *to; /* events. With none for `from`, that key stays and is copied. */
} Transfer;

static const Transfer renaming = {"rename_from", "rename_to"}, moving = {"move_from", "move_to"},
                      copying = {NULL, "copy_to"};

/* Only its module can copy such a value. Returns an error, or NULL. */
static const char *copy_custom(const Entry *from, Entry *to) {
    const Custom *custom = customs_in(from->record);
    if (!custom->type->can_be_copied) return "ERR not supported for this module key";
    customs_preserve(from->db, from->record);
    void *object =
        custom->type->methods->copy(custom, (Whereabouts){from->key.name, db_index(from->db)},
                                    (Whereabouts){to->key.name, db_index(to->db)});
    if (!object) return "ERR module key failed to copy";
    customs_set(to, custom_create(custom->type, object), entry_deadline(from));
    return NULL;
}

/* As in Redis, the destination counts as a new key even where it replaces one. Returns an error, or
 * NULL as a move always does. */
static const char *transfer(Entry *from, Entry *to, const Transfer *events) {
    bool replaces = to->record;
    ValueType old_type = record_type(replaces ? to->record : from->record);
    const char *error = NULL;
    if (events->from) entry_move(from, to);
    else if (customs_in(from->record)) error = copy_custom(from, to);
    else entry_copy(from->record, to);
    if (error) return error;
    if (replaces) entry_announce(to, EVENT_NEW, "new");
    if (events->from) entry_announce(from, EVENT_GENERIC, events->from);
    entry_announce(to, EVENT_GENERIC, events->to);
    if (replaces) entry_announce_overwrite(to, old_type);
    return NULL;
}

/* RENAME key newkey */
static void rename_always(Call *call) {
    Entry from;
    if (!open_existing(call, &from)) return;
    if (!str_equal(call->argv[1], call->argv[2])) {
        Entry to = call_open(call, 2);
        transfer(&from, &to, &renaming);
    }
    reply_ok(call->reply);
}

static bool move_unless_taken(Entry *from, Db *db, Key key, const Transfer *events) {
    if (db == from->db && str_equal(key.name, from->key.name)) return false;
    Entry to = entry_open(db, key);
    if (to.record) return false;
    transfer(from, &to, events);
    return true;
}

/* RENAMENX key newkey */
static void renamenx(Call *call) {
    Entry from;
    if (open_existing(call, &from))
        reply_integer(call->reply,
                      move_unless_taken(&from, call->db, call_key(call, 2), &renaming));
}

static bool check_destination(Call *call, const Db *db, Str name) {
    if (db != call->db || !str_equal(name, call->argv[1])) return true;
    reply_error(call->reply, "ERR source and destination objects are the same");
    return false;
}

/* MOVE key db */
static void move(Call *call) {
    Db *db;
    if (!call_check_not_in_cluster(call, "MOVE") || !call_parse_db(call, call->argv[2], &db) ||
        !check_destination(call, db, call->argv[1]))
        return;
    Entry from = call_open(call, 1);
    reply_integer(call->reply, from.record && move_unless_taken(&from, db, from.key, &moving));
}

/* COPY source destination [DB destination-db] [REPLACE] */
static void copy(Call *call) {
    Db *db = call->db;
    bool replace = false;
    for (size_t i = 3; i < call->argc; i++) {
        if (str_is(call->argv[i], "replace")) {
            replace = true;
        } else if (str_is(call->argv[i], "db") && i + 1 < call->argc) {
            if (!call_parse_db(call, call->argv[++i], &db)) return;
        } else {
            call_syntax_error(call);
            return;
        }
    }
    if (!check_destination(call, db, call->argv[2])) return;
    Entry from = entry_open_read(call->db, call_key(call, 1));
    bool copies = from.record != NULL;
    const char *error = NULL;
    if (copies) {
        Entry to = entry_open(db, call_key(call, 2));
        copies = replace || !to.record;
        if (copies) error = transfer(&from, &to, &copying);
    }
    if (error) reply_error(call->reply, "%s", error);
    else reply_integer(call->reply, copies);
}

#define SUMMED_OVER_SHARDS "request_policy:multi_shard response_policy:agg_sum"

static const CommandRow rows[] = {
    {"del", del, -2, CMD_WRITE, ACL_KEYSPACE, "1.0.0", "key ...",
     "Removes keys, and counts those that existed.", KEYS(KEY_RANGE(1, -1, 1, KEY_RM | KEY_DELETE)),
     .tips = SUMMED_OVER_SHARDS},
    {"unlink", unlink_keys, -2, CMD_WRITE | CMD_FAST, ACL_KEYSPACE, "4.0.0", "key ...",
     "The same as DEL, but a module's value may be freed on another thread.",
     KEYS(KEY_RANGE(1, -1, 1, KEY_RM | KEY_DELETE)), .tips = SUMMED_OVER_SHARDS},
    {"exists", exists, -2, CMD_READONLY | CMD_FAST, ACL_KEYSPACE, "1.0.0", "key ...",
     "Counts how many of the keys exist.", KEYS(KEY_RANGE(1, -1, 1, KEY_RO)),
     .tips = SUMMED_OVER_SHARDS},
    {"touch", touch, -2, CMD_READONLY | CMD_FAST, ACL_KEYSPACE, "3.2.1", "key ...",
     "Marks keys as just used, and counts those that exist.", KEYS(KEY_RANGE(1, -1, 1, KEY_RO)),
     .tips = SUMMED_OVER_SHARDS},
    {"type", type, 2, CMD_READONLY | CMD_FAST, ACL_KEYSPACE, "1.0.0", "key",
     "Names the type of a key's value.", KEYS(KEY_AT(1, KEY_RO))},
    {"rename", rename_always, 3, CMD_WRITE, ACL_KEYSPACE, "1.0.0", "key newkey:key",
     "Gives a key a new name, in place of any key that had it.",
     KEYS(KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_DELETE), KEY_AT(2, KEY_OW | KEY_UPDATE))},
    {"renamenx", renamenx, 3, CMD_WRITE | CMD_FAST, ACL_KEYSPACE, "1.0.0", "key newkey:key",
     "Gives a key a new name, unless it is taken.",
     KEYS(KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_DELETE), KEY_AT(2, KEY_OW | KEY_INSERT))},
    {"move", move, 3, CMD_WRITE | CMD_FAST, ACL_KEYSPACE, "1.0.0", "key db:int",
     "Takes a key to another database, unless its name is taken there.",
     KEYS(KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_UPDATE))},
    {"copy", copy, -3, CMD_WRITE | CMD_DENYOOM, ACL_KEYSPACE, "6.2.0",
     "source:key destination:key [DB destination-db:int] [REPLACE]",
     "Duplicates a key, with its deadline.",
     KEYS(KEY_AT(1, KEY_RO | KEY_ACCESS), KEY_AT(2, KEY_OW | KEY_UPDATE))},
};

void key_commands_register(void) { command_register("generic", rows, COUNT_OF(rows)); }
