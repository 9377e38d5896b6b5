/* Contexts, and what they own. */
#include "module/context.h"

#include <stdalign.h>

#include "base/mem.h"
#include "exec/client.h"
#include "module/command/reply.h"
#include "module/key/key.h"

enum { POOL_BLOCK_BYTES = 8 * KIB };

typedef struct PoolBlock {
    struct PoolBlock *older;
    size_t used, size;
    alignas(max_align_t) char bytes[];
} PoolBlock;

static RedisModuleCtx *current;
static _Thread_local unsigned entered_by_thread;

RedisModuleCtx *context_init(RedisModuleCtx *ctx, Module *module, Call *call, unsigned flags) {
    memset(ctx, 0, offsetof(RedisModuleCtx, first_belongings));
    ctx->resolve = api_resolve;
    ctx->module = module;
    ctx->flags = flags;
    ctx->belongings = ctx->first_belongings;
    ctx->belonging_capacity = CONTEXT_FIRST_BELONGINGS;
    ctx->db = call ? call->db : db_at(0);
    if (!call) return ctx;
    ctx->call = call;
    ctx->client = call->client;
    ctx->reply = call->reply;
    return ctx;
}

/* ---- Entering and leaving ---- */

RedisModuleCtx *context_current(void) { return current; }

bool context_is_entered_here(void) { return entered_by_thread > 0; }

void context_enter(RedisModuleCtx *ctx) {
    if (ctx->flags & CONTEXT_NEW_INSTANT && !current) clock_advance();
    ctx->outer = current;
    current = ctx;
    entered_by_thread++;
    if (ctx->module) ctx->module->depth++;
    if (ctx->call || ctx->flags & (CONTEXT_NEW_INSTANT | CONTEXT_THREAD_SAFE)) key_resume_all();
    if (!effects_are_wanted() || effects_in_unit()) return;
    ctx->flags |= CONTEXT_OPENED_UNIT;
    ctx->entered_at = effects_offset();
    effects_open_unit();
}

static void close_unit(RedisModuleCtx *ctx) {
    ctx->flags &= ~(unsigned)CONTEXT_OPENED_UNIT;
    effects_close_unit();
    if (ctx->client && effects_offset() != ctx->entered_at)
        ctx->client->wrote_at = effects_offset();
}

void context_leave(RedisModuleCtx *ctx) {
    DEBUG_ASSERT(current == ctx);
    if (!(ctx->flags & CONTEXT_THREAD_SAFE)) context_release(ctx);
    if (ctx->flags & CONTEXT_OPENED_UNIT) close_unit(ctx);
    if (ctx->module) ctx->module->depth--;
    current = ctx->outer;
    entered_by_thread--;
}

/* ---- Belongings ---- */

static COLD void grow_belongings(RedisModuleCtx *ctx) {
    bool is_first = ctx->belongings == ctx->first_belongings;
    ctx->belonging_capacity *= 2;
    ctx->belongings = mem_resize_array(is_first ? NULL : ctx->belongings, ctx->belonging_capacity,
                                       sizeof(Belonging));
    if (is_first) memcpy(ctx->belongings, ctx->first_belongings, sizeof ctx->first_belongings);
}

void context_defer(RedisModuleCtx *ctx, void *object, void (*release)(void *object)) {
    if (UNLIKELY(ctx->belonging_count == ctx->belonging_capacity)) grow_belongings(ctx);
    ctx->belongings[ctx->belonging_count++] = (Belonging){object, release};
}

/* Modules mostly free what they made last, or else go through their objects from the first, so the
 * search goes inwards from both ends of those that are left. */
bool context_disown(RedisModuleCtx *ctx, const void *object) {
    if (!ctx) return false;
    Belonging *all = ctx->belongings;
    for (size_t low = ctx->gone_count, high = ctx->belonging_count; low < high; low++, high--) {
        Belonging *found = all[high - 1].object == object ? &all[high - 1] : &all[low];
        if (found->object != object) continue;
        *found = all[found == &all[low] ? ctx->gone_count++ : --ctx->belonging_count];
        if (ctx->gone_count == ctx->belonging_count) ctx->gone_count = ctx->belonging_count = 0;
        return true;
    }
    return false;
}

static NOINLINE void release_belongings(RedisModuleCtx *ctx) {
    while (ctx->gone_count < ctx->belonging_count) {
        Belonging next = ctx->belongings[ctx->gone_count++];
        next.release(next.object);
    }
    if (ctx->belongings != ctx->first_belongings) mem_free(ctx->belongings);
    ctx->belongings = ctx->first_belongings;
    ctx->belonging_capacity = CONTEXT_FIRST_BELONGINGS;
    ctx->gone_count = ctx->belonging_count = 0;
}

void context_release(RedisModuleCtx *ctx) {
    module_reply_finish(ctx);
    if (ctx->belonging_count > 0 || ctx->belongings != ctx->first_belongings)
        release_belongings(ctx);
    while (UNLIKELY(ctx->pool)) {
        PoolBlock *block = ctx->pool;
        ctx->pool = block->older;
        mem_free(block);
    }
}

/* ---- The pool ---- */

void *context_pool_alloc(RedisModuleCtx *ctx, size_t size) {
    ASSERT(size < SIZE_MAX / 2);
    size += -size % alignof(max_align_t);
    PoolBlock *block = ctx->pool;
    if (!block || block->size - block->used < size) {
        size_t room = MAX(size, POOL_BLOCK_BYTES - sizeof *block);
        block = mem_alloc(sizeof *block + room);
        *block = (PoolBlock){.older = ctx->pool, .size = room};
        ctx->pool = block;
    }
    block->used += size;
    return block->bytes + block->used - size;
}
