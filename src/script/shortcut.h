/* A way round the sandbox's views, which double the lookups in `redis.call` or `math.floor`.
 *
 * Most scripts assign to no global, and name a library only to take a field from it. Such a script
 * cannot get hold of the library or of its own globals, so it is given the tables themselves. */
#pragma once

#include "script/stack.h"

/* Pushes the globals for such scripts. `globals` is the positive index of the usual table. */
void shortcut_push_globals(lua_State *lua, int globals);

/* Whether the chunk whose lua_dump is `code` is such a script. */
bool shortcut_is_safe(lua_State *lua, int globals, Str code);
