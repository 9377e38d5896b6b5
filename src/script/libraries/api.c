/* The `redis` table. */
#include <math.h>

#include "base/double.h"
#include "base/log.h"
#include "base/version.h"
#include "script/convert.h"
#include "script/internals.h"
#include "script/invoke.h"
#include "script/libraries/libraries.h"
#include "script/sha1.h"

enum { REPL_NONE = 0, REPL_AOF = 1, REPL_REPLICA = 2, REPL_ALL = REPL_AOF | REPL_REPLICA };
enum { FEW_ARGUMENTS = 32, KEPT_CAPTURE_BYTES = 256 * KIB };

static int give_error(lua_State *lua, const char *text) {
    convert_push_error(lua, str_from(text), false);
    return 1;
}

static int raise_error(lua_State *lua, const char *text) {
    give_error(lua, text);
    return lua_error(lua);
}

/* ---- Commands ---- */

typedef struct {
    size_t argc;
    Str *argv;
    uint64_t *hashes;
    char (*digits)[DOUBLE_MAX_LEN];
} Request;

/* Room for a request is on the C stack if it is short, and otherwise on Lua's. */
typedef struct {
    Str argv[FEW_ARGUMENTS];
    uint64_t hashes[FEW_ARGUMENTS];
    char digits[FEW_ARGUMENTS][DOUBLE_MAX_LEN];
} RequestRoom;

static Request make_room(lua_State *lua, RequestRoom *room) {
    size_t argc = (size_t)lua_gettop(lua);
    if (LIKELY(argc <= FEW_ARGUMENTS))
        return (Request){argc, room->argv, room->hashes, room->digits};
    Str *argv = lua_newuserdata(lua, argc * (sizeof *room / FEW_ARGUMENTS));
    uint64_t *hashes = (uint64_t *)(argv + argc);
    return (Request){argc, argv, hashes, (void *)(hashes + argc)};
}

/* With all its digits, which Lua's own conversion would not give. */
static Str format_number(char *digits, double number) {
    if (isnan(number)) return signbit(number) ? STR("-nan") : STR("nan");
    return (Str){digits, double_format(digits, number == 0 ? 0 : number)};
}

/* Returns the error, or NULL. */
ALWAYS_INLINE const char *read_request(lua_State *lua, const Request *request) {
    if (request->argc == 0)
        return "ERR Please specify at least one argument for this redis lib call";
    for (size_t i = 0; i < request->argc; i++) {
        int index = (int)i + 1, type = lua_type(lua, index);
        if (LIKELY(type == LUA_TSTRING)) request->argv[i] = stack_text(lua, index);
        else if (type == LUA_TNUMBER)
            request->argv[i] = format_number(request->digits[i], lua_tonumber(lua, index));
        else return "ERR Lua redis lib command arguments must be strings or integers";
        request->hashes[i] = 0;
    }
    return NULL;
}

static Capture capture;

void api_reset(void) {
    if (UNLIKELY(capture.values.capacity > KEPT_CAPTURE_BYTES)) buf_free(&capture.values);
}

/* Redis 6 and older sorted these replies for a script that they logged, so that it would repeat. */
static COLD void sort_as_when_logged(lua_State *lua, Str command) {
    static const char *const unordered[] = {"smembers", "sinter", "sunion", "sdiff",
                                            "hkeys",    "hvals",  "keys"};
    for (size_t i = 0; i < COUNT_OF(unordered); i++) {
        if (!str_is(command, unordered[i])) continue;
        lua_getglobal(lua, "table");
        lua_getfield(lua, -1, "sort");
        lua_pushvalue(lua, -3);
        lua_call(lua, 1, 0);
        lua_pop(lua, 1);
    }
}

/* In `return redis.call(...)` no script can see the reply, so it need not become a Lua value. */
static bool is_result(const Run *run, lua_State *lua) {
    return internals_is_last_call(lua) && lua == engine_lua(run->engine) && !run->resp3 &&
           !run->observer && capture.values.ptr[0] != CAPTURED_ERROR;
}

/* Pushes the reply, and returns whether it is an error. */
static bool push_reply(lua_State *lua) {
    RequestRoom room;
    Request request = make_room(lua, &room);
    const char *error = read_request(lua, &request);
    if (UNLIKELY(error)) return give_error(lua, error);

    Run *run = run_current();
    if (UNLIKELY(!run->call)) return give_error(lua, "ERR No command can be called from here");
    capture.values.len = 0;
    capture.max_bytes = engine_room(run->engine);
    Reply reply = {.resp3 = run->resp3, .capture = &capture};
    invoke_command(run, request.argv, request.argc, request.hashes, &reply);
    if (UNLIKELY(reply.output.broken)) luaL_error(lua, "not enough memory");

    Str values = {capture.values.ptr, capture.values.len};
    if (is_result(run, lua)) {
        run->result = values;
        lua_pushnil(lua);
        return false;
    }
    if (UNLIKELY(run->observer)) run->observer->on_command(request.argv, request.argc, values);
    convert_to_lua(lua, &values, run->resp3);
    if (UNLIKELY(run_is_replayed(run)) && capture.values.ptr[0] == CAPTURED_ARRAY)
        sort_as_when_logged(lua, request.argv[0]);
    return capture.values.ptr[0] == CAPTURED_ERROR;
}

static int call(lua_State *lua) { return push_reply(lua) ? lua_error(lua) : 1; }

static int pcall(lua_State *lua) {
    push_reply(lua);
    return 1;
}

static int acl_check_cmd(lua_State *lua) {
    RequestRoom room;
    Request request = make_room(lua, &room);
    const char *error = read_request(lua, &request);
    if (error) return raise_error(lua, error);
    Command *command = command_resolve(request.argv, request.argc);
    if (!command) return raise_error(lua, "ERR Invalid command passed to redis.acl_check_cmd()");
    if (!command_accepts(command, request.argc))
        return raise_error(lua, "ERR Wrong number of args for redis.acl_check_cmd()");
    lua_pushboolean(lua, invoke_is_permitted(run_current(), command, request.argv, request.argc));
    return 1;
}

/* ---- The run's settings ---- */

static int setresp(lua_State *lua) {
    if (lua_gettop(lua) != 1) return raise_error(lua, "ERR redis.setresp() requires one argument.");
    int64_t version = stack_truncate(lua_tonumber(lua, 1));
    if (version != 2 && version != 3) return raise_error(lua, "ERR RESP version must be 2 or 3.");
    run_current()->resp3 = version == 3;
    return 0;
}

static int set_repl(lua_State *lua) {
    if (lua_gettop(lua) != 1)
        return raise_error(lua, "ERR redis.set_repl() requires one argument.");
    int64_t targets = stack_truncate(lua_tonumber(lua, 1));
    if (targets & ~REPL_ALL)
        return raise_error(lua, "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, "
                                "REPL_ALL or REPL_NONE.");
    run_current()->withheld =
        (targets & REPL_AOF ? 0 : READERS_LOG) | (targets & REPL_REPLICA ? 0 : READERS_REPLICAS);
    return 0;
}

/* Scripts for Redis 3.2 to 6 ask for what is now the only way. */
static int replicate_commands(lua_State *lua) {
    lua_pushboolean(lua, true);
    return 1;
}

/* ---- The debugger. Without one these do nothing. ---- */

static int breakpoint(lua_State *lua) {
    const Observer *observer = run_current()->observer;
    if (observer) observer->on_breakpoint();
    lua_pushboolean(lua, observer != NULL);
    return 1;
}

static int debug(lua_State *lua) {
    const Observer *observer = run_current()->observer;
    if (observer) observer->on_debug(lua);
    return 0;
}

/* ---- Helpers ---- */

static bool has_one_string(lua_State *lua) {
    return lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING;
}

#define ARGUMENTS_ERROR "ERR wrong number or type of arguments"

static int status_reply(lua_State *lua) {
    if (!has_one_string(lua)) return give_error(lua, ARGUMENTS_ERROR);
    stack_wrap(lua, STR("ok"));
    return 1;
}

/* The first word is the error's code, and a lone word gets ERR. */
static int error_reply(lua_State *lua) {
    if (!has_one_string(lua)) return give_error(lua, ARGUMENTS_ERROR);
    const char *text = lua_tostring(lua, 1);
    if (*text == '-') text++;
    const char *space = strchr(text, ' '), *rest = space ? space + 1 : text;
    stack_push(lua, space ? (Str){text, (size_t)(rest - text)} : STR("ERR "));
    stack_push(lua, str_chomp(str_from(rest + strspn(rest, "\r\n"))));
    lua_concat(lua, 2);
    stack_wrap(lua, STR("err"));
    return 1;
}

static int sha1hex(lua_State *lua) {
    if (lua_gettop(lua) != 1) return raise_error(lua, "ERR wrong number of arguments");
    char digits[SHA1_HEX_LEN];
    sha1_hex(digits, stack_text(lua, 1));
    stack_push(lua, (Str){digits, sizeof digits});
    return 1;
}

static int write_log(lua_State *lua) {
    if (lua_gettop(lua) < 2)
        return raise_error(lua, "ERR redis.log() requires two arguments or more.");
    if (!lua_isnumber(lua, 1))
        return raise_error(lua, "ERR First argument must be a number (log level).");
    int64_t level = stack_truncate(lua_tonumber(lua, 1));
    if (level < LEVEL_DEBUG || level > LEVEL_WARNING)
        return raise_error(lua, "ERR Invalid log level.");
    luaL_Buffer line;
    int argc = lua_gettop(lua);
    luaL_buffinit(lua, &line);
    for (int i = 2; i <= argc; i++) {
        Str word = stack_text(lua, i);
        if (word.ptr && i > 2) luaL_addchar(&line, ' ');
        luaL_addlstring(&line, word.ptr, MIN(word.len, LOG_MAX_MESSAGE));
    }
    luaL_pushresult(&line);
    log_at((LogLevel)level, "%s", lua_tostring(lua, -1));
    return 0;
}

void api_open(lua_State *lua) {
    static const luaL_Reg functions[] = {
        {"call", call},
        {"pcall", pcall},
        {"acl_check_cmd", acl_check_cmd},
        {"setresp", setresp},
        {"set_repl", set_repl},
        {"replicate_commands", replicate_commands},
        {"status_reply", status_reply},
        {"error_reply", error_reply},
        {"sha1hex", sha1hex},
        {"log", write_log},
        {"breakpoint", breakpoint},
        {"debug", debug},
        {0},
    };
    static const struct {
        const char *name;
        int value;
    } numbers[] = {
        {"LOG_DEBUG", LEVEL_DEBUG},     {"LOG_VERBOSE", LEVEL_VERBOSE},
        {"LOG_NOTICE", LEVEL_NOTICE},   {"LOG_WARNING", LEVEL_WARNING},
        {"REPL_NONE", REPL_NONE},       {"REPL_AOF", REPL_AOF},
        {"REPL_REPLICA", REPL_REPLICA}, {"REPL_SLAVE", REPL_REPLICA},
        {"REPL_ALL", REPL_ALL},         {"REDIS_VERSION_NUM", REDIS_VERSION_NUMBER},
    };
    lua_newtable(lua);
    luaL_register(lua, NULL, functions);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        lua_pushinteger(lua, numbers[i].value);
        lua_setfield(lua, -2, numbers[i].name);
    }
    lua_pushliteral(lua, REDIS_VERSION);
    lua_setfield(lua, -2, "REDIS_VERSION");
}
