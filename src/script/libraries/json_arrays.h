/* cjson.decode_array_with_array_mt, which lua-cjson lacks: arrays get a metatable that says what
 * they are, so that an empty one is encoded as [] again, and not as {}.
 *
 * On the way through lua-cjson, a secret string stands in for each empty array. */
#pragma once

#include "script/stack.h"

/* Whether the table at `index` has that metatable. */
bool json_is_marked(lua_State *lua, int index);

/* Each replaces the value at the top. These two come before and after decoding, */
void json_disguise_text(lua_State *lua);
void json_mark_arrays(lua_State *lua);
/* and these before and after encoding. */
void json_disguise_value(lua_State *lua);
void json_reveal_text(lua_State *lua);
