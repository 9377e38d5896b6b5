/* The parts that the sandbox is assembled from. Those that open a library push its table, and those
 * that amend one of Lua's find it at the top of the stack. */
#pragma once

#include "script/stack.h"

void api_open(lua_State *lua);
void json_open(lua_State *lua);
void msgpack_open(lua_State *lua);
void packing_open(lua_State *lua);

void basics_amend(lua_State *lua);
void basics_amend_bits(lua_State *lua);
void coroutines_amend(lua_State *lua);
void chance_amend(lua_State *lua);
void lengthy_amend_string(lua_State *lua);
void lengthy_amend_table(lua_State *lua);
void searching_amend(lua_State *lua);

/* After a script, these undo what it has set, and free what it has left. */
void api_reset(void);
void chance_reset(void);
void json_reset(lua_State *lua);

/* Makes math.random repeat, until the reset. */
void chance_seed(int32_t seed);
