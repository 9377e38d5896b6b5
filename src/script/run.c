/* The course of a run. */
#include "script/run.h"

#include <inttypes.h>

#include "base/log.h"
#include "config/config.h"
#include "exec/checks.h"
#include "exec/dispatch.h"
#include "exec/observe/monitor.h"
#include "exec/routing.h"
#include "exec/traffic.h"
#include "script/convert.h"
#include "script/libraries/libraries.h"
#include "script/watchdog.h"
#include "store/durable.h"

#define BUSY_ERROR(kill)                                                                           \
    "BUSY Redis is busy running a script. You can only call " kill " or SHUTDOWN NOSAVE."
#define KILLED_ERROR "ERR Script killed by user with SCRIPT KILL..."

static int64_t busy_threshold_ms;
static Run *current;

void run_register(void) {
    static const Setting rows[] = {
        {"busy-reply-threshold", .alias = "lua-time-limit", .type = SETTING_INTEGER,
         .value = &busy_threshold_ms, .initial = "5000", .max = INT64_MAX,
         .summary = "Milliseconds after which a running script has other clients answered -BUSY, "
                    "and can be killed. 0 is never."},
    };
    config_register(rows, COUNT_OF(rows));
}

int64_t run_busy_threshold_ms(void) { return busy_threshold_ms; }

Run *run_current(void) { return current; }

bool run_is_replayed(const Run *run) { return run->call->client->mode & MODE_REPLAY; }

/* ---- Admission ---- */

bool run_parse_key_count(Call *call, size_t *count) {
    int64_t number;
    if (!call_parse_integer(call, call->argv[2], &number)) return false;
    if (number < 0) return call_refuse(call, "ERR Number of keys can't be negative");
    *count = (size_t)number;
    return *count <= call->argc - 3 ||
           call_refuse(call, "ERR Number of keys can't be greater than number of args");
}

static bool admit_declared_writer(Run *run) {
    Call *call = run->call;
    if (!(run->flags & SCRIPT_ALLOW_OOM) && checks_script_lacks_room())
        return call_refuse(call, CHECKS_OOM_ERROR);
    if (durable_refusal()) return call_refuse(call, durable_refusal());
    return !(call->command->row.flags & CMD_READONLY) ||
           call_refuse(call, "ERR Can not execute a script with write flag using *_ro command.");
}

static bool admit_on_replica(const Run *run) {
    bool may_not_write = run->flags & (SCRIPT_NO_WRITES | SCRIPT_UNDECLARED);
    if (checks_conditions() & CONDITION_READ_ONLY && !may_not_write)
        return call_refuse(run->call, CHECKS_READ_ONLY_ERROR);
    return !(checks_conditions() & CONDITION_STALE) || run->flags & SCRIPT_ALLOW_STALE ||
           call_refuse(run->call, CHECKS_STALE_ERROR);
}

/* Its keys have been routed as if it only read, since only now is it known to be a writer. */
static bool admit_in_cluster(Run *run) {
    run->slot = run->call->client->slot;
    if (run->flags & SCRIPT_NO_CLUSTER && !run_is_replayed(run))
        return call_refuse(run->call,
                           "ERR Can not run script on cluster, 'no-cluster' flag is set.");
    return run->flags & (SCRIPT_UNDECLARED | SCRIPT_NO_WRITES) ||
           routing_check_again(run->call, true);
}

bool run_admit(Run *run) {
    if (checks_conditions() & CONDITION_CLUSTER && !admit_in_cluster(run)) return false;
    if (!run_is_replayed(run) && !admit_on_replica(run)) return false;
    bool is_undeclared = run->flags & SCRIPT_UNDECLARED;
    if (is_undeclared && run->call->command->row.flags & CMD_READONLY)
        run->flags |= SCRIPT_NO_WRITES;
    if (run->flags & SCRIPT_NO_WRITES || run_is_replayed(run)) return true;
    return checks_prepare_script(run->call) && (is_undeclared || admit_declared_writer(run));
}

/* ---- Taking too long ---- */

bool run_is_stopped(void) { return current && current->stop_error; }

void run_stop(const char *error) {
    current->stop_error = error;
    watchdog_insist();
}

void run_kill(Call *call, RunKind kind) {
    if (!current) {
        reply_error(call->reply, "NOTBUSY No scripts in execution right now.");
    } else if (current->has_written) {
        reply_error(call->reply,
                    "UNKILLABLE Sorry the script already executed write commands against the "
                    "dataset. You can either wait the script termination or kill the server in a "
                    "hard way using the SHUTDOWN NOSAVE command.");
    } else if (current->kind != kind) {
        reply_error(call->reply, "%s", checks_busy_refusal());
    } else {
        log_notice("The script %.*s is killed", STR_ARG(current->name));
        run_stop(KILLED_ERROR);
        reply_ok(call->reply);
    }
}

bool run_make_way_for_exit(bool drops_writes) {
    if (!current || (current->has_written && !drops_writes)) return false;
    run_stop("ERR Script killed because the server is shutting down");
    return current->is_abandoned = current->has_written;
}

/* A module's script runs for a stand-in, but perhaps within the command of a real client. */
static Client *runner_of(const Run *run) {
    return dispatch_current_client() ? dispatch_current_client() : run->call->client;
}

static void become_busy(Run *run, int64_t elapsed_ms) {
    bool is_script = run->kind == RUN_SCRIPT;
    log_warning("The script %.*s is still running after %" PRId64 " ms. %s KILL ends it, unless it "
                "has written",
                STR_ARG(run->name), elapsed_ms, is_script ? "SCRIPT" : "FUNCTION");
    run->is_busy = true;
    traffic_begin_interlude(runner_of(run),
                            is_script ? BUSY_ERROR("SCRIPT KILL") : BUSY_ERROR("FUNCTION KILL"));
}

/* After an exit has cut it short, no command may see its writes, or be answered as if it ran. */
static COLD void end_busy(const Run *run) {
    const char *refusal = checks_busy_refusal();
    traffic_end_interlude(runner_of(run));
    if (!run->is_abandoned) return;
    checks_set_busy(refusal);
    client_close(runner_of(run));
}

/* Time counts from the first tick, so that a quick script never reads the clock. */
static void review_time(Run *run) {
    int64_t now_us = clock_monotonic_us();
    if (!run->started_us) run->started_us = now_us;
    int64_t elapsed_ms = (now_us - run->started_us) / 1000;
    if (run->timeout_ms) {
        if (elapsed_ms >= run->timeout_ms) run_stop(run->timeout_error);
        return;
    }
    if (!run->is_busy && busy_threshold_ms && elapsed_ms >= busy_threshold_ms && run->call &&
        !run_is_replayed(run) && !checks_busy_refusal())
        become_busy(run, elapsed_ms);
    if (run->is_busy) traffic_interlude_pass();
}

void run_attend(void) {
    if (!current->stop_error && !current->is_untimed) review_time(current);
}

static void on_tick(lua_State *lua) {
    engine_pace(current->engine);
    run_attend();
    if (!current->stop_error) return;
    lua_pushnil(lua);
    lua_error(lua);
}

/* ---- Running ---- */

static Outcome execute(Run *run, int argc) {
    DEBUG_ASSERT(!current);
    current = run;
    watchdog_begin(engine_lua(run->engine),
                   (Watcher){on_tick, run->observer ? run->observer->on_line : NULL});
    Outcome outcome = engine_call(run->engine, argc);
    watchdog_end();
    current = NULL;
    if (UNLIKELY(run->is_busy)) end_busy(run);
    return run->stop_error ? OUTCOME_RAISED : outcome;
}

static void write_raised(lua_State *lua, int index, Buf *text) {
    int type = lua_type(lua, index);
    if (type == LUA_TTABLE) {
        stack_push_field(lua, index, STR("err"));
        buf_printf(text, "%s", lua_isstring(lua, -1) ? lua_tostring(lua, -1) : "ERR unknown error");
        lua_pop(lua, 1);
    } else if (lua_isstring(lua, index)) {
        buf_printf(text, "ERR %s", lua_tostring(lua, index));
    } else if (type == LUA_TNIL || type == LUA_TBOOLEAN) {
        const char *truth = lua_toboolean(lua, index) ? "true" : "false";
        buf_printf(text, "ERR %s", type == LUA_TNIL ? "nil" : truth);
    } else {
        buf_printf(text, "ERR %s: %p", lua_typename(lua, type), lua_topointer(lua, index));
    }
}

/* The error is at the top. Returns whether it is in the statistics already. */
static bool describe_error(const Run *run, Buf *text) {
    lua_State *lua = engine_lua(run->engine);
    int index = lua_gettop(lua);
    bool is_counted = !run->stop_error && lua_istable(lua, index) && convert_is_counted(lua, index);
    if (run->stop_error) buf_printf(text, "%s", run->stop_error);
    else write_raised(lua, index, text);
    return is_counted;
}

bool run_call(Run *run, int argc, Buf *error) {
    bool returned = execute(run, argc) == OUTCOME_RETURNED;
    if (!returned) describe_error(run, error);
    lua_pop(engine_lua(run->engine), 1);
    return returned;
}

static COLD void reply_failure(const Run *run, Outcome outcome) {
    Buf text = {0};
    bool is_counted = describe_error(run, &text);
    Str place = engine_error_place(run->engine);
    buf_printf(&text, " script: %.*s", STR_ARG(run->name));
    if (outcome == OUTCOME_RAISED && place.len) buf_printf(&text, ", on %.*s", STR_ARG(place));
    buf_append_char(&text, '.');
    if (is_counted) {
        reply_error_again(run->call->reply, buf_str(&text));
        if (run->call->inner_errors > 0) run->call->inner_errors--; /* so this call has failed */
    } else {
        reply_error(run->call->reply, "%s", buf_cstr(&text));
    }
    buf_free(&text);
}

static COLD void abandon_reply(const Run *run) {
    log_warning("Closed a client: the result of the script %.*s is over twice lua-max-memory",
                STR_ARG(run->name));
    client_close(run->call->client);
}

static void reply_outcome(const Run *run, Outcome outcome) {
    Reply *reply = run->call->reply;
    if (UNLIKELY(outcome != OUTCOME_RETURNED)) reply_failure(run, outcome);
    else if (run->result.ptr) convert_through(run->result, reply);
    else if (UNLIKELY(!convert_to_reply(engine_lua(run->engine), reply, run->resp3)))
        abandon_reply(run);
}

void run_and_reply(Run *run, int argc) {
    Call *call = run->call;
    Db *db = call->client->db;
    monitor_show_script(call);
    call_own_effects(call); /* which are those of its commands */
    /* Only Redis 6 and older log scripts, and they give each the same random numbers. */
    if (UNLIKELY(run_is_replayed(run))) chance_seed(0);
    Outcome outcome = execute(run, argc);
    call->client->db = db;
    if (UNLIKELY(run->observer)) run->observer->on_end();
    /* The log's may have failed the first time too. */
    if (LIKELY((call->client->mode & (MODE_REPLAY | MODE_MODULE)) != MODE_REPLAY))
        reply_outcome(run, outcome);
    lua_pop(engine_lua(run->engine), 1);
    api_reset();
}
