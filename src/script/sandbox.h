/* What scripts can reach, and how it is kept from being changed.
 *
 * Lua 5.1 has no read-only tables. Scripts get a view of each shared one instead: an empty table
 * whose metatable passes reads on and refuses writes. The few functions that go past a metatable
 * are replaced by ones that know about views. */
#pragma once

#include "script/stack.h"

/* Gives a new interpreter its globals, and pushes their table. `extend` is as for engine_create. */
void sandbox_open(lua_State *lua, void (*extend)(lua_State *lua));

/* Replaces the table at the top with a view of it. The tables in it are not frozen. */
void sandbox_freeze(lua_State *lua);

/* If the value at `index` is a view, pushes the table behind it and returns true. */
MUST_USE bool sandbox_push_original(lua_State *lua, int index);

/* Puts guards in the place of the functions of the same names in the table at the top. A guard
 * makes its checks, and then returns sandbox_pass. That function must have no upvalues. */
void sandbox_guard(lua_State *lua, const luaL_Reg *guards);

static inline int sandbox_pass(lua_State *lua) {
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}
