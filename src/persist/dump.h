/* The dump file: when it is saved, and what follows when saving it fails. */
#pragma once

#include "base/chain.h"
#include "persist/dump_settings.h"

/* Declares the settings and statistics, and those of the encoder. */
void dump_register(void);
/* Call once the data is loaded, which then counts as saved. From here on the rules apply. */
void dump_start(void);
/* Cancels a running save and waits for it to end. None starts by itself afterwards. */
void dump_stop(void);

/* For INFO: what the latest load of an RDB file found. */
void dump_note_load(uint64_t keys_loaded, uint64_t keys_expired);

/* The dump and the data have been replaced together, so nothing is unsaved. */
void dump_note_replaced(void);

/* ---- Saving ---- */

/* Saves the data of this instant, and blocks until that is done. A running snapshot of any kind is
 * cancelled first. Returns whether it succeeded, and has logged why not. */
MUST_USE bool dump_save_blocking(void);

bool dump_is_saving(void);
/* The same, unless the save was begun only for those who wait for it. */
bool dump_is_saving_in_background(void);
/* No snapshot may be running. */
void dump_save_in_background(void);
/* Has a save begin as soon as no snapshot runs and no command is under way. */
void dump_schedule(void);

typedef enum { CANCELLED_NOTHING, CANCELLED_RUNNING, CANCELLED_SCHEDULED } DumpCancelled;
DumpCancelled dump_cancel(void);

typedef struct DumpWaiter {
    void (*done)(struct DumpWaiter *waiter, bool saved);

    /* Private. */
    Chain *chain;
    Link link;
} DumpWaiter;

/* Calls `done`, never from here, at the end of a save whose instant is no earlier than this one. */
void dump_wait(DumpWaiter *waiter);
void dump_cancel_wait(DumpWaiter *waiter);

/* Every database has been emptied. If there are rules, the dump is saved as soon as may be, so that
 * no restart brings the data back. Returns whether the reply should wait for that. */
bool dump_note_flush(void);

/* The Unix time of the last successful save, or of the start. */
int64_t dump_last_save_s(void);
