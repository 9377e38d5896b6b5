/* A database's tables, as one. */
#include "store/keyspace.h"

#include "base/mem.h"
#include "base/random.h"

Keyspace *keyspace_create(size_t table_count) {
    ASSERT(__builtin_popcountl(table_count) == 1 && table_count <= 1 << TABLE_SPARE_HASH_BITS);
    Keyspace *keyspace = mem_zalloc(sizeof *keyspace + table_count * sizeof(Table));

    keyspace->table_count = table_count;
    for (size_t i = 0; i < table_count; i++) keyspace->tables[i].kind = &record_table_kind;
    return keyspace;
}

static size_t table_index(const Keyspace *keyspace, uint64_t hash) {
    return hash >> TABLE_SPARE_HASH_SHIFT & (keyspace->table_count - 1);
}

Table *keyspace_table(Keyspace *keyspace, uint64_t hash) {
    return &keyspace->tables[table_index(keyspace, hash)];
}

Record *keyspace_find(Keyspace *keyspace, Key key) {
    return table_find(keyspace_table(keyspace, key.hash), key.hash, key.name, record_item_key);
}

static void count_deadline(Keyspace *keyspace, Deadline deadline, int sign) {
    if (deadline == NO_DEADLINE) return;
    keyspace->timed_count += (size_t)sign;
    keyspace->deadline_sum += (__uint128_t)sign * deadline;
}

void keyspace_insert(Keyspace *keyspace, uint64_t hash, Record *record) {
    DEBUG_ASSERT(record_is_marked(record)); /* no walk has begun since it was made */
    table_insert(keyspace_table(keyspace, hash), hash, record, record_deadline(record));
    keyspace->count++;
    count_deadline(keyspace, record_deadline(record), +1);
}

void keyspace_remove(Keyspace *keyspace, uint64_t hash, const Record *record) {
    table_remove(keyspace_table(keyspace, hash), hash, record);
    keyspace->count--;
    count_deadline(keyspace, record_deadline(record), -1);
}

NOINLINE void keyspace_change_deadline(Keyspace *keyspace, uint64_t hash, const Record *record,
                                       Deadline old) {
    Deadline deadline = record_deadline(record);
    count_deadline(keyspace, old, -1);
    count_deadline(keyspace, deadline, +1);
    if (deadline < old)
        table_advance_deadline(keyspace_table(keyspace, hash), hash, record, deadline);
}

void keyspace_set_part_deadline(Keyspace *keyspace, Key key, Deadline deadline) {
    if (!keyspace->parts) keyspace->parts = keyspace_create(1);
    Record *name = keyspace_find(keyspace->parts, key);
    if (name && deadline != NO_DEADLINE) {
        Deadline old = record_deadline(name);
        record_try_set_deadline(name, deadline);
        keyspace_change_deadline(keyspace->parts, key.hash, name, old);
    } else if (name) {
        keyspace_remove(keyspace->parts, key.hash, name);
        record_free(name);
    } else if (deadline != NO_DEADLINE) {
        keyspace_insert(keyspace->parts, key.hash,
                        record_create_string(key.name, STR(""), deadline));
    }
}

typedef struct {
    TableVisitor *visit;
    void *context;
    size_t visited;
} Tally;

static void visit_and_count(void *item, void *context) {
    Tally *tally = context;
    tally->visited++;
    tally->visit(item, tally->context);
}

/* The table's index is the cursor's low digit. */
uint64_t keyspace_scan(Keyspace *keyspace, uint64_t cursor, size_t count, TableVisitor *visit,
                       void *context) {
    size_t index = cursor % keyspace->table_count;
    Tally tally = {visit, context, 0};
    cursor /= keyspace->table_count;
    do {
        cursor = table_scan(&keyspace->tables[index], cursor, count - tally.visited,
                            visit_and_count, &tally);
        if (cursor == 0 && ++index == keyspace->table_count) return 0;
    } while (cursor == 0 && tally.visited < count);
    return cursor * keyspace->table_count + index;
}

/* Moves on after a step in one table. Returns false after the last. */
static bool advance(const Keyspace *keyspace, KeyspacePosition *position, bool table_has_more) {
    if (!table_has_more) *position = (KeyspacePosition){.table = position->table + 1};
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
    Table *table = &keyspace->tables[position->table];
    return advance(keyspace, position, table_compact(table, &position->hash, NULL, NULL));
}

static void free_record(void *item, UNUSED void *context) { record_free(item); }

bool keyspace_dismantle(Keyspace *keyspace, KeyspacePosition *position) {
    Table *table = &keyspace->tables[position->table];
    if (advance(keyspace, position, table_dismantle(table, &position->hash, free_record, NULL)))
        return true;
    mem_free(keyspace);
    return false;
}

/* The first table from a random one on that has something of the kind, or the one whose deadline is
 * the soonest. */
static Table *table_to_sample(Keyspace *keyspace, SampleKind kind) {
    size_t start = keyspace->table_count > 1 ? random_below(keyspace->table_count) : 0;
    Table *best = &keyspace->tables[start];
    for (size_t i = 1; i < keyspace->table_count; i++) {
        if (kind == SAMPLE_ANY && best->count > 0) break;
        if (kind == SAMPLE_TIMED && table_earliest(best) != NO_DEADLINE) break;
        Table *table = &keyspace->tables[(start + i) % keyspace->table_count];
        if (kind == SAMPLE_ANY || table_earliest(table) < table_earliest(best)) best = table;
    }
    return best;
}

size_t keyspace_sample(Keyspace *keyspace, SampleKind kind, void *items[TABLE_SAMPLE_MAX]) {
    return table_sample(table_to_sample(keyspace, kind), kind, items);
}

Record *keyspace_random(Keyspace *keyspace) {
    return table_random(table_to_sample(keyspace, SAMPLE_ANY));
}
