/* Captured replies as Lua values. */
#include "script/convert.h"

#define COUNTED_FIELD STR("ignore_error_stats_update")

enum { SLOTS_NEEDED = 6, FORMAT_LEN = 3 };

static void push_wrapped_text(lua_State *lua, Str field, Str text) {
    lua_createtable(lua, 0, 1);
    stack_push(lua, field);
    stack_push(lua, text);
    lua_rawset(lua, -3);
}

void convert_push_error(lua_State *lua, Str text, bool is_counted) {
    push_wrapped_text(lua, STR("err"), text);
    if (!is_counted) return;
    stack_push(lua, COUNTED_FIELD);
    lua_pushboolean(lua, true);
    lua_rawset(lua, -3);
}

bool convert_is_counted(lua_State *lua, int index) {
    stack_push_field(lua, index, COUNTED_FIELD);
    bool is_counted = lua_toboolean(lua, -1);
    lua_pop(lua, 1);
    return is_counted;
}

static void push_verbatim(lua_State *lua, Str text) {
    push_wrapped_text(lua, STR("string"), str_skip(text, FORMAT_LEN + 1));
    stack_push(lua, str_head(text, FORMAT_LEN));
    lua_setfield(lua, -2, "format");
    stack_wrap(lua, STR("verbatim_string"));
}

// NOLINTBEGIN(misc-no-recursion): Lua's stack limit bounds the depth
static void push_array(lua_State *lua, Str *values, size_t count, bool resp3) {
    luaL_checkstack(lua, SLOTS_NEEDED, "reply");
    lua_createtable(lua, (int)count, 0);
    for (size_t i = 1; i <= count; i++) {
        if (LIKELY(values->ptr[0] == CAPTURED_BULK)) stack_push(lua, capture_take(values).text);
        else convert_to_lua(lua, values, resp3);
        lua_rawseti(lua, -2, (int)i);
    }
}

/* The table grows as it does in Redis, so that `pairs` takes the same order. */
static void push_keyed(lua_State *lua, Str *values, Captured head) {
    luaL_checkstack(lua, SLOTS_NEEDED, "reply");
    lua_newtable(lua);
    for (size_t i = 0; i < head.count; i++) {
        convert_to_lua(lua, values, true);
        if (head.type == CAPTURED_MAP) convert_to_lua(lua, values, true);
        else lua_pushboolean(lua, true);
        lua_rawset(lua, -3);
    }
    stack_wrap(lua, head.type == CAPTURED_MAP ? STR("map") : STR("set"));
}

void convert_to_lua(lua_State *lua, Str *values, bool resp3) {
    Captured value = capture_take(values);
    switch (value.type) {
    case CAPTURED_BULK: stack_push(lua, value.text); break;
    case CAPTURED_STATUS: push_wrapped_text(lua, STR("ok"), value.text); break;
    case CAPTURED_ERROR: convert_push_error(lua, value.text, true); break;
    case CAPTURED_VERBATIM: push_verbatim(lua, value.text); break;
    case CAPTURED_BIG_NUMBER: push_wrapped_text(lua, STR("big_number"), value.text); break;
    case CAPTURED_NULL: resp3 ? lua_pushnil(lua) : lua_pushboolean(lua, false); break;
    case CAPTURED_INTEGER: lua_pushnumber(lua, (double)value.integer); break;
    case CAPTURED_BOOLEAN: lua_pushboolean(lua, value.integer != 0); break;
    case CAPTURED_DECIMAL:
    case CAPTURED_DOUBLE:
        lua_pushnumber(lua, captured_real(value));
        stack_wrap(lua, STR("double"));
        break;
    case CAPTURED_ARRAY: push_array(lua, values, value.count, resp3); break;
    case CAPTURED_SET:
    case CAPTURED_MAP: push_keyed(lua, values, value); break;
    case CAPTURED_ATTRIBUTE:
        capture_skip(values, 2 * value.count);
        convert_to_lua(lua, values, resp3);
        break;
    }
}
// NOLINTEND(misc-no-recursion)
