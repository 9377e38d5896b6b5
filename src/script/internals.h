/* The beginnings of Lua 5.1's private structures, for the three things that its interface cannot
 * do: hash a whole string, read an array at the speed of memory, and see a tail call. Lua 5.1 no
 * longer changes and is linked statically, and each new interpreter is checked against this. */
#pragma once

#include "script/stack.h"

_Static_assert(LUA_VERSION_NUM == 501, "the layouts below are those of 5.1");

enum { OP_GETGLOBAL = 5, OP_GETTABLE = 6, OP_SETGLOBAL = 7, OP_TAILCALL = 29 };

static inline unsigned opcode_of(uint32_t instruction) { return instruction & 0x3f; }

/* The collector's two marks for what it has not reached. One of them is the current. */
enum { LUA_WHITES = 3 };

typedef struct LuaString {
    struct LuaString *next;
    uint8_t type, marks, keyword;
    uint32_t hash;
    size_t len;
    char bytes[];
} LuaString;

typedef struct {
    void *next;
    uint8_t type, marks;
    bool is_in_c;
} LuaFunction;

typedef struct {
    union {
        const LuaString *string;
        const LuaFunction *function;
        lua_Number number;
    };
    int type;
} LuaValue;

typedef struct {
    void *next;
    uint8_t type, marks, lacked_methods, node_bits;
    void *metatable;
    const LuaValue *items; /* those with the keys from 1 up; some may be nil */
    const LuaValue *first_node_value;
    void *free_node, *next_gray;
    int item_count;
} LuaTable;

typedef struct {
    const LuaValue *base, *function, *top;
    const uint32_t *next_instruction; /* while it waits for a call */
    int result_count, tail_calls;
} LuaFrame;

typedef struct {
    LuaString **chains;
    uint32_t string_count, chain_count;
    lua_Alloc allocate;
    void *allocator;
    uint8_t current_marks;
} LuaShared;

typedef struct {
    void *next;
    uint8_t type, marks, status;
    void *top, *base;
    LuaShared *shared;
    const LuaFrame *frame;
    void *next_instruction, *stack_end, *stack, *frames_end;
    const LuaFrame *frames;
} LuaThread;

/* Panics unless a new interpreter is laid out like this. */
void internals_check(lua_State *lua);

static inline LuaShared *internals_shared(lua_State *lua) { return ((LuaThread *)lua)->shared; }

static inline Str internals_text(const LuaString *string) {
    return (Str){string->bytes, string->len};
}

static inline const LuaTable *internals_table(lua_State *lua, int index) {
    return lua_topointer(lua, index);
}

/* If so, it has no entry but its `items`. */
static inline bool internals_is_plain(const LuaTable *table) {
    return table->node_bits == 0 && table->first_node_value->type == LUA_TNIL;
}

/* The places that a walk with lua_next looks at, which may be far more than the entries. */
static inline size_t internals_capacity(const LuaTable *table) {
    return (size_t)table->item_count + ((size_t)1 << table->node_bits);
}

/* For a C function: whether the thread's outermost function has called it as `return f(...)`. */
static inline bool internals_is_last_call(lua_State *lua) {
    const LuaThread *thread = (const LuaThread *)lua;
    const LuaFrame *caller = thread->frame - 1;
    return caller == thread->frames + 1 && !caller->function->function->is_in_c &&
           opcode_of(caller->next_instruction[-1]) == OP_TAILCALL;
}
