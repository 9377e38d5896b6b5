/* The numbered databases, and reading keys from them. Changes go through store/entry.h.
 *
 * A key past its deadline is never returned. A record stays where it is until its own key is
 * written or the running command ends. */
#pragma once

#include "base/hash.h"
#include "store/record.h"

typedef struct Db Db;

typedef struct {
    Str name;
    uint64_t hash;
} Key;

static inline Key key_named(Str name) { return (Key){name, hash_bytes(name)}; }

int db_count(void);
Db *db_at(int index);
int db_index(const Db *db);
size_t db_size(const Db *db);

/* Both return NULL for a missing key, and count a hit or a miss. Only db_read is a use of the key
 * in the eyes of eviction. */
const Record *db_read(Db *db, Key key);
const Record *db_peek(Db *db, Key key);
