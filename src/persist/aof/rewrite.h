/* One rewrite of the log: a new base, and a new increment with all that has happened since. When to
 * rewrite is decided in aof.c. */
#pragma once

#include "base/core.h"

/* The caller owns it, and keeps it and its folder until `done` is called. */
typedef struct {
    const char *folder; /* absolute */
    bool is_live;       /* the journal is to go on in it; otherwise it is a base alone */
    /* Asks for a call of rewrite_advance. */
    void (*stir)(void);
    /* The new files are the log. */
    void (*installed)(void);
    /* `error` is 0, an errno, or ECANCELED. The next may begin from here on. */
    void (*done)(int error);
} Rewrite;

bool rewrite_is_running(void);
void rewrite_begin(const Rewrite *order);

/* Takes the next step, if it is due. Not for use inside a unit. */
void rewrite_advance(void);

/* Blocks until the manifest and the files that it names have stopped changing, if they are. */
void rewrite_settle(void);

/* Afterwards the running one, if there is one, leaves the manifest and the journal alone. `done`
 * follows in time. It blocks only as rewrite_settle does. */
void rewrite_cancel(void);

/* Blocks until the running one, if there is one, has called `done`. Not for use inside a unit. */
void rewrite_finish(void);

/* The most memory that the latest one's snapshot took. */
uint64_t rewrite_peak_bytes(void);

/* Deletes, in the background, what an earlier server's rewrite has left in the folder. */
void rewrite_tidy(const char *folder);
