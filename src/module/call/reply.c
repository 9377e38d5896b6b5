/* A call's reply is one block that holds its captured values. The elements of a collection are
 * found when one is first asked for, and RESP text is made only for CallReplyProto. */
#include "module/call/reply.h"

#include <limits.h>
#include <stdalign.h>

#include "base/mem.h"
#include "base/number.h"
#include "module/command/reply.h"
#include "module/parts.h"
#include "module/string.h"

enum { VERBATIM_FORMAT_LEN = sizeof "txt:" - 1 };

struct RedisModuleCallReply {
    struct Answer *answer;
    Str values; /* all of it, from its attribute on */
    Captured head;
    Str rest;                    /* what follows the head */
    RedisModuleCallReply *parts; /* these three are made on demand */
    RedisModuleCallReply *attribute;
    Str proto;
};

typedef struct Extra {
    struct Extra *older;
    alignas(max_align_t) char bytes[];
} Extra;

typedef struct Answer {
    RedisModuleCallReply root;
    RedisModuleCtx *ctx; /* whose automatic memory it is in, or NULL */
    bool resp3;
    Buf uncounted;
    Extra *extras;
    Promise *promise; /* if it stands for one, and holds only a null */
    char values[];
} Answer;

/* ---- Making and freeing ---- */

static void *allocate(Answer *answer, size_t size) {
    Extra *extra = mem_alloc(sizeof *extra + size);
    extra->older = answer->extras;
    answer->extras = extra;
    return extra->bytes;
}

/* `values` are those of one whole reply. */
static RedisModuleCallReply parse(Answer *answer, Str values) {
    RedisModuleCallReply reply = {answer, values, .rest = values};
    while ((reply.head = capture_take(&reply.rest)).type == CAPTURED_ATTRIBUTE)
        capture_skip(&reply.rest, 2 * reply.head.count);
    if (UNLIKELY(reply.head.type == CAPTURED_DECIMAL))
        reply.head = (Captured){CAPTURED_DOUBLE, .real = captured_real(reply.head)};
    return reply;
}

static Str take_whole(Str *values) {
    Str before = *values;
    capture_skip(values, 1);
    return str_head(before, before.len - values->len);
}

static void release(void *object) {
    Answer *answer = object;
    while (answer->extras) {
        Extra *extra = answer->extras;
        answer->extras = extra->older;
        mem_free(extra);
    }
    if (answer->uncounted.ptr) buf_free(&answer->uncounted);
    if (UNLIKELY(answer->promise)) promise_release(answer->promise);
    mem_free(answer);
}

/* Modules parse numbers straight from a string's bytes, so no digit may follow one. Within the
 * values a type does, and at their end a terminator. */
RedisModuleCallReply *call_reply_create(RedisModuleCtx *ctx, const Reply *reply) {
    static const char null[CAPTURED_HEAD_BYTES] = {CAPTURED_NULL};
    Str values = buf_str(&reply->capture->values);
    if (UNLIKELY(values.len == 0)) values = (Str){null, sizeof null};
    Answer *answer = mem_alloc(sizeof *answer + values.len + 1);
    *answer = (Answer){.ctx = ctx->flags & CONTEXT_AUTO_MEMORY ? ctx : NULL,
                       .resp3 = reply->resp3,
                       .uncounted = *reply->uncounted};
    *reply->uncounted = (Buf){0};
    str_copy(answer->values, values);
    answer->values[values.len] = '\0';
    answer->root = parse(answer, (Str){answer->values, values.len});
    context_adopt(ctx, answer, release);
    return &answer->root;
}

RedisModuleCallReply *call_reply_create_promise(RedisModuleCtx *ctx, Promise *promise) {
    RedisModuleCallReply *reply =
        call_reply_create(ctx, &(Reply){.capture = &(Capture){0}, .uncounted = &(Buf){0}});
    reply->answer->promise = promise;
    return reply;
}

Promise *call_reply_promise(const RedisModuleCallReply *reply) {
    return reply ? reply->answer->promise : NULL;
}

/* An element goes with the reply that holds it. */
static void free_reply(RedisModuleCallReply *reply) {
    if (!reply || reply != &reply->answer->root) return;
    context_disown(reply->answer->ctx, reply->answer);
    release(reply->answer);
}

/* ---- Single values ---- */

static bool is(const RedisModuleCallReply *reply, CapturedType type) {
    return reply && reply->head.type == type;
}

static int get_type(RedisModuleCallReply *reply) {
    static const int types[] = {
        [CAPTURED_BULK] = REDISMODULE_REPLY_STRING,
        [CAPTURED_STATUS] = REDISMODULE_REPLY_STRING,
        [CAPTURED_ERROR] = REDISMODULE_REPLY_ERROR,
        [CAPTURED_VERBATIM] = REDISMODULE_REPLY_VERBATIM_STRING,
        [CAPTURED_BIG_NUMBER] = REDISMODULE_REPLY_BIG_NUMBER,
        [CAPTURED_NULL] = REDISMODULE_REPLY_NULL,
        [CAPTURED_INTEGER] = REDISMODULE_REPLY_INTEGER,
        [CAPTURED_BOOLEAN] = REDISMODULE_REPLY_BOOL,
        [CAPTURED_DOUBLE] = REDISMODULE_REPLY_DOUBLE,
        [CAPTURED_ARRAY] = REDISMODULE_REPLY_ARRAY,
        [CAPTURED_SET] = REDISMODULE_REPLY_SET,
        [CAPTURED_MAP] = REDISMODULE_REPLY_MAP,
        [CAPTURED_ATTRIBUTE] = REDISMODULE_REPLY_ATTRIBUTE,
    };
    if (UNLIKELY(call_reply_promise(reply))) return REDISMODULE_REPLY_PROMISE;
    return reply ? types[reply->head.type] : REDISMODULE_REPLY_UNKNOWN;
}

static bool is_text(const RedisModuleCallReply *reply) {
    return reply && reply->head.type <= CAPTURED_ERROR;
}

static size_t get_length(RedisModuleCallReply *reply) {
    return is_text(reply) || (reply && reply->head.type >= CAPTURED_ARRAY) ? reply->head.count : 0;
}

static long long get_integer(RedisModuleCallReply *reply) {
    return is(reply, CAPTURED_INTEGER) ? reply->head.integer : LLONG_MIN;
}

static double get_double(RedisModuleCallReply *reply) {
    return is(reply, CAPTURED_DOUBLE) ? reply->head.real : (double)LLONG_MIN;
}

static int get_bool(RedisModuleCallReply *reply) {
    return is(reply, CAPTURED_BOOLEAN) ? (int)reply->head.integer : INT_MIN;
}

static const char *give(Str text, size_t *len) {
    if (len) *len = text.len;
    return text.ptr;
}

static const char *get_string(RedisModuleCallReply *reply, size_t *len) {
    return is_text(reply) ? give(reply->head.text, len) : NULL;
}

static const char *get_big_number(RedisModuleCallReply *reply, size_t *len) {
    return is(reply, CAPTURED_BIG_NUMBER) ? give(reply->head.text, len) : NULL;
}

static const char *get_verbatim(RedisModuleCallReply *reply, size_t *len, const char **format) {
    if (!is(reply, CAPTURED_VERBATIM)) return NULL;
    if (format) *format = reply->head.text.ptr;
    return give(str_skip(reply->head.text, VERBATIM_FORMAT_LEN), len);
}

static RedisModuleString *create_string(RedisModuleCallReply *reply) {
    char digits[NUMBER_MAX_LEN];
    if (is_text(reply)) return module_string_create(reply->answer->ctx, reply->head.text);
    if (!is(reply, CAPTURED_INTEGER)) return NULL;
    return module_string_create(reply->answer->ctx,
                                (Str){digits, number_format(digits, reply->head.integer)});
}

/* ---- Collections ---- */

/* NULL unless the reply is of that type, and has so many items or pairs. */
static RedisModuleCallReply *find_item(RedisModuleCallReply *reply, CapturedType type,
                                       size_t index) {
    if (!is(reply, type) || index >= reply->head.count) return NULL;
    size_t width = type >= CAPTURED_MAP ? 2 : 1, count = reply->head.count * width;
    if (!reply->parts) {
        reply->parts = allocate(reply->answer, count * sizeof *reply);
        for (size_t i = 0; i < count; i++)
            reply->parts[i] = parse(reply->answer, take_whole(&reply->rest));
    }
    return &reply->parts[index * width];
}

static RedisModuleCallReply *array_element(RedisModuleCallReply *reply, size_t index) {
    return find_item(reply, CAPTURED_ARRAY, index);
}

static RedisModuleCallReply *set_element(RedisModuleCallReply *reply, size_t index) {
    return find_item(reply, CAPTURED_SET, index);
}

static int give_pair(RedisModuleCallReply *pair, RedisModuleCallReply **name,
                     RedisModuleCallReply **value) {
    if (pair && name) *name = pair;
    if (pair && value) *value = pair + 1;
    return api_status(pair);
}

static int map_element(RedisModuleCallReply *reply, size_t index, RedisModuleCallReply **name,
                       RedisModuleCallReply **value) {
    return give_pair(find_item(reply, CAPTURED_MAP, index), name, value);
}

static int attribute_element(RedisModuleCallReply *reply, size_t index, RedisModuleCallReply **name,
                             RedisModuleCallReply **value) {
    return give_pair(find_item(reply, CAPTURED_ATTRIBUTE, index), name, value);
}

static RedisModuleCallReply *get_attribute(RedisModuleCallReply *reply) {
    if (!reply || reply->attribute) return reply ? reply->attribute : NULL;
    Str rest = reply->values;
    Captured head = capture_take(&rest);
    if (head.type != CAPTURED_ATTRIBUTE || is(reply, CAPTURED_ATTRIBUTE)) return NULL;
    Str after = rest;
    capture_skip(&after, 2 * head.count);
    reply->attribute = allocate(reply->answer, sizeof *reply);
    *reply->attribute = (RedisModuleCallReply){
        reply->answer, str_head(reply->values, reply->values.len - after.len), head, .rest = rest};
    return reply->attribute;
}

/* ---- Passing it on ---- */

static Str render(Answer *answer, Str values) {
    Reply text = {.resp3 = answer->resp3};
    reply_captured(&text, values);
    size_t len = output_size(&text.output);
    char *bytes = allocate(answer, len + 1);
    output_take(&text.output, bytes, len);
    bytes[len] = '\0';
    return (Str){bytes, len};
}

static const char *get_proto(RedisModuleCallReply *reply, size_t *len) {
    if (!reply->proto.ptr) reply->proto = render(reply->answer, reply->values);
    return give(reply->proto, len);
}

static bool needs_resp3(const RedisModuleCallReply *reply) {
    for (Str rest = reply->values; reply->answer->resp3 && rest.len > 0;) {
        CapturedType type = capture_take(&rest).type;
        if (type > CAPTURED_ERROR && type != CAPTURED_INTEGER && type != CAPTURED_ARRAY)
            return true;
    }
    return false;
}

static int reply_with(RedisModuleCtx *ctx, RedisModuleCallReply *reply) {
    Reply *target = module_reply_target(ctx);
    if (!target) return REDISMODULE_OK;
    if (!target->resp3 && needs_resp3(reply)) return REDISMODULE_ERR;
    reply_captured(target, reply->values);
    const Buf *errors = &reply->answer->uncounted;
    if (LIKELY(errors->len == 0) || reply != &reply->answer->root) return REDISMODULE_OK;
    if (target->uncounted) buf_append(target->uncounted, buf_str(errors));
    else reply_count_errors(errors);
    return REDISMODULE_OK;
}

void module_register_call_replies(void) {
    static const ApiRow rows[] = {
        API(FreeCallReply, free_reply),
        API(CallReplyType, get_type),
        API(CallReplyLength, get_length),
        API(CallReplyInteger, get_integer),
        API(CallReplyDouble, get_double),
        API(CallReplyBool, get_bool),
        API(CallReplyStringPtr, get_string),
        API(CallReplyBigNumber, get_big_number),
        API(CallReplyVerbatim, get_verbatim),
        API(CreateStringFromCallReply, create_string),
        API(CallReplyArrayElement, array_element),
        API(CallReplySetElement, set_element),
        API(CallReplyMapElement, map_element),
        API(CallReplyAttributeElement, attribute_element),
        API(CallReplyAttribute, get_attribute),
        API(CallReplyProto, get_proto),
        API(ReplyWithCallReply, reply_with),
    };
    api_register(rows, COUNT_OF(rows));
}
