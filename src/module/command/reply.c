/* ReplyWith and its kin.
 *
 * While a length is postponed the context's replies are captured, so that the length is a field to
 * fill in, however deep it lies. They move on once the outermost one is known. */
#include "module/command/reply.h"

#include <math.h>

#include "base/decimal.h"
#include "base/log.h"
#include "base/mem.h"
#include "module/parts.h"
#include "module/string.h"
#include "resp/reply_double.h"

typedef struct Postponed {
    Reply reply;
    Capture capture;
    size_t open; /* 1 + the place of the innermost head that waits for its length, or 0 */
} Postponed;

Reply *module_reply_target(RedisModuleCtx *ctx) {
    return UNLIKELY(ctx->postponed) ? &ctx->postponed->reply : ctx->reply;
}

/* The body of a function that replies with `write`, if there is anyone to answer. */
#define REPLY(ctx, write, ...)                                                                     \
    ((ctx)->reply ? write(module_reply_target(ctx), ##__VA_ARGS__) : (void)0, REDISMODULE_OK)

/* ---- Postponed lengths ---- */

static COLD void warn_of_misuse(const RedisModuleCtx *ctx, const char *what) {
    log_warning("API misuse detected in module %s: %s",
                ctx->module && ctx->module->name ? ctx->module->name : "?", what);
}

/* Until it is known, a head's count leads to the open head around it. */
static void postpone(RedisModuleCtx *ctx, CapturedType type) {
    Postponed *postponed = ctx->postponed;
    if (!postponed) {
        postponed = ctx->postponed = mem_alloc(sizeof *postponed);
        *postponed = (Postponed){.reply = {.resp3 = ctx->reply->resp3,
                                           .capture = &postponed->capture,
                                           .uncounted = ctx->reply->uncounted},
                                 .capture.max_bytes = SIZE_MAX};
    }
    size_t place = postponed->capture.values.len;
    reply_capture(&postponed->reply, (Captured){type, .count = postponed->open});
    postponed->open = place + 1;
}

static Str from_open_head(const Postponed *postponed) {
    return str_skip(buf_str(&postponed->capture.values), postponed->open - 1);
}

static void drop_postponed(RedisModuleCtx *ctx) {
    buf_free(&ctx->postponed->capture.values);
    mem_free(ctx->postponed);
    ctx->postponed = NULL;
}

static void settle(RedisModuleCtx *ctx, CapturedType type, size_t count) {
    Postponed *postponed = ctx->postponed;
    Str values = from_open_head(postponed);
    char *head = (char *)values.ptr;
    postponed->open = capture_take(&values).count;
    capture_put_head(head, (Captured){type, .count = count});
    if (postponed->open) return;
    reply_captured(ctx->reply, buf_str(&postponed->capture.values));
    drop_postponed(ctx);
}

static void set_length(RedisModuleCtx *ctx, CapturedType type, long len) {
    if (!ctx->reply) return;
    if (ctx->postponed) settle(ctx, type, (size_t)MAX(len, 0));
    else warn_of_misuse(ctx, "a reply's length was set, but none was postponed");
}

static void set_array_length(RedisModuleCtx *ctx, long len) {
    set_length(ctx, CAPTURED_ARRAY, len);
}

static void set_set_length(RedisModuleCtx *ctx, long len) { set_length(ctx, CAPTURED_SET, len); }

static void set_map_length(RedisModuleCtx *ctx, long len) { set_length(ctx, CAPTURED_MAP, len); }

static void set_attribute_length(RedisModuleCtx *ctx, long len) {
    if (ctx->reply && ctx->reply->resp3) set_length(ctx, CAPTURED_ATTRIBUTE, len);
}

static COLD void settle_forgotten(RedisModuleCtx *ctx) {
    warn_of_misuse(ctx, "a reply's length was postponed, and never set");
    if (ctx->flags & CONTEXT_THREAD_SAFE) drop_postponed(ctx); /* its client may be gone by now */
    while (ctx->postponed) {
        Str values = from_open_head(ctx->postponed);
        size_t count = 0;
        for (capture_take(&values); values.len > 0; count++) capture_skip(&values, 1);
        settle(ctx, CAPTURED_ARRAY, count);
    }
}

void module_reply_pad(Reply *reply) {
    Str values = buf_str(&reply->capture->values);
    for (size_t missing = capture_skip(&values, 1); missing > 0 && !reply->output.broken; missing--)
        reply_null(reply);
}

void module_reply_finish(RedisModuleCtx *ctx) {
    if (UNLIKELY(ctx->postponed)) settle_forgotten(ctx);
    if (ctx->call && ctx->call->atomic && ctx->reply && ctx->reply->capture)
        module_reply_pad(ctx->reply);
}

/* ---- Collections ---- */

static int begin(RedisModuleCtx *ctx, CapturedType type, void (*write)(Reply *, size_t), long len) {
    if (len >= 0) return REPLY(ctx, write, (size_t)len);
    if (ctx->reply) postpone(ctx, type);
    return REDISMODULE_OK;
}

static int with_array(RedisModuleCtx *ctx, long len) {
    return begin(ctx, CAPTURED_ARRAY, reply_array, len);
}

static int with_set(RedisModuleCtx *ctx, long len) {
    return begin(ctx, CAPTURED_SET, reply_set, len);
}

static int with_map(RedisModuleCtx *ctx, long len) {
    return begin(ctx, CAPTURED_MAP, reply_map, len);
}

static int with_attribute(RedisModuleCtx *ctx, long len) {
    if (!ctx->reply || !ctx->reply->resp3) return REDISMODULE_ERR;
    return begin(ctx, CAPTURED_ATTRIBUTE, reply_attribute, len);
}

static int with_empty_array(RedisModuleCtx *ctx) { return REPLY(ctx, reply_array, 0); }

static int with_null_array(RedisModuleCtx *ctx) { return REPLY(ctx, reply_null_array); }

/* ---- Errors ---- */

static int with_error_text(RedisModuleCtx *ctx, Str text, bool is_counted) {
    text = str_chomp(text);
    return is_counted ? REPLY(ctx, reply_error_text, text) : REPLY(ctx, reply_error_again, text);
}

static int with_error(RedisModuleCtx *ctx, const char *text) {
    return with_error_text(ctx, str_from(text), true);
}

static void with_error_list(RedisModuleCtx *ctx, bool is_counted, const char *format,
                            va_list arguments) {
    Buf text = {0};
    buf_vprintf(&text, format, arguments);
    with_error_text(ctx, buf_str(&text), is_counted);
    buf_free(&text);
}

static PRINTF_LIKE(2) int with_error_format(RedisModuleCtx *ctx, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    with_error_list(ctx, true, format, arguments);
    va_end(arguments);
    return REDISMODULE_OK;
}

static int with_custom_error(RedisModuleCtx *ctx, int is_counted, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    with_error_list(ctx, is_counted, format, arguments);
    va_end(arguments);
    return REDISMODULE_OK;
}

static int wrong_arity(RedisModuleCtx *ctx) {
    if (!ctx->call) return with_error(ctx, "ERR wrong number of arguments");
    return with_error_format(ctx, CALL_ARITY_ERROR, ctx->call->command->row.name);
}

/* ---- Single values ---- */

static int with_null(RedisModuleCtx *ctx) { return REPLY(ctx, reply_null); }

static int with_bool(RedisModuleCtx *ctx, int value) { return REPLY(ctx, reply_boolean, value); }

static int with_long_long(RedisModuleCtx *ctx, long long value) {
    return REPLY(ctx, reply_integer, value);
}

static int with_double(RedisModuleCtx *ctx, double value) {
    return REPLY(ctx, reply_double, value);
}

static int with_long_double(RedisModuleCtx *ctx, long double value) {
    char digits[DECIMAL_BUFFER_SIZE];
    if (!isfinite(value)) return with_double(ctx, (double)value);
    return REPLY(ctx, reply_double_text, decimal_format(digits, value));
}

static int with_big_number(RedisModuleCtx *ctx, const char *digits, size_t len) {
    return REPLY(ctx, reply_big_number, (Str){digits, len});
}

static int with_simple_string(RedisModuleCtx *ctx, const char *text) {
    return REPLY(ctx, reply_status, text);
}

static int with_buffer(RedisModuleCtx *ctx, const char *bytes, size_t len) {
    return REPLY(ctx, reply_bulk, (Str){bytes, len});
}

static int with_c_string(RedisModuleCtx *ctx, const char *text) {
    return text ? with_buffer(ctx, text, strlen(text)) : with_null(ctx);
}

static int with_string(RedisModuleCtx *ctx, RedisModuleString *string) {
    return with_buffer(ctx, string->ptr, string->len);
}

static int with_empty_string(RedisModuleCtx *ctx) { return with_buffer(ctx, "", 0); }

static int with_verbatim_as(RedisModuleCtx *ctx, const char *text, size_t len, const char *format) {
    return REPLY(ctx, reply_verbatim_as, format, (Str){text, len});
}

static int with_verbatim(RedisModuleCtx *ctx, const char *text, size_t len) {
    return with_verbatim_as(ctx, text, len, "txt");
}

void module_register_replies(void) {
    static const ApiRow rows[] = {
        API(ReplySetArrayLength, set_array_length),
        API(ReplySetSetLength, set_set_length),
        API(ReplySetMapLength, set_map_length),
        API(ReplySetAttributeLength, set_attribute_length),
        API(ReplyWithArray, with_array),
        API(ReplyWithSet, with_set),
        API(ReplyWithMap, with_map),
        API(ReplyWithAttribute, with_attribute),
        API(ReplyWithEmptyArray, with_empty_array),
        API(ReplyWithNullArray, with_null_array),
        API(ReplyWithError, with_error),
        API(ReplyWithErrorFormat, with_error_format),
        API(ReplyWithCustomErrorFormat, with_custom_error),
        API(WrongArity, wrong_arity),
        API(ReplyWithNull, with_null),
        API(ReplyWithBool, with_bool),
        API(ReplyWithLongLong, with_long_long),
        API(ReplyWithDouble, with_double),
        API(ReplyWithLongDouble, with_long_double),
        API(ReplyWithBigNumber, with_big_number),
        API(ReplyWithSimpleString, with_simple_string),
        API(ReplyWithStringBuffer, with_buffer),
        API(ReplyWithCString, with_c_string),
        API(ReplyWithString, with_string),
        API(ReplyWithEmptyString, with_empty_string),
        API(ReplyWithVerbatimStringType, with_verbatim_as),
        API(ReplyWithVerbatimString, with_verbatim),
    };
    api_register(rows, COUNT_OF(rows));
}
