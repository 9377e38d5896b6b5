/* Each keyspace chains its modules' values, so that a flush finds them without a search. A value
 * knows its key's hash, by which its record is found, wherever compaction has put that. */
#include "store/customs.h"

#include "store/store_private.h"

Custom *customs_in(const Record *record) {
    return record && record_type(record) == TYPE_MODULE ? record_outer_value(record) : NULL;
}

void customs_set(Entry *entry, Custom *custom, Deadline deadline) {
    Value value = {.large = &custom->large};
    entry_set_record(entry, record_create_value(entry->key.name, TYPE_MODULE, value, deadline));
}

void customs_unlink_lazily(const Record *record) {
    Custom *custom = customs_in(record);
    if (custom) custom->is_unwanted = true;
}

size_t customs_weigh(Db *db, const Record *record, size_t samples) {
    const Custom *custom = customs_in(record);
    Whereabouts where = {record_key(record), db_index(db)};
    return record_memory(record) +
           (custom ? custom->type->methods->memory(custom, where, samples) : 0);
}

/* ---- The chain ---- */

void customs_enter(Keyspace *keyspace, uint64_t hash, const Record *record) {
    Custom *custom = customs_in(record);
    custom->key_hash = hash;
    chain_append(&keyspace->customs, &custom->large.link);
}

void customs_leave(const Entry *entry) {
    Custom *custom = customs_in(entry->record);
    custom->type->methods->unlink(custom, (Whereabouts){entry->key.name, db_index(entry->db)});
    chain_remove(&entry->db->keyspace->customs, &custom->large.link);
}

void customs_free_all(Keyspace *keyspace) {
    CHAIN_EACH (Custom, custom, &keyspace->customs, large.link) custom_free_object(custom);
}

/* The table finds an item by some bytes. No two values of one chain have the same link. */
static Str link_in(const void *record) {
    const Custom *custom = customs_in(record);
    return custom ? (Str){(const char *)&custom->large.link, sizeof(Link)} : STR("");
}

static Record *record_of(Keyspace *keyspace, const Custom *custom) {
    Str link = {(const char *)&custom->large.link, sizeof(Link)};
    return table_find(keyspace_table(keyspace, custom->key_hash), custom->key_hash, link, link_in);
}

void customs_delete_all(const CustomType *type) {
    for (int i = 0; i < db_count(); i++) {
        Db *db = db_at(i);
        CHAIN_EACH (Custom, custom, &db->keyspace->customs, large.link) {
            if (custom->type != type) continue;
            Record *record = record_of(db->keyspace, custom);
            entry_drop(&(Entry){db, {record_key(record), custom->key_hash}, record}, EVENT_GENERIC,
                       "del");
        }
    }
}

/* ---- Walks ---- */

void customs_preserve(Db *db, const Record *record) { walk_preserve(db->keyspace, record); }

void customs_preserve_all(Db *db) {
    CHAIN_EACH (Custom, custom, &db->keyspace->customs, large.link) {
        if (!db->keyspace->source) return;
        customs_preserve(db, record_of(db->keyspace, custom));
    }
}
