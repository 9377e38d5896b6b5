/* Applying a primary's stream: running its commands, and adding their bytes to the history. */
#pragma once

#include "exec/client.h"

typedef enum {
    APPLY_ON,       /* never a result */
    APPLY_STARVED,  /* the input holds no more whole commands or transactions */
    APPLY_YIELDED,  /* the time is up, or a hold of exec/replay.h has begun */
    APPLY_STALLED,  /* the next write waits for the terms of store/durable.h to change */
    APPLY_ENDED,    /* something that a command set off has called apply_end */
    APPLY_BROKEN,   /* the next bytes are no command */
    APPLY_DEFEATED, /* the next command cannot be applied */
} ApplyResult;

typedef struct {
    ApplyResult result;
    bool is_offset_asked; /* it has met REPLCONF GETACK */
    const char *cause;    /* of the last two results; it lasts until the next call */
} ApplyOutcome;

/* Declares the settings of what a replica does about errors. */
void apply_register(void);

/* Whether a replica stops following at this command, though the log would take it. */
bool apply_is_barred(const Command *command);

/* One stream is applied at a time. It arrives in the client's input. */
void apply_begin(Client *primary);
void apply_end(void);

/* Consumes what it applies, which is never a part of a transaction, short of a failure there. Stops
 * soon after the reading `end_ticks` of clock_ticks. */
ApplyOutcome apply_input(uint64_t end_ticks);
