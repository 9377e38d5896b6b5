/* A sandboxed Lua interpreter with bounded memory.
 *
 * The bound holds while Lua code is compiled or run. At other times no allocation fails, and no
 * finalizer is a script's, so the main thread's stack can be worked on without protection. */
#pragma once

#include "base/buf.h"
#include "script/stack.h"

typedef struct Engine Engine;

/* Declares lua-max-memory. */
void engine_register(void);
size_t engine_max_bytes(void);

/* `extend`, unless NULL, is called before anything is frozen. The `redis` table is then at the top
 * of the stack, and the globals are at LUA_GLOBALSINDEX. */
Engine *engine_create(void (*extend)(lua_State *lua));

/* The main thread. Its stack is to be left as it was found. */
lua_State *engine_lua(const Engine *engine);
Engine *engine_of(lua_State *lua);

size_t engine_used_bytes(const Engine *engine);
/* How much more the bound allows, or less if the process is short of memory. */
size_t engine_room(const Engine *engine);
/* Raises an error unless Lua can take that much more. For code that must not fail halfway. */
void engine_reserve(lua_State *lua, size_t bytes);

/* Pushes the function that `source` is the text of, or returns false and pushes the error. Within
 * a script, use engine_load, with any of its threads. */
MUST_USE bool engine_compile(Engine *engine, Str source, const char *chunk_name);
MUST_USE bool engine_load(lua_State *lua, Str source, const char *chunk_name);

/* For a newly compiled script, at the top: lets it take the shortcut of script/shortcut.h if it
 * may, and returns whether it does. Adds the size of its code to `bytes`. */
bool engine_try_shortcut(Engine *engine, size_t *bytes);

/* Pushes an array of strings. */
void engine_push_list(Engine *engine, const Str *items, size_t count);
/* Sets the globals KEYS and ARGV, for a script that does or does not take the shortcut. */
void engine_set_arguments(Engine *engine, bool has_shortcut, const Str *words, size_t key_count,
                          size_t count);

typedef enum {
    OUTCOME_RETURNED,
    OUTCOME_RAISED, /* at engine_error_place */
    OUTCOME_FAILED, /* Lua itself could not go on, mostly for lack of memory */
} Outcome;

/* Calls the function that lies under `argc` arguments, and leaves its result or its error in their
 * place. Whatever settings it changed in the libraries are then put back. */
Outcome engine_call(Engine *engine, int argc);
/* Such as "@user_script:3", or empty. */
Str engine_error_place(const Engine *engine);

/* Suits the collector to the size of the heap. For now and then during a long call. */
void engine_pace(Engine *engine);
/* Has the garbage collected between loop passes. For after dropping many references. */
void engine_collect_soon(Engine *engine);
