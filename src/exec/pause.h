/* Pausing clients. While writes are paused the data does not change at all: nothing expires or is
 * evicted, and commands that could change it, or that a replica would hear of, wait. */
#pragma once

#include "exec/client.h"

typedef enum { PAUSE_NONE, PAUSE_WRITES, PAUSE_ALL } PauseScope;

/* One cause for pausing. Several may hold at once, and the widest counts. */
typedef struct {
    const char *reason; /* for INFO */

    /* Private. */
    PauseScope scope;
    int64_t end_ms;
    Link link;
} Pause;

/* Declares CLIENT PAUSE and UNPAUSE and the statistics, and registers the cron job. */
void pause_register(void);

/* Both take effect once the running command, or its transaction, is over. Beginning a pause that
 * holds already can widen and lengthen it, and never the opposite. */
void pause_begin(Pause *pause, PauseScope scope, int64_t duration_ms);
void pause_end(Pause *pause);

/* Whether a command with these flags must wait. */
bool pause_holds(unsigned command_flags);

/* The same, but if so, the client is halted until the pause ends or narrows. */
MUST_USE bool pause_detains(Client *client, unsigned command_flags);
