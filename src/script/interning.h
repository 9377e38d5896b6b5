/* Lua's table of strings. */
#pragma once

#include "script/internals.h"

/* The one string with these bytes, made if need be. The linker sends Lua's own requests here. */
LuaString *interning_find(lua_State *lua, const char *bytes,
                          size_t len) __asm__("__wrap_luaS_newlstr");
