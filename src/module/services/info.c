/* A module's sections and fields all begin with its name. They are written only when asked for: by
 * their name, by the module's, or by `modules` or `everything`. */
#include "module/services/info.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "base/double.h"
#include "base/fields.h"
#include "base/mem.h"
#include "base/number.h"
#include "base/stats.h"
#include "module/parts.h"
#include "module/string.h"

/* ---- Writing ---- */

struct RedisModuleInfoCtx {
    const Module *module;
    Buf *out;
    const Str *words;
    size_t word_count;
    bool in_section, in_dict;
    size_t dict_items;
};

/* Nothing that a module says can begin a line. */
static void append_value(Buf *out, Str value) {
    buf_append(out, value);
    for (size_t i = out->len - value.len; i < out->len; i++)
        if (out->ptr[i] == '\r' || out->ptr[i] == '\n') out->ptr[i] = ' ';
}

static void append_full_name(Buf *out, const Module *module, const char *name) {
    stats_write_name(out, module->name);
    if (!name) return;
    buf_append_char(out, '_');
    stats_write_name(out, name);
}

static bool is_asked_for(const RedisModuleInfoCtx *info, const char *name) {
    for (size_t i = 0; i < info->word_count; i++)
        if (str_is(info->words[i], name)) return true;
    return false;
}

static bool wants_all(const RedisModuleInfoCtx *info) {
    return is_asked_for(info, "everything") || is_asked_for(info, "modules") ||
           is_asked_for(info, info->module->name);
}

static int end_dict(RedisModuleInfoCtx *info) {
    if (!info->in_dict) return REDISMODULE_ERR;
    buf_append(info->out, STR("\r\n"));
    info->in_dict = false;
    return REDISMODULE_OK;
}

static int add_section(RedisModuleInfoCtx *info, const char *name) {
    end_dict(info);
    Buf title = {0};
    append_full_name(&title, info->module, name && *name ? name : NULL);
    info->in_section = wants_all(info) || is_asked_for(info, buf_cstr(&title));
    if (info->in_section)
        buf_printf(info->out, "%s# %s\r\n", info->out->len ? "\r\n" : "", buf_cstr(&title));
    buf_free(&title);
    return api_status(info->in_section);
}

static int begin_dict(RedisModuleInfoCtx *info, const char *name) {
    if (!info->in_section) return REDISMODULE_ERR;
    end_dict(info);
    append_full_name(info->out, info->module, name);
    buf_append_char(info->out, ':');
    info->in_dict = true;
    info->dict_items = 0;
    return REDISMODULE_OK;
}

static int add_field(RedisModuleInfoCtx *info, const char *name, Str value) {
    if (!info->in_section) return REDISMODULE_ERR;
    Buf *out = info->out;
    if (info->in_dict) {
        if (info->dict_items++ > 0) buf_append_char(out, ',');
        stats_write_name(out, name);
    } else {
        append_full_name(out, info->module, name);
    }
    buf_append_char(out, info->in_dict ? '=' : ':');
    append_value(out, value);
    if (!info->in_dict) buf_append(out, STR("\r\n"));
    return REDISMODULE_OK;
}

static int add_string(RedisModuleInfoCtx *info, const char *name, RedisModuleString *value) {
    return add_field(info, name, module_string_str(value));
}

static int add_c_string(RedisModuleInfoCtx *info, const char *name, const char *value) {
    return add_field(info, name, str_from(value));
}

static int add_double(RedisModuleInfoCtx *info, const char *name, double value) {
    char text[DOUBLE_MAX_LEN];
    snprintf(text, sizeof text, "%.17g", value);
    return add_c_string(info, name, text);
}

static int add_signed(RedisModuleInfoCtx *info, const char *name, long long value) {
    char digits[NUMBER_MAX_LEN];
    return add_field(info, name, (Str){digits, number_format(digits, value)});
}

static int add_unsigned(RedisModuleInfoCtx *info, const char *name, unsigned long long value) {
    char digits[NUMBER_MAX_LEN];
    return add_field(info, name, (Str){digits, number_format_unsigned(digits, value)});
}

static int register_function(RedisModuleCtx *ctx, RedisModuleInfoFunc function) {
    ctx->module->write_info = function;
    return REDISMODULE_OK;
}

/* A module is spared the call if none of its sections can be wanted. */
static bool may_want_any(const RedisModuleInfoCtx *info) {
    for (size_t i = 0; i < info->word_count; i++)
        if (str_is(str_head(info->words[i], strlen(info->module->name)), info->module->name))
            return true;
    return wants_all(info);
}

void module_info_write(Buf *out, const Str *words, size_t count) {
    CHAIN_EACH (Module, module, module_list(), link) {
        RedisModuleInfoCtx info = {module, out, words, .word_count = count};
        if (!module->write_info || !may_want_any(&info)) continue;
        module->write_info(&info, false);
        end_dict(&info);
    }
}

/* ---- Reading ---- */

/* INFO's text, with a terminator in the place of each carriage return. */
struct RedisModuleServerInfoData {
    Buf text;
};

static InfoWriter *write_all;

void module_info_read_from(InfoWriter *write) { write_all = write; }

static void release(void *data) {
    buf_free(&((RedisModuleServerInfoData *)data)->text);
    mem_free(data);
}

static RedisModuleServerInfoData *get_info(RedisModuleCtx *ctx, const char *section) {
    RedisModuleServerInfoData *data = mem_zalloc(sizeof *data);
    Str word = str_from(section ? section : "default");
    write_all(&data->text, &word, 1);
    for (size_t i = 0; i < data->text.len; i++)
        if (data->text.ptr[i] == '\r') data->text.ptr[i] = '\0';
    context_adopt(ctx, data, release);
    return data;
}

static void free_info(RedisModuleCtx *ctx, RedisModuleServerInfoData *data) {
    context_disown(ctx, data);
    release(data);
}

static const char *get_c_string(RedisModuleServerInfoData *data, const char *name) {
    for (Str rest = buf_str(&data->text); rest.len > 0;) {
        Str line = field_take(&rest, '\n');
        if (str_equal(field_take(&line, ':'), str_from(name))) return line.ptr;
    }
    return NULL;
}

static RedisModuleString *get_string(RedisModuleCtx *ctx, RedisModuleServerInfoData *data,
                                     const char *name) {
    const char *value = get_c_string(data, name);
    return value ? module_string_create(ctx, str_from(value)) : NULL;
}

static bool report(bool ok, int *status) {
    if (status) *status = api_status(ok);
    return ok;
}

static long long get_signed(RedisModuleServerInfoData *data, const char *name, int *status) {
    const char *text = get_c_string(data, name);
    int64_t value = 0;
    return report(text && number_parse(str_from(text), &value), status) ? value : 0;
}

static unsigned long long get_unsigned(RedisModuleServerInfoData *data, const char *name,
                                       int *status) {
    const char *text = get_c_string(data, name);
    char *end = NULL;
    errno = 0;
    unsigned long long value = text && isdigit((unsigned char)*text) ? strtoull(text, &end, 10) : 0;
    return report(end && !*end && !errno, status) ? value : 0;
}

static double get_double(RedisModuleServerInfoData *data, const char *name, int *status) {
    const char *text = get_c_string(data, name);
    double value = 0;
    return report(text && double_parse(str_from(text), &value), status) ? value : 0;
}

void module_register_info(void) {
    static const ApiRow rows[] = {
        API(RegisterInfoFunc, register_function),
        API(InfoAddSection, add_section),
        API(InfoBeginDictField, begin_dict),
        API(InfoEndDictField, end_dict),
        API(InfoAddFieldString, add_string),
        API(InfoAddFieldCString, add_c_string),
        API(InfoAddFieldDouble, add_double),
        API(InfoAddFieldLongLong, add_signed),
        API(InfoAddFieldULongLong, add_unsigned),
        API(GetServerInfo, get_info),
        API(FreeServerInfo, free_info),
        API(ServerInfoGetField, get_string),
        API(ServerInfoGetFieldC, get_c_string),
        API(ServerInfoGetFieldSigned, get_signed),
        API(ServerInfoGetFieldUnsigned, get_unsigned),
        API(ServerInfoGetFieldDouble, get_double),
    };
    api_register(rows, COUNT_OF(rows));
}
