/* Reads the dump of a chunk that Lua 5.1 has just compiled, so it is well formed, and in this
 * machine's sizes. A function is its source's name, a head, its instructions, its constants, the
 * functions inside it, and three lists for debugging. */
#include "script/shortcut.h"

#include "base/mem.h"
#include "script/sandbox.h"

_Static_assert(LUA_VERSION_NUM == 501, "the layout of a dump and the opcodes are those of 5.1");

enum { DUMP_HEAD_BYTES = 12, FUNCTION_HEAD_BYTES = 2 * sizeof(int) + 4, INSTRUCTION_BYTES = 4 };
enum { OP_GETGLOBAL = 5, OP_GETTABLE = 6, OP_SETGLOBAL = 7 };

typedef struct {
    lua_State *lua;
    int globals;
    Str rest;
} Reader;

static unsigned opcode_of(uint32_t instruction) { return instruction & 0x3f; }
static unsigned target_of(uint32_t instruction) { return instruction >> 6 & 0xff; }
static unsigned table_of(uint32_t instruction) { return instruction >> 23; }
static unsigned constant_of(uint32_t instruction) { return instruction >> 14; }

/* ---- The layout ---- */

static Str take(Reader *reader, size_t len) {
    ASSERT(len <= reader->rest.len);
    Str bytes = str_head(reader->rest, len);
    reader->rest = str_skip(reader->rest, len);
    return bytes;
}

static size_t take_count(Reader *reader) { return load_u32(take(reader, sizeof(int)).ptr); }

static Str take_string(Reader *reader) {
    size_t size;
    memcpy(&size, take(reader, sizeof size).ptr, sizeof size);
    return str_head(take(reader, size), size - 1); /* less its terminator */
}

/* Any but a string gives an empty one. */
static Str take_constant(Reader *reader) {
    char type = take(reader, 1).ptr[0];
    if (type == LUA_TSTRING) return take_string(reader);
    take(reader, type == LUA_TNUMBER ? sizeof(lua_Number) : type == LUA_TBOOLEAN);
    return STR("");
}

static void skip_debugging(Reader *reader) {
    take(reader, take_count(reader) * sizeof(int));
    for (size_t locals = take_count(reader); locals > 0; locals--) {
        take_string(reader);
        take(reader, 2 * sizeof(int));
    }
    for (size_t upvalues = take_count(reader); upvalues > 0; upvalues--) take_string(reader);
}

/* ---- The rule ---- */

static bool is_library(const Reader *reader, Str name) {
    int top = lua_gettop(reader->lua);
    stack_push_field(reader->lua, reader->globals, name);
    bool is_view = sandbox_push_original(reader->lua, top + 1);
    lua_settop(reader->lua, top);
    return is_view;
}

/* A library must be overwritten with one of its fields by the very next instruction. */
static bool reads_safely(const Reader *reader, Str name, uint32_t read, uint32_t next) {
    /* These lead to the usual globals, which have some other script's KEYS and ARGV. */
    if (str_equal(name, STR("_G")) || str_equal(name, STR("load")) ||
        str_equal(name, STR("loadstring")))
        return false;
    return (opcode_of(next) == OP_GETTABLE && table_of(next) == target_of(read) &&
            target_of(next) == target_of(read)) ||
           !is_library(reader, name);
}

/* The last instruction is a return. A word of data among them can at worst be taken for unsafe. */
static bool is_safe_code(const Reader *reader, Str code, const Str *constants, size_t count) {
    for (; code.len > INSTRUCTION_BYTES; code = str_skip(code, INSTRUCTION_BYTES)) {
        uint32_t instruction = load_u32(code.ptr), next = load_u32(code.ptr + INSTRUCTION_BYTES);
        if (opcode_of(instruction) == OP_SETGLOBAL) return false;
        if (opcode_of(instruction) != OP_GETGLOBAL) continue;
        size_t name = constant_of(instruction);
        if (name >= count || !reads_safely(reader, constants[name], instruction, next))
            return false;
    }
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): Lua's parser bounds the depth
static bool take_safe_function(Reader *reader) {
    take_string(reader);
    take(reader, FUNCTION_HEAD_BYTES);
    Str code = take(reader, take_count(reader) * INSTRUCTION_BYTES);
    size_t count = take_count(reader);
    Str *constants = mem_resize_array(NULL, count, sizeof(Str));
    for (size_t i = 0; i < count; i++) constants[i] = take_constant(reader);
    bool is_safe = is_safe_code(reader, code, constants, count);
    mem_free(constants);
    for (size_t inner = take_count(reader); is_safe && inner > 0; inner--)
        is_safe = take_safe_function(reader);
    if (is_safe) skip_debugging(reader);
    return is_safe;
}

bool shortcut_is_safe(lua_State *lua, int globals, Str code) {
    Reader reader = {lua, globals, str_skip(code, DUMP_HEAD_BYTES)};
    return take_safe_function(&reader) && reader.rest.len == 0;
}

void shortcut_push_globals(lua_State *lua, int globals) {
    lua_newtable(lua);
    int table = lua_gettop(lua);
    for (lua_pushnil(lua); lua_next(lua, globals); lua_settop(lua, table + 1)) {
        if (!sandbox_push_original(lua, table + 2)) lua_pushvalue(lua, table + 2);
        lua_pushvalue(lua, table + 1);
        lua_insert(lua, -2);
        lua_rawset(lua, table);
    }
    lua_pushnil(lua);
    lua_setfield(lua, table, "_G");
    lua_getmetatable(lua, globals);
    lua_setmetatable(lua, table);
}
