/* Guards and replacements for those of Lua's basic functions that are unsafe, differ from Redis's,
 * or are slow at what scripts do most. */
#include <math.h>

#include "base/number.h"
#include "script/engine.h"
#include "script/libraries/libraries.h"
#include "script/run.h"
#include "script/sandbox.h"

enum { DEFAULT_GC_SETTING = 200, MAX_HEX_DIGITS = 8 };

/* ---- Errors ---- */

/* Scripts from before Redis 7 expect the error of a command to be a string. */
static int pcall(lua_State *lua) {
    lua_pushboolean(lua, true);
    lua_insert(lua, 1);
    if (lua_gettop(lua) == 1) lua_pushboolean(lua, true); /* which cannot be called */
    if (lua_pcall(lua, lua_gettop(lua) - 2, LUA_MULTRET, 0) == 0) return lua_gettop(lua);
    lua_pushboolean(lua, false);
    if (lua_istable(lua, 2)) {
        stack_push_field(lua, 2, STR("err"));
        if (lua_isstring(lua, -1)) return 2;
        lua_pop(lua, 1);
    }
    lua_pushvalue(lua, 2);
    return 2;
}

/* The handler of an error that a hook raised runs without hooks, so nothing could stop it. */
static int handle_unless_stopped(lua_State *lua) {
    if (run_is_stopped()) return 1;
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, lua_gettop(lua) - 1, 1);
    return 1;
}

static int guard_xpcall(lua_State *lua) {
    if (lua_isfunction(lua, 2)) {
        lua_settop(lua, 2);
        lua_pushcclosure(lua, handle_unless_stopped, 1);
    }
    return sandbox_pass(lua);
}

/* ---- Loading ---- */

static int fail_to_load(lua_State *lua) {
    lua_pushnil(lua);
    lua_insert(lua, -2);
    return 2;
}

static int loadstring(lua_State *lua) {
    Str source = stack_check_text(lua, 1);
    return engine_load(lua, source, luaL_optstring(lua, 2, source.ptr)) ? 1 : fail_to_load(lua);
}

static int join_pieces(lua_State *lua) {
    luaL_Buffer source;
    luaL_buffinit(lua, &source);
    for (;;) {
        lua_pushvalue(lua, 1);
        lua_call(lua, 0, 1);
        if (!lua_isnil(lua, -1) && !lua_isstring(lua, -1))
            luaL_error(lua, "reader function must return a string");
        if (stack_text(lua, -1).len == 0) break;
        luaL_addvalue(&source); /* which polls the watchdog, as the reader may be in C */
    }
    lua_pop(lua, 1);
    luaL_pushresult(&source);
    return 1;
}

/* The source is read first, so that no script runs in the midst of the parser. */
static int load(lua_State *lua) {
    const char *name = luaL_optstring(lua, 2, "=(load)");
    luaL_checktype(lua, 1, LUA_TFUNCTION);
    lua_pushcfunction(lua, join_pieces);
    lua_pushvalue(lua, 1);
    bool loaded = lua_pcall(lua, 1, 1, 0) == 0 && engine_load(lua, stack_text(lua, -1), name);
    return loaded ? 1 : fail_to_load(lua);
}

/* ---- The rest of the base library ---- */

/* Lua's own counts in an int, which a wide range overflows (CVE-2025-46817). */
static int unpack(lua_State *lua) {
    luaL_checktype(lua, 1, LUA_TTABLE);
    int64_t first = luaL_optint(lua, 2, 1);
    int64_t last = lua_isnoneornil(lua, 3) ? (int)lua_objlen(lua, 1) : luaL_checkint(lua, 3);
    if (first > last) return 0;
    int count = (int)MIN(last - first + 1, LUAI_MAXCSTACK + 1);
    if (!lua_checkstack(lua, count)) return luaL_error(lua, "too many results to unpack");
    for (int64_t i = first; i <= last; i++) lua_rawgeti(lua, 1, (int)i);
    return count;
}

/* The collector's settings would outlast the script, so they are accepted and ignored. */
static int guard_collectgarbage(lua_State *lua) {
    Str option = str_from(luaL_optstring(lua, 1, ""));
    bool is_switch = str_equal(option, STR("stop")) || str_equal(option, STR("restart"));
    if (!is_switch && !str_equal(option, STR("setpause")) && !str_equal(option, STR("setstepmul")))
        return sandbox_pass(lua);
    lua_pushinteger(lua, is_switch ? 0 : DEFAULT_GC_SETTING);
    return 1;
}

/* Most numbers are whole, and need neither strtod nor printf. */
static int quick_tonumber(lua_State *lua) {
    int64_t number;
    if (lua_gettop(lua) != 1 || lua_type(lua, 1) != LUA_TSTRING ||
        !number_parse(stack_text(lua, 1), &number))
        return sandbox_pass(lua);
    lua_pushnumber(lua, (double)number);
    return 1;
}

static int quick_tostring(lua_State *lua) {
    double number = lua_type(lua, 1) == LUA_TNUMBER ? lua_tonumber(lua, 1) : 0;
    if (number == 0 || !(fabs(number) < 1e14) || number != (double)(int64_t)number)
        return sandbox_pass(lua);
    char digits[NUMBER_MAX_LEN];
    stack_push(lua, (Str){digits, number_format(digits, (int64_t)number)});
    return 1;
}

void basics_amend(lua_State *lua) {
    static const luaL_Reg replacements[] = {
        {"pcall", pcall}, {"loadstring", loadstring}, {"load", load}, {"unpack", unpack}, {0},
    };
    static const luaL_Reg guards[] = {
        {"xpcall", guard_xpcall},
        {"collectgarbage", guard_collectgarbage},
        {"tonumber", quick_tonumber},
        {"tostring", quick_tostring},
        {0},
    };
    luaL_register(lua, NULL, replacements);
    sandbox_guard(lua, guards);
}

/* ---- Bits ---- */

/* The library negates a negative width, which the lowest int survives (CVE-2024-31449). It reads a
 * number as the low bits of its sum with this constant. */
static int guard_tohex(lua_State *lua) {
    double sum = lua_tonumber(lua, 2) + 0x1.8p52;
    if ((int32_t)(uint32_t)load_u64(&sum) < -MAX_HEX_DIGITS) {
        lua_pushinteger(lua, -MAX_HEX_DIGITS);
        lua_replace(lua, 2);
    }
    return sandbox_pass(lua);
}

void basics_amend_bits(lua_State *lua) {
    sandbox_guard(lua, (luaL_Reg[]){{"tohex", guard_tohex}, {0}});
}
