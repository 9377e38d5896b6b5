/* Changing keys. These functions are the only way, and each passes the write gate. */
#pragma once

#include "store/gate.h"

/* A key that has been looked up in order to change it. Several may be open at once, provided that
 * they are different keys. Each function keeps `record` current. */
typedef struct {
    Db *db;
    Key key;
    Record *record; /* NULL while the key does not exist; not to be written to directly */
} Entry;

/* Changes nothing yet. It is a use of the key, but counts as neither hit nor miss. */
Entry entry_open(Db *db, Key key);
/* For a command that also returns the value: counts a hit or a miss too. */
Entry entry_open_read(Db *db, Key key);

/* Has no effect at all, and finds even a key that is past its deadline. Before a change, the caller
 * removes what is due, with these two, which do so even in a store that only hides it. */
Entry entry_open_as_is(Db *db, Key key);
void entry_expire(Entry *entry);
void entry_expire_parts(Entry *entry);

static inline Deadline entry_deadline(const Entry *entry) {
    return entry->record ? record_deadline(entry->record) : NO_DEADLINE;
}

/* Creates the key, or replaces its value of any type. `value` must not lie in the key's own record.
 * Here and below, a deadline that is not in the future deletes the key. */
void entry_set_string(Entry *entry, Str value, Deadline deadline);

/* Creates the string, or pads it with zeros to at least `len` bytes, and returns them for the
 * caller to change. The key must be missing or a string. Keeps the deadline. */
char *entry_edit_string(Entry *entry, size_t len);
/* The same with a length of `end`, for a caller that changes no byte before `start`. A snapshot
 * then has less to copy. */
char *entry_edit_range(Entry *entry, size_t start, size_t end);
/* Makes the key, of any type, a string of exactly `len` bytes, all of which the caller must write.
 * A string that was no longer than that has its old bytes at the front. Keeps the deadline. */
char *entry_fill_string(Entry *entry, size_t len);

/* For these the key, or `from`, must exist. */
void entry_set_deadline(Entry *entry, Deadline deadline);
/* The same, but one that has passed is kept, and left to expiry. */
void entry_put_deadline(Entry *entry, Deadline deadline);
/* Gives a string's bytes a terminator, and a place that only a write to the string itself changes.
 * Unless the caller `will_write` to them, they must lie outside the record already. */
char *entry_lend_string(Entry *entry, bool will_write);
/* Cuts a string down to `len` bytes. */
void entry_shorten_string(Entry *entry, size_t len);
void entry_delete(Entry *entry);
/* Both replace whatever `to` holds, and carry the deadline over. A module's value cannot be copied
 * in this way. */
void entry_move(Entry *from, Entry *to);
void entry_copy(const Record *from, Entry *to);

/* Tells the gate what a command has done to the key. A command calls this after each change that it
 * makes, since WATCH, blocked clients and notifications go by it. */
void entry_announce(const Entry *entry, EventClass class, const char *name);

/* For a change that is logged and saved, but of which, as in Redis, no client hears. */
static inline void entry_announce_quietly(const Entry *entry) {
    gate_announce(entry->db, entry->key,
                  (Event){EVENT_GENERIC, .is_bookkeeping = true, .wakes_nobody = true});
}

static inline void entry_delete_aloud(Entry *entry) {
    entry_delete(entry);
    entry_announce(entry, EVENT_GENERIC, "del");
}

/* For a command that replaces the key's whole value, if it has one. Call it beforehand with the new
 * value's type, or afterwards with the old one's. */
void entry_announce_overwrite(const Entry *entry, ValueType type);
