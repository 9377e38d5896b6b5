/* The changes that can be made to a key. */
#include "store/entry.h"

#include "event/news.h"
#include "store/effects.h"
#include "store/gate.h"
#include "store/store_private.h"

Entry entry_open(Db *db, Key key) {
    Record *record = db_find(db, key);
    if (record) access_note_use(record);
    return (Entry){db, key, record};
}

Entry entry_open_read(Db *db, Key key) {
    Entry entry = entry_open(db, key);
    db_count_lookup(db, key, entry.record);
    return entry;
}

Entry entry_open_as_is(Db *db, Key key) {
    return (Entry){db, key, keyspace_find(db->keyspace, key)};
}

void entry_announce(const Entry *entry, EventClass class, const char *name) {
    gate_announce(entry->db, entry->key, (Event){.class = class, .name = name});
}

void entry_announce_overwrite(const Entry *entry, ValueType type) {
    if (LIKELY(!gate_is_watched()) || !entry->record) return;
    entry_announce(entry, EVENT_OVERWRITTEN, "overwritten");
    if (record_type(entry->record) != type)
        entry_announce(entry, EVENT_TYPE_CHANGED, "type_changed");
}

/* Returns the deadline so far. */
static Deadline begin_write(const Entry *entry) {
    gate_pass(entry->record ? CHANGE_UPDATE : CHANGE_CREATE, entry->db, entry->key, entry->record);
    return entry_deadline(entry);
}

/* Ends a write to a key that existed before it. */
static void finish_update(const Entry *entry, Deadline old_deadline) {
    access_note_write(entry->record);
    if (record_deadline(entry->record) != old_deadline)
        keyspace_change_deadline(entry->db->keyspace, entry->key.hash, entry->record, old_deadline);
}

void entry_install(Entry *entry, Record *record, void (*release)(Record *old)) {
    Keyspace *keyspace = entry->db->keyspace;
    Record *old = entry->record;
    uint64_t hash = entry->key.hash;
    entry->record = record;
    record_set_access(record, old ? record_access(old) : access_initial());
    if (old) {
        keyspace_replace(keyspace, hash, old, record);
        finish_update(entry, record_deadline(old));
        release(old);
    } else {
        keyspace_insert(keyspace, hash, record);
        entry_announce(entry, EVENT_NEW, "new");
    }
}

/* The key's value is about to give way to that of `record`, or with NULL, to nothing. */
static void update_indexes(const Entry *entry, const Record *record) {
    if (UNLIKELY(entry->record && record_type(entry->record) == TYPE_MODULE)) customs_leave(entry);
    if (UNLIKELY(record && record_type(record) == TYPE_MODULE))
        customs_enter(entry->db->keyspace, entry->key.hash, record);
    Deadline deadline = record_part_deadline(record);
    if (UNLIKELY(deadline != record_part_deadline(entry->record)))
        keyspace_set_part_deadline(entry->db->keyspace, entry->key, deadline);
}

static NOINLINE void replace_value(Entry *entry, Record *record) {
    update_indexes(entry, record);
    entry_install(entry, record, record_free);
}

void entry_set_record(Entry *entry, Record *record) {
    if (entry->record) news_tell_fate(entry, FATE_OVERWRITTEN);
    begin_write(entry);
    replace_value(entry, record);
}

static bool has_passed(Deadline deadline) { return deadline <= (Deadline)clock_expiry_ms(); }

void entry_set_string(Entry *entry, Str value, Deadline deadline) {
    /* A key lives through the millisecond of its deadline, so keeping that one must not end it. */
    if (UNLIKELY(has_passed(deadline)) && deadline != entry_deadline(entry)) {
        if (entry->record) entry_delete(entry);
        return;
    }
    Deadline old_deadline = begin_write(entry);
    if (entry->record && record_try_set_string(entry->record, value, deadline))
        finish_update(entry, old_deadline);
    else replace_value(entry, record_create_string(entry->key.name, value, deadline));
}

static size_t string_len(const Entry *entry) {
    return entry->record ? record_string(entry->record).len : 0;
}

static char *extend_string(Entry *entry, size_t start, size_t end) {
    Deadline deadline = begin_write(entry);
    if (entry->record) hold_before_edit(entry->record, start, end);
    Record *record = record_extend_string(entry->record, entry->key.name, end);
    if (record == entry->record) finish_update(entry, deadline);
    else entry_install(entry, record, record_free_shell);
    return (char *)record_string(record).ptr;
}

char *entry_edit_string(Entry *entry, size_t len) { return entry_edit_range(entry, 0, len); }

char *entry_edit_range(Entry *entry, size_t start, size_t end) {
    size_t old_len = string_len(entry);
    char *bytes = extend_string(entry, start, end);
    if (end > old_len) memset(bytes + old_len, 0, end - old_len);
    return bytes;
}

char *entry_fill_string(Entry *entry, size_t len) {
    if (entry->record && (record_type(entry->record) != TYPE_STRING || string_len(entry) > len))
        entry_set_string(entry, STR(""), entry_deadline(entry));
    return extend_string(entry, 0, len);
}

char *entry_lend_string(Entry *entry, bool will_write) {
    if (will_write) entry_edit_string(entry, record_string(entry->record).len);
    Record *record = record_set_string_apart(entry->record, entry->key.name);
    if (record != entry->record) entry_install(entry, record, record_free_shell);
    return (char *)record_string(record).ptr;
}

void entry_shorten_string(Entry *entry, size_t len) {
    Deadline deadline = begin_write(entry);
    Str string = record_string(entry->record);
    if (record_try_shorten_string(entry->record, len)) {
        hold_before_edit(entry->record, len, string.len); /* which may be zeroed later */
        finish_update(entry, deadline);
    } else {
        replace_value(entry,
                      record_create_string(entry->key.name, str_head(string, len), deadline));
    }
}

void entry_set_deadline(Entry *entry, Deadline deadline) {
    if (has_passed(deadline)) entry_delete(entry);
    else entry_put_deadline(entry, deadline);
}

void entry_put_deadline(Entry *entry, Deadline deadline) {
    Deadline old_deadline = begin_write(entry);
    if (record_try_set_deadline(entry->record, deadline)) finish_update(entry, old_deadline);
    else
        entry_install(entry, record_take_value(entry->record, entry->key.name, deadline),
                      record_free_shell);
}

static Record *detach(Entry *entry, KeyFate fate) {
    news_tell_fate(entry, fate);
    Record *record = entry->record;
    gate_pass(CHANGE_DELETE, entry->db, entry->key, record);
    update_indexes(entry, NULL);
    keyspace_remove(entry->db->keyspace, entry->key.hash, record);
    entry->record = NULL;
    return record;
}

NOINLINE void entry_delete(Entry *entry) { record_free(detach(entry, FATE_DELETED)); }

void entry_drop(Entry *entry, EventClass class, const char *name) {
    KeyFate fate = class == EVENT_EVICTED ? FATE_EVICTED : FATE_DELETED;
    Record *record = detach(entry, class == EVENT_EXPIRED ? FATE_EXPIRED : fate);
    Readers withheld = effects_withhold(READERS_NONE);
    EFFECT(entry->db, STR("DEL"), entry->key.name);
    effects_withhold(withheld);
    entry_announce(entry, class, name);
    record_free(record);
}

void entry_move(Entry *from, Entry *to) {
    Record *record = detach(from, FATE_DELETED);
    entry_set_record(to, record_take_value(record, to->key.name, record_deadline(record)));
    record_set_access(to->record, record_access(record));
    access_note_write(to->record);
    record_free_shell(record);
}

void entry_copy(const Record *from, Entry *to) {
    entry_set_record(to, record_copy(from, to->key.name));
}
