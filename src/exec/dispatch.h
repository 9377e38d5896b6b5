/* Running one client's command: its checks (exec/checks.h), its handler and what follows. */
#pragma once

#include "exec/call.h"

/* `call->command` is NULL for an unknown one. Returns false, having done nothing that the client
 * can see, if the command must be tried again later. */
MUST_USE bool dispatch(Call *call);

/* Both skip the checks: for a command of a transaction, and for one that was counted before, since
 * it has waited or comes from the log. */
void dispatch_nested(Call *call);
void dispatch_again(Call *call);
/* The same for a primary's command, and for one of those whose handler is not to run. */
void dispatch_unchecked(Call *call);
void dispatch_count(Call *call);

/* Until it is NULL again, every command that is to run, by whichever route, is given to `wrap`,
 * which must pass it to `run`. */
typedef void DispatchWrapper(Call *call, void (*run)(Call *call));
void dispatch_set_wrapper(DispatchWrapper *wrap);

/* Lets `serve` dispatch other clients' commands from within the running one. */
void dispatch_aside(void (*serve)(void));

/* The client whose command is running, or NULL. */
Client *dispatch_current_client(void);

/* Work that must wait until the running command, or the whole of its transaction, is over. */
typedef struct Sequel {
    void (*run)(void);
    Link link;
} Sequel;

/* Outside a command, it runs before the loop sleeps. Asking twice runs it once. */
void dispatch_add_sequel(Sequel *sequel);
/* Call after each command whose time is read: see exec/observe/timing.h. Returns whether there were
 * any. */
bool dispatch_run_sequels(void);
bool dispatch_has_sequels(void);

void dispatch_register(void);
