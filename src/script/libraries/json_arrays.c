/* Empty arrays in disguise. */
#include "script/libraries/json_arrays.h"

#include "base/random.h"
#include "script/sha1.h"

#define MARK "__is_cjson_array"

enum { SLOTS_PER_LEVEL = 6 };

/* With its quotes. */
static Str quoted_secret(void) {
    static char text[SHA1_HEX_LEN + 2];
    if (!text[0]) {
        random_secret(text, sizeof text);
        sha1_hex(text + 1, (Str){text, sizeof text});
        text[0] = text[sizeof text - 1] = '"';
    }
    return (Str){text, sizeof text};
}

static Str secret(void) { return (Str){quoted_secret().ptr + 1, SHA1_HEX_LEN}; }

static void add(luaL_Buffer *out, Str text) { luaL_addlstring(out, text.ptr, text.len); }

static void finish(lua_State *lua, luaL_Buffer *out) {
    luaL_pushresult(out);
    lua_replace(lua, -2);
}

bool json_is_marked(lua_State *lua, int index) {
    if (LIKELY(!luaL_getmetafield(lua, index, MARK))) return false;
    bool is_marked = lua_toboolean(lua, -1);
    lua_pop(lua, 1);
    return is_marked;
}

/* ---- Decoding ---- */

/* The text must be valid JSON. */
void json_disguise_text(lua_State *lua) {
    luaL_Buffer out;
    const char *at = lua_tostring(lua, -1);
    luaL_buffinit(lua, &out);
    for (bool in_string = false; *at; at++) {
        const char *inside = *at == '[' && !in_string ? at + 1 + strspn(at + 1, " \t\r\n") : "";
        if (*inside == ']') {
            add(&out, quoted_secret());
            at = inside;
            continue;
        }
        in_string ^= *at == '"';
        if (*at == '\\' && at[1]) luaL_addchar(&out, *at++);
        luaL_addchar(&out, *at);
    }
    finish(lua, &out);
}

// NOLINTBEGIN(misc-no-recursion): Lua's stack limit bounds the depth
/* An object's keys are strings, so a table with a first item was an array. */
static void mark(lua_State *lua, int metatable) {
    luaL_checkstack(lua, SLOTS_PER_LEVEL, "JSON");
    int value = lua_gettop(lua);
    if (lua_istable(lua, value)) {
        for (lua_pushnil(lua); lua_next(lua, value);) {
            mark(lua, metatable);
            lua_pushvalue(lua, -2);
            lua_insert(lua, -2);
            lua_rawset(lua, value);
        }
        if (lua_objlen(lua, value) == 0) return;
    } else if (lua_type(lua, value) == LUA_TSTRING && str_equal(stack_text(lua, value), secret())) {
        lua_pop(lua, 1);
        lua_newtable(lua);
    } else {
        return;
    }
    lua_pushvalue(lua, metatable);
    lua_setmetatable(lua, value);
}

/* The metatable is a new one, so that nothing can pass through it. */
void json_mark_arrays(lua_State *lua) {
    lua_pushboolean(lua, true);
    stack_wrap(lua, STR(MARK));
    lua_insert(lua, -2);
    mark(lua, lua_gettop(lua) - 1);
    lua_replace(lua, -2);
}

/* ---- Encoding ---- */

void json_disguise_value(lua_State *lua) {
    if (!lua_istable(lua, -1)) return;
    luaL_checkstack(lua, SLOTS_PER_LEVEL, "JSON");
    int table = lua_gettop(lua);
    bool is_array = json_is_marked(lua, table);
    if (is_array && lua_objlen(lua, table) == 0) {
        stack_push(lua, secret());
    } else {
        lua_newtable(lua);
        for (lua_pushnil(lua); lua_next(lua, table); lua_settop(lua, table + 2)) {
            if (is_array && lua_type(lua, -2) != LUA_TNUMBER) continue;
            json_disguise_value(lua);
            lua_pushvalue(lua, -2);
            lua_insert(lua, -2);
            lua_rawset(lua, table + 1);
        }
    }
    lua_replace(lua, table);
}
// NOLINTEND(misc-no-recursion)

void json_reveal_text(lua_State *lua) {
    Str text = stack_text(lua, -1), sought = quoted_secret();
    luaL_Buffer out;
    luaL_buffinit(lua, &out);
    for (const char *found; (found = memmem(text.ptr, text.len, sought.ptr, sought.len));) {
        size_t len = (size_t)(found - text.ptr);
        add(&out, str_head(text, len));
        add(&out, STR("[]"));
        text = str_skip(text, len + sought.len);
    }
    add(&out, text);
    finish(lua, &out);
}
