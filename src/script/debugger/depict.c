/* The work stops with the line's room, since a table can hold itself many times over. */
#include "script/debugger/depict.h"

#include "base/double.h"
#include "base/words.h"
#include "resp/capture.h"

enum { MAX_DEPTH = 10, SLOTS_PER_TABLE = 2 };

typedef struct {
    Buf *line;
    size_t max_len;
    bool resp3;
} Picture;

static bool is_full(Picture picture) { return picture.line->len > picture.max_len; }

static void put(Picture picture, const char *text) { buf_append(picture.line, str_from(text)); }

static void put_quoted(Picture picture, Str text) {
    words_quote_always(picture.line, str_head(text, picture.max_len));
}

static void finish(Picture picture) {
    if (!is_full(picture)) return;
    picture.line->len = picture.max_len;
    put(picture, " ...");
}

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds values, and replies nest only a little

/* ---- Lua values ---- */

static void put_value(Picture picture, lua_State *lua, int index, int depth);

/* It looks at no more items than could be shown. */
static bool is_list(Picture picture, lua_State *lua, int table) {
    size_t count = 0;
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1)) {
        bool is_next = lua_type(lua, -2) == LUA_TNUMBER && lua_tonumber(lua, -2) == (double)++count;
        if (is_next && count <= picture.max_len) continue;
        lua_pop(lua, 2);
        return is_next;
    }
    return true;
}

static void put_table(Picture picture, lua_State *lua, int table, int depth) {
    int top = lua_gettop(lua);
    bool shows_keys = !is_list(picture, lua, table);
    const char *separator = "";
    put(picture, "{");
    for (lua_pushnil(lua); !is_full(picture) && lua_next(lua, table); lua_pop(lua, 1)) {
        put(picture, separator);
        separator = "; ";
        if (shows_keys) {
            put(picture, "[");
            put_value(picture, lua, top + 1, depth + 1);
            put(picture, "]=");
        }
        put_value(picture, lua, top + 2, depth + 1);
    }
    lua_settop(lua, top);
    put(picture, "}");
}

static void put_value(Picture picture, lua_State *lua, int index, int depth) {
    if (depth == MAX_DEPTH || !lua_checkstack(lua, SLOTS_PER_TABLE)) {
        put(picture, "<max recursion level reached! Nested table?>");
        return;
    }
    switch (lua_type(lua, index)) {
    case LUA_TNIL: put(picture, "nil"); break;
    case LUA_TBOOLEAN: put(picture, lua_toboolean(lua, index) ? "true" : "false"); break;
    case LUA_TNUMBER: buf_printf(picture.line, LUA_NUMBER_FMT, lua_tonumber(lua, index)); break;
    case LUA_TSTRING: put_quoted(picture, stack_text(lua, index)); break;
    case LUA_TTABLE: put_table(picture, lua, index, depth); break;
    default:
        buf_printf(picture.line, "\"%s@%p\"", luaL_typename(lua, index), lua_topointer(lua, index));
    }
}

void depict_value(Buf *line, size_t max_len, lua_State *lua, int index) {
    Picture picture = {.line = line, .max_len = max_len};
    put_value(picture, lua, index < 0 ? lua_gettop(lua) + 1 + index : index, 0);
    finish(picture);
}

/* ---- Replies ---- */

static void put_reply(Picture picture, Str *values);

static void put_items(Picture picture, Str *values, Captured head, const char *opening,
                      const char *closing) {
    bool is_map = head.type == CAPTURED_MAP;
    put(picture, opening);
    for (size_t i = 0; i < head.count << is_map && !is_full(picture); i++) {
        if (i > 0) put(picture, is_map && i % 2 ? " => " : ",");
        put_reply(picture, values);
    }
    put(picture, closing);
}

static void put_marked(Picture picture, char mark, Str text) {
    Buf marked = {0};
    buf_append_char(&marked, mark);
    buf_append(&marked, text);
    put_quoted(picture, buf_str(&marked));
    buf_free(&marked);
}

static void put_reply(Picture picture, Str *values) {
    Captured value = capture_take(values);
    char digits[DOUBLE_MAX_LEN];
    switch (value.type) {
    case CAPTURED_BULK:
    case CAPTURED_VERBATIM:
    case CAPTURED_BIG_NUMBER: put_quoted(picture, value.text); break;
    case CAPTURED_STATUS: put_marked(picture, '+', value.text); break;
    case CAPTURED_ERROR: put_marked(picture, '-', value.text); break;
    case CAPTURED_NULL: put(picture, picture.resp3 ? "(null)" : "NULL"); break;
    case CAPTURED_INTEGER: buf_printf(picture.line, "%lld", (long long)value.integer); break;
    case CAPTURED_BOOLEAN: put(picture, value.integer ? "#true" : "#false"); break;
    case CAPTURED_DECIMAL:
    case CAPTURED_DOUBLE:
        buf_printf(picture.line, "(double) %.*s", (int)double_format(digits, captured_real(value)),
                   digits);
        break;
    case CAPTURED_ARRAY: put_items(picture, values, value, "[", "]"); break;
    case CAPTURED_SET: put_items(picture, values, value, "~(", ")"); break;
    case CAPTURED_MAP: put_items(picture, values, value, "{", "}"); break;
    case CAPTURED_ATTRIBUTE:
        capture_skip(values, 2 * value.count);
        put_reply(picture, values);
        break;
    }
}

void depict_reply(Buf *line, size_t max_len, Str values, bool resp3) {
    Picture picture = {line, max_len, resp3};
    put_reply(picture, &values);
    finish(picture);
}

// NOLINTEND(misc-no-recursion)
