/* The choice that a start makes between the dump and the log. It touches no file. */
#pragma once

#include "base/core.h"

typedef enum {
    DUMP_FOREIGN, /* not one that the ledger names */
    DUMP_BEHIND,  /* the log has changed since */
    DUMP_LEVEL,   /* it holds all that the log holds */
    DUMP_AHEAD,   /* the same, and it was written after the log had stopped */
} DumpStanding;

typedef struct {
    bool log_is_wanted, has_log, has_dump;
    /* Whether a ledger speaks for this log. None does if Redis was the last to write both files. */
    bool has_ledger;

    /* Without a ledger. */
    bool log_was_written_later;

    /* With one. A missing dump is level with a log that is empty. */
    DumpStanding dump;
    bool log_was_switched;  /* by CONFIG SET, since the last start that had it on */
    bool log_is_superseded; /* some dump was ahead of it, if not this one */
} Findings;

typedef enum {
    START_EMPTY,
    START_FROM_DUMP,
    START_FROM_LOG,
    STOP_FOREIGN_DUMP,
    STOP_NEWER_LOG
} Choice;

Choice choice_make(Findings found);
