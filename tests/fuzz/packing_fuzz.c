/* The formats that scripts read and write: struct, MessagePack, JSON and patterns. The input is a
 * byte that picks one, and up to three strings with 0xff 0xff between them. The checks are in
 * packing_fuzz.lua. They run in the sandbox, and those of patterns in a plain Lua as well. */
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"
#include "script/engine.h"
#include "script/watchdog.h"

__asm__(".section .rodata\n"
        "checks: .incbin \"tests/fuzz/packing_fuzz.lua\"\n"
        ".byte 0\n"
        ".previous");
extern const char checks[];

enum { PATTERNS, FORMAT_COUNT = 4, STRING_COUNT = 3 };

static Engine *engine;
static lua_State *plain;

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv) {
    fuzz_start();
    engine = engine_create(NULL);
    ASSERT(engine_compile(engine, str_from(checks), "=checks"));
    lua_call(engine_lua(engine), 0, 1);
    luaL_openlibs(plain = luaL_newstate());
    ASSERT(luaL_loadbuffer(plain, checks, strlen(checks), "=checks") == 0);
    lua_call(plain, 0, 1);
    return 0;
}

static void push_check(lua_State *lua, int format, Str input) {
    lua_rawgeti(lua, -1, format + 1);
    for (int i = 1; i <= STRING_COUNT; i++) {
        const char *gap = i < STRING_COUNT ? memmem(input.ptr, input.len, "\xff\xff", 2) : NULL;
        size_t len = gap ? (size_t)(gap - input.ptr) : input.len;
        stack_push(lua, str_head(input, len));
        input = str_skip(input, gap ? len + 2 : len);
    }
}

static void compare_with_plain(Str input, Str ours) {
    push_check(plain, PATTERNS, input);
    lua_call(plain, STRING_COUNT, 1);
    if (!str_equal(ours, stack_text(plain, -1)))
        panic("%.*s, where Lua has %s", STR_ARG(ours), lua_tostring(plain, -1));
    lua_pop(plain, 1);
    lua_gc(plain, LUA_GCCOLLECT, 0);
}

static void on_tick(UNUSED lua_State *lua) {}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) return 0;
    int format = data[0] % FORMAT_COUNT;
    Str input = {(const char *)data + 1, size - 1};
    lua_State *lua = engine_lua(engine);
    push_check(lua, format, input);
    watchdog_begin(lua, (Watcher){.on_tick = on_tick});
    Outcome outcome = engine_call(engine, STRING_COUNT);
    watchdog_end();
    if (outcome != OUTCOME_RETURNED) {
        fprintf(stderr, "%s\n", lua_tostring(lua, -1));
        abort();
    }
    if (format == PATTERNS) compare_with_plain(input, stack_text(lua, -1));
    lua_pop(lua, 1);
    lua_gc(lua, LUA_GCCOLLECT, 0); /* or the fuzzer would take the garbage for a leak, and search */
    return 0;
}
