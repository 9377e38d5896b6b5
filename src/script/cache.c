/* Scripts are indexed by their source as well as by their digest, so that EVAL of a known script
 * computes no SHA-1. When the cache is full, the least lately used go, those of EVAL first. */
#include "script/cache.h"

#include <ctype.h>

#include "base/mem.h"
#include "base/stats.h"
#include "exec/client.h"
#include "script/flags.h"

enum {
    MAX_EVALUATED = 500,
    MAX_LOADED = 10000,
    MEMORY_SHARE_DIVISOR = 4, /* of lua-max-memory */
    BUCKETS = 4096,
};

typedef struct {
    Chain by_use;
    size_t count;
} Shelf;

static struct {
    Engine *engine;
    Shelf evaluated, loaded;
    size_t bytes, own_bytes;
    uint64_t evictions;
    Script *buckets[INDEX_COUNT][BUCKETS];
} cache;

Engine *cache_engine(void) {
    if (UNLIKELY(!cache.engine)) cache.engine = engine_create(NULL);
    return cache.engine;
}

/* ---- Finding ---- */

static Str key_of(const Script *script, ScriptIndex index) {
    return index == BY_SHA ? (Str){script->sha, SHA1_HEX_LEN} : script->source;
}

static Script **bucket_of(ScriptIndex index, Str key) {
    return &cache.buckets[index][hash_bytes(key) % BUCKETS];
}

ALWAYS_INLINE Script *find(ScriptIndex index, Str key) {
    Script *script = *bucket_of(index, key);
    while (script && !str_equal(key_of(script, index), key)) script = script->next[index];
    return script;
}

/* The link in the script's bucket that points to `target`. NULL finds the bucket's end. */
static Script **link_to(const Script *script, ScriptIndex index, const Script *target) {
    Script **link = bucket_of(index, key_of(script, index));
    while (*link != target) link = &(*link)->next[index];
    return link;
}

static Shelf *shelf_of(const Script *script) {
    return script->is_loaded ? &cache.loaded : &cache.evaluated;
}

static void shelve(Script *script) {
    chain_append(&shelf_of(script)->by_use, &script->by_use);
    shelf_of(script)->count++;
}

static void unshelve(Script *script) {
    chain_remove(&shelf_of(script)->by_use, &script->by_use);
    shelf_of(script)->count--;
}

static Script *use(Script *script) {
    if (script && script->by_use.next) {
        unshelve(script);
        shelve(script);
    }
    return script;
}

const Script *cache_find(Str sha) {
    Script *script = find(BY_SHA, sha);
    if (LIKELY(script) || sha.len != SHA1_HEX_LEN) return use(script);
    char lower[SHA1_HEX_LEN];
    for (size_t i = 0; i < sizeof lower; i++) lower[i] = (char)tolower((unsigned char)sha.ptr[i]);
    return use(find(BY_SHA, (Str){lower, sizeof lower}));
}

/* ---- Dropping ---- */

static void drop_oldest(Shelf *shelf) {
    Script *script = CONTAINER_OF(shelf->by_use.first, Script, by_use);
    unshelve(script);
    for (ScriptIndex index = 0; index < INDEX_COUNT; index++)
        *link_to(script, index, script) = script->next[index];
    luaL_unref(engine_lua(cache.engine), LUA_REGISTRYINDEX, script->function);
    cache.bytes -= script->bytes;
    cache.own_bytes -= mem_size(script);
    mem_free(script);
}

void cache_flush(void) {
    while (cache.evaluated.count) drop_oldest(&cache.evaluated);
    while (cache.loaded.count) drop_oldest(&cache.loaded);
    if (cache.engine) engine_collect_soon(cache.engine);
}

static void make_room(const Script *newcomer) {
    Shelf *shelf = shelf_of(newcomer);
    size_t before = cache_count();
    while (shelf->count >= (newcomer->is_loaded ? MAX_LOADED : MAX_EVALUATED)) drop_oldest(shelf);
    while (cache_count() > 0 && cache.bytes > engine_max_bytes() / MEMORY_SHARE_DIVISOR)
        drop_oldest(cache.evaluated.count ? &cache.evaluated : &cache.loaded);
    cache.evictions += before - cache_count();
}

/* ---- Adding ---- */

/* Pushes the function, unless it replies with an error. */
static bool compile(Call *call, Str source, unsigned *flags) {
    Buf error = {0};
    if (!flags_take_shebang(&source, flags, &error)) {
        reply_error(call->reply, "ERR %s", buf_cstr(&error));
        buf_free(&error);
        return false;
    }
    if (engine_compile(cache_engine(), source, "@user_script")) return true;
    lua_State *lua = engine_lua(cache.engine);
    reply_error(call->reply, "ERR Error compiling script (new function): %s",
                lua_tostring(lua, -1));
    lua_pop(lua, 1);
    return false;
}

/* Pops the function. */
static Script *create(Str source, unsigned flags) {
    lua_State *lua = engine_lua(cache.engine);
    Script *script = mem_alloc(sizeof *script + source.len);
    *script = (Script){.source = {memcpy(script + 1, source.ptr, source.len), source.len},
                       .flags = flags,
                       .bytes = mem_size(script)};
    script->has_shortcut = engine_try_shortcut(cache.engine, &script->bytes);
    script->function = luaL_ref(lua, LUA_REGISTRYINDEX);
    sha1_hex(script->sha, source);
    cache.bytes += script->bytes;
    cache.own_bytes += mem_size(script);
    return script;
}

static NOINLINE Script *add_new(Call *call, Str source, bool is_loaded) {
    unsigned flags;
    if (!compile(call, source, &flags)) return NULL;
    Script *script = create(source, flags);
    script->is_loaded = is_loaded;
    /* A log may name any of its earlier scripts. */
    if (!(call->client->mode & MODE_REPLAY)) make_room(script);
    shelve(script);
    /* Last, so that a script made to have another's digest cannot take its place. */
    for (ScriptIndex index = 0; index < INDEX_COUNT; index++)
        *link_to(script, index, NULL) = script;
    return script;
}

const Script *cache_add(Call *call, Str source, bool is_loaded) {
    Script *script = use(find(BY_SOURCE, source));
    if (UNLIKELY(!script)) return add_new(call, source, is_loaded);
    if (UNLIKELY(is_loaded && !script->is_loaded)) {
        unshelve(script);
        script->is_loaded = true;
        make_room(script);
        shelve(script);
    }
    return script;
}

/* ---- Statistics ---- */

size_t cache_count(void) { return cache.evaluated.count + cache.loaded.count; }

size_t cache_own_bytes(void) { return cache.own_bytes; }

size_t cache_engine_bytes(void) { return cache.engine ? engine_used_bytes(cache.engine) : 0; }

static void write_engine_bytes(Buf *out) { stats_write_human_bytes(out, cache_engine_bytes()); }

void cache_register(void) {
    static const Stat rows[] = {
        {"Memory", "used_memory_lua", .gauge = cache_engine_bytes},
        {"Memory", "used_memory_vm_eval", .gauge = cache_engine_bytes},
        {"Memory", "used_memory_lua_human", .text = write_engine_bytes},
        {"Memory", "used_memory_scripts_eval", .gauge = cache_own_bytes},
        {"Memory", "number_of_cached_scripts", .gauge = cache_count},
        {"Stats", "evicted_scripts", .counter = &cache.evictions},
    };
    stats_register(rows, COUNT_OF(rows));
}
