/* The functions by which a module reads and changes any setting: the server's, or any module's. */
#include "config/access.h"
#include "base/mem.h"
#include "base/number.h"
#include "config/builtin.h"
#include "config/registry.h"
#include "config/value.h"
#include "module/parts.h"
#include "module/string.h"
#include "persist/progress.h"

enum { ANY_TYPE = -1 };

static RedisModuleConfigType type_of(const Setting *row) {
    /* These have parsers of their own. */
    if (strcmp(row->name, "appendonly") == 0) return REDISMODULE_CONFIG_TYPE_BOOL;
    if (strcmp(row->name, "io-threads") == 0 || strcmp(row->name, "maxmemory-clients") == 0)
        return REDISMODULE_CONFIG_TYPE_NUMERIC;
    if (row->choices) return REDISMODULE_CONFIG_TYPE_ENUM;
    switch (row->type) {
    case SETTING_BOOL: return REDISMODULE_CONFIG_TYPE_BOOL;
    case SETTING_INTEGER:
    case SETTING_OCTAL:
    case SETTING_BYTES: return REDISMODULE_CONFIG_TYPE_NUMERIC;
    default: return REDISMODULE_CONFIG_TYPE_STRING;
    }
}

/* NULL unless it exists and is of that type. */
static const Setting *find(const char *name, int type) {
    const SettingEntry *entry = registry_find(str_from(name));
    return entry && (type == ANY_TYPE || (int)type_of(entry->row) == type) ? entry->row : NULL;
}

/* ---- Reading ---- */

static int get_type(const char *name, RedisModuleConfigType *type) {
    const Setting *row = find(name, ANY_TYPE);
    if (row) *type = type_of(row);
    return api_status(row);
}

static int get_text(RedisModuleCtx *ctx, const Setting *row, RedisModuleString **value) {
    Buf text = {0};
    if (row) *value = module_string_create(ctx, value_format(row, &text));
    buf_free(&text);
    return api_status(row);
}

static int get(RedisModuleCtx *ctx, const char *name, RedisModuleString **value) {
    return get_text(ctx, find(name, ANY_TYPE), value);
}

static int get_enum(RedisModuleCtx *ctx, const char *name, RedisModuleString **value) {
    return get_text(ctx, find(name, REDISMODULE_CONFIG_TYPE_ENUM), value);
}

static int get_bool(UNUSED RedisModuleCtx *ctx, const char *name, int *value) {
    const Setting *row = find(name, REDISMODULE_CONFIG_TYPE_BOOL);
    Buf text = {0};
    if (row) *value = str_is(value_format(row, &text), "yes");
    buf_free(&text);
    return api_status(row);
}

static int get_numeric(UNUSED RedisModuleCtx *ctx, const char *name, long long *value) {
    const Setting *row = find(name, REDISMODULE_CONFIG_TYPE_NUMERIC);
    Buf text = {0};
    int64_t number;
    bool ok = row && number_parse(value_format(row, &text), &number);
    if (ok) *value = row->type == SETTING_OCTAL ? *(int64_t *)row->value : number;
    buf_free(&text);
    return api_status(ok);
}

/* ---- Changing ---- */

static bool check_may_set(const char *name, int type, Buf *cause) {
    const Setting *row = find(name, ANY_TYPE);
    if (!row) return value_refuse(cause, "Config name not found");
    if (row->flags & SETTING_IMMUTABLE) return value_refuse(cause, "Config is immutable");
    if (row->flags & SETTING_PROTECTED && !builtin_allows_protected(false))
        return value_refuse(cause, "Config is protected");
    if (row->flags & SETTING_AFTER_LOADING && progress_is_loading())
        return value_refuse(cause, "Config is not allowed during loading");
    return find(name, type) || value_refuse(cause, "Config is of another type");
}

static int set_text(RedisModuleCtx *ctx, const char *name, int type, Str value,
                    RedisModuleString **error) {
    Buf cause = {0};
    bool ok = check_may_set(name, type, &cause) && config_set_one(str_from(name), value, &cause);
    if (!ok && error) *error = module_string_create(ctx, buf_str(&cause));
    buf_free(&cause);
    return api_status(ok);
}

static int set(RedisModuleCtx *ctx, const char *name, RedisModuleString *value,
               RedisModuleString **error) {
    return set_text(ctx, name, ANY_TYPE, module_string_str(value), error);
}

static int set_enum(RedisModuleCtx *ctx, const char *name, RedisModuleString *value,
                    RedisModuleString **error) {
    return set_text(ctx, name, REDISMODULE_CONFIG_TYPE_ENUM, module_string_str(value), error);
}

static int set_bool(RedisModuleCtx *ctx, const char *name, int value, RedisModuleString **error) {
    return set_text(ctx, name, REDISMODULE_CONFIG_TYPE_BOOL, value ? STR("yes") : STR("no"), error);
}

static int set_numeric(RedisModuleCtx *ctx, const char *name, long long value,
                       RedisModuleString **error) {
    const Setting *row = find(name, ANY_TYPE);
    Buf text = {0};
    buf_printf(&text, row && row->type == SETTING_OCTAL ? "%llo" : "%lld", value);
    int status = set_text(ctx, name, REDISMODULE_CONFIG_TYPE_NUMERIC, buf_str(&text), error);
    buf_free(&text);
    return status;
}

/* ---- Listing ---- */

struct RedisModuleConfigIterator {
    Buf names; /* each with its terminator */
    size_t at;
};

static void add_name(void *names, Str name, UNUSED Str value) {
    buf_append(names, name);
    buf_append_char(names, '\0');
}

static void release(void *iterator) {
    buf_free(&((RedisModuleConfigIterator *)iterator)->names);
    mem_free(iterator);
}

static RedisModuleConfigIterator *create_iterator(RedisModuleCtx *ctx, const char *pattern) {
    RedisModuleConfigIterator *iterator = mem_zalloc(sizeof *iterator);
    Str glob = str_from(pattern ? pattern : "*");
    config_get(&glob, 1, add_name, &iterator->names);
    context_adopt(ctx, iterator, release);
    return iterator;
}

static const char *next_name(RedisModuleConfigIterator *iterator) {
    if (iterator->at == iterator->names.len) return NULL;
    const char *name = iterator->names.ptr + iterator->at;
    iterator->at += strlen(name) + 1;
    return name;
}

static void release_iterator(RedisModuleCtx *ctx, RedisModuleConfigIterator *iterator) {
    context_disown(ctx, iterator);
    release(iterator);
}

void module_register_setting_access(void) {
    static const ApiRow rows[] = {
        API(ConfigGetType, get_type),       API(ConfigGet, get),
        API(ConfigGetBool, get_bool),       API(ConfigGetEnum, get_enum),
        API(ConfigGetNumeric, get_numeric), API(ConfigSet, set),
        API(ConfigSetBool, set_bool),       API(ConfigSetEnum, set_enum),
        API(ConfigSetNumeric, set_numeric), API(ConfigIteratorCreate, create_iterator),
        API(ConfigIteratorNext, next_name), API(ConfigIteratorRelease, release_iterator),
    };
    api_register(rows, COUNT_OF(rows));
}
