/* The file in which a node keeps its state: nodes.conf. */
#pragma once

#include "base/buf.h"
#include "base/chain.h"
#include "cluster/agent/agent.h"

/* Locks the file, and appends its text, if it exists. Logs the cause of a failure. */
MUST_USE bool nodes_file_open(const char *name, Buf *text);
/* `settle` is called whenever the agent has been told of a save. */
void nodes_file_start(Agent *agent, void (*settle)(void));
/* Saves what is unsaved, and gives up the lock. */
void nodes_file_close(void);

/* Notes that there is something to save. The agent may call this and the next. */
void nodes_file_spoil(void);
/* Makes all that has been noted due. */
void nodes_file_hasten(void);
/* Begins a save that is due on a helper thread, unless it must wait for the last. */
void nodes_file_save(void);

/* Blocks until all is saved. Returns 0, or the errno of the last save. */
int nodes_file_save_now(void);

typedef struct SaveWaiter {
    void (*done)(struct SaveWaiter *waiter, int error); /* 0, or an errno */
    uint64_t version;
    Link link;
} SaveWaiter;

/* Returns false if all is saved. Otherwise `done` follows once the present state is, or cannot be.
 */
bool nodes_file_wait(SaveWaiter *waiter);
void nodes_file_cancel_wait(SaveWaiter *waiter);
