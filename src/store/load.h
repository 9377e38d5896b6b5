/* Putting whole values into the store: the many keys of a file, or one that is restored. */
#pragma once

#include "store/entry.h"

enum { USAGE_UNKNOWN = -1 };

/* A key as a file describes it. */
typedef struct {
    ValueType type;
    Value value; /* a string's bytes are `packed`; the store takes over a large form */
    Deadline deadline;
    int64_t idle_s, frequency; /* eviction's policy chooses one */
} Loaded;

#define LOADED_BLANK                                                                               \
    ((Loaded){.deadline = NO_DEADLINE, .idle_s = USAGE_UNKNOWN, .frequency = USAGE_UNKNOWN})

/* Creates the key or replaces it, and leaves the announcing to the caller. */
void load_entry(Entry *entry, const Loaded *loaded);

enum { LOAD_QUEUE = 32 };

/* New keys wait here for a moment, while their buckets are loaded. Begins as zero. */
typedef struct {
    struct {
        Db *db;
        uint64_t hash, origin;
        Record *record;
    } queue[LOAD_QUEUE];
    size_t added, stored;
    unsigned last_slot;
    bool replaces; /* a key whose name is taken */
    bool is_aside; /* the databases are those of store/aside.h */
    /* Optional: hears of a key that is dropped because its name is taken. */
    void (*refuse)(Str name, uint64_t origin, void *context);
    void *context;
} Load;

/* These make room for about so many keys, if there are none yet. The first is for a server on its
 * own and the second for a cluster's node: each returns whether it applies. `go_on` is asked
 * between the steps of a large table. */
bool load_expect(Db *db, size_t count, bool (*go_on)(void *context), void *context);
bool load_expect_in_slot(Db *db, uint64_t slot, size_t count);
/* The key is kept whatever its deadline. `origin` is any number, for `refuse`. */
void load_key(Load *load, Db *db, Str name, const Loaded *loaded, uint64_t origin);
/* Stores the keys that are waiting. */
void load_drain(Load *load);
/* Does that, and gives back the room that was not needed. */
void load_finish(Load *load);
