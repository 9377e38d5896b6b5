/* Replies as Lua values, and Lua values as replies. */
#pragma once

#include "resp/reply.h"
#include "script/stack.h"

/* Takes one whole reply off `values`, and pushes it. This may raise an error. */
void convert_to_lua(lua_State *lua, Str *values, bool resp3);

/* Pushes the table for an error. One that `is_counted` is in the statistics already. */
void convert_push_error(lua_State *lua, Str text, bool is_counted);
/* Whether the table at `index`, which is positive, is such a one. */
bool convert_is_counted(lua_State *lua, int index);

/* Replies with the value at the top. `has_booleans` if the script has chosen RESP3. No Lua code
 * runs, and no error is raised. Returns false, with the reply unfinished, if it is over twice
 * lua-max-memory, which takes a value that holds the same parts many times. */
MUST_USE bool convert_to_reply(lua_State *lua, Reply *reply, bool has_booleans);

/* Replies as if the first reply in `values`, which is in RESP2, had been made a Lua value. */
void convert_through(Str values, Reply *reply);
