/* Reads the dump of a chunk that Lua 5.1 has just compiled, so it is well formed, and in this
 * machine's sizes. A function is its source's name, a head, its instructions, its constants, the
 * functions inside it, and three lists for debugging. */
#include "script/shortcut.h"

#include "base/mem.h"
#include "script/internals.h"
#include "script/sandbox.h"

enum { DUMP_HEAD_BYTES = 12, FUNCTION_HEAD_BYTES = 2 * sizeof(int) + 4, INSTRUCTION_BYTES = 4 };

typedef struct {
    lua_State *lua;
    int globals;
    Str rest;
} Reader;

typedef struct {
    Str code;
    Str *constants;
    size_t constant_count;
    int *new_locals;
} Body;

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

/* Adds to `new_locals` how many variables come into scope at each instruction, less those that go.
 */
static void take_debugging(Reader *reader, int *new_locals) {
    take(reader, take_count(reader) * sizeof(int));
    for (size_t locals = take_count(reader); locals > 0; locals--) {
        take_string(reader);
        new_locals[take_count(reader)]++;
        new_locals[take_count(reader)]--;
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

/* A library must be overwritten with one of its fields by the very next instruction. It must not be
 * in a variable even that long, since a hook can fail between the two, and a closure would keep it.
 * Variables have the lowest registers. */
static bool is_only_indexed(uint32_t read, uint32_t next, int local_count) {
    unsigned target = target_of(read);
    return opcode_of(next) == OP_GETTABLE && table_of(next) == target &&
           target_of(next) == target && (int)target >= local_count;
}

/* The usual globals have some other script's KEYS and ARGV. */
static bool leads_to_globals(Str name) {
    return str_equal(name, STR("_G")) || str_equal(name, STR("load")) ||
           str_equal(name, STR("loadstring"));
}

/* The last instruction is a return. A word of data among them can at worst be taken for unsafe. */
static bool is_safe_body(const Reader *reader, const Body *body) {
    int local_count = body->new_locals[0];
    for (size_t i = 1; i < body->code.len / INSTRUCTION_BYTES; i++) {
        const char *at = body->code.ptr + i * INSTRUCTION_BYTES;
        uint32_t instruction = load_u32(at - INSTRUCTION_BYTES), next = load_u32(at);
        local_count += body->new_locals[i];
        if (opcode_of(instruction) == OP_SETGLOBAL) return false;
        if (opcode_of(instruction) != OP_GETGLOBAL) continue;
        if (constant_of(instruction) >= body->constant_count) return false;
        Str name = body->constants[constant_of(instruction)];
        if (leads_to_globals(name) ||
            (!is_only_indexed(instruction, next, local_count) && is_library(reader, name)))
            return false;
    }
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): Lua's parser bounds the depth
static bool take_safe_function(Reader *reader) {
    take_string(reader);
    take(reader, FUNCTION_HEAD_BYTES);
    size_t instruction_count = take_count(reader);
    Body body = {.code = take(reader, instruction_count * INSTRUCTION_BYTES)};
    body.constant_count = take_count(reader);
    body.constants = mem_resize_array(NULL, body.constant_count, sizeof(Str));
    for (size_t i = 0; i < body.constant_count; i++) body.constants[i] = take_constant(reader);
    bool is_safe = true;
    for (size_t inner = take_count(reader); inner > 0; inner--)
        is_safe &= take_safe_function(reader);
    body.new_locals = mem_zalloc((instruction_count + 1) * sizeof(int));
    take_debugging(reader, body.new_locals);
    is_safe = is_safe && is_safe_body(reader, &body);
    mem_free(body.new_locals);
    mem_free(body.constants);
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
