/* coroutine.resume and coroutine.wrap, which tell the watchdog where the script is running. */
#include "script/engine.h"
#include "script/libraries/libraries.h"
#include "script/sandbox.h"
#include "script/watchdog.h"

enum { FAILED = -1, STACK_SLOT_BYTES = 16 };

/* What keeps it from being resumed, or NULL. */
static const char *obstacle(lua_State *lua, lua_State *thread) {
    lua_Debug frame;
    if (thread == lua) return "running";
    if (lua_status(thread) == LUA_YIELD) return NULL;
    if (lua_status(thread) != 0) return "dead";
    if (lua_getstack(thread, 0, &frame)) return "normal";
    return lua_gettop(thread) == 0 ? "dead" : NULL;
}

/* Replaces `argc` arguments with the results, and returns how many. FAILED pushes the error. */
static int transfer(lua_State *lua, lua_State *thread, int argc) {
    const char *state = obstacle(lua, thread);
    if (state) {
        lua_pushfstring(lua, "cannot resume %s coroutine", state);
        return FAILED;
    }
    /* A thread that is not running has nowhere to raise an error, so growing it must not fail. */
    engine_reserve(lua, (size_t)argc * STACK_SLOT_BYTES);
    if (!lua_checkstack(thread, argc)) luaL_error(lua, "too many arguments to resume");
    lua_xmove(lua, thread, argc);
    lua_setlevel(lua, thread);

    watchdog_follow(thread);
    int status = lua_resume(thread, argc);
    watchdog_follow(lua);

    bool failed = status != 0 && status != LUA_YIELD;
    int count = failed ? 1 : lua_gettop(thread);
    if (!lua_checkstack(lua, count + 1)) luaL_error(lua, "too many results to resume");
    lua_xmove(thread, lua, count);
    return failed ? FAILED : count;
}

static int resume(lua_State *lua) {
    lua_State *thread = lua_tothread(lua, 1);
    luaL_argcheck(lua, thread, 1, "coroutine expected");
    int count = transfer(lua, thread, lua_gettop(lua) - 1);
    int results = 1 + (count == FAILED ? 1 : count);
    lua_pushboolean(lua, count != FAILED);
    lua_insert(lua, -results);
    return results;
}

static int call_wrapped(lua_State *lua) {
    int count = transfer(lua, lua_tothread(lua, lua_upvalueindex(1)), lua_gettop(lua));
    if (count != FAILED) return count;
    return lua_isstring(lua, -1) ? luaL_error(lua, "%s", lua_tostring(lua, -1)) : lua_error(lua);
}

/* It passes to coroutine.create. */
static int wrap(lua_State *lua) {
    sandbox_pass(lua);
    lua_pushcclosure(lua, call_wrapped, 1);
    return 1;
}

void coroutines_amend(lua_State *lua) {
    lua_getfield(lua, -1, "create");
    lua_setfield(lua, -2, "wrap");
    sandbox_guard(lua, (luaL_Reg[]){{"wrap", wrap}, {"resume", resume}, {0}});
}
