/* Running one client's command: the checks that come before every handler, and the accounting. */
#pragma once

#include "exec/call.h"

#define DISPATCH_OOM_ERROR "OOM command not allowed when used memory > 'maxmemory'."

/* `call->command` is NULL for an unknown one. Returns false, having done nothing that the client
 * can see, if the command must be tried again later. */
MUST_USE bool dispatch(Call *call);

/* Both skip the checks: for a command of a transaction, and for one that was counted before, since
 * it has waited or comes from the log. */
void dispatch_nested(Call *call);
void dispatch_again(Call *call);

/* The states of the whole server in which dispatch refuses some commands. */
typedef enum {
    CONDITION_LOADING = 1 << 0,
    CONDITION_BUSY = 1 << 1,   /* see dispatch_set_busy */
    CONDITION_PAUSED = 1 << 2, /* these are not refused, but wait: see exec/pause.h */
} Condition;

void dispatch_set_condition(Condition condition, bool holds);

/* Until `refusal` is NULL again, a command is halfway: all but those with CMD_ALLOW_BUSY get that
 * error, and sequels wait. */
void dispatch_set_busy(const char *refusal);
/* That error, or NULL. */
const char *dispatch_busy_refusal(void);
/* Lets `serve` dispatch other clients' commands from within the running one. */
void dispatch_aside(void (*serve)(void));

/* A script may or may not write, so it waits for pauses, eviction and the log as a write does,
 * but is refused nothing. Returns false if its handler must return without an answer, to be run
 * again. */
MUST_USE bool dispatch_prepare_script(Call *call);
/* Whether that found the data over maxmemory, with nothing to evict. */
bool dispatch_script_lacks_room(void);

/* The client whose command is running, or NULL. */
Client *dispatch_current_client(void);

/* Work that must wait until the running command, or the whole of its transaction, is over. */
typedef struct Sequel {
    void (*run)(void);
    Link link;
} Sequel;

/* Outside a command, it runs before the loop sleeps. Asking twice runs it once. */
void dispatch_add_sequel(Sequel *sequel);
/* Call after each command whose time is read: see exec/timing.h. Returns whether there were any. */
bool dispatch_run_sequels(void);

void dispatch_register(void);
