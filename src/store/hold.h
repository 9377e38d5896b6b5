/* Keeping a large value for a walker that saves it in pieces. The value may be changed, renamed,
 * overwritten or deleted meanwhile, and nobody waits.
 *
 * A set, hash or sorted set is not freed before the hold ends, so that its Dict can be saved. A
 * list or stream needs no keeping, since its saver has a copy. A string is kept as it was, by
 * copying each piece aside before its first change. */
#pragma once

#include "base/buf.h"
#include "store/record.h"

/* The caller owns it, and it must not move. */
typedef struct Hold {
    /* Optional: the value is about to change. */
    void (*before_change)(struct Hold *hold);

    /* Private. */
    ValueType type;
    void *block; /* the large form or the string's bytes; NULL if they are gone */
    bool is_orphan;
    size_t size;       /* at the instant: a string's length, or a large form's memory */
    size_t heap_bytes; /* that only this hold needs */
    size_t read;
    char **aside; /* a copy or NULL for each piece; NULL until there is one */
} Hold;

/* Whether the value lies outside its record, as it must for a hold, and is no module's. */
bool hold_is_possible(const Record *record);

/* For a record that the walk is handing over. */
void hold_begin(Hold *hold, const Record *record);
/* Appends the next part of a string, or with NULL skips it. Returns false after the last. */
bool hold_read(Hold *hold, Buf *out);
/* A string must have been read to its end. */
void hold_end(Hold *hold);
