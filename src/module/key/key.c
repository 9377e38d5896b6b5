/* Opening keys, and what can be done to a key of any type. */
#include "module/key/key.h"

#include <errno.h>

#include "base/mem.h"
#include "module/events/lock.h"
#include "module/parts.h"
#include "module/type/lending.h"
#include "store/access.h"
#include "store/customs.h"
#include "store/evict.h"
#include "types/hash/hash.h"
#include "types/list/list.h"
#include "types/set/set.h"
#include "types/stream/stream.h"
#include "types/zset/zset.h"

enum {
    WITHOUT_EFFECTS = REDISMODULE_OPEN_KEY_NOTOUCH | REDISMODULE_OPEN_KEY_NONOTIFY |
                      REDISMODULE_OPEN_KEY_NOSTATS | REDISMODULE_OPEN_KEY_NOEXPIRE,
};

static Chain lent;
static RedisModuleKey *spare; /* most commands have one key open at a time */

/* ---- Handles ---- */

void key_init(RedisModuleKey *key, RedisModuleCtx *ctx, Db *db, RedisModuleString *name, int mode) {
    memset(key, 0, offsetof(RedisModuleKey, short_copy));
    key->ctx = ctx;
    key->db = db;
    key->key = db_key(module_string_str(name));
    key->name = module_string_retain(name);
    key->mode = mode;
}

void key_finish(RedisModuleKey *key) {
    if (key->is_lent) chain_remove(&lent, &key->lending);
    if (key->copy.ptr) buf_free(&key->copy);
    key_end_iteration(key);
    module_string_release(key->name);
}

void key_note_loan(RedisModuleKey *key) {
    if (key->is_lent) return;
    key->is_lent = true;
    chain_append(&lent, &key->lending);
}

void key_visit_lent(void (*visit)(RedisModuleKey *key, void *context), void *context) {
    CHAIN_EACH (RedisModuleKey, key, &lent, lending) visit(key, context);
}

static Record *remember(RedisModuleKey *key, const Record *record) {
    key->stamp = db_stamp(key->db);
    return key->record = (Record *)record;
}

static Record *record_as_is(RedisModuleKey *key) {
    if (key->stamp != db_stamp(key->db)) remember(key, entry_open_as_is(key->db, key->key).record);
    DEBUG_ASSERT(key->record == entry_open_as_is(key->db, key->key).record);
    return key->record;
}

static bool is_hidden(const RedisModuleKey *key, const Record *record) {
    return record && record_deadline(record) < key->least_deadline;
}

const Record *key_record(const RedisModuleKey *key) {
    const Record *record = key ? record_as_is((RedisModuleKey *)key) : NULL;
    return is_hidden(key, record) ? NULL : record;
}

Entry key_entry(RedisModuleKey *key) {
    Entry entry = {key->db, key->key, record_as_is(key)};
    if (UNLIKELY(is_hidden(key, entry.record))) entry_expire(&entry);
    return entry;
}

static void announce(const RedisModuleKey *key, EventClass class) {
    gate_announce(key->db, key->key, (Event){class, .is_unsignalled = true});
}

void key_note_change(const RedisModuleKey *key) { announce(key, EVENT_GENERIC); }

void key_edit(RedisModuleKey *key, ValueType type, Edit *edit) {
    Entry entry = key_entry(key);
    if (type == TYPE_HASH) entry_expire_parts(&entry);
    edit_open(edit, entry, type);
}

void key_commit(const RedisModuleKey *key, Edit *edit) {
    edit_close(edit);
    announce(key, edit->type == TYPE_STREAM ? EVENT_STREAM : EVENT_GENERIC);
}

bool key_view(const RedisModuleKey *key, ValueType type, int needs, Value *value) {
    const Record *record = key_record(key);
    if (!key) errno = EINVAL;
    else if (record ? record_type(record) != type : !(needs & KEY_MAY_BE_MISSING)) errno = ENOTSUP;
    else if (needs & ~key->mode & REDISMODULE_READ ||
             (needs & REDISMODULE_WRITE && !key_is_writable(key)))
        errno = EBADF;
    else return *value = record_value(record), true;
    return false;
}

bool key_reveal_fields(const RedisModuleKey *key) {
    bool reveals = key->mode & REDISMODULE_OPEN_KEY_ACCESS_EXPIRED && clock_expiry_ms() != 0;
    if (reveals) clock_suspend_expiry(true);
    return reveals;
}

void key_hide_fields(bool are_revealed) {
    if (are_revealed) clock_suspend_expiry(false);
}

void *key_begin_iteration(RedisModuleKey *key, ValueType type, size_t size) {
    key_end_iteration(key);
    key->iterator = mem_zalloc(size);
    key->iterator->type = type;
    return key->iterator;
}

void *key_iterator(const RedisModuleKey *key, ValueType type) {
    return key && key->iterator && key->iterator->type == type ? key->iterator : NULL;
}

void key_end_iteration(RedisModuleKey *key) {
    if (!key->iterator) return;
    buf_free(&key->iterator->text);
    mem_free(key->iterator);
    key->iterator = NULL;
}

/* ---- Opening and closing ---- */

/* The one lookup that expiry, eviction and the statistics know of. As with a command's, one for
 * writing is neither a hit nor a miss. */
static bool look_up(RedisModuleKey *key) {
    int mode = key->mode | (key->mode & REDISMODULE_OPEN_KEY_NOEFFECTS ? WITHOUT_EFFECTS : 0);
    bool sees_expired = mode & REDISMODULE_OPEN_KEY_ACCESS_EXPIRED;
    if (!sees_expired) key->least_deadline = (Deadline)clock_expiry_ms();
    const Record *record = sees_expired || mode & REDISMODULE_OPEN_KEY_NOEXPIRE
                               ? key_record(key)
                               : db_settle(key->db, key->key);
    if (record) remember(key, record);
    if (customs_in(record)) lending_take_in_hand(key);
    if (record && !(mode & REDISMODULE_OPEN_KEY_NOTOUCH)) access_note_use((Record *)record);
    if (mode & REDISMODULE_WRITE) return record;
    if (!(mode & REDISMODULE_OPEN_KEY_NOSTATS)) db_count_quietly(record);
    if (!record && !(mode & REDISMODULE_OPEN_KEY_NONOTIFY))
        gate_tell(key->db, key->key, (Event){EVENT_KEY_MISS, .name = "keymiss"});
    return record;
}

static void signal_key(Db *db, Key key) {
    gate_tell(db, key, (Event){EVENT_GENERIC, .wakes_nobody = true});
}

static void dispose(RedisModuleKey *key) {
    if (key->signals_at_close) signal_key(key->db, key->key);
    key_finish(key);
    if (spare) mem_free(key);
    else spare = key;
}

static void dispose_late(Chore *chore) { dispose(CONTAINER_OF(chore, RedisModuleKey, closing)); }

/* A thread may free its context, and so close keys, without the lock. */
static void release(void *handle) {
    RedisModuleKey *key = handle;
    if (LIKELY(module_lock_is_held())) {
        dispose(key);
        return;
    }
    key->closing = (Chore){.run = dispose_late};
    agenda_post(&key->closing);
}

static FLATTEN RedisModuleKey *open_key(RedisModuleCtx *ctx, RedisModuleString *name, int mode) {
    RedisModuleKey *key = spare ? spare : mem_alloc(sizeof *key);
    spare = NULL;
    key_init(key, ctx, ctx->db, name, mode);
    if (!look_up(key) && !(mode & REDISMODULE_WRITE)) {
        dispose(key);
        return NULL;
    }
    key->signals_at_close =
        key_is_writable(key) &&
        !(ctx->module && ctx->module->options & REDISMODULE_OPTION_NO_IMPLICIT_SIGNAL_MODIFIED);
    key->is_adopted = ctx->flags & CONTEXT_AUTO_MEMORY;
    context_adopt(ctx, key, release);
    return key;
}

static void close_key(RedisModuleKey *key) {
    if (!key) return;
    if (key->is_adopted) context_disown(key->ctx, key);
    release(key);
}

static int key_exists(RedisModuleCtx *ctx, RedisModuleString *name) {
    return db_peek(ctx->db, db_key(module_string_str(name))) != NULL;
}

static int signal_modified_key(RedisModuleCtx *ctx, RedisModuleString *name) {
    signal_key(ctx->db, db_key(module_string_str(name)));
    return REDISMODULE_OK;
}

static int get_open_key_modes(void) { return _REDISMODULE_OPEN_KEY_ALL; }

static const RedisModuleString *get_name(RedisModuleKey *key) { return key ? key->name : NULL; }

static int get_db_id(RedisModuleKey *key) { return key ? db_index(key->db) : -1; }

/* ---- Any value ---- */

static int key_type(RedisModuleKey *key) {
    static const int types[TYPE_COUNT] = {
        [TYPE_STRING] = REDISMODULE_KEYTYPE_STRING, [TYPE_LIST] = REDISMODULE_KEYTYPE_LIST,
        [TYPE_SET] = REDISMODULE_KEYTYPE_SET,       [TYPE_ZSET] = REDISMODULE_KEYTYPE_ZSET,
        [TYPE_HASH] = REDISMODULE_KEYTYPE_HASH,     [TYPE_STREAM] = REDISMODULE_KEYTYPE_STREAM,
        [TYPE_MODULE] = REDISMODULE_KEYTYPE_MODULE,
    };
    const Record *record = key_record(key);
    return record ? types[record_type(record)] : REDISMODULE_KEYTYPE_EMPTY;
}

static size_t value_length(RedisModuleKey *key) {
    const Record *record = key_record(key);
    if (!record) return 0;
    Value value = record_value(record);
    switch (record_type(record)) {
    case TYPE_STRING: return value.packed.len;
    case TYPE_LIST: return list_count(&value);
    case TYPE_SET: return set_count(&value);
    case TYPE_ZSET: return zset_count(&value);
    case TYPE_HASH: return hash_count(&value);
    case TYPE_STREAM: return ((const Stream *)value.large)->length;
    default: return 0;
    }
}

static int delete_key(RedisModuleKey *key) {
    if (!key || !key_is_writable(key)) return REDISMODULE_ERR;
    Entry entry = key_entry(key);
    if (!entry.record) return REDISMODULE_OK;
    entry_delete(&entry);
    key_note_change(key);
    return REDISMODULE_OK;
}

static int unlink_key(RedisModuleKey *key) {
    const Record *record = key_record(key);
    if (record && key_is_writable(key)) customs_unlink_lazily(record);
    return delete_key(key);
}

/* ---- Deadlines ---- */

static mstime_t get_abs_expire(RedisModuleKey *key) {
    const Record *record = key_record(key);
    Deadline deadline = record ? record_deadline(record) : NO_DEADLINE;
    return deadline == NO_DEADLINE ? REDISMODULE_NO_EXPIRE : (mstime_t)deadline;
}

static mstime_t get_expire(RedisModuleKey *key) {
    mstime_t at = get_abs_expire(key);
    return at == REDISMODULE_NO_EXPIRE ? at : MAX(at - clock_now_ms(), 0);
}

/* A time that has passed deletes nothing here: expiry does, and tells the replicas. */
static int set_abs_expire(RedisModuleKey *key, mstime_t at) {
    if (!key_record(key) || !key_is_writable(key) || at < REDISMODULE_NO_EXPIRE)
        return REDISMODULE_ERR;
    Entry entry = key_entry(key);
    entry_put_deadline(&entry, at == REDISMODULE_NO_EXPIRE ? NO_DEADLINE : (Deadline)at);
    key->least_deadline = 0;
    key_note_change(key);
    return REDISMODULE_OK;
}

static int set_expire(RedisModuleKey *key, mstime_t ms) {
    if (ms >= 0 && __builtin_add_overflow(ms, clock_now_ms(), &ms)) return REDISMODULE_ERR;
    return set_abs_expire(key, ms);
}

/* ---- Use, as eviction sees it ---- */

static int get_lru(RedisModuleKey *key, mstime_t *idle_ms) {
    const Record *record = key_record(key);
    bool is_kept = record && evict_goes_by_access() && !access_tracks_frequency();
    *idle_ms = is_kept ? access_idle_seconds(record) * 1000 : -1;
    return api_status(record);
}

static int get_lfu(RedisModuleKey *key, long long *frequency) {
    const Record *record = key_record(key);
    *frequency = record && access_tracks_frequency() ? access_frequency(record) : -1;
    return api_status(record);
}

static int set_lru(RedisModuleKey *key, mstime_t idle_ms) {
    Record *record = (Record *)key_record(key);
    if (!record || idle_ms < 0 || access_tracks_frequency()) return REDISMODULE_ERR;
    access_recall(record, idle_ms / 1000, 0);
    return REDISMODULE_OK;
}

static int set_lfu(RedisModuleKey *key, long long frequency) {
    Record *record = (Record *)key_record(key);
    if (!record || frequency < 0 || frequency > UINT8_MAX || !access_tracks_frequency())
        return REDISMODULE_ERR;
    access_recall(record, 0, frequency);
    return REDISMODULE_OK;
}

void module_register_keys(void) {
    static const ApiRow rows[] = {
        API(OpenKey, open_key),
        API(CloseKey, close_key),
        API(KeyExists, key_exists),
        API(SignalModifiedKey, signal_modified_key),
        API(GetOpenKeyModesAll, get_open_key_modes),
        API(GetKeyNameFromModuleKey, get_name),
        API(GetDbIdFromModuleKey, get_db_id),
        API(KeyType, key_type),
        API(ValueLength, value_length),
        API(DeleteKey, delete_key),
        API(UnlinkKey, unlink_key),
        API(GetAbsExpire, get_abs_expire),
        API(GetExpire, get_expire),
        API(SetAbsExpire, set_abs_expire),
        API(SetExpire, set_expire),
        API(GetLRU, get_lru),
        API(GetLFU, get_lfu),
        API(SetLRU, set_lru),
        API(SetLFU, set_lfu),
    };
    api_register(rows, COUNT_OF(rows));
}
