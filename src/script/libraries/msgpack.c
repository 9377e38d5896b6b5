/* The `cmsgpack` library, on msgpack-c. That reads only scalars here: for an array or a map it
 * would allocate whatever count the input claims, and it gives up at a depth of 32. */
#include <math.h>
#include <msgpack.h>

#include "script/libraries/libraries.h"
#include "script/watchdog.h"

enum { MAX_PACK_DEPTH = 16, FIRST_ROOM_BYTES = 1024, SLOTS_PER_LEVEL = 3 };

/* ---- Packing ---- */

/* Output that outgrows the first room moves to a userdata, which an error cannot leak. */
typedef struct {
    lua_State *lua;
    msgpack_packer packer;
    char *bytes;
    size_t len, capacity;
    int room_index;
} Packing;

static int append(void *context, const char *bytes, size_t len) {
    Packing *packing = context;
    if (UNLIKELY(packing->capacity - packing->len < len)) {
        packing->capacity = MAX(2 * packing->capacity, packing->len + len);
        char *room = lua_newuserdata(packing->lua, packing->capacity);
        packing->bytes = memcpy(room, packing->bytes, packing->len);
        lua_replace(packing->lua, packing->room_index);
    }
    str_copy(packing->bytes + packing->len, (Str){bytes, len});
    packing->len += len;
    return 0;
}

static void pack_number(msgpack_packer *packer, double number) {
    int64_t whole = stack_truncate(number);
    if ((double)whole == number) msgpack_pack_int64(packer, whole);
    else if ((double)(float)number == number) msgpack_pack_float(packer, (float)number);
    else msgpack_pack_double(packer, number);
}

/* Counts the entries, and returns whether their keys are 1 to that count. */
static bool is_array(lua_State *lua, int table, size_t *count) {
    double highest = 0;
    *count = 0;
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1)) {
        double key = lua_type(lua, -2) == LUA_TNUMBER ? lua_tonumber(lua, -2) : 0;
        highest = key >= 1 && key == floor(key) ? MAX(highest, key) : INFINITY;
        ++*count;
    }
    return highest == (double)*count;
}

// NOLINTBEGIN(misc-no-recursion): no deeper than MAX_PACK_DEPTH
static void pack_value(Packing *packing, int index, int depth);

static void pack_table(Packing *packing, int table, int depth) {
    lua_State *lua = packing->lua;
    luaL_checkstack(lua, SLOTS_PER_LEVEL, "in function mp_encode_lua_table_as_map");
    watchdog_poll(lua); /* an emptied table can be slow to walk, and yet takes one byte */
    int top = lua_gettop(lua);
    size_t count;
    if (is_array(lua, table, &count)) {
        msgpack_pack_array(&packing->packer, count);
        for (size_t i = 1; i <= count; i++, lua_pop(lua, 1)) {
            lua_rawgeti(lua, table, (int)i);
            pack_value(packing, top + 1, depth + 1);
        }
        return;
    }
    msgpack_pack_map(&packing->packer, count);
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1)) {
        pack_value(packing, top + 1, depth + 1);
        pack_value(packing, top + 2, depth + 1);
    }
}

static void pack_value(Packing *packing, int index, int depth) {
    lua_State *lua = packing->lua;
    msgpack_packer *packer = &packing->packer;
    int type = lua_type(lua, index);
    if (type == LUA_TSTRING) {
        Str text = stack_text(lua, index);
        if (text.len > UINT32_MAX) luaL_error(lua, "string too long for MessagePack");
        msgpack_pack_str_with_body(packer, text.ptr, text.len);
    } else if (type == LUA_TNUMBER) {
        pack_number(packer, lua_tonumber(lua, index));
    } else if (type == LUA_TBOOLEAN) {
        (lua_toboolean(lua, index) ? msgpack_pack_true : msgpack_pack_false)(packer);
    } else if (type == LUA_TTABLE && depth < MAX_PACK_DEPTH) {
        pack_table(packing, index, depth);
    } else {
        msgpack_pack_nil(packer);
    }
}
// NOLINTEND(misc-no-recursion)

static int pack(lua_State *lua) {
    int argc = lua_gettop(lua);
    luaL_argcheck(lua, argc > 0, 0, "MessagePack pack needs input.");
    char first_room[FIRST_ROOM_BYTES];
    Packing packing = {lua, .bytes = first_room, .capacity = sizeof first_room,
                       .room_index = argc + 1};
    msgpack_packer_init(&packing.packer, &packing, append);
    lua_pushnil(lua);
    for (int i = 1; i <= argc; i++) pack_value(&packing, i, 0);
    stack_push(lua, (Str){packing.bytes, packing.len});
    return 1;
}

/* ---- Unpacking ---- */

/* The first bytes that are read here. */
enum {
    FIXED_MAP = 0x80,
    FIXED_ARRAY = 0x90,
    FIXED_COUNT_MASK = 0x0f,
    BIN_8 = 0xc4,
    EXT_32 = 0xc9,
    FIXED_EXT_1 = 0xd4,
    FIXED_EXT_16 = 0xd8,
    ARRAY_16 = 0xdc,
    ARRAY_32 = 0xdd,
    MAP_16 = 0xde,
    MAP_32 = 0xdf,
};

static void expect(lua_State *lua, bool has_bytes) {
    if (UNLIKELY(!has_bytes)) luaL_error(lua, "Missing bytes in input.");
}

/* Redis knows neither binary strings nor extensions. */
static void unpack_scalar(lua_State *lua, Str *input) {
    uint8_t first = (uint8_t)input->ptr[0];
    bool is_known =
        (first < BIN_8 || first > EXT_32) && (first < FIXED_EXT_1 || first > FIXED_EXT_16);
    size_t len = 0;
    msgpack_object value;
    msgpack_zone unused_zone = {0};
    msgpack_unpack_return result =
        is_known ? msgpack_unpack(input->ptr, input->len, &len, &unused_zone, &value)
                 : MSGPACK_UNPACK_PARSE_ERROR;
    expect(lua, result != MSGPACK_UNPACK_CONTINUE);
    if (result < 0) {
        luaL_error(lua, "Bad data format in input.");
        return;
    }
    *input = str_skip(*input, len);
    switch (value.type) {
    case MSGPACK_OBJECT_STR: stack_push(lua, (Str){value.via.str.ptr, value.via.str.size}); break;
    case MSGPACK_OBJECT_POSITIVE_INTEGER: /* which wraps at 2^63, as in Redis */
    case MSGPACK_OBJECT_NEGATIVE_INTEGER: lua_pushnumber(lua, (double)value.via.i64); break;
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64: lua_pushnumber(lua, value.via.f64); break;
    case MSGPACK_OBJECT_BOOLEAN: lua_pushboolean(lua, value.via.boolean); break;
    default: lua_pushnil(lua);
    }
}

static size_t take_count(lua_State *lua, Str *input) {
    const uint8_t *bytes = (const uint8_t *)input->ptr;
    size_t width = bytes[0] < ARRAY_16 ? 0 : bytes[0] == ARRAY_16 || bytes[0] == MAP_16 ? 2 : 4;
    size_t count = width ? 0 : bytes[0] & FIXED_COUNT_MASK;
    expect(lua, input->len > width);
    for (size_t i = 1; i <= width; i++) count = count << 8 | bytes[i];
    *input = str_skip(*input, 1 + width);
    return count;
}

// NOLINTBEGIN(misc-no-recursion): Lua's stack limit bounds the depth
/* Tables grow as they do in Redis, since that decides their length if they have holes. */
static void unpack_value(lua_State *lua, Str *input) {
    expect(lua, input->len > 0);
    uint8_t first = (uint8_t)input->ptr[0], family = first & ~FIXED_COUNT_MASK;
    bool is_map = family == FIXED_MAP || first == MAP_16 || first == MAP_32;
    if (!is_map && family != FIXED_ARRAY && first != ARRAY_16 && first != ARRAY_32) {
        unpack_scalar(lua, input);
        return;
    }
    luaL_checkstack(lua, SLOTS_PER_LEVEL, "in function mp_decode_to_lua_array");
    lua_newtable(lua);
    for (size_t i = 1, count = take_count(lua, input); i <= count; i++) {
        if (is_map) unpack_value(lua, input);
        else lua_pushnumber(lua, (double)i);
        unpack_value(lua, input);
        lua_rawset(lua, -3);
    }
}
// NOLINTEND(misc-no-recursion)

/* With neither a limit nor an offset it gives all the values. Otherwise the offset of the rest, or
 * -1, comes before them. */
static int unpack_some(lua_State *lua, int limit, int offset) {
    Str whole = stack_check_text(lua, 1);
    if (offset < 0 || limit < 0)
        return luaL_error(lua, "Invalid request to unpack with offset of %d and limit of %d.",
                          offset, (int)whole.len);
    if ((size_t)offset > whole.len)
        return luaL_error(lua, "Start offset %d greater than input length %d.", offset,
                          (int)whole.len);
    bool takes_all = limit == 0 && offset == 0;
    Str input = str_skip(whole, (size_t)offset);
    int count = 0;
    for (; input.len > 0 && (takes_all || count < limit); count++) {
        luaL_checkstack(lua, 2, /* CVE-2018-11218 */
                        "too many return values at once; use unpack_one or unpack_limit instead.");
        unpack_value(lua, &input);
    }
    if (takes_all) return count;
    lua_pushnumber(lua, input.len ? (double)(whole.len - input.len) : -1);
    lua_insert(lua, -count - 1);
    return count + 1;
}

static int unpack(lua_State *lua) { return unpack_some(lua, 0, 0); }

static int unpack_one(lua_State *lua) { return unpack_some(lua, 1, luaL_optint(lua, 2, 0)); }

static int unpack_limit(lua_State *lua) {
    int limit = luaL_checkint(lua, 2);
    return unpack_some(lua, limit, luaL_optint(lua, 3, 0));
}

void msgpack_open(lua_State *lua) {
    static const luaL_Reg functions[] = {
        {"pack", pack},
        {"unpack", unpack},
        {"unpack_one", unpack_one},
        {"unpack_limit", unpack_limit},
        {0},
    };
    lua_pushliteral(lua, "cmsgpack");
    stack_wrap(lua, STR("_NAME"));
    luaL_register(lua, NULL, functions);
}
