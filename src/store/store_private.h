/* What the store's files share. */
#pragma once

#include "store/keyspace.h"

struct Db {
    Keyspace *keyspace;
};

typedef enum { ACCESS_BY_USE, ACCESS_BY_WRITE, ACCESS_BY_FREQUENCY } AccessMode;

void access_register(void);
void access_set_mode(AccessMode mode);
uint32_t access_initial(void);
/* A command has looked the record up. */
void access_note_use(Record *record);
/* A command has changed it. */
void access_note_write(Record *record);
/* Higher for a record that is less worth keeping. */
uint32_t access_coldness(const Record *record);

void db_register(void);
void db_start(void);
void db_stop(void);
/* Finds a key that is not past its deadline, and does nothing else to it. */
Record *db_find(Db *db, Key key);
void db_count_lookup(bool hit);

void expire_register(void);
void expire_start(void);
/* Deletes a key that is past its deadline. */
void expire_key(Db *db, Key key, Record *record);

void evict_register(void);
void evict_start(size_t baseline_bytes);

/* Frees a keyspace in slices, once nobody holds it for a walk. */
void flush_keyspace(Keyspace *keyspace);
void flush_hold(Keyspace *keyspace);
void flush_let_go(Keyspace *keyspace);
bool flush_has_garbage(void);
/* Frees a little of it. Returns false if it cannot. */
bool flush_collect_step(void);

void compact_start(void);
