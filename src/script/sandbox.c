/* Assembles the libraries, and freezes them. */
#include "script/sandbox.h"

#include <lua-bitop.h>
#include <lualib.h>

#include "script/libraries/libraries.h"

/* A view's metatable has these items. No script can make the mark, or get hold of the metatable. */
enum { ITEM_MARK = 1, ITEM_ORIGINAL };
static char view_mark;

#define READ_ONLY_ERROR "Attempt to modify a readonly table"

/* ---- Views ---- */

static int refuse_assignment(lua_State *lua) { return luaL_error(lua, READ_ONLY_ERROR); }

void sandbox_freeze(lua_State *lua) {
    lua_newtable(lua);
    lua_createtable(lua, ITEM_ORIGINAL, 2);
    lua_pushvalue(lua, -3);
    lua_setfield(lua, -2, "__index");
    lua_pushcfunction(lua, refuse_assignment);
    lua_setfield(lua, -2, "__newindex");
    lua_pushlightuserdata(lua, &view_mark);
    lua_rawseti(lua, -2, ITEM_MARK);
    lua_pushvalue(lua, -3);
    lua_rawseti(lua, -2, ITEM_ORIGINAL);
    lua_setmetatable(lua, -2);
    lua_replace(lua, -2);
}

bool sandbox_push_original(lua_State *lua, int index) {
    if (LIKELY(!lua_getmetatable(lua, index))) return false;
    lua_rawgeti(lua, -1, ITEM_MARK);
    bool is_view = lua_touserdata(lua, -1) == &view_mark;
    if (is_view) {
        lua_rawgeti(lua, -2, ITEM_ORIGINAL);
        lua_insert(lua, -3);
    }
    lua_pop(lua, 2);
    return is_view;
}

void sandbox_guard(lua_State *lua, const luaL_Reg *guards) {
    for (; guards->name; guards++) {
        lua_getfield(lua, -1, guards->name);
        lua_pushcclosure(lua, guards->func, 1);
        lua_setfield(lua, -2, guards->name);
    }
}

/* ---- The functions that go past a metatable ---- */

static int guard_writing(lua_State *lua) {
    if (!sandbox_push_original(lua, 1)) return sandbox_pass(lua);
    lua_pushliteral(lua, READ_ONLY_ERROR);
    return lua_error(lua);
}

static int guard_reading(lua_State *lua) {
    if (sandbox_push_original(lua, 1)) lua_replace(lua, 1);
    return sandbox_pass(lua);
}

/* The upvalues are two forms of `next`: Lua's own, which is quicker, and the guarded one. */
static int pairs(lua_State *lua) {
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_pushvalue(lua, lua_upvalueindex(sandbox_push_original(lua, 1) ? 2 : 1));
    lua_pushvalue(lua, 1);
    lua_pushnil(lua);
    return 3;
}

static int refuse_missing_global(lua_State *lua) {
    if (!lua_isstring(lua, 2))
        return luaL_error(lua,
                          "Second argument to luaProtectedTableError must be a string or number");
    return luaL_error(lua, "Script attempted to access nonexistent global variable '%s'",
                      lua_tostring(lua, 2));
}

/* ---- The libraries. Each function leaves its table at the top. ---- */

static void open_standard(lua_State *lua, lua_CFunction open) {
    lua_pushcfunction(lua, open);
    lua_pushliteral(lua, "");
    lua_call(lua, 1, 1);
}

static void open_base(lua_State *lua) {
    static const char *const unwanted[] = {"dofile",   "loadfile", "print",
                                           "newproxy", "getfenv",  "setfenv"};
    static const luaL_Reg guards[] = {
        {"rawset", guard_writing}, {"setmetatable", guard_writing}, {"rawget", guard_reading},
        {"next", guard_reading},   {"getmetatable", guard_reading}, {0},
    };
    open_standard(lua, luaopen_base);
    for (size_t i = 0; i < COUNT_OF(unwanted); i++) {
        lua_pushnil(lua);
        lua_setglobal(lua, unwanted[i]);
    }
    lua_getglobal(lua, "next");
    lua_pushvalue(lua, LUA_GLOBALSINDEX);
    sandbox_guard(lua, guards);
    lua_pop(lua, 1);
    lua_getglobal(lua, "next");
    lua_pushcclosure(lua, pairs, 2);
    lua_setglobal(lua, "pairs");
    basics_amend(lua);
}

static void open_coroutine(lua_State *lua) {
    lua_getglobal(lua, LUA_COLIBNAME);
    coroutines_amend(lua);
}

/* The other functions see a view as the empty table that it is, and leave it so. */
static void open_table(lua_State *lua) {
    open_standard(lua, luaopen_table);
    sandbox_guard(lua, (luaL_Reg[]){{"insert", guard_writing}, {0}});
    lengthy_amend_table(lua);
}

static void open_string(lua_State *lua) {
    open_standard(lua, luaopen_string);
    searching_amend(lua);
    lengthy_amend_string(lua);
}

static void open_math(lua_State *lua) {
    open_standard(lua, luaopen_math);
    chance_amend(lua);
}

static void open_os(lua_State *lua) {
    open_standard(lua, luaopen_os);
    lua_getfield(lua, -1, "clock");
    lua_remove(lua, -2);
    stack_wrap(lua, STR("clock"));
}

static void open_bit(lua_State *lua) {
    open_standard(lua, luaopen_bit);
    basics_amend_bits(lua);
}

static const struct {
    const char *name;
    void (*open)(lua_State *lua);
} libraries[] = {
    {"coroutine", open_coroutine},
    {"table", open_table},
    {"string", open_string},
    {"math", open_math},
    {"os", open_os},
    {"bit", open_bit},
    {"cjson", json_open},
    {"cmsgpack", msgpack_open},
    {"struct", packing_open},
};

static void publish(lua_State *lua, const char *name) {
    sandbox_freeze(lua);
    lua_setglobal(lua, name);
}

/* Pushes a view of a metatable whose __index is the value that it pops. */
static void push_public_metatable(lua_State *lua) {
    stack_wrap(lua, STR("__index"));
    sandbox_freeze(lua);
}

static void protect_string_metatable(lua_State *lua) {
    lua_pushliteral(lua, "");
    lua_getmetatable(lua, -1);
    lua_getglobal(lua, "string");
    push_public_metatable(lua);
    lua_setfield(lua, -2, "__metatable");
    lua_pop(lua, 2);
}

static void protect_globals(lua_State *lua) {
    lua_pushcfunction(lua, refuse_missing_global);
    lua_pushvalue(lua, -1);
    stack_wrap(lua, STR("__index"));
    lua_insert(lua, -2);
    push_public_metatable(lua);
    lua_setfield(lua, -2, "__metatable");
    lua_setmetatable(lua, LUA_GLOBALSINDEX);

    lua_pushvalue(lua, LUA_GLOBALSINDEX);
    publish(lua, "_G");
    lua_getglobal(lua, "_G");
    lua_replace(lua, LUA_GLOBALSINDEX);
}

void sandbox_open(lua_State *lua, void (*extend)(lua_State *lua)) {
    open_base(lua);
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        libraries[i].open(lua);
        publish(lua, libraries[i].name);
    }
    api_open(lua);
    if (extend) extend(lua);
    publish(lua, "redis");
    protect_string_metatable(lua);
    protect_globals(lua);
}
