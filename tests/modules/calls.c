/* Replies, Call and effects. */
#include <pthread.h>

#include "steps.h"

/* ---- Replies ---- */

/* Each word is a letter for a function, and then its argument. */
static void reply_as_told(RedisModuleCtx *ctx, const char *word) {
    const char *text = word + 1;
    long number = strtol(text, NULL, 10);
    switch (*word) {
    case '+': RedisModule_ReplyWithSimpleString(ctx, text); break;
    case '-': RedisModule_ReplyWithError(ctx, text); break;
    case 'f': RedisModule_ReplyWithErrorFormat(ctx, "%s %d", text, 42); break;
    case 'w': RedisModule_WrongArity(ctx); break;
    case ':': RedisModule_ReplyWithLongLong(ctx, number); break;
    case '#': RedisModule_ReplyWithBool(ctx, (int)number); break;
    case ',': RedisModule_ReplyWithDouble(ctx, strtod(text, NULL)); break;
    case 'L': RedisModule_ReplyWithLongDouble(ctx, strtold(text, NULL)); break;
    case '(': RedisModule_ReplyWithBigNumber(ctx, text, strlen(text)); break;
    case '$': RedisModule_ReplyWithStringBuffer(ctx, text, strlen(text)); break;
    case 'c': RedisModule_ReplyWithCString(ctx, text); break;
    case 'e': RedisModule_ReplyWithEmptyString(ctx); break;
    case '=': RedisModule_ReplyWithVerbatimString(ctx, text, strlen(text)); break;
    case 'v': RedisModule_ReplyWithVerbatimStringType(ctx, text, strlen(text), "mkd"); break;
    case '_': RedisModule_ReplyWithNull(ctx); break;
    case 'n': RedisModule_ReplyWithNullArray(ctx); break;
    case '0': RedisModule_ReplyWithEmptyArray(ctx); break;
    case '*': RedisModule_ReplyWithArray(ctx, number); break;
    case '~': RedisModule_ReplyWithSet(ctx, number); break;
    case '%': RedisModule_ReplyWithMap(ctx, number); break;
    case '|':
        if (RedisModule_ReplyWithAttribute(ctx, number)) RedisModule_ReplyWithCString(ctx, "no");
        break;
    case 'a': RedisModule_ReplySetArrayLength(ctx, number); break;
    case 's': RedisModule_ReplySetSetLength(ctx, number); break;
    case 'm': RedisModule_ReplySetMapLength(ctx, number); break;
    case 't': RedisModule_ReplySetAttributeLength(ctx, number); break;
    default: abort();
    }
}

COMMAND(say) {
    for (int i = 1; i < argc; i++) reply_as_told(ctx, text_of(argv[i]));
    return REDISMODULE_OK;
}

/* ---- Call ---- */

/* flags command [argument ...] */
static RedisModuleCallReply *call_with(RedisModuleCtx *ctx, RedisModuleString **words, int count) {
    char format[32];
    snprintf(format, sizeof format, "v%s", text_of(words[0]));
    return RedisModule_Call(ctx, text_of(words[1]), format, words + 2, (size_t)count - 2);
}

STEP(pass_on) {
    RedisModuleCallReply *reply = call_with(ctx, words, count);
    if (!reply) return reply_status(ctx, errno != 0);
    if (RedisModule_ReplyWithCallReply(ctx, reply)) RedisModule_ReplyWithCString(ctx, "unfit");
    RedisModule_FreeCallReply(reply);
    return REDISMODULE_OK;
}

STEP(swallow) {
    RedisModule_FreeCallReply(call_with(ctx, words, count));
    return reply_ok(ctx);
}

STEP(proto) {
    size_t len;
    const char *text = RedisModule_CallReplyProto(call_with(ctx, words, count), &len);
    return RedisModule_ReplyWithStringBuffer(ctx, text, len);
}

static void describe(RedisModuleCtx *ctx, RedisModuleCallReply *reply);

// NOLINTBEGIN(misc-no-recursion): replies nest
static void describe_parts(RedisModuleCtx *ctx, RedisModuleCallReply *reply) {
    size_t i = 0;
    long items = 0;
    RedisModule_ReplyWithArray(ctx, REDISMODULE_POSTPONED_LEN);
    for (RedisModuleCallReply *item; (item = RedisModule_CallReplyArrayElement(reply, i)) ||
                                     (item = RedisModule_CallReplySetElement(reply, i));
         i++, items++)
        describe(ctx, item);
    for (RedisModuleCallReply *name, *value;
         RedisModule_CallReplyMapElement(reply, i, &name, &value) == REDISMODULE_OK ||
         RedisModule_CallReplyAttributeElement(reply, i, &name, &value) == REDISMODULE_OK;
         i++, items += 2) {
        describe(ctx, name);
        describe(ctx, value);
    }
    RedisModule_ReplySetArrayLength(ctx, items);
}

/* Its type, length and contents, and then any attribute. */
static void describe(RedisModuleCtx *ctx, RedisModuleCallReply *reply) {
    int type = RedisModule_CallReplyType(reply);
    RedisModuleCallReply *attribute = RedisModule_CallReplyAttribute(reply);
    RedisModule_ReplyWithArray(ctx, attribute ? 4 : 3);
    RedisModule_ReplyWithLongLong(ctx, type);
    RedisModule_ReplyWithLongLong(ctx, (long long)RedisModule_CallReplyLength(reply));
    size_t len;
    const char *text, *format;
    if ((text = RedisModule_CallReplyStringPtr(reply, &len)) ||
        (text = RedisModule_CallReplyBigNumber(reply, &len)))
        RedisModule_ReplyWithStringBuffer(ctx, text, len);
    else if ((text = RedisModule_CallReplyVerbatim(reply, &len, &format)))
        reply_string(ctx, RedisModule_CreateStringPrintf(ctx, "%.3s/%.*s", format, (int)len, text));
    else if (type == REDISMODULE_REPLY_INTEGER)
        RedisModule_ReplyWithLongLong(ctx, RedisModule_CallReplyInteger(reply));
    else if (type == REDISMODULE_REPLY_BOOL)
        RedisModule_ReplyWithLongLong(ctx, RedisModule_CallReplyBool(reply));
    else if (type == REDISMODULE_REPLY_DOUBLE)
        RedisModule_ReplyWithDouble(ctx, RedisModule_CallReplyDouble(reply));
    else describe_parts(ctx, reply);
    if (attribute) describe(ctx, attribute);
}
// NOLINTEND(misc-no-recursion)

STEP(inspect) { return describe(ctx, call_with(ctx, words, count)), REDISMODULE_OK; }

STEP(as_string) {
    return reply_string(ctx, RedisModule_CreateStringFromCallReply(call_with(ctx, words, count)));
}

/* Passes on the second element, having freed it, which must do nothing. */
STEP(second) {
    RedisModuleCallReply *item = RedisModule_CallReplyArrayElement(call_with(ctx, words, count), 1);
    RedisModule_FreeCallReply(item);
    return RedisModule_ReplyWithCallReply(ctx, item);
}

STEP(letters) {
    return RedisModule_ReplyWithCallReply(ctx, RedisModule_Call(ctx, "RPUSH", "sc!blvl", words[0],
                                                                "text", "a\0b", (size_t)3, -7LL,
                                                                words + 1, (size_t)count - 1, 8LL));
}

/* ---- Effects ---- */

STEP(replicate) {
    char format[32];
    snprintf(format, sizeof format, "v%s", text_of(words[0]));
    int status =
        RedisModule_Replicate(ctx, text_of(words[1]), format, words + 2, (size_t)count - 2);
    errno = 0;
    return reply_status(ctx, status);
}

STEP(verbatim) { return reply_status(ctx, RedisModule_ReplicateVerbatim(ctx)); }
STEP(select_db) { return reply_status(ctx, RedisModule_SelectDb(ctx, (int)integer_of(words[0]))); }

STEP(publish) {
    return RedisModule_ReplyWithLongLong(ctx, RedisModule_PublishMessage(ctx, words[0], words[1]));
}

STEP(spublish) {
    return RedisModule_ReplyWithLongLong(ctx,
                                         RedisModule_PublishMessageShard(ctx, words[0], words[1]));
}

static void count_twice(RedisModuleCtx *ctx, UNUSED void *data) {
    RedisModule_FreeCallReply(RedisModule_Call(ctx, "INCR", "c!", "first"));
    RedisModule_FreeCallReply(RedisModule_Call(ctx, "INCR", "c", "second"));
    RedisModule_Replicate(ctx, "INCR", "c", "second");
}

STEP(from_timer) { return RedisModule_CreateTimer(ctx, 1, count_twice, NULL), reply_ok(ctx); }

static const Step steps[] = {
    {"call", pass_on},      {"swallow", swallow},  {"proto", proto},     {"inspect", inspect},
    {"string", as_string},  {"second", second},    {"letters", letters}, {"replicate", replicate},
    {"verbatim", verbatim}, {"select", select_db}, {"publish", publish}, {"spublish", spublish},
    {"timer", from_timer},
};

COMMAND(run) {
    RedisModule_AutoMemory(ctx);
    return run_steps(ctx, argv, argc, steps, COUNT_OF(steps));
}

/* ---- From a thread ---- */

typedef struct {
    RedisModuleBlockedClient *client;
    int count;
    char *words[];
} Errand;

static void spin(RedisModuleCtx *ctx) {
    RedisModule_ThreadSafeContextLock(ctx);
    RedisModuleCallReply *reply = RedisModule_Call(ctx, "EVAL", "cl", "while true do end", 0LL);
    size_t len;
    const char *error = RedisModule_CallReplyStringPtr(reply, &len);
    RedisModule_ReplyWithStringBuffer(ctx, error, len);
    RedisModule_FreeCallReply(reply);
    RedisModule_ThreadSafeContextUnlock(ctx);
}

/* With no words it writes, under the lock. Otherwise it replies as told, without the lock. */
static void *run_errand(void *data) {
    Errand *errand = data;
    RedisModuleCtx *ctx = RedisModule_GetThreadSafeContext(errand->client);
    if (errand->count == 0) {
        RedisModule_ThreadSafeContextLock(ctx);
        count_twice(ctx, NULL);
        RedisModule_AutoMemory(ctx); /* so that this key is closed without the lock */
        RedisModule_OpenKey(ctx, RedisModule_CreateString(ctx, "held", 4), REDISMODULE_WRITE);
        RedisModule_ThreadSafeContextUnlock(ctx);
        reply_ok(ctx);
    }
    for (int i = 0; i < errand->count; i++) {
        if (strcmp(errand->words[i], "spin") == 0) spin(ctx);
        else reply_as_told(ctx, errand->words[i]);
        free(errand->words[i]);
    }
    RedisModule_FreeThreadSafeContext(ctx);
    RedisModuleBlockedClient *client = errand->client;
    free(errand);
    RedisModule_UnblockClient(client, NULL);
    return NULL;
}

COMMAND(from_thread) {
    Errand *errand = malloc(sizeof *errand + (size_t)argc * sizeof(char *));
    *errand = (Errand){RedisModule_BlockClient(ctx, NULL, NULL, NULL, 0), argc - 1};
    for (int i = 1; i < argc; i++) errand->words[i - 1] = strdup(text_of(argv[i]));
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_errand, errand)) abort();
    return pthread_detach(thread);
}

ON_LOAD {
    static const TestCommand commands[] = {
        {"calls.say", say, "", 0},
        {"calls.run", run, "allow-stale", 0},
        {"calls.thread", from_thread, "", 0},
    };
    return set_up(ctx, "calls", commands, COUNT_OF(commands));
}
