/* The commands that run scripts and manage their cache. */
#include "script/eval.h"

#include "exec/help.h"
#include "script/cache.h"
#include "script/debugger/debugger.h"
#include "script/debugger/fork.h"
#include "script/run.h"

#define NO_SCRIPT_ERROR "NOSCRIPT No matching script. Please use EVAL."

static void run_script(Call *call, const Script *script, size_t key_count) {
    Run run = {.kind = RUN_SCRIPT,
               .engine = cache_engine(),
               .call = call,
               .name = {script->sha, SHA1_HEX_LEN},
               .flags = script->flags};
    if (!run_admit(&run)) return;
    engine_set_arguments(run.engine, script->has_shortcut, call->argv + 3, key_count,
                         call->argc - 3);
    lua_rawgeti(engine_lua(run.engine), LUA_REGISTRYINDEX, script->function);
    if (UNLIKELY(debugger_is_on(call->client))) debugger_run(&run, script->source);
    else run_and_reply(&run, 0);
}

static void run_source(Call *call) {
    size_t key_count;
    if (!run_parse_key_count(call, &key_count)) return;
    const Script *script = cache_add(call, call->argv[1], false);
    if (script) run_script(call, script, key_count);
}

/* EVAL script numkeys [key ...] [arg ...], and EVAL_RO */
static void eval(Call *call) {
    if (UNLIKELY(debugger_is_on(call->client))) debugger_host(call, run_source);
    else run_source(call);
}

/* EVALSHA sha1 numkeys [key ...] [arg ...], and EVALSHA_RO */
static void evalsha(Call *call) {
    if (UNLIKELY(debugger_is_on(call->client)) && call->argv[1].len == SHA1_HEX_LEN) {
        reply_error(call->reply, "ERR Please use EVAL instead of EVALSHA for debugging");
        return;
    }
    size_t key_count = 0;
    if (call->argv[1].len == SHA1_HEX_LEN && !run_parse_key_count(call, &key_count)) return;
    const Script *script = cache_find(call->argv[1]);
    if (script) run_script(call, script, key_count);
    else reply_error(call->reply, NO_SCRIPT_ERROR);
}

/* SCRIPT LOAD script */
static void load(Call *call) {
    const Script *script = cache_add(call, call->argv[2], true);
    if (script) reply_bulk(call->reply, (Str){script->sha, SHA1_HEX_LEN});
}

/* SCRIPT EXISTS sha1 ... */
static void exists(Call *call) {
    reply_array(call->reply, call->argc - 2);
    for (size_t i = 2; i < call->argc; i++)
        reply_integer(call->reply, cache_find(call->argv[i]) != NULL);
}

/* SCRIPT FLUSH [ASYNC | SYNC]. Either way, Lua's share is freed between loop passes. */
static void flush(Call *call) {
    if (call->argc > 3 ||
        (call->argc == 3 && !str_is(call->argv[2], "async") && !str_is(call->argv[2], "sync"))) {
        reply_error(call->reply, "ERR SCRIPT FLUSH only support SYNC|ASYNC option");
        return;
    }
    cache_flush();
    reply_ok(call->reply);
}

/* SCRIPT KILL */
static void kill_script(Call *call) { run_kill(call, RUN_SCRIPT); }

#define ON_ALL_NODES "request_policy:all_nodes response_policy:all_succeeded"

static const CommandRow rows[] = {
    {"eval", eval, -3, RUN_FLAGS | CMD_MAY_WRITE, ACL_SCRIPTING, "2.6.0", "script" RUN_SYNTAX,
     "Runs a Lua script, with no other command in between.", RUN_ANY_KEYS},
    {"evalsha", evalsha, -3, RUN_FLAGS | CMD_MAY_WRITE, ACL_SCRIPTING, "2.6.0", "sha1" RUN_SYNTAX,
     "Runs the cached script that has this digest.", RUN_ANY_KEYS},
    {"eval_ro", eval, -3, RUN_FLAGS | CMD_READONLY, ACL_SCRIPTING, "7.0.0", "script" RUN_SYNTAX,
     "Like EVAL, but the script cannot write.", RUN_READ_KEYS},
    {"evalsha_ro", evalsha, -3, RUN_FLAGS | CMD_READONLY, ACL_SCRIPTING, "7.0.0", "sha1" RUN_SYNTAX,
     "Like EVALSHA, but the script cannot write.", RUN_READ_KEYS},
    {"script", NULL, -2, 0, 0, "2.6.0", "", "Manages the scripts of EVAL.", NO_KEYS},
    {"script|load", load, 3, CMD_NOSCRIPT | CMD_STALE, ACL_SCRIPTING, "2.6.0", "script",
     "Caches a script without running it, and returns its digest.", NO_KEYS, .tips = ON_ALL_NODES},
    {"script|exists", exists, -3, CMD_NOSCRIPT, ACL_SCRIPTING, "2.6.0", "sha1 ...",
     "Tells for each digest whether its script is cached.", NO_KEYS,
     .tips = "request_policy:all_shards response_policy:agg_logical_and"},
    {"script|flush", flush, -2, CMD_NOSCRIPT, ACL_SCRIPTING, "2.6.0", "[ASYNC | SYNC]",
     "Empties the cache of scripts.", NO_KEYS, .tips = ON_ALL_NODES},
    {"script|kill", kill_script, 2, CMD_NOSCRIPT | CMD_ALLOW_BUSY, ACL_SCRIPTING, "2.6.0", "",
     "Ends the script that keeps the server busy, unless it has written.", NO_KEYS,
     .tips = "request_policy:all_shards response_policy:one_succeeded"},
    {"script|debug", debugger_choose_mode, 3, CMD_NOSCRIPT, ACL_SCRIPTING, "3.2.0",
     "<YES | SYNC | NO>",
     "Has the connection's next EVAL run in the debugger. Only SYNC keeps its changes.", NO_KEYS},
    {"script|help", help_command, 2, CMD_LOADING | CMD_STALE, ACL_SCRIPTING, "5.0.0", "",
     "Lists the subcommands of SCRIPT.", NO_KEYS},
};

void eval_register(void) {
    command_register("scripting", rows, COUNT_OF(rows));
    engine_register();
    run_register();
    cache_register();
    fork_register();
}
