/* Registering a module's settings, giving them their first values, and taking them back. */
#include "module/setting/setting.h"

#include <ctype.h>
#include <errno.h>

#include "base/fields.h"
#include "base/log.h"
#include "base/mem.h"
#include "config/strays.h"
#include "config/value.h"
#include "module/parts.h"

static Chain settings;

/* Of the module that is loading. */
static struct {
    bool has_had_values, has_failed; /* by either function, whose failure the module may ignore */
    bool has_loaded;                 /* it has called LoadConfigs */
} loading;

/* ---- Names ---- */

/* Letters, digits, dashes and underscores, and without a prefix, single dots in between. */
static bool is_fit_name(Str name, bool is_unprefixed) {
    for (size_t i = 0; i < name.len; i++) {
        char letter = name.ptr[i];
        bool may_be_dot = is_unprefixed && i > 0 && i + 1 < name.len && name.ptr[i - 1] != '.';
        if (!isalnum((unsigned char)letter) && letter != '-' && letter != '_' &&
            !(letter == '.' && may_be_dot))
            return false;
    }
    return name.len > 0;
}

/* Returns 0 or an errno. */
static int make_name(const Module *module, Str name, bool is_unprefixed, const char **full_name) {
    Buf full = {0};
    if (!is_unprefixed) buf_printf(&full, "%s.", module->name);
    buf_append(&full, name);
    *full_name = buf_cstr(&full);
    if (!is_fit_name(name, is_unprefixed)) return EINVAL;
    return registry_find(buf_str(&full)) || directive_find(buf_str(&full)) ? EALREADY : 0;
}

/* Without a prefix, `given` may be "name|alias". */
static int take_names(ModuleSetting *setting, const char *given, bool is_unprefixed) {
    Setting *row = &setting->row;
    Str name = {given, strcspn(given, is_unprefixed ? "|" : "")};
    int error = make_name(setting->module, name, is_unprefixed, &row->name);
    setting->own_name = row->name + strlen(row->name) - name.len;
    if (error || !given[name.len]) return error;
    error = make_name(setting->module, str_from(given + name.len + 1), is_unprefixed, &row->alias);
    return !error && strcasecmp(row->name, row->alias) == 0 ? EALREADY : error;
}

/* ---- Registering ---- */

static void free_setting(ModuleSetting *setting) {
    Setting *row = &setting->row;
    for (size_t i = 0; row->choices && row->choices[i]; i++) mem_free((void *)row->choices[i]);
    mem_free((void *)row->choices);
    mem_free((void *)row->name);
    mem_free((void *)row->alias);
    mem_free(setting->choice_values);
    buf_free(&setting->text);
    mem_free(setting);
}

/* Returns false if any does not suit the type. */
static bool take_flags(ModuleSetting *setting, unsigned flags) {
    static const unsigned meanings[][2] = {
        {REDISMODULE_CONFIG_IMMUTABLE, SETTING_IMMUTABLE},
        {REDISMODULE_CONFIG_SENSITIVE, SETTING_SECRET},
        {REDISMODULE_CONFIG_HIDDEN, SETTING_HIDDEN},
        {REDISMODULE_CONFIG_PROTECTED, SETTING_PROTECTED},
        {REDISMODULE_CONFIG_DENY_LOADING, SETTING_AFTER_LOADING},
        {REDISMODULE_CONFIG_BITFLAGS, SETTING_WORDS},
        {REDISMODULE_CONFIG_MEMORY, 0},
        {REDISMODULE_CONFIG_UNPREFIXED, 0},
    };
    unsigned unknown = flags;
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        if (flags & meanings[i][0]) setting->row.flags |= meanings[i][1];
        unknown &= ~meanings[i][0];
    }
    return !unknown &&
           (!(flags & REDISMODULE_CONFIG_MEMORY) || setting->row.type == SETTING_BYTES) &&
           (!(flags & REDISMODULE_CONFIG_BITFLAGS) || setting->row.choices);
}

/* Takes over what the draft points to. */
static int add(RedisModuleCtx *ctx, const char *name, unsigned flags, ModuleSetting draft) {
    ModuleSetting *setting = mem_alloc(sizeof *setting);
    *setting = draft;
    setting->module = ctx->module;
    int error = !ctx->module->is_loading ? EBUSY
                : !take_flags(setting, flags)
                    ? EINVAL
                    : take_names(setting, name, flags & REDISMODULE_CONFIG_UNPREFIXED);
    if (error) {
        log_warning("The module %s cannot have the setting '%s': %s", ctx->module->name, name,
                    error == EBUSY    ? "it is not loading"
                    : error == EINVAL ? "its name or its flags are invalid"
                                      : "that name is taken");
        free_setting(setting);
        return api_fail(error);
    }
    setting_prepare(setting);
    chain_append(&settings, &setting->link);
    config_register(&setting->row, 1);
    return REDISMODULE_OK;
}

#define DRAFT(kind, member)                                                                        \
    .type = REDISMODULE_CONFIG_TYPE_##kind, .get.member = get, .set.member = set, .apply = apply,  \
    .data = data

static int register_bool(RedisModuleCtx *ctx, const char *name, int initial, unsigned flags,
                         RedisModuleConfigGetBoolFunc get, RedisModuleConfigSetBoolFunc set,
                         RedisModuleConfigApplyFunc apply, void *data) {
    return add(ctx, name, flags,
               (ModuleSetting){{.type = SETTING_BOOL}, DRAFT(BOOL, as_int), .number = initial});
}

static int register_numeric(RedisModuleCtx *ctx, const char *name, long long initial,
                            unsigned flags, long long min, long long max,
                            RedisModuleConfigGetNumericFunc get,
                            RedisModuleConfigSetNumericFunc set, RedisModuleConfigApplyFunc apply,
                            void *data) {
    Setting row = {.type = flags & REDISMODULE_CONFIG_MEMORY ? SETTING_BYTES : SETTING_INTEGER,
                   .min = min,
                   .max = max};
    return add(ctx, name, flags,
               (ModuleSetting){row, DRAFT(NUMERIC, as_number), .number = initial});
}

static int register_string(RedisModuleCtx *ctx, const char *name, const char *initial,
                           unsigned flags, RedisModuleConfigGetStringFunc get,
                           RedisModuleConfigSetStringFunc set, RedisModuleConfigApplyFunc apply,
                           void *data) {
    ModuleSetting draft = {{.type = SETTING_STRING}, DRAFT(STRING, as_string)};
    buf_append(&draft.text, str_from(initial ? initial : ""));
    return add(ctx, name, flags, draft);
}

static int register_enum(RedisModuleCtx *ctx, const char *name, int initial, unsigned flags,
                         const char **names, const int *values, int count,
                         RedisModuleConfigGetEnumFunc get, RedisModuleConfigSetEnumFunc set,
                         RedisModuleConfigApplyFunc apply, void *data) {
    if (count < 1) return api_fail(EINVAL);
    const char **choices = mem_zalloc(((size_t)count + 1) * sizeof *choices);
    ModuleSetting draft = {{.type = SETTING_STRING, .choices = choices},
                           DRAFT(ENUM, as_int),
                           .number = initial,
                           .choice_values = mem_resize_array(NULL, (size_t)count, sizeof(int))};
    for (int i = 0; i < count; i++) {
        choices[i] = mem_strdup(str_from(names[i]));
        draft.choice_values[i] = values[i];
    }
    return add(ctx, name, flags, draft);
}

/* ---- First values ---- */

static void note_refusal(const ModuleSetting *setting, Str place, Buf *cause) {
    loading.has_failed = true;
    module_note_fault(setting->module, "%.*s%s: %s", STR_ARG(place), setting->row.name,
                      cause->len ? buf_cstr(cause) : "the module refuses that value");
}

static bool give_default(ModuleSetting *setting, Buf *error) {
    bool ok = setting_store_default(setting, error);
    if (!ok) note_refusal(setting, STR("the default of "), error);
    return ok;
}

/* MODULE LOADEX has the last word, and otherwise the configuration. */
static bool give_first_value(ModuleSetting *setting, Buf *error) {
    const Module *module = setting->module;
    SettingEntry *entry = registry_find(str_from(setting->row.name));
    Buf value = {0}, place = {0};
    bool is_given = strays_claim(entry, &value, &place);
    Str text = buf_str(&value);
    for (size_t i = 0; i < module->given_setting_count; i++) {
        if (registry_find(module->given_settings[2 * i]) != entry) continue;
        text = module->given_settings[2 * i + 1];
        is_given = true;
    }
    bool ok = is_given ? value_parse(&setting->row, text, error)
                       : setting->is_set || give_default(setting, error);
    if (ok && entry->is_given) value_format(&setting->row, &entry->filed);
    if (!ok && is_given) note_refusal(setting, buf_str(&place), error);
    setting->is_loaded = true;
    buf_free(&place);
    buf_free(&value);
    return ok;
}

static int give_all(Module *module, bool (*give)(ModuleSetting *setting, Buf *error)) {
    if (!module->is_loading) return REDISMODULE_ERR;
    loading.has_had_values = true;
    Buf cause = {0};
    bool ok = true;
    CHAIN_EACH (ModuleSetting, setting, &settings, link)
        if (ok && setting->module == module && !setting->is_loaded) ok = give(setting, &cause);
    buf_free(&cause);
    return api_status(ok);
}

static int load_configs(RedisModuleCtx *ctx) {
    loading.has_loaded = true;
    return give_all(ctx->module, give_first_value);
}

static int load_default_configs(RedisModuleCtx *ctx) {
    return loading.has_had_values ? REDISMODULE_ERR : give_all(ctx->module, give_default);
}

/* ---- Loading and unloading ---- */

static void begin_load(UNUSED Module *module) { memset(&loading, 0, sizeof loading); }

/* Settings may have been registered after the call of LoadConfigs. */
static bool finish_load(Module *module, Buf *error) {
    if (loading.has_loaded && !loading.has_failed) give_all(module, give_first_value);
    if (loading.has_failed) return value_refuse(error, "%s", buf_cstr(&module->fault));
    CHAIN_EACH (ModuleSetting, setting, &settings, link)
        if (setting->module == module && !setting->is_loaded)
            return value_refuse(error, "it has settings, but has not called LoadConfigs");
    for (size_t i = 0; i < module->given_setting_count; i++) {
        Str name = module->given_settings[2 * i];
        const SettingEntry *entry = registry_find(name);
        if (!entry || !entry->row->owner ||
            CONTAINER_OF(entry->row, ModuleSetting, row)->module != module)
            return value_refuse(error, "it has no setting '%.*s'", FIELD_ARG(name));
    }
    return true;
}

static void forget(Module *module) {
    CHAIN_EACH (ModuleSetting, setting, &settings, link) {
        if (setting->module != module) continue;
        strays_retire(&setting->row);
        chain_remove(&settings, &setting->link);
        free_setting(setting);
    }
}

void module_register_settings(void) {
    static const ModuleHooks hooks = {begin_load, finish_load, .forget = forget};
    static const ApiRow rows[] = {
        API(RegisterBoolConfig, register_bool),
        API(RegisterNumericConfig, register_numeric),
        API(RegisterStringConfig, register_string),
        API(RegisterEnumConfig, register_enum),
        API(LoadConfigs, load_configs),
        API(LoadDefaultConfigs, load_default_configs),
    };
    module_add_hooks(&hooks);
    api_register(rows, COUNT_OF(rows));
}
