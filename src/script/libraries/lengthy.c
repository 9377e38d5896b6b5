/* Those of Lua's functions that can work for long without running an instruction, and so without
 * the watchdog's hook. The linker puts a poll in front of two functions that their loops call. */
#include "script/engine.h"
#include "script/libraries/libraries.h"
#include "script/sandbox.h"
#include "script/watchdog.h"

/* ---- table.sort, table.concat and string.format ---- */

int lua_own_lessthan(lua_State *lua, int left, int right) __asm__("__real_lua_lessthan");
int poll_and_compare(lua_State *lua, int left, int right) __asm__("__wrap_lua_lessthan");
void lua_own_addvalue(luaL_Buffer *out) __asm__("__real_luaL_addvalue");
void poll_and_add(luaL_Buffer *out) __asm__("__wrap_luaL_addvalue");

__attribute__((used)) int poll_and_compare(lua_State *lua, int left, int right) {
    watchdog_poll(lua);
    return lua_own_lessthan(lua, left, right);
}

__attribute__((used)) void poll_and_add(luaL_Buffer *out) {
    watchdog_poll(out->L);
    lua_own_addvalue(out);
}

/* ---- Callbacks that are in C ---- */

static int poll_and_call(lua_State *lua) {
    watchdog_poll(lua);
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, lua_gettop(lua) - 1, 1);
    return 1;
}

static int guard_callback(lua_State *lua) {
    if (lua_iscfunction(lua, 2)) {
        lua_settop(lua, 2);
        lua_pushcclosure(lua, poll_and_call, 1);
    }
    return sandbox_pass(lua);
}

static int guard_foreach(lua_State *lua) {
    if (sandbox_push_original(lua, 1)) lua_replace(lua, 1);
    return guard_callback(lua);
}

void lengthy_amend_table(lua_State *lua) {
    static const luaL_Reg guards[] = {
        {"sort", guard_callback}, {"foreachi", guard_callback}, {"foreach", guard_foreach}, {0}};
    sandbox_guard(lua, guards);
}

/* ---- string.rep ---- */

/* Lua's own goes byte by byte until memory runs out, and counts even the repeats of nothing. */
static int repeat(lua_State *lua) {
    Str unit = stack_check_text(lua, 1);
    lua_Integer count = luaL_checkinteger(lua, 2);
    size_t len;
    if (__builtin_mul_overflow(unit.len, MAX(count, 0), &len) || len > engine_max_bytes())
        return luaL_error(lua, "not enough memory");
    char small[KIB], *text = len <= sizeof small ? small : lua_newuserdata(lua, len);
    str_copy(text, str_head(unit, len));
    for (size_t done = unit.len; done < len; done *= 2)
        memcpy(text + done, text, MIN(done, len - done));
    stack_push(lua, (Str){text, len});
    return 1;
}

void lengthy_amend_string(lua_State *lua) {
    lua_pushcfunction(lua, repeat);
    lua_setfield(lua, -2, "rep");
}
