/* Lua's C interface, and Str on its stack. */
#pragma once

#include <lauxlib.h>
#include <lua.h>

#include "base/str.h"

static inline void stack_push(lua_State *lua, Str text) {
    lua_pushlstring(lua, text.ptr, text.len);
}

/* A number becomes a string in its place. Any other type gives a NULL `ptr`. */
static inline Str stack_text(lua_State *lua, int index) {
    Str text;
    text.ptr = lua_tolstring(lua, index, &text.len);
    return text;
}

/* The same, but another type raises an error. */
static inline Str stack_check_text(lua_State *lua, int index) {
    Str text;
    text.ptr = luaL_checklstring(lua, index, &text.len);
    return text;
}

/* Pushes a field of the table at `index`, which is positive, without running any metamethod.
 * Returns its type. */
static inline int stack_push_field(lua_State *lua, int index, Str name) {
    stack_push(lua, name);
    lua_rawget(lua, index);
    return lua_type(lua, -1);
}

/* Replaces the value at the top with a table that has it as its one field. */
static inline void stack_wrap(lua_State *lua, Str name) {
    lua_createtable(lua, 0, 1);
    stack_push(lua, name);
    lua_pushvalue(lua, -3);
    lua_rawset(lua, -3);
    lua_replace(lua, -2);
}

/* Rounds towards zero. What does not fit gives INT64_MIN, as it does in Redis on x86. */
static inline int64_t stack_truncate(double number) {
    return number >= -0x1p63 && number < 0x1p63 ? (int64_t)number : INT64_MIN;
}
