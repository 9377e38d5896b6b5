/* What the store's files share. */
#pragma once

#include "store/access.h"
#include "store/entry.h"
#include "store/keyspace.h"

struct Db {
    Keyspace *keyspace;
};

typedef enum { ACCESS_BY_USE, ACCESS_BY_WRITE, ACCESS_BY_FREQUENCY } AccessMode;

void access_register(void);
void access_set_mode(AccessMode mode);
uint32_t access_initial(void);
/* The same for a key with a past. Either may be negative, for unknown. */
uint32_t access_recalled(int64_t idle_s, int64_t frequency);
/* A command has changed the record. */
void access_note_write(Record *record);
/* Higher for a record that is less worth keeping. */
uint32_t access_coldness(const Record *record);

void db_register(void);
void db_start(void);
void db_stop(void);

Record *db_find(Db *db, Key key); /* db_settle, for writing */
void db_count_lookup(Db *db, Key key, bool hit);

/* Puts a new record for the same value in the place of the entry's, which `release` then frees. */
void entry_install(Entry *entry, Record *record, void (*release)(Record *old));
/* Passes the gate, and gives the key a new value. */
void entry_set_record(Entry *entry, Record *record);

/* Deletes the key on the store's own account, and tells the gate and the effect stream, even if the
 * entry's name lies in its own record. */
void entry_drop(Entry *entry, EventClass class, const char *name);

void expire_register(void);
void expire_start(void);
/* Whether what is past its deadline stays for now. The next two then do nothing. */
bool expire_only_hides(void);
/* Deletes a key that is past its deadline. */
void expire_key(Db *db, Key key, Record *record);
/* Removes one step's worth of the value's parts that are. Returns the record, if the key is left.
 */
Record *expire_parts(Db *db, Key key, Record *record);
/* Looks up the due keys among `names`, and files each anew under what `next` gives for its record,
 * which may be NULL. Both return false if the slice ended first. */
bool expire_sweep_names(Db *db, Keyspace **names, Deadline (*next)(const Record *), Slice slice);
bool expire_sweep_local(Db *db, Slice slice);
void expire_register_local(void);

void evict_register(void);
void evict_start(size_t baseline_bytes);

void flush_start(void);
/* Frees a keyspace in slices, once nobody holds it for a walk. */
void flush_keyspace(Keyspace *keyspace);
void flush_hold(Keyspace *keyspace);
void flush_let_go(Keyspace *keyspace);
bool flush_has_garbage(void);
/* Frees a little of it. Returns false if it cannot. */
bool flush_collect_step(void);

void flush_register(void);
void compact_register(void);
void compact_start(void);

/* For a record, or NULL, that has come into a keyspace with slots without passing the gate. */
void slots_add_weight(Keyspace *keyspace, uint64_t hash, const Record *record);

/* A record of TYPE_MODULE comes under a key, or is about to leave the entry's. */
void customs_enter(Keyspace *keyspace, uint64_t hash, const Record *record);
void customs_leave(const Entry *entry);
/* Frees the modules' objects in a keyspace that has been flushed. */
void customs_free_all(Keyspace *keyspace);

/* Hands the record over now, if a walk has yet to take it. */
void walk_preserve(Keyspace *keyspace, const Record *record);
/* Takes over a flushed keyspace that the walk still needs. Returns whether it did. */
bool walk_adopt(Keyspace *keyspace);
/* The part of walk_memory that heap_used counts. */
size_t walk_heap_bytes(void);

/* In these a block is a record_outer_value. */
bool hold_exists(void *block);
/* Takes over a block that its record gives up, if a hold needs it. Returns whether it did. */
bool hold_adopt(void *block);
/* heap_realloc_pinned, for a string that may be held. */
void *hold_realloc(void *block, size_t size);
void hold_note_change(const Record *record);
/* These bytes of a string are about to change in place. */
void hold_before_edit(const Record *record, size_t start, size_t end);
size_t hold_heap_bytes(void);
size_t hold_aside_bytes(void);
