/* Putting whole values into the store. */
#include "store/load.h"

#include "store/store_private.h"

static Record *create_record(Str name, const Loaded *loaded) {
    return record_create_value(name, loaded->type, loaded->value, loaded->deadline);
}

void load_entry(Entry *entry, const Loaded *loaded) {
    entry_set_record(entry, create_record(entry->key.name, loaded));
    record_set_access(entry->record, access_recalled(loaded->idle_s, loaded->frequency));
}

void load_expect(Db *db, size_t count) {
    Keyspace *keyspace = db->keyspace;
    for (size_t i = 0; i < keyspace->table_count; i++)
        table_reserve(&keyspace->tables[i], count / keyspace->table_count);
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
    gate_pass(CHANGE_CREATE, db, key, NULL);
    keyspace_insert(db->keyspace, key.hash, record);
    Deadline part_deadline = record_part_deadline(record);
    if (UNLIKELY(part_deadline != NO_DEADLINE))
        keyspace_set_part_deadline(db->keyspace, key, part_deadline);
    gate_announce(db, key, (Event){.class = EVENT_LOADED});
}

FLATTEN void load_key(Load *load, Db *db, Str name, const Loaded *loaded, uint64_t origin) {
    if (load->added - load->stored == LOAD_QUEUE) store_next(load);
    size_t last = load->added++ % LOAD_QUEUE;
    load->queue[last].db = db;
    load->queue[last].origin = origin;
    uint64_t hash = load->queue[last].hash = hash_bytes(name);
    table_prefetch_room(keyspace_table(db->keyspace, hash), hash);
    load->queue[last].record = create_record(name, loaded);
    record_set_access(load->queue[last].record, access_recalled(loaded->idle_s, loaded->frequency));
}

void load_finish(Load *load) {
    while (load->stored < load->added) store_next(load);
    for (int index = 0; index < db_count(); index++) {
        Keyspace *keyspace = db_at(index)->keyspace;
        for (size_t i = 0; i < keyspace->table_count; i++) table_trim(&keyspace->tables[i]);
    }
}
