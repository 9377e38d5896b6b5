/* The filters of all modules run in the order of their registration. An argument becomes a string
 * only when a filter asks for it, and a request is copied only if one has changed it. */
#include "module/command/filter.h"

#include "base/mem.h"
#include "exec/filter.h"
#include "exec/saved.h"
#include "module/parts.h"
#include "module/string.h"

struct RedisModuleCommandFilter {
    Link link;
    Module *module;
    RedisModuleCommandFilterFunc run; /* NULL once it is unregistered */
    bool spares_own_calls;
};

struct RedisModuleCommandFilterCtx {
    const Call *call;
    RedisModuleString **strings; /* NULL where none was asked for yet, as none is once changed */
    int count;
    bool is_changed;
};

static Chain filters;
static unsigned depth; /* of the runs under way, during which no filter is freed */

size_t module_filter_count(const Module *module) {
    size_t count = 0;
    CHAIN_EACH (RedisModuleCommandFilter, filter, &filters, link)
        count += filter->module == module && filter->run;
    return count;
}

/* ---- What a filter calls ---- */

static int args_count(RedisModuleCommandFilterCtx *request) { return request->count; }

static unsigned long long get_client_id(RedisModuleCommandFilterCtx *request) {
    return request->call->client->id;
}

static bool has(const RedisModuleCommandFilterCtx *request, int index) {
    return index >= 0 && index < request->count;
}

static RedisModuleString *arg_get(RedisModuleCommandFilterCtx *request, int index) {
    if (!has(request, index)) return NULL;
    if (!request->strings[index])
        request->strings[index] = module_string_lend(request->call->argv[index]);
    return request->strings[index];
}

/* Returns the place of that argument. */
static RedisModuleString **change(RedisModuleCommandFilterCtx *request, int index) {
    for (int i = 0; i < request->count && !request->is_changed; i++) arg_get(request, i);
    request->is_changed = true;
    return &request->strings[index];
}

/* These two take over the module's reference. */
static int arg_insert(RedisModuleCommandFilterCtx *request, int index, RedisModuleString *string) {
    if (index < 0 || index > request->count) return REDISMODULE_ERR;
    request->strings =
        mem_resize_array(request->strings, (size_t)request->count + 1, sizeof(void *));
    RedisModuleString **place = change(request, index);
    memmove(place + 1, place, (size_t)(request->count++ - index) * sizeof(void *));
    *place = string;
    return REDISMODULE_OK;
}

static int arg_replace(RedisModuleCommandFilterCtx *request, int index, RedisModuleString *string) {
    if (!has(request, index)) return REDISMODULE_ERR;
    RedisModuleString **place = change(request, index);
    module_string_take_back(*place);
    *place = string;
    return REDISMODULE_OK;
}

static int arg_delete(RedisModuleCommandFilterCtx *request, int index) {
    if (!has(request, index)) return REDISMODULE_ERR;
    RedisModuleString **place = change(request, index);
    module_string_take_back(*place);
    memmove(place, place + 1, (size_t)(--request->count - index) * sizeof(void *));
    return REDISMODULE_OK;
}

/* ---- Running them ---- */

static Call rewrite(const RedisModuleCommandFilterCtx *request, Buf *room) {
    Call changed = *request->call;
    Str *argv = module_string_views(request->strings, (size_t)request->count);
    const Str *words = request->count > 0 ? argv : &STR("");
    changed.argc = (size_t)MAX(request->count, 1);
    changed.command = command_resolve(words, changed.argc);
    saved_append(room, &changed, words);
    mem_free(argv);
    Call saved = saved_take(room, &(size_t){0}, changed.client);
    changed.argv = saved.argv;
    changed.hashes = saved.hashes;
    return changed;
}

static void sweep(void);

static bool apply(Call *call, Buf *room) {
    RedisModuleCommandFilterCtx request = {call, mem_zalloc(call->argc * sizeof(void *)),
                                           .count = (int)call->argc};
    depth++;
    CHAIN_EACH (RedisModuleCommandFilter, filter, &filters, link)
        if (filter->run && !(filter->spares_own_calls && filter->module->depth > 0))
            filter->run(&request);
    depth--;
    if (request.is_changed) *call = rewrite(&request, room);
    for (int i = 0; i < request.count; i++)
        if (request.strings[i]) module_string_take_back(request.strings[i]);
    mem_free(request.strings);
    sweep();
    return request.is_changed;
}

/* ---- Registration ---- */

static void sweep(void) {
    if (depth > 0) return;
    CHAIN_EACH (RedisModuleCommandFilter, filter, &filters, link) {
        if (filter->run) continue;
        chain_remove(&filters, &filter->link);
        mem_free(filter);
    }
    if (!filters.first) filter_set(NULL);
}

static RedisModuleCommandFilter *add(RedisModuleCtx *ctx, RedisModuleCommandFilterFunc run,
                                     int flags) {
    RedisModuleCommandFilter *filter = mem_alloc(sizeof *filter);
    *filter = (RedisModuleCommandFilter){
        .module = ctx->module, run, flags & REDISMODULE_CMDFILTER_NOSELF};
    chain_append(&filters, &filter->link);
    filter_set(apply);
    return filter;
}

static int unregister(RedisModuleCtx *ctx, RedisModuleCommandFilter *unwanted) {
    CHAIN_EACH (RedisModuleCommandFilter, filter, &filters, link) {
        if (filter != unwanted || filter->module != ctx->module || !filter->run) continue;
        filter->run = NULL;
        sweep();
        return REDISMODULE_OK;
    }
    return REDISMODULE_ERR;
}

static void forget(Module *module) {
    CHAIN_EACH (RedisModuleCommandFilter, filter, &filters, link)
        if (filter->module == module) filter->run = NULL;
    sweep();
}

void module_register_filters(void) {
    static const ApiRow rows[] = {
        API(RegisterCommandFilter, add),         API(UnregisterCommandFilter, unregister),
        API(CommandFilterArgsCount, args_count), API(CommandFilterArgGet, arg_get),
        API(CommandFilterArgInsert, arg_insert), API(CommandFilterArgReplace, arg_replace),
        API(CommandFilterArgDelete, arg_delete), API(CommandFilterGetClientId, get_client_id),
    };
    static const ModuleHooks hooks = {.forget = forget};
    api_register(rows, COUNT_OF(rows));
    module_add_hooks(&hooks);
}
