/* The effect stream: every change to the data, written once, as RESP commands that have the same
 * result whenever they are replayed. The append-only file and the replicas read it.
 *
 * A command's effect is the command itself, unless it says otherwise (exec/call.h). The store adds
 * those of expiry and eviction. SELECT, and MULTI and EXEC around a unit, are added here. */
#pragma once

#include "base/chain.h"
#include "store/db.h"

/* ---- Writing ---- */

/* Whether anyone reads the stream. If not, the functions below do nothing. */
bool effects_are_wanted(void);
/* Meanwhile none are wanted: for changes that come from the log itself. */
void effects_suspend(bool suspended);

/* A set of readers, from which a script or a module may keep its effects. */
typedef enum { READERS_NONE, READERS_LOG, READERS_REPLICAS, READERS_ALL } Readers;

/* From now on exactly those readers go without. Returns the former set, which the caller puts back.
 * Expiry lifts it for its own effects, since later ones may depend on them. An effect that is kept
 * from only some must be in a unit. */
Readers effects_withhold(Readers readers);
Readers effects_withheld(void);
static inline Readers effects_withhold_also(Readers readers) {
    return effects_withhold(effects_withheld() | readers);
}

/* `db` is NULL for an effect that concerns no one database. */
void effects_add(const Db *db, const Str *argv, size_t argc);
#define EFFECT(db, ...) effects_add(db, (Str[]){__VA_ARGS__}, COUNT_OF(((Str[]){__VA_ARGS__})))

/* The same in pieces: exactly `argc` words must follow, with no lookup of a key in between. */
void effects_begin(const Db *db, size_t argc);
void effects_word(Str word);
void effects_integer(int64_t value);

/* The effects between these two are replayed together or not at all. Units do not nest. */
void effects_open_unit(void);
void effects_close_unit(void);
bool effects_in_unit(void);
/* Of the open unit, if there is one. */
size_t effects_unit_bytes(void);
/* Drops what the open unit has so far, if one is open, and all later effects. For an exit. */
void effects_abandon(void);

/* How many bytes the stream has had, short of an open unit. It never falls. */
uint64_t effects_offset(void);

/* The database that the stream has selected, or NULL if the next effect will name its own. */
const Db *effects_selected_db(void);

/* ---- Reading ---- */

/* `bytes` are whole units, end at effects_offset, and last only for the call. A unit of which
 * something is withheld comes by itself, as it closes, and need not be as long as the offsets say.
 */
typedef struct EffectReader {
    Readers kind;
    void (*take)(struct EffectReader *reader, Str bytes);
    void (*expect_gap)(void); /* optional: such a unit is next, and begins at effects_offset */
    Link link;
} EffectReader;

/* Hands the readers what has been written since the last time, short of an open unit. The request
 * path does so before the loop sleeps, and whenever effects_unpublished_bytes has grown large. */
void effects_publish(void);
size_t effects_unpublished_bytes(void);

/* Publishes, and makes the next effect name its database, so that a new file can begin here.
 * Subscribing and unsubscribing do that too. The running unit must have no effects yet. */
void effects_cut(void);
void effects_subscribe(EffectReader *reader);
void effects_unsubscribe(EffectReader *reader);
