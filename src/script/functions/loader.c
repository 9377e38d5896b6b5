/* A library's code runs once, and can do little but register functions. Those inherit its table of
 * globals, so each library has its own, which is all but empty until the code has run, and is then
 * given what scripts have. */
#include "script/functions/loader.h"

#include "base/words.h"
#include "config/value.h"
#include "script/convert.h"
#include "script/run.h"
#include "script/sandbox.h"

enum { LOAD_TIMEOUT_MS = 500, RELOAD_TIMEOUT_MS = 30 * 1000 };

#define NAME_ERROR                                                                                 \
    "Library names can only contain letters, numbers, or underscores(_) and must be at least one " \
    "character long"
#define REGISTER "redis.register_function"

static Engine *engine;
static int bare_metatable; /* in the registry: that of the globals while a library loads */

static struct {
    Catalog *catalog;
    Library *library; /* NULL unless its code is running */
} current;

static bool is_valid_name(Str name) {
    for (size_t i = 0; i < name.len; i++) {
        char byte = name.ptr[i], letter = (char)(byte | 0x20);
        if (byte != '_' && (byte < '0' || byte > '9') && (letter < 'a' || letter > 'z'))
            return false;
    }
    return name.len > 0;
}

/* Keeps the value at `index` for as long as the library lasts, and returns where. */
static int keep(lua_State *lua, const Library *library, int index) {
    lua_pushvalue(lua, index);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, library->belongings);
    lua_insert(lua, -2);
    int place = (int)lua_objlen(lua, -2) + 1;
    lua_rawseti(lua, -2, place);
    lua_pop(lua, 1);
    return place;
}

/* ---- redis.register_function ---- */

/* Where its parts are gathered on the stack. */
enum { SLOT_NAME = 1, SLOT_CALLBACK, SLOT_DESCRIPTION, SLOT_TABLE, SLOT_KEY, SLOT_VALUE };

static void require(lua_State *lua, bool condition, const char *cause) {
    if (condition) return;
    convert_push_error(lua, str_from(lua_pushfstring(lua, "ERR %s", cause)), false);
    lua_error(lua);
}

/* Returns 0 for anything else. */
static unsigned flag_named(Str name) {
    for (unsigned flag = 1; flag < SCRIPT_UNDECLARED; flag <<= 1)
        if (str_is(name, flags_name(flag))) return flag;
    return 0;
}

static unsigned read_flags(lua_State *lua) {
    require(lua, lua_istable(lua, SLOT_VALUE),
            "flags argument to " REGISTER " must be a table representing function flags");
    unsigned flags = 0;
    for (int i = 1; lua_rawgeti(lua, SLOT_VALUE, i), !lua_isnil(lua, -1); i++) {
        unsigned flag = flag_named(stack_text(lua, -1));
        require(lua, flag, "unknown flag given");
        flags |= flag;
        lua_pop(lua, 1);
    }
    return flags;
}

static void take_value(lua_State *lua, int slot, bool is_fit, const char *cause) {
    require(lua, is_fit, cause);
    lua_pushvalue(lua, SLOT_VALUE);
    lua_replace(lua, slot);
}

static void read_named_argument(lua_State *lua, unsigned *flags) {
    require(lua, lua_isstring(lua, SLOT_KEY),
            "named argument key given to " REGISTER " is not a string");
    Str key = stack_text(lua, SLOT_KEY); /* a number is refused below, so it may be changed */
    if (str_is(key, "function_name"))
        take_value(lua, SLOT_NAME, lua_isstring(lua, SLOT_VALUE),
                   "function_name argument given to " REGISTER " must be a string");
    else if (str_is(key, "description"))
        take_value(lua, SLOT_DESCRIPTION, lua_isstring(lua, SLOT_VALUE),
                   "description argument given to " REGISTER " must be a string");
    else if (str_is(key, "callback"))
        take_value(lua, SLOT_CALLBACK, lua_isfunction(lua, SLOT_VALUE),
                   "callback argument given to " REGISTER " must be a function");
    else if (str_is(key, "flags")) *flags = read_flags(lua);
    else require(lua, false, "unknown argument given to " REGISTER);
}

static unsigned read_named_arguments(lua_State *lua) {
    require(lua, lua_istable(lua, 1),
            "calling " REGISTER " with a single argument is only applicable to Lua table "
            "(representing named arguments).");
    lua_settop(lua, SLOT_TABLE);
    lua_pushvalue(lua, 1);
    lua_replace(lua, SLOT_TABLE);
    unsigned flags = 0;
    for (lua_pushnil(lua); lua_next(lua, SLOT_TABLE); lua_settop(lua, SLOT_KEY))
        read_named_argument(lua, &flags);
    require(lua, lua_isstring(lua, SLOT_NAME), REGISTER " must get a function name argument");
    require(lua, lua_isfunction(lua, SLOT_CALLBACK), REGISTER " must get a callback argument");
    return flags;
}

static unsigned read_arguments(lua_State *lua) {
    if (lua_gettop(lua) == 1) return read_named_arguments(lua);
    require(lua, lua_gettop(lua) == 2, "wrong number of arguments to " REGISTER);
    require(lua, lua_isstring(lua, SLOT_NAME), "first argument to " REGISTER " must be a string");
    require(lua, lua_isfunction(lua, SLOT_CALLBACK),
            "second argument to " REGISTER " must be a function");
    lua_pushnil(lua);
    return 0;
}

static int register_function(lua_State *lua) {
    Library *library = current.library;
    require(lua, library, REGISTER " can only be called on FUNCTION LOAD command");
    Function function = {.library = library, .flags = read_arguments(lua)};
    function.name = stack_text(lua, SLOT_NAME);
    function.description = stack_text(lua, SLOT_DESCRIPTION);
    require(lua, is_valid_name(function.name), NAME_ERROR);
    const Function *other = catalog_find_function(current.catalog, function.name);
    require(lua, !other || other->library != library || !str_equal(other->name, function.name),
            "Function already exists in the library");

    keep(lua, library, SLOT_NAME);
    if (function.description.ptr) keep(lua, library, SLOT_DESCRIPTION);
    function.callback = keep(lua, library, SLOT_CALLBACK);
    catalog_add_function(current.catalog, function);
    return 0;
}

/* ---- The interpreter ---- */

/* Libraries that were written for Valkey call the `redis` table `server`. */
static void adapt_api(lua_State *lua) {
    static const char *const unwanted[] = {"breakpoint", "debug", "replicate_commands"};
    for (size_t i = 0; i < COUNT_OF(unwanted); i++) {
        lua_pushnil(lua);
        lua_setfield(lua, -2, unwanted[i]);
    }
    lua_pushvalue(lua, -1);
    sandbox_freeze(lua);
    lua_setglobal(lua, "server");
}

/* Freezes the table at the top, and has it refuse the names that it lacks, as the globals do. */
static void seal(lua_State *lua) {
    ASSERT(sandbox_push_original(lua, LUA_GLOBALSINDEX));
    lua_getmetatable(lua, -1);
    lua_setmetatable(lua, -3);
    lua_pop(lua, 1);
    sandbox_freeze(lua);
}

static void push_bare_api(lua_State *lua) {
    static const char *const names[] = {
        "log",         "LOG_DEBUG",     "LOG_VERBOSE",      "LOG_NOTICE",
        "LOG_WARNING", "REDIS_VERSION", "REDIS_VERSION_NUM"};
    lua_getglobal(lua, "redis");
    lua_newtable(lua);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        lua_getfield(lua, -2, names[i]);
        lua_setfield(lua, -2, names[i]);
    }
    lua_remove(lua, -2);
    lua_pushcfunction(lua, register_function);
    lua_setfield(lua, -2, "register_function");
    seal(lua);
}

static void start_engine(void) {
    engine = engine_create(adapt_api);
    lua_State *lua = engine_lua(engine);
    push_bare_api(lua);
    stack_wrap(lua, STR("redis"));
    lua_getfield(lua, -1, "redis");
    lua_setfield(lua, -2, "server");
    seal(lua);
    lua_getmetatable(lua, -1);
    bare_metatable = luaL_ref(lua, LUA_REGISTRYINDEX);
    lua_pop(lua, 1);
}

size_t loader_engine_bytes(void) { return engine ? engine_used_bytes(engine) : 0; }

/* ---- The shebang ---- */

typedef struct {
    Str engine, name, body;
} Heading;

/* The words are put in `room`, which is as long as the line. */
static bool parse_line(Str line, char *room, Heading *heading, Buf *error) {
    if (!flags_line_is_balanced(line, room)) return value_refuse(error, "Invalid library metadata");
    Str word, option = STR("name=");
    words_next(&line, room, &word);
    heading->engine = str_skip(word, strlen("#!"));
    while (words_next(&line, room += word.len, &word) == WORDS_FOUND) {
        if (!str_is(str_head(word, option.len), option.ptr))
            return value_refuse(error, "Invalid metadata value given: %.*s", STR_ARG(word));
        if (heading->name.ptr)
            return value_refuse(error,
                                "Invalid metadata value, name argument was given multiple times");
        heading->name = str_skip(word, option.len);
    }
    return heading->name.ptr || value_refuse(error, "Library name was not given");
}

/* The body begins with the line break, so that lines keep their numbers. */
static bool parse_heading(Str code, Buf *room, Heading *heading, Buf *error) {
    if (!str_is(str_head(code, 2), "#!")) return value_refuse(error, "Missing library metadata");
    const char *end = memchr(code.ptr, '\n', code.len);
    if (!end) return value_refuse(error, "Invalid library metadata");
    Str line = str_head(code, (size_t)(end - code.ptr));
    heading->body = str_skip(code, line.len);
    if (!parse_line(line, buf_reserve(room, line.len), heading, error)) return false;
    if (!is_valid_name(heading->name)) return value_refuse(error, NAME_ERROR);
    return str_is(heading->engine, "lua") ||
           value_refuse(error, "Engine '%.*s' not found", STR_ARG(heading->engine));
}

/* ---- Loading ---- */

static Str keep_copy(lua_State *lua, const Library *library, Str text) {
    stack_push(lua, text);
    keep(lua, library, -1);
    Str copy = stack_text(lua, -1);
    lua_pop(lua, 1);
    return copy;
}

static Library *create_library(Catalog *catalog, Str name, Str code) {
    lua_State *lua = engine_lua(engine);
    lua_newtable(lua);
    Library library = {.engine = engine, .belongings = luaL_ref(lua, LUA_REGISTRYINDEX)};
    library.name = keep_copy(lua, &library, name);
    library.code = keep_copy(lua, &library, code);
    return catalog_add_library(catalog, library);
}

static void copy_globals(lua_State *lua, int from, int to) {
    for (lua_pushnil(lua); lua_next(lua, from); lua_rawset(lua, to)) {
        lua_pushvalue(lua, -2);
        lua_insert(lua, -2);
    }
    lua_getmetatable(lua, from);
    lua_setmetatable(lua, to);
}

/* Pops the chunk. */
static bool run_chunk(Loading loading, Library *library, Buf *error) {
    lua_State *lua = engine_lua(engine);
    int chunk = lua_gettop(lua), usual_globals = chunk + 1, own_globals = chunk + 2;
    engine_try_shortcut(engine, &(size_t){0});
    lua_getfenv(lua, chunk);
    lua_newtable(lua);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, bare_metatable);
    lua_setmetatable(lua, own_globals);
    lua_pushvalue(lua, own_globals);
    lua_setfenv(lua, chunk);

    Run run = {.kind = RUN_FUNCTION,
               .engine = engine,
               .name = library->name,
               .timeout_ms = loading.is_reloaded ? RELOAD_TIMEOUT_MS : LOAD_TIMEOUT_MS,
               .timeout_error = "ERR FUNCTION LOAD timeout"};
    Buf cause = {0};
    lua_pushvalue(lua, chunk);
    current.catalog = loading.into;
    current.library = library;
    bool has_run = run_call(&run, 0, &cause);
    current.library = NULL;

    if (has_run) copy_globals(lua, usual_globals, own_globals);
    else value_refuse(error, "Error registering functions: %s", buf_cstr(&cause));
    buf_free(&cause);
    lua_settop(lua, chunk - 1);
    return has_run;
}

/* The other half is for the functions to run in, and for loading the libraries again. */
static bool check_memory(Buf *error) {
    size_t limit = engine_max_bytes() / 2;
    if (engine_used_bytes(engine) > limit) lua_gc(engine_lua(engine), LUA_GCCOLLECT, 0);
    return engine_used_bytes(engine) <= limit ||
           value_refuse(error, "Libraries would take more than half of lua-max-memory");
}

static bool build(Loading loading, Heading heading, Str code, Buf *error) {
    if (catalog_find_library(loading.into, heading.name) ||
        (loading.rivals && catalog_find_library(loading.rivals, heading.name)))
        return value_refuse(error, "Library '%.*s' already exists", STR_ARG(heading.name));
    if (!engine) start_engine();
    if (!engine_compile(engine, heading.body, "@user_function")) {
        value_refuse(error, "Error compiling function: %s", lua_tostring(engine_lua(engine), -1));
        lua_pop(engine_lua(engine), 1);
        return false;
    }
    Library *library = create_library(loading.into, heading.name, code);
    bool is_sound = run_chunk(loading, library, error) &&
                    (library->function_count || value_refuse(error, "No functions registered")) &&
                    catalog_check_library(loading.into, library, error) &&
                    (loading.is_reloaded || check_memory(error));
    if (!is_sound) catalog_delete(loading.into, library);
    return is_sound;
}

bool loader_load(Loading loading, Str code, Buf *error) {
    Buf room = {0};
    Heading heading = {0};
    bool loaded =
        parse_heading(code, &room, &heading, error) && build(loading, heading, code, error);
    buf_free(&room);
    return loaded;
}
