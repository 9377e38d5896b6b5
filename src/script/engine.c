/* The interpreter's life, its protected calls, and the pace of its collector. */
#include "script/engine.h"

#include "base/clock.h"
#include "base/headroom.h"
#include "base/mem.h"
#include "config/config.h"
#include "event/cron.h"
#include "resp/capture.h"
#include "script/internals.h"
#include "script/libraries/libraries.h"
#include "script/pool.h"
#include "script/sandbox.h"
#include "script/shortcut.h"
#include "script/watchdog.h"

enum {
    /* Lua's lexer counts in ints, which a source of gigabytes overflows (CVE-2025-46819). */
    MAX_SOURCE_BYTES = 64 * MIB,
    /* Its parser takes quadratic time for some, such as long chains of `or`. */
    MAX_COMPILE_SECONDS = 10,
    SOURCE_PIECE_BYTES = 4 * KIB,
    MAX_PLACE_LEN = 1024,

    /* Each cycle marks all that is live, so it pays to let a small heap gather more garbage. */
    SMALL_HEAP_BYTES = MIB,
    SMALL_HEAP_PAUSE = 400,
    LARGE_HEAP_PAUSE = 200,
    STEP_MULTIPLIER = 800,
    IDLE_GARBAGE_BYTES = 4 * MIB, /* more than this is not left for the next script to collect */
};

/* What lies at the bottom of the main thread's stack. */
enum {
    SLOT_GLOBALS = 1, /* the table itself, which scripts see only a view of */
    SLOT_SHORTCUT_GLOBALS,
    SLOT_HANDLER,
    SLOT_KEYS,
    SLOT_ARGV,
};

struct Engine {
    Pool pool;
    lua_State *lua;
    int pause;
    size_t tidy_bytes; /* in use after the last cycle between loop passes */
    int cycles_wanted;
    Link untidy;
    Buf error_place;
};

static int64_t max_bytes;
static Chain untidy;

void engine_register(void) {
    static const Setting rows[] = {
        {"lua-max-memory", .type = SETTING_BYTES, .value = &max_bytes, .initial = "1gb",
         .min = 8 * MIB, .max = (int64_t)8 * GIB,
         .summary = "The most memory for a Lua interpreter, its garbage included. A script that "
                    "needs more fails."},
    };
    config_register(rows, COUNT_OF(rows));
}

size_t engine_max_bytes(void) { return (size_t)max_bytes; }

lua_State *engine_lua(const Engine *engine) { return engine->lua; }

Engine *engine_of(lua_State *lua) {
    void *pool;
    lua_getallocf(lua, &pool);
    return CONTAINER_OF(pool, Engine, pool);
}

/* ---- Memory ---- */

size_t engine_used_bytes(const Engine *engine) { return engine->pool.used_bytes; }

size_t engine_room(const Engine *engine) {
    size_t own = engine_max_bytes() - MIN(engine->pool.used_bytes, engine_max_bytes());
    size_t left = headroom_left() / CAPTURE_COPIES;
    return MIN(own, left);
}

/* Any allocation may also double the table of strings, or a stack. */
static bool can_take(const Engine *engine, size_t bytes) {
    return bytes + engine->pool.used_bytes + MIB <= engine_room(engine);
}

void engine_reserve(lua_State *lua, size_t bytes) {
    const Engine *engine = engine_of(lua);
    if (LIKELY(can_take(engine, bytes))) return;
    lua_gc(lua, LUA_GCCOLLECT, 0);
    if (!can_take(engine, bytes)) luaL_error(lua, "not enough memory");
}

static JobResult collect(Slice slice) {
    CHAIN_EACH (Engine, engine, &untidy, untidy) {
        while (engine->cycles_wanted > 0) {
            if (slice_is_over(slice)) return JOB_UNFINISHED;
            engine->cycles_wanted -= lua_gc(engine->lua, LUA_GCSTEP, 0);
        }
        engine->tidy_bytes = engine->pool.used_bytes;
        chain_remove(&untidy, &engine->untidy);
    }
    return JOB_DONE;
}

void engine_collect_soon(Engine *engine) {
    static CronJob job = {.run = collect, .period_ms = CRON_ON_DEMAND};
    if (chain_is_linked(&engine->untidy)) return;
    engine->cycles_wanted = 2; /* the one under way may have marked the garbage already */
    chain_append(&untidy, &engine->untidy);
    cron_start(&job);
}

void engine_pace(Engine *engine) {
    int pause = engine->pool.used_bytes < SMALL_HEAP_BYTES ? SMALL_HEAP_PAUSE : LARGE_HEAP_PAUSE;
    if (UNLIKELY(pause != engine->pause))
        lua_gc(engine->lua, LUA_GCSETPAUSE, engine->pause = pause);
}

static COLD void let_go(Engine *engine) {
    for (int globals = SLOT_GLOBALS; globals <= SLOT_SHORTCUT_GLOBALS; globals++) {
        for (int name = SLOT_KEYS; name <= SLOT_ARGV; name++) {
            lua_pushvalue(engine->lua, name);
            lua_pushnil(engine->lua);
            lua_rawset(engine->lua, globals);
        }
    }
    engine_collect_soon(engine);
}

/* Lua does not collect when an allocation fails, so one script's garbage could fail the next. */
static void impose_bound(Engine *engine) {
    if (UNLIKELY(engine->pool.has_refused ||
                 engine->pool.used_bytes > engine->tidy_bytes + engine_max_bytes() / 4)) {
        engine->pool.has_refused = false;
        lua_gc(engine->lua, LUA_GCCOLLECT, 0);
        engine->tidy_bytes = engine->pool.used_bytes;
    }
    engine->pool.max_bytes = engine_max_bytes();
}

static void lift_bound(Engine *engine) {
    engine->pool.max_bytes = SIZE_MAX;
    engine->tidy_bytes = MIN(engine->tidy_bytes, engine->pool.used_bytes);
    engine_pace(engine);
}

/* ---- Compiling ---- */

typedef struct {
    Str rest;
    int64_t began_us; /* of CPU time; 0 before the first piece */
} Source;

/* Lua takes a chunk for bytecode by its first byte, so every source gets a space in front. */
static const char *read_piece(lua_State *lua, void *context, size_t *len) {
    Source *source = context;
    if (!source->began_us) {
        source->began_us = clock_thread_cpu_us();
        *len = 1;
        return " ";
    }
    watchdog_poll(lua);
    if ((clock_thread_cpu_us() - source->began_us) / 1000000 >= MAX_COMPILE_SECONDS)
        luaL_error(lua, "the source takes over %d seconds to compile", MAX_COMPILE_SECONDS);
    Str piece = str_head(source->rest, SOURCE_PIECE_BYTES);
    source->rest = str_skip(source->rest, piece.len);
    *len = piece.len;
    return piece.ptr;
}

bool engine_load(lua_State *lua, Str source, const char *chunk_name) {
    if (source.len > MAX_SOURCE_BYTES) {
        lua_pushfstring(lua, "the source is longer than %d bytes", MAX_SOURCE_BYTES);
        return false;
    }
    /* The parser uses this string without keeping it from the collector (CVE-2025-49844). */
    lua_pushstring(lua, chunk_name);
    bool loaded = lua_load(lua, read_piece, &(Source){.rest = source}, chunk_name) == 0;
    lua_remove(lua, -2);
    return loaded;
}

typedef struct {
    Str source;
    const char *chunk_name;
} Chunk;

static int load_chunk(lua_State *lua) {
    const Chunk *chunk = lua_touserdata(lua, 1);
    return engine_load(lua, chunk->source, chunk->chunk_name) ? 1 : lua_error(lua);
}

bool engine_compile(Engine *engine, Str source, const char *chunk_name) {
    lua_pushcfunction(engine->lua, load_chunk);
    lua_pushlightuserdata(engine->lua, &(Chunk){source, chunk_name});
    impose_bound(engine);
    bool compiled = lua_pcall(engine->lua, 1, 1, 0) == 0;
    lift_bound(engine);
    return compiled;
}

static int append_piece(UNUSED lua_State *lua, const void *bytes, size_t len, void *dump) {
    buf_append(dump, (Str){bytes, len});
    return 0;
}

bool engine_try_shortcut(Engine *engine, size_t *bytes) {
    Buf dump = {0};
    lua_dump(engine->lua, append_piece, &dump);
    *bytes += dump.len;
    bool is_safe = shortcut_is_safe(engine->lua, SLOT_GLOBALS, buf_str(&dump));
    buf_free(&dump);
    if (is_safe) {
        lua_pushvalue(engine->lua, SLOT_SHORTCUT_GLOBALS);
        lua_setfenv(engine->lua, -2);
    }
    return is_safe;
}

/* ---- Calling ---- */

void engine_push_list(Engine *engine, const Str *items, size_t count) {
    lua_State *lua = engine->lua;
    lua_createtable(lua, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        stack_push(lua, items[i]);
        lua_rawseti(lua, -2, (int)i + 1);
    }
}

static void set_list(Engine *engine, int globals, int name_slot, const Str *items, size_t count) {
    lua_pushvalue(engine->lua, name_slot);
    engine_push_list(engine, items, count);
    lua_rawset(engine->lua, globals);
}

void engine_set_arguments(Engine *engine, bool has_shortcut, const Str *words, size_t key_count,
                          size_t count) {
    int globals = has_shortcut ? SLOT_SHORTCUT_GLOBALS : SLOT_GLOBALS;
    set_list(engine, globals, SLOT_KEYS, words, key_count);
    set_list(engine, globals, SLOT_ARGV, words + key_count, count - key_count);
}

/* The place is that of the function that raised the error, or if that is in C, of its caller. */
static int note_error_place(lua_State *lua) {
    Buf *place = &engine_of(lua)->error_place;
    place->len = 0;
    lua_Debug frame;
    for (int level = 1; level <= 2 && lua_getstack(lua, level, &frame); level++) {
        lua_getinfo(lua, "Sl", &frame);
        if (level == 1 && strcmp(frame.what, "C") == 0) continue;
        buf_printf(place, "%.*s:%d", MAX_PLACE_LEN, frame.source, frame.currentline);
        break;
    }
    return 1;
}

Str engine_error_place(const Engine *engine) { return buf_str(&engine->error_place); }

Outcome engine_call(Engine *engine, int argc) {
    engine->error_place.len = 0;
    impose_bound(engine);
    int status = lua_pcall(engine->lua, argc, 1, SLOT_HANDLER);
    lift_bound(engine);
    chance_reset();
    json_reset(engine->lua);
    if (UNLIKELY(engine->pool.used_bytes > 2 * engine->tidy_bytes + IDLE_GARBAGE_BYTES))
        let_go(engine);
    return status == 0 ? OUTCOME_RETURNED : status == LUA_ERRRUN ? OUTCOME_RAISED : OUTCOME_FAILED;
}

/* ---- Life ---- */

static int on_panic(lua_State *lua) { panic("Lua: %s", lua_tostring(lua, -1)); }

Engine *engine_create(void (*extend)(lua_State *lua)) {
    Engine *engine = mem_alloc(sizeof *engine);
    *engine = (Engine){.pool.max_bytes = SIZE_MAX};
    lua_State *lua = engine->lua = lua_newstate(pool_resize, &engine->pool);
    lua_atpanic(lua, on_panic);
    internals_check(lua);
    lua_gc(lua, LUA_GCSETSTEPMUL, STEP_MULTIPLIER);

    sandbox_open(lua, extend);
    shortcut_push_globals(lua, SLOT_GLOBALS);
    lua_pushcfunction(lua, note_error_place);
    lua_pushliteral(lua, "KEYS");
    lua_pushliteral(lua, "ARGV");
    ASSERT(lua_gettop(lua) == SLOT_ARGV);
    /* Lua makes these two where a failure to allocate would end the process. */
    lua_pushliteral(lua, "C stack overflow");
    lua_pushliteral(lua, "error in error handling");
    return engine;
}
