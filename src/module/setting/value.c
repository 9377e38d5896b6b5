/* Carrying a setting's value between its tray and its module. */
#include "base/fields.h"
#include "module/setting/setting.h"

static ModuleSetting *setting_of(const Setting *row) {
    return CONTAINER_OF(row, ModuleSetting, row);
}

/* ---- Enums. With bit flags, a value is any number of names. ---- */

static void name_choices(ModuleSetting *setting, int value) {
    const char *const *names = setting->row.choices;
    Buf *text = &setting->text;
    int unnamed = value;
    text->len = 0;
    for (size_t i = 0; names[i]; i++) {
        int bits = setting->choice_values[i];
        if (bits == value) text->len = 0;
        else if (!(setting->row.flags & SETTING_WORDS) || !bits || bits & ~unnamed) continue;
        buf_printf(text, "%s%s", text->len ? " " : "", names[i]);
        unnamed &= ~bits;
        if (bits == value) return;
    }
    if (text->len > 0 && !unnamed) return;
    text->len = 0;
    buf_append(text, STR("unknown"));
}

static int choice_named(const ModuleSetting *setting, Str name) {
    for (size_t i = 0; setting->row.choices[i]; i++)
        if (str_is(name, setting->row.choices[i])) return setting->choice_values[i];
    return 0;
}

static int value_of_choices(const ModuleSetting *setting) {
    Str rest = buf_str(&setting->text);
    if (!(setting->row.flags & SETTING_WORDS)) return choice_named(setting, rest);
    int value = 0;
    while (rest.len > 0) value |= choice_named(setting, field_take(&rest, ' '));
    return value;
}

/* ---- From the module ---- */

static bool is_string(const ModuleSetting *setting) {
    return setting->type == REDISMODULE_CONFIG_TYPE_STRING;
}

static int64_t ask_number(const ModuleSetting *setting) {
    return setting->type == REDISMODULE_CONFIG_TYPE_NUMERIC
               ? setting->get.as_number(setting->own_name, setting->data)
               : setting->get.as_int(setting->own_name, setting->data);
}

static Str ask_string(const ModuleSetting *setting) {
    const RedisModuleString *value = setting->get.as_string(setting->own_name, setting->data);
    return value ? module_string_str(value) : STR("");
}

static void put_number(ModuleSetting *setting, int64_t number) {
    setting->number = number;
    setting->flag = number != 0;
    if (setting->type == REDISMODULE_CONFIG_TYPE_ENUM) name_choices(setting, (int)number);
}

static void fetch(const Setting *row) {
    ModuleSetting *setting = setting_of(row);
    if (!setting->is_set) return;
    if (is_string(setting)) {
        setting->text.len = 0;
        buf_append(&setting->text, ask_string(setting));
    } else {
        put_number(setting, ask_number(setting));
    }
}

/* ---- To the module ---- */

static bool conclude(int status, RedisModuleString *cause, Buf *error) {
    if (cause && status != REDISMODULE_OK) buf_append(error, module_string_str(cause));
    module_string_release(cause);
    return status == REDISMODULE_OK;
}

static bool give(ModuleSetting *setting, int64_t number, Buf *error) {
    RedisModuleString *cause = NULL;
    int status;
    if (is_string(setting)) {
        RedisModuleString *value = module_string_create(NULL, buf_str(&setting->text));
        status = setting->set.as_string(setting->own_name, value, setting->data, &cause);
        module_string_release(value);
    } else if (setting->type == REDISMODULE_CONFIG_TYPE_NUMERIC) {
        status = setting->set.as_number(setting->own_name, number, setting->data, &cause);
    } else {
        status = setting->set.as_int(setting->own_name, (int)number, setting->data, &cause);
    }
    setting->is_set |= status == REDISMODULE_OK;
    return conclude(status, cause, error);
}

/* As in Redis, a module does not hear of the value that it has. */
static bool store(const Setting *row, Buf *error) {
    ModuleSetting *setting = setting_of(row);
    int64_t number = setting->type == REDISMODULE_CONFIG_TYPE_ENUM   ? value_of_choices(setting)
                     : setting->type == REDISMODULE_CONFIG_TYPE_BOOL ? setting->flag
                                                                     : setting->number;
    if (setting->is_set &&
        (is_string(setting) ? str_equal(ask_string(setting), buf_str(&setting->text))
                            : ask_number(setting) == number))
        return true;
    return give(setting, number, error);
}

bool setting_store_default(ModuleSetting *setting, Buf *error) {
    return give(setting, setting->number, error);
}

static bool apply(const Setting *row, Buf *error) {
    const ModuleSetting *setting = setting_of(row);
    if (!setting->apply) return true;
    RedisModuleString *cause = NULL;
    RedisModuleCtx ctx;
    context_enter(context_init(&ctx, setting->module, NULL, 0));
    int status = setting->apply(&ctx, setting->data, &cause);
    context_disown(&ctx, cause);
    context_leave(&ctx);
    return conclude(status, cause, error);
}

static bool apply_together(const Setting *a, const Setting *b) {
    return setting_of(a)->apply == setting_of(b)->apply &&
           setting_of(a)->data == setting_of(b)->data;
}

void setting_prepare(ModuleSetting *setting) {
    static const SettingOwner owner = {fetch, store, apply, apply_together};
    Setting *row = &setting->row;
    row->owner = &owner;
    row->value = row->type == SETTING_BOOL     ? (void *)&setting->flag
                 : row->type == SETTING_STRING ? (void *)&setting->text
                                               : &setting->number;
    put_number(setting, setting->number);
}
