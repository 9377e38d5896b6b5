/* Telling what a crash has torn from what has been damaged since. */
#pragma once

#include "persist/aof/entry.h"
#include "persist/aof/window.h"

typedef enum {
    TEAR_NONE,      /* no crash explains it */
    TEAR_CUT_SHORT, /* the file ends inside the entry */
    TEAR_ZEROS,     /* blocks that never reached the disk read as zeros */
} AofTear;

/* For the entry at `offset`, which is faulty or which the file ends inside. `follows_batch` is
 * whether the last commands before it were a batch. */
AofTear aof_tear_diagnose(AofWindow *file, uint64_t offset, const AofEntry *entry,
                          bool follows_batch);

/* Redis cuts a torn batch after its last whole command, keeps those before, and appends there. */
typedef struct {
    uint64_t remains, sequel; /* where the batch's commands begin, and where Redis's do */
} AofSeam;

/* Whether that has happened to a batch at `offset`. */
bool aof_tear_find_seam(AofWindow *file, uint64_t offset, AofSeam *seam);

/* Whether the file has nothing but zeros, if anything. */
bool aof_tear_is_blank(AofWindow *file);
