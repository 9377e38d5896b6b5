/* The API's functions on strings. */
#include <errno.h>

#include "base/decimal.h"
#include "base/double.h"
#include "base/log.h"
#include "base/number.h"
#include "commands/stream/call.h"
#include "module/parts.h"
#include "module/string.h"

/* ---- Making ---- */

static RedisModuleString *create(RedisModuleCtx *ctx, const char *ptr, size_t len) {
    return module_string_create(ctx, (Str){ptr, len});
}

static RedisModuleString *from_string(RedisModuleCtx *ctx, const RedisModuleString *string) {
    return module_string_create(ctx, module_string_str(string));
}

static RedisModuleString *from_format(RedisModuleCtx *ctx, const char *format, ...) {
    Buf text = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    RedisModuleString *string = module_string_create(ctx, buf_str(&text));
    buf_free(&text);
    return string;
}

static RedisModuleString *from_long_long(RedisModuleCtx *ctx, long long value) {
    char text[NUMBER_MAX_LEN];
    return create(ctx, text, number_format(text, value));
}

static RedisModuleString *from_unsigned(RedisModuleCtx *ctx, unsigned long long value) {
    char text[NUMBER_MAX_LEN];
    return create(ctx, text, number_format_unsigned(text, value));
}

static RedisModuleString *from_double(RedisModuleCtx *ctx, double value) {
    char text[DOUBLE_MAX_LEN];
    return create(ctx, text, double_format(text, value));
}

static RedisModuleString *from_long_double(RedisModuleCtx *ctx, long double value, int for_people) {
    if (!__builtin_isfinite(value)) return from_double(ctx, (double)value);
    if (!for_people) return from_format(ctx, "%.17Lg", value);
    char text[DECIMAL_BUFFER_SIZE];
    return module_string_create(ctx, decimal_format(text, value));
}

static RedisModuleString *from_stream_id(RedisModuleCtx *ctx, const RedisModuleStreamID *id) {
    char text[2 * NUMBER_MAX_LEN + 1];
    return create(ctx, text, id_format(text, (StreamId){.ms = id->ms, .seq = id->seq}));
}

/* ---- Keeping ---- */

static bool leave_automatic_memory(RedisModuleCtx *ctx, const RedisModuleString *string) {
    return ctx && ctx->flags & CONTEXT_AUTO_MEMORY && context_disown(ctx, string);
}

static void free_string(RedisModuleCtx *ctx, RedisModuleString *string) {
    leave_automatic_memory(ctx, string);
    module_string_release(string);
}

/* The context's own reference, if it has one, passes to the module. */
static void retain_string(RedisModuleCtx *ctx, RedisModuleString *string) {
    if (!leave_automatic_memory(ctx, string)) module_string_retain(string);
}

static RedisModuleString *hold_string(RedisModuleCtx *ctx, RedisModuleString *string) {
    return module_string_adopt(ctx, module_string_retain(string));
}

static int append_buffer(UNUSED RedisModuleCtx *ctx, RedisModuleString *string, const char *ptr,
                         size_t len) {
    if (module_string_append(string, (Str){ptr, len})) return REDISMODULE_OK;
    log_warning("A module has tried to append to a string that has more than one reference");
    return REDISMODULE_ERR;
}

static size_t size_of(RedisModuleString *string) { return module_string_memory(string); }

/* ---- Reading ---- */

static const char *ptr_len(const RedisModuleString *string, size_t *len) {
    Str bytes =
        string ? module_string_str(string) : STR("(NULL string reply referenced in module)");
    if (len) *len = bytes.len;
    return bytes.ptr;
}

static int compare(const RedisModuleString *a, const RedisModuleString *b) {
    return str_compare(module_string_str(a), module_string_str(b));
}

static int to_long_long(const RedisModuleString *string, long long *value) {
    int64_t parsed;
    if (!number_parse(module_string_str(string), &parsed)) return REDISMODULE_ERR;
    *value = parsed;
    return REDISMODULE_OK;
}

/* Redis takes what strtoull does, but for a number that is plainly negative. */
static int to_unsigned(const RedisModuleString *string, unsigned long long *value) {
    int64_t small;
    if (number_parse(module_string_str(string), &small) && small < 0) return REDISMODULE_ERR;
    char *end;
    errno = 0;
    unsigned long long parsed = strtoull(string->ptr, &end, 10);
    if (errno || end == string->ptr || *end) return REDISMODULE_ERR;
    *value = parsed;
    return REDISMODULE_OK;
}

static int to_double(const RedisModuleString *string, double *value) {
    return api_status(double_parse(module_string_str(string), value));
}

static int to_long_double(const RedisModuleString *string, long double *value) {
    return api_status(decimal_parse(module_string_str(string), value));
}

static int to_stream_id(const RedisModuleString *string, RedisModuleStreamID *id) {
    Str text = module_string_str(string);
    StreamId parsed = {0};
    if (str_is(text, "+")) parsed = (StreamId){.ms = UINT64_MAX, .seq = UINT64_MAX};
    else if (!str_is(text, "-") && !id_parse(text, &parsed)) return REDISMODULE_ERR;
    *id = (RedisModuleStreamID){parsed.ms, parsed.seq};
    return REDISMODULE_OK;
}

void module_register_strings(void) {
    static const ApiRow rows[] = {
        API(CreateString, create),
        API(CreateStringFromString, from_string),
        API(CreateStringPrintf, from_format),
        API(CreateStringFromLongLong, from_long_long),
        API(CreateStringFromULongLong, from_unsigned),
        API(CreateStringFromDouble, from_double),
        API(CreateStringFromLongDouble, from_long_double),
        API(CreateStringFromStreamID, from_stream_id),
        API(FreeString, free_string),
        API(RetainString, retain_string),
        API(HoldString, hold_string),
        API(StringAppendBuffer, append_buffer),
        API(TrimStringAllocation, module_string_trim),
        API(MallocSizeString, size_of),
        API(StringPtrLen, ptr_len),
        API(StringCompare, compare),
        API(StringToLongLong, to_long_long),
        API(StringToULongLong, to_unsigned),
        API(StringToDouble, to_double),
        API(StringToLongDouble, to_long_double),
        API(StringToStreamID, to_stream_id),
    };
    api_register(rows, COUNT_OF(rows));
}
