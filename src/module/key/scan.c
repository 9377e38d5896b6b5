/* Scan and ScanKey. Each step first copies what it finds, and only then calls the module, which may
 * therefore change anything. */
#include <errno.h>

#include "base/double.h"
#include "base/mem.h"
#include "module/key/key.h"
#include "module/parts.h"
#include "types/hash/hash.h"
#include "types/packed.h"
#include "types/set/set.h"
#include "types/zset/zset.h"

enum { STEP_COUNT = 16 };

struct RedisModuleScanCursor {
    uint64_t position;
    bool is_done;
};

static RedisModuleScanCursor *cursor_create(void) {
    return mem_zalloc(sizeof(RedisModuleScanCursor));
}

static void cursor_restart(RedisModuleScanCursor *cursor) { *cursor = (RedisModuleScanCursor){0}; }

static void cursor_destroy(RedisModuleScanCursor *cursor) { mem_free(cursor); }

static int end_step(RedisModuleScanCursor *cursor, uint64_t next, Buf *found) {
    buf_free(found);
    *cursor = (RedisModuleScanCursor){next, next == 0};
    errno = 0;
    return !cursor->is_done;
}

/* ---- Keys ---- */

static void note_key(const Record *record, void *found) {
    packed_append_str(found, record_key(record));
}

static int scan(RedisModuleCtx *ctx, RedisModuleScanCursor *cursor, RedisModuleScanCB callback,
                void *data) {
    if (cursor->is_done) return errno = ENOENT, 0;
    Db *db = ctx->db;
    Buf found = {0};
    uint64_t next = db_scan(db, cursor->position, SLOT_ANY, STEP_COUNT, note_key, &found);
    for (Str rest = buf_str(&found); rest.len > 0;) {
        RedisModuleString *name = module_string_lend(packed_shift_str(&rest));
        RedisModuleKey key;
        key_init(&key, ctx, db, name, REDISMODULE_READ);
        if (key_record(&key)) callback(ctx, name, &key, data);
        key_finish(&key);
        module_string_take_back(name);
    }
    return end_step(cursor, next, &found);
}

/* ---- Members ---- */

typedef struct {
    Value value;
    Buf found; /* names, each followed by its value unless it is a set's */
} Step;

static bool note_members(const Str *members, size_t count, void *step) {
    for (size_t i = 0; i < count; i++) packed_append_str(&((Step *)step)->found, members[i]);
    return true;
}

static void note_field(const HashField *field, void *step) {
    note_members((Str[]){field->name, field->value}, 2, step);
}

static void note_item(Step *step, ZsetItem item) {
    char score[DOUBLE_MAX_LEN];
    note_members((Str[]){item.name, {score, double_format(score, item.score)}}, 2, step);
}

static void note_ranked_member(void *member, void *step) {
    note_item(step, zset_item(&((Step *)step)->value, member));
}

static uint64_t step_through_zset(Step *step, uint64_t position) {
    const Dict *dict = zset_dict(&step->value);
    if (dict) return table_scan(&dict->table, position, STEP_COUNT, note_ranked_member, step);
    ZsetReader reader;
    zset_read(&reader, &step->value, 0, zset_count(&step->value), 0);
    for (ZsetItem item; zset_next(&reader, &item);) note_item(step, item);
    return 0;
}

static uint64_t step_through(RedisModuleKey *key, ValueType type, uint64_t position, Step *step) {
    if (type == TYPE_SET) return set_scan(&step->value, position, STEP_COUNT, note_members, step);
    if (type == TYPE_ZSET) return step_through_zset(step, position);
    bool are_revealed = key_reveal_fields(key);
    position = hash_scan(&step->value, position, STEP_COUNT, note_field, step);
    key_hide_fields(are_revealed);
    return position;
}

static int scan_key(RedisModuleKey *key, RedisModuleScanCursor *cursor,
                    RedisModuleScanKeyCB callback, void *data) {
    const Record *record = key_record(key);
    ValueType type = record ? record_type(record) : TYPE_STRING;
    if (type != TYPE_SET && type != TYPE_HASH && type != TYPE_ZSET) return errno = EINVAL, 0;
    if (cursor->is_done) return errno = ENOENT, 0;
    Step step = {.value = record_value(record)};
    uint64_t next = step_through(key, type, cursor->position, &step);
    for (Str rest = buf_str(&step.found); rest.len > 0;) {
        RedisModuleString *name = module_string_lend(packed_shift_str(&rest));
        RedisModuleString *value =
            type == TYPE_SET ? NULL : module_string_lend(packed_shift_str(&rest));
        callback(key, name, value, data);
        if (value) module_string_take_back(value);
        module_string_take_back(name);
    }
    return end_step(cursor, next, &step.found);
}

void module_register_scans(void) {
    static const ApiRow rows[] = {
        API(ScanCursorCreate, cursor_create),
        API(ScanCursorRestart, cursor_restart),
        API(ScanCursorDestroy, cursor_destroy),
        API(Scan, scan),
        API(ScanKey, scan_key),
    };
    api_register(rows, COUNT_OF(rows));
}
