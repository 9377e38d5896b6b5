/* The `cjson` library: lua-cjson behind guards.
 *
 * It counts its buffers in ints (CVE-2022-24834), takes them from outside the interpreter's bound,
 * exits if it cannot have them, and leaks them if Lua runs out of memory. So what a call could need
 * is worked out first, and the call is refused if that is too much.
 *
 * Its functions expect their settings as the first upvalue. A guard has the same one, and calls the
 * function directly, so that errors name the script's line. */
#include "script/engine.h"
#include "script/internals.h"
#include "script/libraries/json_arrays.h"
#include "script/libraries/libraries.h"

#include <lua-cjson.h>

enum {
    MAX_TEXT_BYTES = GIB,
    ESCAPE_BYTES = 6, /* the most that a byte of a string becomes */
    SCALAR_BYTES = 40,
    HOLE_BYTES = sizeof "null," - 1,
    DECODED_ITEM_BYTES = 256, /* the most that Lua needs for a table or an entry in one */
    SLOTS_PER_LEVEL = 4,
};

enum { UP_SETTINGS = 1, UP_FUNCTION, UP_CODEC, UP_ORIGINALS };

/* What the guards must know of one instance's settings. */
typedef struct {
    int max_depth, sparse_ratio, sparse_safe;
    bool marks_arrays, keeps_buffer;
    bool is_stale;
} Codec;

static const Codec default_codec = {1000, 2, 10, .keeps_buffer = true};

/* Each with the arguments that restore its default. */
static const struct {
    const char *name;
    int count, defaults[3]; /* the first is a boolean if `is_switch` */
    bool is_switch;
} settings[] = {
    {"encode_sparse_array", 3, {false, 2, 10}, true}, {"encode_max_depth", 1, {1000}, false},
    {"decode_max_depth", 1, {1000}, false},           {"encode_number_precision", 1, {14}, false},
    {"encode_invalid_numbers", 1, {false}, true},     {"decode_invalid_numbers", 1, {true}, true},
};

static bool has_changed_settings;

static Codec *own_codec(lua_State *lua) { return lua_touserdata(lua, lua_upvalueindex(UP_CODEC)); }

static int pass(lua_State *lua) { return lua_tocfunction(lua, lua_upvalueindex(UP_FUNCTION))(lua); }

static void call_original(lua_State *lua, const char *name, int results) {
    lua_getfield(lua, lua_upvalueindex(UP_ORIGINALS), name);
    lua_call(lua, 0, results);
}

/* A setting can change though a later argument is refused, so the guards' copy is made when it is
 * next needed. */
static void review_settings(lua_State *lua) {
    Codec *codec = own_codec(lua);
    if (LIKELY(!codec->is_stale)) return;
    call_original(lua, "encode_max_depth", 1);
    call_original(lua, "encode_sparse_array", 3);
    codec->max_depth = (int)lua_tointeger(lua, -4);
    codec->sparse_ratio = (int)lua_tointeger(lua, -2);
    codec->sparse_safe = (int)lua_tointeger(lua, -1);
    codec->is_stale = false;
    lua_pop(lua, 4);
}

/* ---- Encoding ---- */

typedef struct {
    lua_State *lua;
    const Codec *codec;
    size_t bytes, max_bytes;
    bool has_marked;
} Survey;

static void survey_value(Survey *survey, int index, int depth);

/* The nulls that may fill an array's gaps. A sparser one is refused, or becomes an object. */
static size_t most_holes(const Codec *codec, size_t count, double highest) {
    double holes = MIN(highest, INT32_MAX);
    if (codec->sparse_ratio > 0)
        holes = MIN(holes, MAX((double)count * codec->sparse_ratio, codec->sparse_safe));
    return (size_t)holes;
}

// NOLINTBEGIN(misc-no-recursion): Lua's stack limit bounds the depth
static void survey_table(Survey *survey, int table, int depth) {
    lua_State *lua = survey->lua;
    if (depth > survey->codec->max_depth || !lua_checkstack(lua, SLOTS_PER_LEVEL))
        luaL_error(lua, "Cannot serialise, excessive nesting (%d)", depth);
    survey->has_marked |= json_is_marked(lua, table);
    survey->bytes += internals_capacity(internals_table(lua, table)); /* this bounds the time */
    int key = lua_gettop(lua) + 1;
    size_t count = 0;
    double highest = 0;
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1), count++) {
        int type = lua_type(lua, key);
        if (type == LUA_TSTRING) survey->bytes += ESCAPE_BYTES * lua_objlen(lua, key);
        else if (type == LUA_TNUMBER) highest = MAX(highest, lua_tonumber(lua, key));
        survey_value(survey, key + 1, depth);
    }
    survey->bytes += HOLE_BYTES * most_holes(survey->codec, count, highest);
}

static void survey_value(Survey *survey, int index, int depth) {
    int type = lua_type(survey->lua, index);
    survey->bytes += (size_t)2 * SCALAR_BYTES; /* for it and its key */
    if (type == LUA_TSTRING) survey->bytes += ESCAPE_BYTES * lua_objlen(survey->lua, index);
    else if (type == LUA_TTABLE) survey_table(survey, index, depth + 1);
    if (survey->bytes > survey->max_bytes) luaL_error(survey->lua, "not enough memory");
}
// NOLINTEND(misc-no-recursion)

static int encode(lua_State *lua) {
    if (lua_gettop(lua) != 1) return pass(lua);
    review_settings(lua);
    Survey survey = {lua, own_codec(lua), .max_bytes = MIN(engine_max_bytes(), MAX_TEXT_BYTES)};
    survey_value(&survey, 1, 0);
    if (survey.has_marked) json_disguise_value(lua);
    engine_reserve(lua, survey.bytes);
    pass(lua);
    if (survey.has_marked) json_reveal_text(lua);
    return 1;
}

/* ---- Decoding ---- */

static size_t most_decoded_bytes(Str text, size_t room) {
    size_t items = text.len;
    if (items * DECODED_ITEM_BYTES > room / 2) {
        items = 1;
        for (const char *at = text.ptr; at < text.ptr + text.len; at++)
            items += *at == '[' || *at == '{' || *at == ',';
    }
    return text.len + items * DECODED_ITEM_BYTES;
}

/* The text is the only argument. */
static void decode_text(lua_State *lua) {
    Str text = stack_text(lua, 1);
    if (text.len > MAX_TEXT_BYTES) luaL_error(lua, "not enough memory");
    engine_reserve(lua, most_decoded_bytes(text, engine_room(engine_of(lua))));
    pass(lua);
}

static int decode(lua_State *lua) {
    decode_text(lua);
    if (!own_codec(lua)->marks_arrays) return 1;
    lua_settop(lua, 1); /* that was for the sake of errors, which give positions in the text */
    json_disguise_text(lua);
    decode_text(lua);
    json_mark_arrays(lua);
    return 1;
}

/* ---- Settings ---- */

static int configure(lua_State *lua) {
    has_changed_settings = own_codec(lua)->is_stale = true;
    return pass(lua);
}

static int configure_switch(lua_State *lua, bool *value) {
    static const char *const choices[] = {"off", "on", NULL};
    luaL_argcheck(lua, lua_gettop(lua) <= 1, 2, "found too many arguments");
    has_changed_settings = true;
    if (lua_isboolean(lua, 1)) *value = lua_toboolean(lua, 1);
    else if (!lua_isnoneornil(lua, 1)) *value = luaL_checkoption(lua, 1, NULL, choices);
    lua_pushboolean(lua, *value);
    return 1;
}

static int configure_marking(lua_State *lua) {
    return configure_switch(lua, &own_codec(lua)->marks_arrays);
}

/* The buffer is in fact never kept, since nothing would bound it. */
static int configure_keeping(lua_State *lua) {
    return configure_switch(lua, &own_codec(lua)->keeps_buffer);
}

static int restore_defaults(lua_State *lua) {
    *own_codec(lua) = default_codec;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        lua_getfield(lua, lua_upvalueindex(UP_ORIGINALS), settings[i].name);
        for (int j = 0; j < settings[i].count; j++) {
            if (j == 0 && settings[i].is_switch) lua_pushboolean(lua, settings[i].defaults[j]);
            else lua_pushinteger(lua, settings[i].defaults[j]);
        }
        lua_call(lua, settings[i].count, 0);
    }
    return 0;
}

#define RESTORER "cjson defaults"

void json_reset(lua_State *lua) {
    if (LIKELY(!has_changed_settings)) return;
    has_changed_settings = false;
    lua_getfield(lua, LUA_REGISTRYINDEX, RESTORER);
    lua_call(lua, 0, 0);
}

/* ---- Instances ---- */

/* The stack holds lua-cjson's table, the codec and the new table. */
enum { AT_ORIGINALS = 1, AT_CODEC, AT_GUARDED };

static void push_guard(lua_State *lua, const char *name, lua_CFunction guard) {
    lua_getfield(lua, AT_ORIGINALS, name);
    lua_getupvalue(lua, -1, UP_SETTINGS);
    lua_insert(lua, -2);
    lua_pushvalue(lua, AT_CODEC);
    lua_pushvalue(lua, AT_ORIGINALS);
    lua_pushcclosure(lua, guard, UP_ORIGINALS);
}

static void add_guard(lua_State *lua, const char *name, lua_CFunction guard) {
    push_guard(lua, name, guard);
    lua_setfield(lua, AT_GUARDED, name);
}

static int create(lua_State *lua) {
    static const char *const constants[] = {"null", "_NAME", "_VERSION"};
    engine_reserve(lua, (size_t)64 * KIB);
    lua_settop(lua, 0);
    luaopen_cjson(lua);
    lua_getfield(lua, AT_ORIGINALS, "encode_keep_buffer");
    lua_pushboolean(lua, false);
    lua_call(lua, 1, 0);
    *(Codec *)lua_newuserdata(lua, sizeof(Codec)) = default_codec;

    lua_newtable(lua);
    add_guard(lua, "encode", encode);
    add_guard(lua, "decode", decode);
    for (size_t i = 0; i < COUNT_OF(settings); i++) add_guard(lua, settings[i].name, configure);
    add_guard(lua, "encode_keep_buffer", configure_keeping);
    push_guard(lua, "decode", configure_marking);
    lua_setfield(lua, AT_GUARDED, "decode_array_with_array_mt");
    lua_pushcfunction(lua, create);
    lua_setfield(lua, AT_GUARDED, "new");
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        lua_getfield(lua, AT_ORIGINALS, constants[i]);
        lua_setfield(lua, AT_GUARDED, constants[i]);
    }
    return 1;
}

static int create_shared(lua_State *lua) {
    create(lua);
    push_guard(lua, "encode", restore_defaults);
    lua_setfield(lua, LUA_REGISTRYINDEX, RESTORER);
    return 1;
}

void json_open(lua_State *lua) {
    lua_pushcfunction(lua, create_shared);
    lua_call(lua, 0, 1);
}
