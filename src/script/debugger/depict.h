/* Lua values and replies as the debugger shows them. Each function appends to `line`, and cuts it
 * short with " ..." once that is longer than `max_len`. */
#pragma once

#include "base/buf.h"
#include "script/stack.h"

/* No Lua code runs. */
void depict_value(Buf *line, size_t max_len, lua_State *lua, int index);

/* `values` are those of a capture. */
void depict_reply(Buf *line, size_t max_len, Str values, bool resp3);
