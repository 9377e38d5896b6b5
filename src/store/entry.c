/* The changes that can be made to a key. */
#include "store/entry.h"

#include "store/gate.h"
#include "store/store_private.h"

Entry entry_open(Db *db, Key key) {
    Record *record = db_find(db, key);
    if (record) access_note_use(record);
    return (Entry){db, key, record};
}

Entry entry_open_read(Db *db, Key key) {
    Entry entry = entry_open(db, key);
    db_count_lookup(entry.record);
    return entry;
}

/* Returns the deadline so far, for finish_write. */
static Deadline begin_write(const Entry *entry) {
    gate_pass(entry->record ? CHANGE_UPDATE : CHANGE_CREATE, entry->db, entry->key, entry->record);
    return entry_deadline(entry);
}

/* Puts a new record in the place of the entry's, which `release` then frees. */
static void install(Entry *entry, Record *record, void (*release)(Record *old)) {
    Keyspace *keyspace = entry->db->keyspace;
    Record *old = entry->record;
    uint64_t hash = entry->key.hash;
    entry->record = record;
    record_set_access(record, old ? record_access(old) : access_initial());
    if (old) {
        table_replace(keyspace_table(keyspace, hash), hash, old, record);
        release(old);
    } else {
        keyspace_insert(keyspace, hash, record);
    }
}

/* Ends a write to a key that existed before it. */
static void finish_update(const Entry *entry, Deadline old_deadline) {
    access_note_write(entry->record);
    if (record_deadline(entry->record) != old_deadline)
        keyspace_change_deadline(entry->db->keyspace, entry->key.hash, entry->record, old_deadline);
}

/* Gives the entry a new record, whether or not it has one. */
static void replace(Entry *entry, Record *record, Deadline old_deadline,
                    void (*release)(Record *old)) {
    bool existed = entry->record;
    install(entry, record, release);
    if (existed) finish_update(entry, old_deadline);
}

static bool has_passed(Deadline deadline) { return deadline <= (Deadline)clock_now_ms(); }

void entry_set_string(Entry *entry, Str value, Deadline deadline) {
    /* A key lives through the millisecond of its deadline, so keeping that one must not end it. */
    if (UNLIKELY(has_passed(deadline)) && deadline != entry_deadline(entry)) {
        if (entry->record) entry_delete(entry);
        return;
    }
    Deadline old_deadline = begin_write(entry);
    if (entry->record && record_try_set_string(entry->record, value, deadline))
        finish_update(entry, old_deadline);
    else
        replace(entry, record_create_string(entry->key.name, value, deadline), old_deadline,
                record_free);
}

char *entry_edit_string(Entry *entry, size_t len) {
    Deadline deadline = begin_write(entry);
    Record *record = record_extend_string(entry->record, entry->key.name, len);
    if (record == entry->record) finish_update(entry, deadline);
    else replace(entry, record, deadline, record_free_shell);
    return (char *)record_string(record).ptr;
}

void entry_set_deadline(Entry *entry, Deadline deadline) {
    if (has_passed(deadline)) {
        entry_delete(entry);
        return;
    }
    Deadline old_deadline = begin_write(entry);
    if (!record_try_set_deadline(entry->record, deadline))
        install(entry, record_take_value(entry->record, entry->key.name, deadline),
                record_free_shell);
    finish_update(entry, old_deadline);
}

static Record *detach(Entry *entry) {
    Record *record = entry->record;
    gate_pass(CHANGE_DELETE, entry->db, entry->key, record);
    keyspace_remove(entry->db->keyspace, entry->key.hash, record);
    entry->record = NULL;
    return record;
}

void entry_delete(Entry *entry) { record_free(detach(entry)); }

void entry_move(Entry *from, Entry *to) {
    Record *record = detach(from);
    Deadline old_deadline = begin_write(to);
    replace(to, record_take_value(record, to->key.name, record_deadline(record)), old_deadline,
            record_free);
    record_set_access(to->record, record_access(record));
    access_note_write(to->record);
    record_free_shell(record);
}

void entry_copy(const Record *from, Entry *to) {
    Deadline old_deadline = begin_write(to);
    replace(to, record_copy(from, to->key.name), old_deadline, record_free);
}
