/* Compares the layouts with what Lua's interface says of a few samples. */
#include "script/internals.h"

#include "script/interning.h"

static int check_last_call(lua_State *lua) {
    ASSERT(internals_is_last_call(lua) == lua_toboolean(lua, 1));
    return 0;
}

static void check_frames(lua_State *lua) {
    ASSERT(luaL_loadstring(lua, "local check = ... check(false) return check(true)") == 0);
    lua_pushcfunction(lua, check_last_call);
    lua_call(lua, 1, 0);
}

static void check_values(lua_State *lua) {
    Str sample = STR("a string that is too long for Lua to hash whole");
    lua_createtable(lua, 3, 0);
    stack_push(lua, sample);
    ASSERT(lua_objlen(lua, -1) == sample.len);
    lua_rawseti(lua, -2, 2);
    const LuaTable *table = internals_table(lua, -1);
    ASSERT(internals_is_plain(table) && table->item_count == 3 &&
           (table->marks & LUA_WHITES) == (internals_shared(lua)->current_marks & LUA_WHITES));
    ASSERT(table->items[1].type == LUA_TSTRING &&
           table->items[1].string == interning_find(lua, sample.ptr, sample.len));
    lua_pushboolean(lua, true);
    lua_setfield(lua, -2, "field");
    ASSERT(!internals_is_plain(table));
    lua_pop(lua, 1);
}

void internals_check(lua_State *lua) {
    void *allocator;
    const LuaShared *shared = internals_shared(lua);
    ASSERT(shared->allocate == lua_getallocf(lua, &allocator) && shared->allocator == allocator);
    lua_gc(lua, LUA_GCSTOP, 0); /* so that the samples keep their marks */
    check_values(lua);
    lua_gc(lua, LUA_GCRESTART, 0);
    check_frames(lua);
}
