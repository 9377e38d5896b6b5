/* Makes Lua hash the whole of a long string. */
#pragma once

#include "script/stack.h"

/* Panics unless a new interpreter is laid out as this module takes it to be. */
void interning_check(lua_State *lua);
