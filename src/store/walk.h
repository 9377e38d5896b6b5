/* The point-in-time walk: every record of one instant is handed over exactly once, as it was then,
 * whatever happens meanwhile. That includes keys that were past their deadline but not yet deleted.
 * One walk runs at a time, and it must be taken to its end even if its records are not wanted. */
#pragma once

#include "store/record.h"

/* A database as it was at the instant. */
typedef struct {
    int number;
    size_t keys, timed_keys;
    bool is_known; /* the walker's to set */
} WalkedDb;

/* A record lasts only for the call; store/hold.h keeps its value for longer. Neither function may
 * change keys. */
typedef struct {
    /* A step has reached the record. Returns false to end the step here. */
    bool (*visit)(const Record *record, WalkedDb *db);
    /* The record is about to change, and no step has reached it. */
    void (*rescue)(const Record *record, WalkedDb *db);
} Walker;

/* Takes this instant. No command may be halfway through its changes. */
void walk_begin(const Walker *walker);
/* Visits up to a few thousand records. Returns false once none is left. */
bool walk_step(void);
/* Call when no record is left, and every hold has ended. */
void walk_end(void);

/* How many records the instant had, and how many of them have been handed over. */
size_t walk_total(void);
size_t walk_handed_over(void);

/* The memory that is in use only because of the walk, or somewhat more. */
size_t walk_memory(void);
