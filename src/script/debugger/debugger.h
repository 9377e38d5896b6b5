/* The debugger that `redis-cli --ldb` talks to. After SCRIPT DEBUG, a client's next EVAL is a
 * session, and its connection is closed at the end of that. */
#pragma once

#include "exec/client.h"
#include "script/run.h"

static inline bool debugger_is_on(const Client *client) {
    return client->mode & (MODE_DEBUG_FORKED | MODE_DEBUG_SYNC);
}

/* The handler of SCRIPT DEBUG. */
void debugger_choose_mode(Call *call);

/* Runs the handler of EVAL, which in the place of run_and_reply must call debugger_run. */
void debugger_host(Call *call, void (*handler)(Call *call));
void debugger_run(Run *run, Str source);
