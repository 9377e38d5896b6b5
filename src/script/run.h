/* One run of a script or function, from its admission to its reply. Only one is under way at a
 * time. A slow one has other clients answered -BUSY, and can be stopped by them. */
#pragma once

#include "exec/call.h"
#include "script/engine.h"
#include "script/flags.h"

typedef enum { RUN_SCRIPT, RUN_FUNCTION } RunKind;

/* What a debugger hears of. */
typedef struct {
    void (*on_line)(lua_State *lua, lua_Debug *frame); /* before each; may raise an error */
    void (*on_command)(const Str *argv, size_t argc, Str captured_reply);
    void (*on_breakpoint)(void);
    void (*on_debug)(lua_State *lua); /* with the arguments of redis.debug */
    void (*on_end)(void);             /* before the reply */
} Observer;

typedef struct {
    RunKind kind;
    Engine *engine;
    Call *call;     /* EVAL or the like. Only run_call does without one. */
    Str name;       /* for errors and the log */
    unsigned flags; /* ScriptFlag */
    /* If set, it is stopped after this long with `timeout_error`, and never makes the server busy.
     */
    int64_t timeout_ms;
    const char *timeout_error;
    bool is_untimed;          /* it neither makes the server busy nor is stopped */
    const Observer *observer; /* optional */

    /* The rest begins as zero. */
    bool resp3;       /* the script's choice for the replies that it gets */
    Readers withheld; /* those that go without its commands' effects for now */
    Str result;       /* if set, captured values that stand for what the script returns */
    bool has_written, is_busy, is_abandoned;
    const char *stop_error; /* it has been stopped, and this is why */
    int64_t started_us;
    unsigned slot; /* in a cluster: the one that it has used or declared, or SLOT_ANY */
} Run;

/* What the rows of EVAL, FCALL and their like have in common. */
enum {
    RUN_FLAGS =
        CMD_NOSCRIPT | CMD_STALE | CMD_SKIP_MONITOR | CMD_NO_MANDATORY_KEYS | CMD_RUNS_SCRIPT,
};

#define RUN_SYNTAX " numkeys:int [key ...] [arg ...]"
#define RUN_ANY_KEYS KEYS(KEY_COUNTED(2, 1, KEY_RW | KEY_ACCESS | KEY_UPDATE))
#define RUN_READ_KEYS KEYS(KEY_COUNTED(2, 1, KEY_RO | KEY_ACCESS))

/* Declares busy-reply-threshold. */
void run_register(void);
int64_t run_busy_threshold_ms(void);

/* Checks numkeys, which is the third argument of EVAL and its like. A failure has been answered. */
MUST_USE bool run_parse_key_count(Call *call, size_t *count);

/* Whether it may begin. If not, the handler returns: the call is answered, or will be run again. */
MUST_USE bool run_admit(Run *run);

/* Calls the function that lies under `argc` arguments, and replies with its result or error. */
void run_and_reply(Run *run, int argc);
/* The same with no reply. A failure writes the error's text, beginning with its code. */
MUST_USE bool run_call(Run *run, int argc, Buf *error);

/* The run that is under way, or NULL. */
Run *run_current(void);
bool run_is_stopped(void);
/* Whether its call comes from the log. */
bool run_is_replayed(const Run *run);

/* For a run that waits instead of computing: lets it make the server busy, and answer others. */
void run_attend(void);

/* Ends the run at its next instruction, whatever catches the error. The text is not copied. */
void run_stop(const char *error);
/* The handler of SCRIPT KILL or FUNCTION KILL, whichever is for `kind`. */
void run_kill(Call *call, RunKind kind);

/* The server is to exit: stops a busy run if it has not written. One that has is stopped only if
 * `drops_writes`. The result says whether that has left the data half changed, and unfit to save.
 */
bool run_make_way_for_exit(bool drops_writes);
