/* Lua values as replies. A table may hold itself, or the same table a great many times, so the
 * work ends at a bound, or once the client's limits have broken its output. */
#include "resp/reply_double.h"
#include "script/convert.h"
#include "script/engine.h"
#include "script/internals.h"

enum { SLOTS_NEEDED = 6 };

typedef struct {
    lua_State *lua;
    Reply *reply;
    bool has_booleans;
    size_t max_output_bytes;
    size_t places_seen; /* in tables, which take time even if nothing is written */
} Writer;

static bool is_too_large(const Writer *writer) {
    return output_size(&writer->reply->output) + writer->places_seen > writer->max_output_bytes;
}

static bool goes_on(const Writer *writer) {
    return !writer->reply->output.broken && !is_too_large(writer);
}

/* It ends at a zero byte. */
static Str error_text(Str text) { return str_chomp(str_head(text, strnlen(text.ptr, text.len))); }

// NOLINTBEGIN(misc-no-recursion): Lua's stack limit bounds the depth
static void write_value(Writer *writer, int index);

/* ---- Tables that stand for something else. Each finds its one field at the top. ---- */

static bool write_error(Writer *writer, int table) {
    Str text = error_text(stack_text(writer->lua, -1));
    if (convert_is_counted(writer->lua, table)) reply_error_again(writer->reply, text);
    else reply_error(writer->reply, "%.*s", STR_ARG(text));
    return true;
}

static bool write_status(Writer *writer, UNUSED int table) {
    reply_status(writer->reply, lua_tostring(writer->lua, -1));
    return true;
}

static bool write_double(Writer *writer, UNUSED int table) {
    reply_double(writer->reply, lua_tonumber(writer->lua, -1));
    return true;
}

static bool write_big_number(Writer *writer, UNUSED int table) {
    reply_big_number(writer->reply, stack_text(writer->lua, -1));
    return true;
}

static bool write_verbatim(Writer *writer, UNUSED int table) {
    lua_State *lua = writer->lua;
    int parts = lua_gettop(lua);
    if (stack_push_field(lua, parts, STR("format")) != LUA_TSTRING ||
        stack_push_field(lua, parts, STR("string")) != LUA_TSTRING)
        return false;
    reply_verbatim_as(writer->reply, lua_tostring(lua, -2), stack_text(lua, -1));
    return true;
}

static bool write_keyed(Writer *writer, bool has_values) {
    lua_State *lua = writer->lua;
    int entries = lua_gettop(lua);
    size_t count = 0;
    for (lua_pushnil(lua); lua_next(lua, entries); lua_pop(lua, 1)) count++;
    writer->places_seen += internals_capacity(internals_table(lua, entries));
    (has_values ? reply_map : reply_set)(writer->reply, count);
    for (lua_pushnil(lua); goes_on(writer) && lua_next(lua, entries); lua_pop(lua, 1)) {
        write_value(writer, entries + 1);
        if (has_values) write_value(writer, entries + 2);
    }
    return true;
}

static bool write_map(Writer *writer, UNUSED int table) { return write_keyed(writer, true); }

static bool write_set(Writer *writer, UNUSED int table) { return write_keyed(writer, false); }

static bool write_special(Writer *writer, int table) {
    static const struct {
        const char *field;
        int type;
        bool (*write)(Writer *writer, int table);
    } forms[] = {
        {"err", LUA_TSTRING, write_error},
        {"ok", LUA_TSTRING, write_status},
        {"double", LUA_TNUMBER, write_double},
        {"big_number", LUA_TSTRING, write_big_number},
        {"verbatim_string", LUA_TTABLE, write_verbatim},
        {"map", LUA_TTABLE, write_map},
        {"set", LUA_TTABLE, write_set},
    };
    int top = lua_gettop(writer->lua);
    bool written = false;
    for (size_t i = 0; i < COUNT_OF(forms) && !written; i++) {
        written = stack_push_field(writer->lua, table, str_from(forms[i].field)) == forms[i].type &&
                  forms[i].write(writer, table);
        lua_settop(writer->lua, top);
    }
    return written;
}

/* ---- Arrays ---- */

static int count_up_to_nil(lua_State *lua, int index, const LuaTable *table) {
    int count = 0;
    while (count < table->item_count && table->items[count].type != LUA_TNIL) count++;
    if (count < table->item_count || internals_is_plain(table)) return count;
    for (;; count++) {
        lua_rawgeti(lua, index, count + 1);
        bool is_nil = lua_isnil(lua, -1);
        lua_pop(lua, 1);
        if (is_nil) return count;
    }
}

static void write_table(Writer *writer, int index) {
    lua_State *lua = writer->lua;
    if (!lua_checkstack(lua, SLOTS_NEEDED)) { /* CVE-2021-32626 */
        reply_error_text(writer->reply, STR("ERR reached lua stack limit"));
        return;
    }
    const LuaTable *table = internals_table(lua, index);
    if (!internals_is_plain(table) && write_special(writer, index)) return;
    int count = count_up_to_nil(lua, index, table);
    writer->places_seen += (size_t)count;
    reply_array(writer->reply, (size_t)count);
    for (int i = 0; i < count && goes_on(writer); i++) {
        if (i < table->item_count && table->items[i].type == LUA_TSTRING) {
            reply_bulk(writer->reply, internals_text(table->items[i].string));
            continue;
        }
        lua_rawgeti(lua, index, i + 1);
        write_value(writer, lua_gettop(lua));
        lua_pop(lua, 1);
    }
}

static void write_value(Writer *writer, int index) {
    lua_State *lua = writer->lua;
    Reply *reply = writer->reply;
    switch (lua_type(lua, index)) {
    case LUA_TSTRING: reply_bulk(reply, stack_text(lua, index)); break;
    case LUA_TNUMBER: reply_integer(reply, stack_truncate(lua_tonumber(lua, index))); break;
    case LUA_TTABLE: write_table(writer, index); break;
    case LUA_TBOOLEAN:
        if (writer->has_booleans) reply_boolean(reply, lua_toboolean(lua, index));
        else if (lua_toboolean(lua, index)) reply_integer(reply, 1);
        else reply_null(reply);
        break;
    default: reply_null(reply);
    }
}
// NOLINTEND(misc-no-recursion)

bool convert_to_reply(lua_State *lua, Reply *reply, bool has_booleans) {
    Writer writer = {lua, reply, has_booleans,
                     .max_output_bytes = output_size(&reply->output) + 2 * engine_max_bytes()};
    write_value(&writer, lua_gettop(lua));
    return !is_too_large(&writer);
}

void convert_through(Str values, Reply *reply) {
    for (size_t left = 1; left > 0 && !reply->output.broken; left--) {
        const char *start = values.ptr;
        Captured value = capture_take(&values);
        left += captured_parts(value);
        switch (value.type) {
        case CAPTURED_BULK: reply_bulk(reply, value.text); break;
        case CAPTURED_INTEGER: reply_integer(reply, stack_truncate((double)value.integer)); break;
        case CAPTURED_NULL: reply_null(reply); break;
        case CAPTURED_ERROR: reply_error_again(reply, error_text(value.text)); break;
        default: reply_captured(reply, (Str){start, (size_t)(values.ptr - start)});
        }
    }
}
