/* Threads under the server's lock, timers, descriptors in the loop, and yielding. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "journal.h"

static RedisModuleCtx *detached;

static void spawn(void *(*work)(void *), void *argument) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, argument);
    pthread_detach(thread);
}

static void increment(RedisModuleCtx *ctx, const char *key) {
    RedisModule_FreeCallReply(RedisModule_Call(ctx, "INCR", "!c", key));
}

/* ---- The lock ---- */

typedef struct {
    RedisModuleBlockedClient *blocked;
    RedisModuleString *argv[8];
    int argc;
} Errand;

static int send_with_answer(RedisModuleCtx *ctx, RedisModuleString **argv, int argc,
                            void *(*work)(void *), RedisModuleCmdFunc answer) {
    Errand *errand = RedisModule_Calloc(1, sizeof *errand);
    for (int i = 1; i < argc; i++)
        errand->argv[errand->argc++] = RedisModule_CreateStringFromString(NULL, argv[i]);
    errand->blocked = RedisModule_BlockClient(ctx, answer, NULL, NULL, 0);
    spawn(work, errand);
    return REDISMODULE_OK;
}

static int send_on_errand(RedisModuleCtx *ctx, RedisModuleString **argv, int argc,
                          void *(*work)(void *)) {
    return send_with_answer(ctx, argv, argc, work, NULL);
}

/* The context outlasts the handle, as in many modules. */
static void *end_errand(Errand *errand, RedisModuleCtx *ctx) {
    RedisModuleBlockedClient *blocked = errand->blocked;
    for (int i = 0; i < errand->argc; i++) RedisModule_FreeString(NULL, errand->argv[i]);
    RedisModule_Free(errand);
    RedisModule_UnblockClient(blocked, NULL);
    RedisModule_FreeThreadSafeContext(ctx);
    return NULL;
}

static void *run_command(void *argument) {
    Errand *errand = argument;
    RedisModuleCtx *ctx = RedisModule_GetThreadSafeContext(errand->blocked);
    RedisModule_ThreadSafeContextLock(ctx);
    RedisModuleCallReply *reply = RedisModule_Call(ctx, text_of(errand->argv[0]), "!Ev",
                                                   errand->argv + 1, (size_t)errand->argc - 1);
    RedisModule_ThreadSafeContextUnlock(ctx);
    RedisModule_ReplyWithCallReply(ctx, reply);
    RedisModule_FreeCallReply(reply);
    return end_errand(errand, ctx);
}

/* threads.call command [argument ...] */
COMMAND(call) { return send_on_errand(ctx, argv, argc, run_command); }

static void *count_in_turns(void *argument) {
    Errand *errand = argument;
    RedisModuleCtx *ctx = RedisModule_GetThreadSafeContext(errand->blocked);
    for (long long left = integer_of(errand->argv[0]); left > 0; left--) {
        if (left % 2) RedisModule_ThreadSafeContextLock(ctx);
        else
            while (RedisModule_ThreadSafeContextTryLock(ctx) != REDISMODULE_OK) sched_yield();
        increment(ctx, "a");
        increment(ctx, "b");
        RedisModule_ThreadSafeContextUnlock(ctx);
    }
    reply_ok(ctx);
    return end_errand(errand, ctx);
}

/* threads.count times: increments a and b together. */
COMMAND(count) { return send_on_errand(ctx, argv, argc, count_in_turns); }

static void *append_locked(void *argument) {
    Errand *errand = argument;
    RedisModuleCtx *ctx = RedisModule_GetThreadSafeContext(errand->blocked);
    RedisModule_ThreadSafeContextLock(ctx);
    RedisModule_FreeCallReply(RedisModule_Call(ctx, "APPEND", "sc", errand->argv[0], "thread "));
    RedisModule_ThreadSafeContextUnlock(ctx);
    return end_errand(errand, ctx);
}

COMMAND(append_last) {
    RedisModule_FreeCallReply(RedisModule_Call(ctx, "APPEND", "sc", argv[1], "callback "));
    return reply_ok(ctx);
}

/* threads.append key: is replicated first, and done later by a thread and its reply callback. */
COMMAND(append) {
    RedisModule_ReplicateVerbatim(ctx);
    return send_with_answer(ctx, argv, argc, append_locked, append_last);
}

COMMAND(wake_and_append) {
    RedisModule_UnblockClient(RedisModule_GetBlockedClientHandle(ctx), NULL);
    return append_last(ctx, argv, argc);
}

/* threads.nap key: the same, but done by its timeout callback. */
COMMAND(nap) {
    RedisModule_ReplicateVerbatim(ctx);
    RedisModule_BlockClient(ctx, NULL, wake_and_append, NULL, 1);
    return REDISMODULE_OK;
}

/* As a long command does that was written for a thread. */
COMMAND(breathe) {
    RedisModule_ThreadSafeContextUnlock(ctx);
    RedisModule_ThreadSafeContextLock(ctx);
    return reply_ok(ctx);
}

static void *try_once(void *result) {
    *(int *)result = RedisModule_ThreadSafeContextTryLock(detached) == REDISMODULE_ERR;
    return NULL;
}

/* Whether another thread fails to get the lock while this command runs. */
COMMAND(is_locked) {
    int has_failed;
    pthread_t thread;
    pthread_create(&thread, NULL, try_once, &has_failed);
    pthread_join(thread, NULL);
    return RedisModule_ReplyWithLongLong(ctx, has_failed);
}

static long long turns_amid_loads;

static void note_turn(void) {
    turns_amid_loads += !!(RedisModule_GetContextFlags(NULL) & REDISMODULE_CTX_FLAGS_LOADING);
}

COMMAND(amid_loads) { return RedisModule_ReplyWithLongLong(ctx, turns_amid_loads); }

static RedisModuleBlockedClient *sleeper;

static void on_loading(UNUSED RedisModuleCtx *ctx, UNUSED RedisModuleEvent event,
                       UNUSED uint64_t subevent, UNUSED void *data) {
    if (sleeper) RedisModule_UnblockClient(sleeper, NULL);
    sleeper = NULL;
}

COMMAND(wake) {
    note_turn();
    return reply_ok(ctx);
}

/* Is unblocked as a load begins. */
COMMAND(await_load) {
    RedisModule_SubscribeToServerEvent(ctx, RedisModuleEvent_Loading, on_loading);
    sleeper = RedisModule_BlockClient(ctx, wake, NULL, NULL, 0);
    return REDISMODULE_OK;
}

static void *spin_forever(UNUSED void *argument) {
    for (;;) {
        RedisModule_ThreadSafeContextLock(NULL);
        note_turn();
        increment(detached, "a");
        increment(detached, "b");
        RedisModule_ThreadSafeContextUnlock(NULL);
    }
    return NULL;
}

static void fidget(RedisModuleCtx *ctx, UNUSED void *data) {
    note_turn();
    RedisModule_CreateTimer(ctx, 0, fidget, NULL);
}

/* From now on neither a thread nor the loop ever rests. */
COMMAND(spin) {
    fidget(ctx, NULL);
    spawn(spin_forever, NULL);
    return reply_ok(ctx);
}

/* ---- Yielding ---- */

static atomic_int must_stop;

static void yield_until_stopped(RedisModuleCtx *ctx, const RedisModuleString *reason) {
    while (!atomic_exchange(&must_stop, 0)) {
        RedisModule_Yield(ctx, REDISMODULE_YIELD_FLAG_CLIENTS, reason ? text_of(reason) : NULL);
        usleep(200);
    }
}

/* threads.dawdle [reason] */
COMMAND(dawdle) {
    yield_until_stopped(ctx, argc > 1 ? argv[1] : NULL);
    return reply_ok(ctx);
}

static void *dawdle_locked(void *argument) {
    Errand *errand = argument;
    RedisModuleCtx *ctx = RedisModule_GetThreadSafeContext(errand->blocked);
    RedisModule_ThreadSafeContextLock(ctx);
    yield_until_stopped(ctx, errand->argv[0]);
    RedisModule_ThreadSafeContextUnlock(ctx);
    reply_ok(ctx);
    return end_errand(errand, ctx);
}

COMMAND(dawdle_aside) { return send_on_errand(ctx, argv, argc, dawdle_locked); }

COMMAND(stop) {
    must_stop = 1;
    return reply_ok(ctx);
}

/* ---- Timers ---- */

static void on_timer(RedisModuleCtx *ctx, void *list) {
    RedisModule_FreeCallReply(RedisModule_Call(ctx, "RPUSH", "!sc", list, "fired"));
    increment(ctx, "timers");
    RedisModule_FreeString(NULL, list);
}

static RedisModuleTimerID set_timer(RedisModuleCtx *ctx, RedisModuleString **words) {
    return RedisModule_CreateTimer(ctx, integer_of(words[0]), on_timer,
                                   RedisModule_CreateStringFromString(NULL, words[1]));
}

/* threads.timer milliseconds list */
COMMAND(timer) { return RedisModule_ReplyWithLongLong(ctx, (long long)set_timer(ctx, argv + 1)); }

static void *set_timer_locked(void *argument) {
    Errand *errand = argument;
    RedisModuleCtx *ctx = RedisModule_GetThreadSafeContext(errand->blocked);
    RedisModule_ThreadSafeContextLock(ctx);
    set_timer(ctx, errand->argv);
    RedisModule_ThreadSafeContextUnlock(ctx);
    reply_ok(ctx);
    return end_errand(errand, ctx);
}

COMMAND(timer_aside) { return send_on_errand(ctx, argv, argc, set_timer_locked); }

COMMAND(timer_info) {
    uint64_t remaining;
    void *list;
    if (RedisModule_GetTimerInfo(ctx, (uint64_t)integer_of(argv[1]), &remaining, &list))
        return RedisModule_ReplyWithNull(ctx);
    RedisModule_ReplyWithArray(ctx, 2);
    RedisModule_ReplyWithString(ctx, list);
    return RedisModule_ReplyWithLongLong(ctx, (long long)remaining);
}

COMMAND(timer_stop) {
    void *list = NULL;
    int status = RedisModule_StopTimer(ctx, (uint64_t)integer_of(argv[1]), &list);
    if (list) RedisModule_FreeString(NULL, list);
    return RedisModule_ReplyWithLongLong(ctx, status == REDISMODULE_OK);
}

/* ---- The event loop ---- */

static int ends[2];
static pthread_t loop_thread;

static void on_ready(int fd, void *text, int mask) {
    if (mask == REDISMODULE_EVENTLOOP_WRITABLE) {
        note("wrote %d", (int)write(fd, text, strlen(text)));
    } else {
        char bytes[16] = "";
        if (read(fd, bytes, sizeof bytes - 1) > 0) note("read %s", bytes);
    }
    RedisModule_EventLoopDel(fd, mask);
}

COMMAND(relay) {
    RedisModule_EventLoopAdd(ends[0], REDISMODULE_EVENTLOOP_READABLE, on_ready, NULL);
    RedisModule_EventLoopAdd(ends[1], REDISMODULE_EVENTLOOP_WRITABLE, on_ready, "hello");
    return reply_ok(ctx);
}

COMMAND(misuse_loop) {
    const int readable = REDISMODULE_EVENTLOOP_READABLE;
    note("%d", RedisModule_EventLoopAdd(-1, readable, on_ready, NULL) && errno == ERANGE);
    note("%d", RedisModule_EventLoopAdd(1 << 30, readable, on_ready, NULL) && errno == ERANGE);
    note("%d", RedisModule_EventLoopAdd(ends[0], 64, on_ready, NULL) && errno == EINVAL);
    note("%d", RedisModule_EventLoopAdd(ends[0], readable, NULL, NULL) && errno == EINVAL);
    note("%d", RedisModule_EventLoopDel(-1, readable) && errno == ERANGE);
    note("%d", RedisModule_EventLoopDel(ends[0], 64) && errno == EINVAL);
    note("%d", RedisModule_EventLoopAddOneShot(NULL, NULL) && errno == EINVAL);
    return take_journal(ctx, argv, argc);
}

static void on_shot(void *name) {
    note("%s %d", (char *)name, pthread_equal(pthread_self(), loop_thread) != 0);
}

static void *shoot_twice(UNUSED void *argument) {
    RedisModule_EventLoopAddOneShot(on_shot, "first");
    RedisModule_EventLoopAddOneShot(on_shot, "second");
    return NULL;
}

COMMAND(shoot) {
    spawn(shoot_twice, NULL);
    return reply_ok(ctx);
}

/* ---- Loading ---- */

static void never(UNUSED RedisModuleCtx *ctx, UNUSED void *data) { abort(); }

/* Each of these would call into the library once it is gone. */
static int leave_a_mess(RedisModuleCtx *ctx) {
    RedisModule_CreateTimer(ctx, 0, never, NULL);
    RedisModule_EventLoopAdd(ends[1], REDISMODULE_EVENTLOOP_WRITABLE, on_ready, "hello");
    RedisModule_EventLoopAddOneShot(on_shot, "late");
    return REDISMODULE_ERR;
}

ON_LOAD {
    static const TestCommand commands[] = {
        {"threads.call", call, "write", 0},          {"threads.count", count, "write", 0},
        {"threads.is_locked", is_locked, "", 0},     {"threads.spin", spin, "write", 0},
        {"threads.dawdle", dawdle, "", 0},           {"threads.dawdle_aside", dawdle_aside, "", 0},
        {"threads.stop", stop, "allow-busy", 0},     {"threads.timer", timer, "", 0},
        {"threads.timer_aside", timer_aside, "", 0}, {"threads.timer_info", timer_info, "", 0},
        {"threads.timer_stop", timer_stop, "", 0},   {"threads.relay", relay, "", 0},
        {"threads.misuse_loop", misuse_loop, "", 0}, {"threads.shoot", shoot, "", 0},
        {"threads.append", append, "write", 1},      {"threads.nap", nap, "write", 1},
        {"threads.breathe", breathe, "", 0},         {"threads.amid_loads", amid_loads, "", 0},
        {"threads.journal", take_journal, "", 0},    {"threads.await_load", await_load, "", 0},
    };
    if (set_up(ctx, "threads", commands, COUNT_OF(commands)) || pipe(ends)) return REDISMODULE_ERR;
    if (argc > 0) return leave_a_mess(ctx);
    loop_thread = pthread_self();
    detached = RedisModule_GetDetachedThreadSafeContext(ctx);
    return REDISMODULE_OK;
}

int RedisModule_OnUnload(UNUSED RedisModuleCtx *ctx) {
    RedisModule_FreeThreadSafeContext(detached);
    return REDISMODULE_OK;
}
