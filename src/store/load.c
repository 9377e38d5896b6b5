/* Putting whole values into the store. */
#include "store/load.h"

#include "event/news.h"
#include "store/aside.h"
#include "store/store_private.h"

static Record *create_record(Str name, const Loaded *loaded) {
    return record_create_value(name, loaded->type, loaded->value, loaded->deadline);
}

void load_entry(Entry *entry, const Loaded *loaded) {
    entry_set_record(entry, create_record(entry->key.name, loaded));
    record_set_access(entry->record, access_recalled(loaded->idle_s, loaded->frequency));
}

bool load_expect(Db *db, size_t count, bool (*go_on)(void *context), void *context) {
    if (db_has_slots()) return false;
    size_t made = 0;
    while (table_reserve_some(&db->keyspace->tables[0], count, &made) && go_on(context)) continue;
    return true;
}

bool load_expect_in_slot(Db *db, uint64_t slot, size_t count) {
    if (!db_has_slots() || slot >= SLOT_COUNT) return false;
    keyspace_reserve(db->keyspace, slot, count);
    return true;
}

/* A node's dump has its keys slot after slot, but may not give their sizes. The slot before is then
 * a good guess, and one that the keys so far have paid for. */
static void guess_slot_size(Load *load, Keyspace *keyspace, unsigned slot) {
    enum { GUESS_MAX = 1000 };
    if (slot == load->last_slot) return;
    keyspace_reserve(keyspace, slot, MIN(keyspace->tables[load->last_slot].count, GUESS_MAX));
    load->last_slot = slot;
}

static void store_next(Load *load) {
    size_t next = load->stored++ % LOAD_QUEUE;
    Db *db = load->queue[next].db;
    Record *record = load->queue[next].record;
    Key key = {record_key(record), load->queue[next].hash};
    Record *old = keyspace_find(db->keyspace, key);
    if (UNLIKELY(old) && load->replaces) {
        entry_delete(&(Entry){db, key, old});
    } else if (UNLIKELY(old)) {
        if (load->refuse) load->refuse(key.name, load->queue[next].origin, load->context);
        record_free(record);
        return;
    }
    if (load->is_aside) record_mark(record); /* a walk may have begun while it waited */
    else gate_pass(CHANGE_CREATE, db, key, NULL);
    if (db->keyspace->slots) guess_slot_size(load, db->keyspace, db_hash_slot(key.hash));
    keyspace_insert(db->keyspace, key.hash, record);
    if (UNLIKELY(record_type(record) == TYPE_MODULE)) customs_enter(db->keyspace, key.hash, record);
    Deadline part_deadline = record_part_deadline(record);
    if (UNLIKELY(part_deadline != NO_DEADLINE))
        keyspace_set_part_deadline(db->keyspace, key, part_deadline);
    if (load->is_aside) {
        slots_add_weight(db->keyspace, key.hash, record);
        return;
    }
    gate_announce(db, key, (Event){.class = EVENT_LOADED});
    news_tell((News){NEWS_KEY_LOADED, .number = db_index(db), .subject = &key.name});
}

FLATTEN void load_key(Load *load, Db *db, Str name, const Loaded *loaded, uint64_t origin) {
    if (load->added - load->stored == LOAD_QUEUE) store_next(load);
    size_t last = load->added++ % LOAD_QUEUE;
    load->queue[last].db = db;
    load->queue[last].origin = origin;
    uint64_t hash = load->queue[last].hash = db_key_if(name, db_has_slots()).hash;
    table_prefetch_room(keyspace_table(db->keyspace, hash), hash);
    load->queue[last].record = create_record(name, loaded);
    record_set_access(load->queue[last].record, access_recalled(loaded->idle_s, loaded->frequency));
}

void load_drain(Load *load) {
    while (load->stored < load->added) store_next(load);
}

void load_finish(Load *load) {
    load_drain(load);
    for (int index = 0; index < db_count(); index++)
        keyspace_trim((load->is_aside ? aside_db(index) : db_at(index))->keyspace);
}
