/* The options that say how long a value lives: EX, PX, EXAT, PXAT, KEEPTTL and PERSIST.
 * They are read in two steps, since a syntax error anywhere comes before a bad time. */
#pragma once

#include "exec/call.h"

typedef enum {
    LIFETIME_UNSAID,
    LIFETIME_KEEPTTL,
    LIFETIME_PERSIST,
    LIFETIME_EX,
    LIFETIME_PX,
    LIFETIME_EXAT,
    LIFETIME_PXAT,
} LifetimeKind;

typedef struct {
    LifetimeKind kind;
    Str time;
} Lifetime;

/* The four options that take a time, as a row's syntax gives them. */
#define LIFETIME_SYNTAX                                                                            \
    "EX seconds:int | PX milliseconds:int | EXAT unix-time-seconds:time | "                        \
    "PXAT unix-time-milliseconds:time"

static inline bool lifetime_has_time(LifetimeKind kind) { return kind >= LIFETIME_EX; }

/* LIFETIME_UNSAID for any other word. */
LifetimeKind lifetime_kind_named(Str word);

/* Takes the option at argument `*at`, and leaves `*at` on its last word. `bare` is whichever of
 * KEEPTTL and PERSIST the command has. An option may repeat, but not follow a different one.
 * Returns false, with no reply, if there is nothing that it can take. */
bool lifetime_take(Lifetime *lifetime, const Call *call, size_t *at, LifetimeKind bare);

/* Gives an existing key that deadline, which may be past or none, and announces what came of it.
 * That is then the command's effect. */
void lifetime_apply(Call *call, Entry *entry, Deadline deadline);
/* The announcement alone, after the key has got its deadline in some other way. */
void lifetime_announce(const Entry *entry);

/* Both have replied with an error when they return false. */

/* The time must be positive. An option without one gives NO_DEADLINE. */
MUST_USE bool lifetime_deadline(Call *call, Lifetime lifetime, Deadline *deadline);
/* For EXPIRE and its like, whose time may be any integer. */
MUST_USE bool lifetime_signed_deadline(Call *call, Lifetime lifetime, Deadline *deadline);
