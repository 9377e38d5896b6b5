/* A database's tables, as one. */
#include "base/mem.h"
#include "store/keyspace_private.h"

static void renew_stamp(Keyspace *keyspace) {
    static uint64_t last;
    keyspace->stamp = ++last;
}

Keyspace *keyspace_create(size_t table_count) {
    ASSERT(table_count == 1 || table_count == SLOT_COUNT);
    Keyspace *keyspace = mem_zalloc(sizeof *keyspace + table_count * sizeof(Table));
    keyspace->table_count = table_count;
    renew_stamp(keyspace);
    for (size_t i = 0; i < table_count; i++) keyspace->tables[i].kind = &record_table_kind;
    if (table_count == 1) return keyspace;
    keyspace->slots = mem_zalloc(sizeof(SlotIndex));
    for (size_t i = 0; i < COUNT_OF(keyspace->slots->earliest); i++)
        keyspace->slots->earliest[i] = NO_DEADLINE;
    return keyspace;
}

static size_t table_index(const Keyspace *keyspace, uint64_t hash) {
    return keyspace->slots ? db_hash_slot(hash) : 0;
}

Table *keyspace_table(Keyspace *keyspace, uint64_t hash) {
    return &keyspace->tables[table_index(keyspace, hash)];
}

ALWAYS_INLINE TableArea area_for(const Keyspace *keyspace, uint64_t hash) {
    if (!keyspace->slots) return table_area(keyspace->tables, hash);
    TableShortcut shortcut = keyspace->slots->shortcuts[db_hash_slot(hash)];
    return shortcut ? table_shortcut_area(shortcut)
                    : table_area(&keyspace->tables[db_hash_slot(hash)], hash);
}

Record *keyspace_find(Keyspace *keyspace, Key key) {
    DEBUG_ASSERT(!keyspace->slots || db_hash_slot(key.hash) == slot_of(key.name));
    return table_find_in(area_for(keyspace, key.hash), key.hash, key.name, record_item_key);
}

TablePrefetch keyspace_prefetch(const Keyspace *keyspace, uint64_t hash) {
    return table_prefetch_in(area_for(keyspace, hash), hash);
}

void keyspace_prefetch_inserts(const Keyspace *keyspace, const uint64_t *hashes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        cache_load_to_write(&keyspace->tables[db_hash_slot(hashes[i])]);
        cache_load_to_write(&keyspace->slots->keys.slots[db_hash_slot(hashes[i])]);
    }
    for (size_t i = 0; i < count; i++)
        table_prefetch_segment(&keyspace->tables[db_hash_slot(hashes[i])], hashes[i]);
}

/* ---- Changes ---- */

/* Must follow all that may move a table's buckets. */
static void renew_shortcut(Keyspace *keyspace, size_t index) {
    if (!keyspace->slots) return;
    keyspace->slots->shortcuts[index] = table_shortcut(&keyspace->tables[index]);
}

static void count_key(Keyspace *keyspace, uint64_t hash, int sign) {
    keyspace->count += (size_t)sign;
    renew_stamp(keyspace);
    if (!keyspace->slots) return;
    tally_add(&keyspace->slots->keys, db_hash_slot(hash), sign);
    renew_shortcut(keyspace, db_hash_slot(hash));
}

static void count_deadline(Keyspace *keyspace, uint64_t hash, Deadline deadline, int sign) {
    if (deadline == NO_DEADLINE) return;
    keyspace->timed_count += (size_t)sign;
    keyspace->deadline_sum += (__uint128_t)sign * deadline;
    if (!keyspace->slots) return;
    tally_add(&keyspace->slots->timed_keys, db_hash_slot(hash), sign);
    if (sign < 0) return;
    Deadline *tree = keyspace->slots->earliest;
    for (size_t node = SLOT_COUNT + db_hash_slot(hash); node && deadline < tree[node]; node /= 2)
        tree[node] = deadline;
}

void keyspace_insert(Keyspace *keyspace, uint64_t hash, Record *record) {
    DEBUG_ASSERT(record_is_marked(record)); /* no walk has begun since it was made */
    table_insert(keyspace_table(keyspace, hash), hash, record, record_deadline(record));
    count_key(keyspace, hash, +1);
    count_deadline(keyspace, hash, record_deadline(record), +1);
}

void keyspace_remove(Keyspace *keyspace, uint64_t hash, const Record *record) {
    table_remove(keyspace_table(keyspace, hash), hash, record);
    count_key(keyspace, hash, -1);
    count_deadline(keyspace, hash, record_deadline(record), -1);
}

void keyspace_replace(Keyspace *keyspace, uint64_t hash, const Record *old, Record *record) {
    table_replace(keyspace_table(keyspace, hash), hash, old, record);
    renew_stamp(keyspace);
}

NOINLINE void keyspace_change_deadline(Keyspace *keyspace, uint64_t hash, const Record *record,
                                       Deadline old) {
    Deadline deadline = record_deadline(record);
    count_deadline(keyspace, hash, old, -1);
    count_deadline(keyspace, hash, deadline, +1);
    if (deadline < old)
        table_advance_deadline(keyspace_table(keyspace, hash), hash, record, deadline);
}

void keyspace_file_name(Keyspace **names, Key key, Deadline deadline) {
    if (!*names) *names = keyspace_create(1);
    Record *name = keyspace_find(*names, key);
    if (name && deadline != NO_DEADLINE) {
        Deadline old = record_deadline(name);
        record_try_set_deadline(name, deadline);
        keyspace_change_deadline(*names, key.hash, name, old);
    } else if (name) {
        keyspace_remove(*names, key.hash, name);
        record_free(name);
    } else if (deadline != NO_DEADLINE) {
        keyspace_insert(*names, key.hash, record_create_string(key.name, STR(""), deadline));
    }
}

void keyspace_set_part_deadline(Keyspace *keyspace, Key key, Deadline deadline) {
    keyspace_file_name(&keyspace->parts, key, deadline);
}

void keyspace_reserve(Keyspace *keyspace, size_t index, size_t count) {
    table_reserve(&keyspace->tables[index], count);
    renew_shortcut(keyspace, index);
}

void keyspace_trim(Keyspace *keyspace) {
    for (size_t i = 0; i < keyspace->table_count; i++) {
        table_trim(&keyspace->tables[i]);
        renew_shortcut(keyspace, i);
    }
}

/* ---- Going through the tables ---- */

/* The next that has keys, or table_count. */
static size_t table_after(const Keyspace *keyspace, size_t index) {
    return keyspace->slots ? tally_next(&keyspace->slots->keys, index + 1) : 1;
}

typedef struct {
    TableVisitor *visit;
    void *context;
    size_t visited;
} CountedVisit;

static void visit_and_count(void *item, void *context) {
    CountedVisit *counted = context;
    counted->visited++;
    counted->visit(item, counted->context);
}

/* The table's index is the cursor's low digit. */
uint64_t keyspace_scan(Keyspace *keyspace, uint64_t cursor, unsigned slot, size_t count,
                       TableVisitor *visit, void *context) {
    size_t index = cursor % keyspace->table_count, end = keyspace->table_count;
    cursor /= keyspace->table_count;
    if (keyspace->slots && slot != SLOT_ANY) {
        if (index > slot) return 0;
        if (index < slot) cursor = 0;
        index = slot;
        end = index + 1;
    }
    CountedVisit counted = {visit, context, 0};
    do {
        cursor = table_scan(&keyspace->tables[index], cursor, count - counted.visited,
                            visit_and_count, &counted);
        if (cursor == 0 && (index = table_after(keyspace, index)) >= end) return 0;
    } while (cursor == 0 && counted.visited < count);
    return cursor * keyspace->table_count + index;
}

/* Moves on after a step in one table. Returns false after the last. */
static bool advance(const Keyspace *keyspace, KeyspacePosition *position, bool table_has_more) {
    if (!table_has_more) *position = (KeyspacePosition){table_after(keyspace, position->table), 0};
    return position->table < keyspace->table_count;
}

bool keyspace_walk(Keyspace *keyspace, KeyspacePosition *position, TableVisitor *visit,
                   void *context) {
    const Table *table = &keyspace->tables[position->table];
    return advance(keyspace, position, table_walk(table, &position->hash, visit, context));
}

bool keyspace_has_walked(const Keyspace *keyspace, KeyspacePosition position, uint64_t hash) {
    size_t index = table_index(keyspace, hash);
    return index == position.table ? hash < position.hash : index < position.table;
}

bool keyspace_compact(Keyspace *keyspace, KeyspacePosition *position) {
    bool has_more = table_compact(&keyspace->tables[position->table], &position->hash, NULL, NULL);
    renew_shortcut(keyspace, position->table);
    renew_stamp(keyspace);
    return advance(keyspace, position, has_more);
}

static void free_record(void *item, UNUSED void *context) { record_free(item); }

/* A table without keys may still have room reserved. */
bool keyspace_dismantle(Keyspace *keyspace, KeyspacePosition *position) {
    if (table_dismantle(&keyspace->tables[position->table], &position->hash, free_record, NULL))
        return true;
    position->hash = 0;
    while (++position->table < keyspace->table_count)
        if (keyspace->tables[position->table].segments > 0) return true;
    mem_free(keyspace->slots);
    mem_free(keyspace);
    return false;
}
