/* Modules' timers, which are the loop's. */
#include "base/mem.h"
#include "exec/checks.h"
#include "module/events/agenda.h"
#include "module/parts.h"
#include "types/index.h"

typedef struct {
    IndexNode by_id; /* whose hash is the loop's id for it */
    Link link;
    Module *module;
    Db *db;
    RedisModuleTimerProc callback;
    void *data;
    mstime_t period_ms;
    int64_t set_us;
} Timer;

static Chain timers;
static Index timer_index;

/* NULL unless it is the module's own. */
static Timer *find(const RedisModuleCtx *ctx, RedisModuleTimerID id) {
    IndexNode *node = index_first(&timer_index, id);
    while (node && node->hash != id) node = node->next;
    Timer *timer = node ? CONTAINER_OF(node, Timer, by_id) : NULL;
    return timer && timer->module == ctx->module ? timer : NULL;
}

static void discard(Timer *timer) {
    loop_delete_timer(modules_loop(), timer->by_id.hash);
    index_remove(&timer_index, &timer->by_id);
    chain_remove(&timers, &timer->link);
    mem_free(timer);
}

/* A full sync runs the loop's timers from within its load, and so from within modules' rdb_load. */
static int64_t fire(UNUSED Loop *loop, void *context) {
    if (checks_conditions() & CONDITION_LOADING) return AGENDA_RETRY_MS;
    Timer fired = *(Timer *)context;
    discard(context);
    RedisModuleCtx ctx;
    callback_enter(&ctx, fired.module, NULL)->db = fired.db;
    fired.callback(&ctx, fired.data);
    callback_leave(&ctx);
    return TIMER_DONE;
}

static RedisModuleTimerID create_timer(RedisModuleCtx *ctx, mstime_t period_ms,
                                       RedisModuleTimerProc callback, void *data) {
    Timer *timer = mem_alloc(sizeof *timer);
    *timer = (Timer){.module = ctx->module,
                     .db = ctx->db,
                     .callback = callback,
                     .data = data,
                     .period_ms = MAX(period_ms, 0),
                     .set_us = clock_monotonic_us()};
    TimerId id = loop_add_timer(modules_loop(), period_ms, fire, timer, NULL);
    index_add(&timer_index, &timer->by_id, id);
    chain_append(&timers, &timer->link);
    return id;
}

static int stop_timer(RedisModuleCtx *ctx, RedisModuleTimerID id, void **data) {
    Timer *timer = find(ctx, id);
    if (!timer) return REDISMODULE_ERR;
    if (data) *data = timer->data;
    discard(timer);
    return REDISMODULE_OK;
}

static int get_timer_info(RedisModuleCtx *ctx, RedisModuleTimerID id, uint64_t *remaining_ms,
                          void **data) {
    const Timer *timer = find(ctx, id);
    if (!timer) return REDISMODULE_ERR;
    int64_t left_ms = timer->period_ms - (clock_monotonic_us() - timer->set_us) / 1000;
    if (remaining_ms) *remaining_ms = (uint64_t)MAX(left_ms, 0);
    if (data) *data = timer->data;
    return REDISMODULE_OK;
}

static const char *refuse_unload(const Module *module) {
    CHAIN_EACH (Timer, timer, &timers, link)
        if (timer->module == module)
            return "the module holds timer that is not fired. Please stop the timer or wait until "
                   "it fires.";
    return NULL;
}

static void forget(Module *module) {
    CHAIN_EACH (Timer, timer, &timers, link)
        if (timer->module == module || module_has_code(module, (ApiFunction *)timer->callback))
            discard(timer);
}

void module_register_timers(void) {
    static const ApiRow rows[] = {
        API(CreateTimer, create_timer),
        API(StopTimer, stop_timer),
        API(GetTimerInfo, get_timer_info),
    };
    static const ModuleHooks hooks = {.refuse_unload = refuse_unload, .forget = forget};
    api_register(rows, COUNT_OF(rows));
    module_add_hooks(&hooks);
}
